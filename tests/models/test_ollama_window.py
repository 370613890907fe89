"""Ollama cuts a long prompt in silence. This stand-in cuts as it does, with a word for a token."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from teams import of, team
from wire.helpers import ask, failure

from groupchat import Agent, ChatError, Notice, RequestMessage
from groupchat.models import Ollama, OpenAIChat
from groupchat.strategies import MaxTurns

WINDOW = 2048


def words(count):
    return "backup " * count


def tokens(messages):
    return sum(len(message["content"].split()) + 3 for message in messages)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        loaded = [{"name": "other:latest", "context_length": 99_999}]
        loaded += [{"name": "llama:latest", "context_length": WINDOW}]
        self.send({"models": loaded} if self.path == "/api/ps" and self.server.tells else {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        kept = list(body["messages"])
        while tokens(kept) > WINDOW and len(kept) > 2:
            del kept[1]
        read = tokens(kept) if tokens(kept) <= WINDOW else self.server.cuts_to
        self.server.calls.append(body)
        text = "WHOLE" if read == tokens(body["messages"]) else "BLIND"
        text += " " + words(min(self.server.writes, body.get("max_tokens", 10**6)) - 1)
        self.send(
            {
                "system_fingerprint": "fp_ollama",
                "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": read, "completion_tokens": len(text.split())},
            }
        )

    def send(self, data):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def ollama():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.calls, server.tells, server.cuts_to, server.writes = [], True, WINDOW, 1
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def exchange(*sizes):
    return [RequestMessage(("user", "assistant")[n % 2], words(s)) for n, s in enumerate(sizes)]


@pytest.mark.parametrize("kind", [Ollama, OpenAIChat])
@pytest.mark.parametrize("tells", [True, False])
@pytest.mark.parametrize("cuts_to", [WINDOW, WINDOW // 2 + 2])
async def test_a_cut_prompt_is_an_error_and_one_that_fits_is_not(ollama, kind, tells, cuts_to):
    ollama.tells, ollama.cuts_to = tells, cuts_to
    model = kind("llama", base_url=ollama.url, context_size=128_000)

    for sizes in ([2100], [30, 1000, 1020], [1900, 100, 100]):
        error = await failure(model, *exchange(*sizes))
        assert (error.kind, "OLLAMA_CONTEXT_LENGTH" in str(error)) == ("context", True)
    for sizes in ([2000], [1018], [30, 990, 990]):
        assert (await ask(model, *exchange(*sizes))).text.startswith("WHOLE")
    assert model.context_size == (WINDOW if tells else 128_000)


async def test_a_reply_that_pushes_the_prompt_out_is_an_error(ollama):
    ollama.writes = 1500

    error = await failure(Ollama("llama", base_url=ollama.url), *exchange(900))

    assert error.kind == "context"


def test_a_long_chat_is_kept_within_the_window_at_no_extra_call(ollama):
    ollama.writes = 250
    model = Ollama("llama", base_url=ollama.url)

    transcript = team(model, ["A", "B"], drafter=[], termination=MaxTurns(14)).run("Talk.")

    assert [turn.text[:5] for turn in transcript.turns] == ["WHOLE"] * 14
    assert len(ollama.calls) == 14
    assert not [notice for notice in of(transcript, Notice) if notice.kind == "retry"]


def test_nobody_reviews_a_draft_that_does_not_fit(ollama):
    chat = team(Ollama("llama", base_url=ollama.url), [Agent("Writer"), Agent("Reviewer")])

    with pytest.raises(ChatError, match="2,048 tokens") as caught:
        chat.run("Review.", draft=words(3000), review_first=True)

    assert "BLIND" not in str([turn.text for turn in caught.value.transcript.turns])
