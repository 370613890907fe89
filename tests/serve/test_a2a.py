import asyncio
import re
import threading
import uuid
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest
from wire.helpers import until

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")
pytest.importorskip("a2a")

import httpx
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import TaskState
from a2a.utils import errors
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

from groupchat import Agent, ChatError, GroupChat, Transcript
from groupchat.external import from_a2a
from groupchat.serve import App, Service
from groupchat.strategies import Approved, MaxTurns
from groupchat.testing import ScriptedModel

from .programs import DOCUMENT, Hanging, careful_team
from .served import TOKEN, listening, play, team


@asynccontextmanager
async def client_of(chat, folder, **config):
    app = App(Service({"the team": chat}, folder), token=TOKEN)
    with listening(Starlette(routes=[Mount("/under", app)], lifespan=app.lifespan)) as address:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with httpx.AsyncClient(headers=headers, timeout=60) as http:
            settings = ClientConfig(httpx_client=http, **{"streaming": False} | config)
            yield await create_client(f"{address}/under/a2a/the team", settings)


async def send(client, text, **more):
    fields = {"message_id": uuid.uuid4().hex, "parts": [types.Part(text=text)]} | more
    message = types.Message(role=types.Role.ROLE_USER, **fields)
    return [one async for one in client.send_message(types.SendMessageRequest(message=message))]


async def test_a_team_streams_its_steps_and_then_its_document(tmp_path):
    async with client_of(team(), tmp_path, streaming=True) as client:
        first, *steps, artifact, last = await send(client, "Write.")
        await send(client, "Shorter.", context_id=first.task.context_id)
        with pytest.raises(errors.UnsupportedOperationError, match="has ended"):
            await send(client, "More.", task_id=first.task.id)

    assert "Writer wrote a draft." in [s.status_update.status.message.parts[0].text for s in steps]
    assert artifact.artifact_update.artifact.parts[0].text == DOCUMENT
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED
    [follow_up] = [path for path in tmp_path.glob("*.jsonl") if path.stem != first.task.id]
    assert Transcript.load(follow_up).drafts[0].strip() == DOCUMENT


async def test_a_task_waits_for_input_through_a_restart(tmp_path):
    published = []
    async with client_of(careful_team(published), tmp_path) as client:
        [waiting] = await send(client, "Write.", context_id="mine", message_id="1")
        [again] = await send(client, "Write.", context_id="mine", message_id="1")
    assert waiting.task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED and not published
    assert "publish" in waiting.task.status.message.parts[0].text
    assert again.task.id == waiting.task.id

    async with client_of(careful_team(published), tmp_path) as client:
        [done] = await send(client, "yes", task_id=waiting.task.id)
        with pytest.raises(errors.TaskNotCancelableError):
            await client.cancel_task(types.CancelTaskRequest(id=done.task.id))
        with pytest.raises(errors.TaskNotFoundError):
            await client.get_task(types.GetTaskRequest(id="../other"))

    assert (done.task.artifacts[0].parts[0].text, published) == (DOCUMENT, ["Hi."])
    assert done.task.context_id == "mine"


async def test_a_running_task_can_be_cancelled(tmp_path):
    model = Hanging()
    async with client_of(team(model), tmp_path, polling=True) as client:
        [started] = await send(client, "Write.")
        assert await asyncio.to_thread(model.reached.wait, 30)
        task = await client.cancel_task(types.CancelTaskRequest(id=started.task.id))
        assert task.status.state == TaskState.TASK_STATE_CANCELED and model.left.is_set()


async def test_a_second_client_can_subscribe_to_a_task_until_it_ends(tmp_path):
    go = threading.Event()

    async def held(request):
        await asyncio.to_thread(go.wait, 60)
        return play(request)

    async with client_of(team(held), tmp_path, streaming=True) as client:
        message = types.Message(message_id="1", role=types.Role.ROLE_USER, parts=[{"text": "Go."}])
        async with aclosing(client.send_message(types.SendMessageRequest(message=message))) as own:
            asked = types.SubscribeToTaskRequest(id=(await anext(own)).task.id)
            updates = client.subscribe(asked)
            first = await anext(updates)
            go.set()
            *steps, artifact, last = [update async for update in updates]
            assert [update async for update in own][-2] == artifact
        with pytest.raises(errors.UnsupportedOperationError, match="has ended"):
            await anext(client.subscribe(asked))

    assert first.task.status.state == TaskState.TASK_STATE_WORKING
    assert "Writer wrote a draft." in [s.status_update.status.message.parts[0].text for s in steps]
    assert artifact.artifact_update.artifact.parts[0].text == DOCUMENT
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED


def with_remote_writer(url, token=TOKEN):
    agents = [from_a2a("Author", url, token=token), Agent("Editor")]
    ending = Approved(times=1) | MaxTurns(2)
    return GroupChat(agents, model=ScriptedModel(["APPROVED"]), termination=ending)


async def test_a_remote_agent_takes_part_and_its_usage_counts(tmp_path):
    with listening(App(Service(team(), tmp_path), token=TOKEN)) as address:
        transcript = await with_remote_writer(f"{address}/a2a/team").arun("Write.")
        with pytest.raises(ChatError, match="401"):
            await with_remote_writer(f"{address}/a2a/team", "another-token").arun("Write.")

    [remote] = map(Transcript.load, tmp_path.glob("*.jsonl"))
    assert (transcript.output, transcript.stop.reason) == (DOCUMENT, "approved")
    assert transcript.usage.by_agent["Author"].cost == pytest.approx(remote.usage.cost)


async def test_a_remote_task_is_cancelled_with_the_chat(tmp_path):
    model, methods = Hanging(), []
    app = App(Service(team(model), tmp_path), token=TOKEN)

    async def watched(scope, receive, send):
        methods.append(scope.get("method"))
        await app(scope, receive, send)

    with listening(watched) as address:
        run = asyncio.create_task(with_remote_writer(f"{address}/a2a/team").arun("Write."))
        assert await asyncio.to_thread(model.reached.wait, 30)
        await until(lambda: methods.count("POST") > 1)  # It asks after the task, so it has its id.
        run.cancel()
        await asyncio.wait([run])
        assert await asyncio.to_thread(model.left.wait, 30)


async def test_the_token_does_not_follow_a_card_to_another_address():
    calls = []

    async def elsewhere(request):
        calls.append(request)
        return JSONResponse({})

    with listening(Starlette(routes=[Route("/", elsewhere, methods=["POST"])])) as other:
        interface = {"url": other, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        card = JSONResponse({"name": "Author", "supportedInterfaces": [interface]})
        site = Starlette(routes=[Route("/.well-known/agent-card.json", card)])
        with listening(site) as address, pytest.raises(ChatError, match="points elsewhere"):
            await with_remote_writer(address).arun("Write.")

    assert not calls


@pytest.mark.parametrize("asks", [False, True], ids=["a message", "a question"])
async def test_an_agent_that_is_built_on_the_sdk_says_its_message_or_its_question(asks):
    class Executor(AgentExecutor):
        async def execute(self, context, queue):
            message = new_text_message("For whom is it?")
            if not asks:
                await queue.enqueue_event(message)
                return
            await queue.enqueue_event(new_task_from_user_message(context.message))
            await TaskUpdater(queue, context.task_id, context.context_id).requires_input(message)

        async def cancel(self, context, queue):
            await TaskUpdater(queue, context.task_id, context.context_id).cancel()

    card = types.AgentCard(name="Author")
    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)

    async def send_card(request):
        interface = {"url": f"{address}/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        return JSONResponse({"name": "Author", "supportedInterfaces": [interface]})

    routes = [
        Route("/.well-known/agent-card.json", send_card),
        *create_jsonrpc_routes(handler, "/"),
    ]
    with listening(Starlette(routes=routes)) as address:
        chat = GroupChat([from_a2a("Author", address)], drafter=(), termination=MaxTurns(1))
        transcript = await chat.arun("Write.")

    assert transcript.output == "For whom is it?" and transcript.usage.estimated


async def test_the_clients_in_the_docs_reach_a_served_team(tmp_path, monkeypatch, capsys):
    page, names = (Path(__file__).parents[2] / "docs/how-to/protocols.md").read_text(), {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    monkeypatch.setenv("GROUPCHAT_TOKEN", TOKEN)
    with listening(App(Service({"review": team()}, tmp_path))) as address:
        assert names["announce"](address) == DOCUMENT
        await names["delegate"](address)

    assert "TASK_STATE_COMPLETED" in capsys.readouterr().out
