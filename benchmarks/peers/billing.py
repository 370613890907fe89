"""A Chat Completions server on loopback that keeps every call, and what the calls would cost."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OUTPUT, READ = 5, 0.1  # The price of an output token and of a cached one, in input tokens.
BLOCK, SHORTEST = 128, 1024  # The cache keeps whole blocks, and no shorter prefix than this.

# Text is split as GPT's tokenizers split it before they merge, so no vocabulary is needed.
_TOKEN = re.compile(r" ?[^\W\d_]{1,10}|\d{1,3}| ?(?:[^\s\w]|_){1,3}\n*|\s+")


@cache
def tokens(text):
    return _TOKEN.findall(text)


def prompt_tokens(messages):
    """Each message has three more, for a chat template."""
    return [token for role, text in messages for token in ("<|", role, *tokens(text), "|>")]


@dataclass
class Bill:
    input: int = 0
    cached: int = 0
    output: int = 0
    calls: int = 0

    @property
    def money(self):
        return self.input + OUTPUT * self.output

    def money_cached(self, write=1):
        return (self.input - self.cached) * write + READ * self.cached + OUTPUT * self.output


def bill(*chats):
    """The sum of these chats' calls. Each chat begins with an empty cache, which all agents use."""
    total = Bill()
    for calls in chats:
        stored = set()
        for messages, reply in calls:
            prompt, prefix, hit = prompt_tokens(messages), 0, 0
            for end in range(BLOCK, len(prompt) + 1, BLOCK):
                prefix = hash((prefix, *prompt[end - BLOCK : end]))
                hit = end if prefix in stored and end >= SHORTEST else hit
                stored.add(prefix)
            total.input += len(prompt)
            total.cached += hit
            total.output += len(tokens(reply))
            total.calls += 1
    return total


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        messages = [(message["role"], message["content"]) for message in request["messages"]]
        reply = self.server.play(messages)
        self.server.calls.append((messages, reply))
        read, written = len(prompt_tokens(messages)), len(tokens(reply))
        message = {"role": "assistant", "content": reply}
        body = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """The server. Set its `play`, a function from messages to a reply, and its list of `calls`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
