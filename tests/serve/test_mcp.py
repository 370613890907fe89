import asyncio
import os
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")
pytest.importorskip("mcp")

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from groupchat.serve import App, Service

from .programs import DOCUMENT, Hanging, careful_team
from .served import TOKEN, listening, team, team_file


@asynccontextmanager
async def client_of(teams, folder, mode="auto"):
    with listening(App(Service(teams, folder), token=TOKEN)) as address:
        async with httpx2.AsyncClient(timeout=60) as http:
            assert (await http.post(f"{address}/mcp", json={})).status_code == 401
            http.headers["Authorization"] = f"Bearer {TOKEN}"
            transport = streamable_http_client(f"{address}/mcp", http_client=http)
            async with Client(transport, mode=mode) as client:
                yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_team_is_a_tool_that_reports_progress_and_takes_a_follow_up(mode, tmp_path):
    steps = []

    async def note(progress, total, message):
        steps.append(message)

    async with client_of({"review": team(), "für später": team()}, tmp_path, mode) as client:
        first, odd = (await client.list_tools()).tools
        result = await client.call_tool("review", {"task": "Write."}, progress_callback=note)
        chat = result.structured_content["chat"]
        more = await client.call_tool("review", {"task": "Shorter.", "chat": chat, "draft": None})
        foreign = await client.call_tool(odd.name, {"task": "Shorter.", "chat": chat})
        wrong = await client.call_tool("review", {"task": "Write.", "model": "openai:gpt-6-luna"})

    assert first.name == "review" and "Writer, Reviewer" in first.description
    assert odd.name.isascii() and odd.name.isidentifier()
    assert (result.content[0].text, result.structured_content["reason"]) == (DOCUMENT, "approved")
    assert steps[:2] == ["Writer's turn.", "Writer wrote a draft."]
    assert more.structured_content["chat"] == chat
    assert "Shorter." in (tmp_path / f"{chat}.jsonl").read_text()
    assert foreign.is_error and "has no chat" in foreign.content[0].text
    assert wrong.is_error and "model" in wrong.content[0].text


async def test_a_waiting_chat_takes_only_an_answer_to_its_question(tmp_path):
    published = []
    async with client_of(careful_team(published), tmp_path) as client:
        waiting = (await client.call_tool("team", {"task": "Write."})).structured_content
        bare = await client.call_tool("team", {"task": "yes", "chat": waiting["chat"][:16]})
        assert waiting["status"] == "waiting" and bare.is_error and not published
        done = await client.call_tool("team", {"task": "yes", "chat": waiting["chat"]})

    assert (done.content[0].text, published) == (DOCUMENT, ["Hi."])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_cancelling_the_call_cancels_the_chat(mode, tmp_path):
    model = Hanging()
    async with client_of(team(model), tmp_path, mode) as client:
        call = asyncio.create_task(client.call_tool("team", {"task": "Write."}))
        assert await asyncio.to_thread(model.reached.wait, 30)
        call.cancel()
        assert await asyncio.to_thread(model.left.wait, 30)


async def test_the_command_serves_over_standard_input_and_output(tmp_path):
    file = team_file(tmp_path, "Be brief.")
    with (tmp_path / "echo.py").open("a") as code:
        code.write("print('a stray line')\n")
    words = ["-m", "groupchat", "serve", str(file), "--stdio", "--chats", str(tmp_path / "chats")]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    with (tmp_path / "stderr").open("w") as log:
        async with Client(stdio_client(server, errlog=log)) as client:
            result = await client.call_tool("review", {"task": "Write."})

    assert "Be brief." in result.content[0].text
    assert "a stray line" in (tmp_path / "stderr").read_text()
