import asyncio
import base64
import threading
from contextlib import contextmanager

import openai
import pytest

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")

from groupchat import Transcript
from groupchat.serve import App, Service

from .programs import DOCUMENT, Hanging, careful_team
from .served import TOKEN, listening, play, team

WRITE = [{"role": "user", "content": "Announce the backups."}]


@contextmanager
def client_of(chat, folder):
    with (
        listening(App(Service({"review": chat}, folder), token=TOKEN)) as address,
        openai.OpenAI(base_url=f"{address}/v1", api_key=TOKEN) as client,
    ):
        yield client


def ask(client, messages=WRITE, **more):
    return client.chat.completions.create(**{"model": "review", "messages": messages} | more)


def then(reply, text):
    said = {"role": "assistant", "content": reply.choices[0].message.content}
    return [*WRITE, said, {"role": "user", "content": text}]


def saved(folder, reply):
    return Transcript.load(folder / f"{reply.groupchat['chat'].partition('/')[0]}.jsonl")


def test_a_team_is_a_model_whose_reply_is_the_document_streamed_or_not(tmp_path):
    with client_of(team(), tmp_path) as client:
        assert [model.id for model in client.models.list()] == ["review"]
        assert client.models.retrieve("review").id == "review"
        reply = ask(client, temperature=0.2)
        chunks = list(ask(client, stream=True, stream_options={"include_usage": True}))

    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == (DOCUMENT, "stop")
    assert reply.usage.total_tokens == saved(tmp_path, reply).usage.total_tokens > 0
    deltas = [chunk.choices[0].delta for chunk in chunks[:-1]]
    assert "".join(delta.content or "" for delta in deltas) == DOCUMENT
    assert "how long" in "".join(getattr(delta, "reasoning_content", "") for delta in deltas)
    assert chunks[-1].usage == reply.usage


def test_a_limit_is_said_under_the_document_and_a_follow_up_starts_from_the_document(tmp_path):
    with client_of(team(turns=2), tmp_path) as client:
        first = ask(client)
        second = ask(client, [{"role": "system", "content": "Be dry."}, *then(first, "Shorter.")])

    assert first.choices[0].finish_reason == "length"
    assert "Stopped at a limit" in first.choices[0].message.content
    task, draft = saved(tmp_path, second).messages[:2]
    assert task.text.startswith("Shorter.")
    assert "Announce the backups." in task.text and "Be dry." in task.text
    assert draft.is_draft and draft.text.strip() == saved(tmp_path, first).output


def test_the_next_message_answers_a_waiting_chat_once(tmp_path):
    published = []
    with client_of(careful_team(published), tmp_path) as client:
        waiting = ask(client)
        assert 'publish(text="Hi.")' in waiting.choices[0].message.content and not published
        done = ask(client, then(waiting, "Yes"))
        with pytest.raises(openai.ConflictError, match="no longer waits"):
            ask(client.with_options(max_retries=0), then(waiting, "Yes"))

    assert (done.choices[0].message.content, published) == (DOCUMENT, ["Hi."])
    spent = waiting.usage.total_tokens + done.usage.total_tokens
    assert spent == saved(tmp_path, done).usage.total_tokens


def test_a_failed_chat_is_an_error_that_the_client_does_not_pay_for_again(tmp_path):
    def broken(request):
        raise RuntimeError("out of credit")

    with client_of(team(broken), tmp_path) as client:
        with pytest.raises(openai.InternalServerError, match="out of credit"):
            ask(client)
        with pytest.raises(openai.APIError, match="out of credit"):
            list(ask(client, stream=True))

    assert len(list(tmp_path.glob("*.jsonl"))) == 2


def test_a_request_that_is_refused_starts_no_chat(tmp_path):
    with client_of(team(), tmp_path) as client:
        link = {"type": "image_url", "image_url": {"url": f"{client.base_url}a,AAAA"}}
        linked = [{"role": "user", "content": [{"type": "text", "text": "See."}, link]}]
        for wrong, words in [
            ({"model": "openai:gpt-6-luna"}, "no team"),
            ({"messages": []}, "must end with"),
            ({"messages": linked}, "No link is fetched"),
            ({"n": 2}, "400"),
        ]:
            with pytest.raises(openai.APIStatusError, match=words):
                ask(client, **wrong)
        with pytest.raises(openai.AuthenticationError):
            ask(client.with_options(api_key="another"))

    assert not list(tmp_path.glob("*.jsonl"))


def test_an_attached_file_reaches_the_team(tmp_path):
    seen = threading.Event()

    def script(request):
        if "Restores take an hour" in str(request.messages):
            seen.set()
        return play(request)

    data = "data:text/plain;base64," + base64.b64encode(b"Restores take an hour.").decode()
    file = {"type": "file", "file": {"filename": "facts.txt", "file_data": data}}
    with client_of(team(script), tmp_path) as client:
        ask(client, [{"role": "user", "content": [{"type": "text", "text": "Write."}, file]}])

    assert seen.is_set()


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_hangs_up_cancels_the_chat(stream, tmp_path):
    async def hang_up(client):
        async with openai.AsyncOpenAI(base_url=client.base_url, api_key=client.api_key) as other:
            call = asyncio.create_task(ask(other))
            assert await asyncio.to_thread(model.reached.wait, 30)
            call.cancel()
            await asyncio.wait([call])

    model = Hanging()
    with client_of(team(model), tmp_path) as client:
        if stream:
            with ask(client, stream=True):
                assert model.reached.wait(30)
        else:
            asyncio.run(hang_up(client))
        assert model.left.wait(30)
