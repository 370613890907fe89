"""The life of the server process, with real weights."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from groupchat import ConfigError, ModelError, Request, RequestMessage
from groupchat.models import Local, OpenAIChat
from groupchat.models._local import _server

from .conftest import SMALLEST

pytestmark = pytest.mark.local

STORY = Request("", [RequestMessage("user", "Tell a very long story.")], temperature=0)


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(address).port)) == 0


async def test_a_seed_repeats_a_sampled_reply(smallest):
    async def reply(seed):
        model = Local(SMALLEST, max_output_tokens=12, extra_body={"seed": seed})
        return (await model.complete(replace(STORY, temperature=2))).text

    other = await reply(1)  # This also fills the prompt cache, which changes the rounding.

    assert await reply(2) == await reply(2) != other


async def test_models_with_the_same_weights_share_a_server(server):
    twin = Local(SMALLEST, max_output_tokens=5)

    replies = await asyncio.gather(twin.complete(STORY), twin.complete(STORY))

    assert list(_server._servers.values()) == [server]
    assert [(reply.usage.output_tokens, reply.truncated) for reply in replies] == [(5, True)] * 2


async def test_the_server_is_on_loopback_and_wants_its_key(server):
    address = server.address.result()
    assert urlsplit(address).hostname == "127.0.0.1"

    with pytest.raises(ModelError) as caught:
        await OpenAIChat("any", base_url=f"{address}/v1", api_key="wrong").complete(STORY)
    assert caught.value.__cause__.status_code == 401


async def test_a_proxy_in_the_environment_is_not_used(smallest, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")

        reply = await Local(SMALLEST, max_output_tokens=3).complete(STORY)

    assert reply.usage.output_tokens == 3


async def test_a_prompt_beyond_the_context_is_a_context_error(smallest):
    with pytest.raises(ModelError) as caught:
        await smallest.complete(replace(STORY, system="1234567890" * 900))
    assert caught.value.kind == "context"


async def test_cached_weights_restart_offline_after_close(smallest, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    model = Local(SMALLEST, context_size=512, max_output_tokens=3)
    address = (await _server.connect(model._settings)).address.result()

    model.close()

    assert not is_listening(address)
    assert (await model.complete(STORY)).text
    model.close()


async def test_cancelling_prepare_ends_the_work_and_leaves_no_files(cache):
    model = Local(SMALLEST, context_size=512)
    preparing = asyncio.create_task(model.prepare())
    while not any(cache.glob("*.partial-*/download")) and not preparing.done():
        await asyncio.sleep(0.01)

    preparing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await preparing
    _server._servers[model._settings].join()

    assert [file for file in cache.iterdir() if file.suffix != ".lock"] == []
    model.close()


async def test_one_caller_giving_up_does_not_stop_the_load_for_another(smallest):
    model = Local(SMALLEST, context_size=512)
    first, second = (asyncio.create_task(model.prepare()) for _ in range(2))
    await asyncio.sleep(0)

    first.cancel()

    await second
    model.close()


async def test_damaged_weights_are_an_error_with_the_reason(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF" + bytes(20))
    model = Local(tmp_path / "cut.gguf")

    with pytest.raises(ModelError, match=r"(?s)could not load cut\.gguf.*failed to load model"):
        await model.prepare()
    model.close()


async def test_a_refusal_in_the_worker_reaches_the_caller(tmp_path):
    model = Local(tmp_path)

    with pytest.raises(ConfigError, match=r"no \.gguf file"):
        await model.prepare()
    model.close()


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_the_server_ends_silently_with_its_program(smallest, ending):
    code = f"""
import asyncio, os
from groupchat.models import Local
from groupchat.models._local import _server
server = asyncio.run(_server.connect(Local({SMALLEST!r})._settings))
print(server.address.result(), flush=True)
{ending}
"""
    environment = os.environ | {"PYTHONWARNINGS": "error"}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment, timeout=60
    )

    assert (done.returncode, done.stderr) == (0, "")
    deadline = time.monotonic() + 60
    while is_listening(done.stdout.strip()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
