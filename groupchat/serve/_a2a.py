"""A2A: each team is an agent at `/a2a/TEAM`, and each of its chats is a task.

Tasks are read from the chats' folder and not from a store of the SDK's, so they outlive a restart.
"""

import hashlib
import json
import uuid
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

from a2a import types
from a2a.server.request_handlers.request_handler import RequestHandler, validate_request_params
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.types import TaskState
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from .._core._errors import ConfigError
from .._core._events import Answer
from .._core._model import File
from ._chat import Chat
from ._errors import Busy, NotFound
from ._exchange import Result, about, chat_of, progress
from ._folder import write_private
from ._service import Service

_STATES = {
    "running": TaskState.TASK_STATE_WORKING,
    "waiting": TaskState.TASK_STATE_INPUT_REQUIRED,
    "done": TaskState.TASK_STATE_COMPLETED,
    "limit": TaskState.TASK_STATE_FAILED,  # It still has the document, which is not finished.
    "error": TaskState.TASK_STATE_FAILED,
    "cancelled": TaskState.TASK_STATE_CANCELED,
}
Update = types.Task | types.TaskStatusUpdateEvent | types.TaskArtifactUpdateEvent


async def answer(service: Service, request: Request) -> Response:
    """A team's card or, for a POST, its answer in JSON-RPC."""
    team = service.teams[request.path_params["team"]].name
    if request.method == "POST":
        dispatcher = JsonRpcDispatcher(_Agent(service, team), enable_v0_3_compat=True)
        return await dispatcher.handle_requests(request)
    path = quote(request.scope["path"].rpartition("/.well-known/")[0])
    address = f"{request.base_url.scheme}://{request.base_url.netloc}{path}"
    return JSONResponse(agent_card_to_dict(_card(service, team, address)))


def _card(service: Service, team: str, url: str) -> types.AgentCard:
    description, bearer = about(service, team), types.HTTPAuthSecurityScheme(scheme="bearer")
    return types.AgentCard(
        name=team,
        description=description,
        version=service.teams[team].current.id,
        supported_interfaces=[
            types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
            for version in ("1.0", "0.3")
        ],
        capabilities=types.AgentCapabilities(streaming=True),
        security_schemes={"token": types.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[types.SecurityRequirement(schemes={"token": types.StringList()})],
        default_input_modes=["text/plain", "application/pdf", "image/png", "image/jpeg"],
        default_output_modes=["text/markdown"],
        skills=[types.AgentSkill(id=team, name=team, description=description, tags=["team"])],
    )


class _Agent(RequestHandler):
    def __init__(self, service: Service, team: str) -> None:
        self._service, self._team = service, team

    @validate_request_params
    async def on_message_send(self, params: types.SendMessageRequest, context: Any) -> types.Task:
        with _translated():
            id = await self._take(params.message)
            if not params.configuration.return_immediately:
                await self._service.result(id)
            return self._task(self._chat(id))

    @validate_request_params
    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: Any
    ) -> AsyncGenerator[Update, None]:
        with _translated():
            async for update in self._updates(await self._take(params.message)):
                yield update

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: Any
    ) -> AsyncGenerator[Update, None]:
        with _translated():
            async for update in self._updates(self._open(params.id).id):
                yield update

    async def on_get_task(self, params: types.GetTaskRequest, context: Any) -> types.Task:
        with _translated():
            return self._task(self._chat(params.id))

    async def on_cancel_task(self, params: types.CancelTaskRequest, context: Any) -> types.Task:
        with _translated():
            if self._chat(params.id).state not in ("running", "waiting", "cancelled"):
                raise errors.TaskNotCancelableError("The task has ended.")
            await self._service.cancel(params.id)
            return self._task(await self._service.result(params.id))

    async def on_list_tasks(self, params: Any, context: Any) -> NoReturn:
        raise errors.UnsupportedOperationError("Tasks are not listed. Ask for one by its id.")

    async def on_get_extended_agent_card(self, params: Any, context: Any) -> NoReturn:
        raise errors.UnsupportedOperationError("There is only the ordinary card.")

    async def _no_push(self, params: Any, context: Any) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    async def _take(self, message: types.Message) -> str:
        """Start a chat with the message, or give it to the one that it names. Gives the id."""
        text, files = _read(message)
        key = _digest(self._team, message.message_id, message.context_id, text)
        if not message.task_id:
            return await self._start(text, files, message.context_id, key)
        chat = self._open(message.task_id)
        if files:
            raise errors.ContentTypeNotSupportedError("Only a task's first message takes files.")
        if chat.state == "waiting":
            await self._service.answer(chat.id, Answer(text), key=key)
        else:
            await self._service.say(chat.id, text, key=key)
        return chat.id

    async def _start(self, text: str, files: list[File], context: str, key: str) -> str:
        """A task that has ended stays as it is, so a follow-up is a new chat on its document."""
        draft, latest = None, self._note("latest", context)
        if context and latest.exists():
            before = self._chat(latest.read_text()).record
            if before.team.drafters:
                draft = before.output
            elif before.output:
                text += f"\n\nThis follows on from the team's last reply:\n\n{before.output}"
        id = await self._service.start(self._team, text, draft=draft, files=files, key=key)
        if not self._note("context", id).exists():
            write_private(self._note("latest", context or id), id.encode())
            write_private(self._note("context", id), (context or id).encode())
        return id

    async def _updates(self, id: str) -> AsyncGenerator[Update, None]:
        chat = self._chat(id)
        task, since = self._task(chat), len(chat.record.events)
        yield task
        if task.status.state != TaskState.TASK_STATE_WORKING:
            return
        ids: dict[str, Any] = {"task_id": id, "context_id": task.context_id}
        async for line in progress(self._service, id, since):
            if line:
                yield types.TaskStatusUpdateEvent(status=_status(task, line), **ids)
        task = self._task(self._chat(id))
        for artifact in task.artifacts:
            yield types.TaskArtifactUpdateEvent(artifact=artifact, last_chunk=True, **ids)
        yield types.TaskStatusUpdateEvent(status=task.status, metadata=task.metadata, **ids)

    def _task(self, chat: Chat) -> types.Task:
        kept = self._note("context", chat.id)
        context = kept.read_bytes().decode() if kept.exists() else chat.id
        task = types.Task(id=chat.id, context_id=context)
        task.status.state = _STATES[chat.state]
        if chat.stop:
            result = Result.of(chat)
            task.status.CopyFrom(_status(task, result.ending))
            task.metadata.update({"groupchat": result.facts | {"chat": chat.id}})
            if result.document:
                part = types.Part(text=result.document, media_type="text/markdown")
                task.artifacts.add(artifact_id="document", name="document", parts=[part])
        return task

    def _chat(self, id: str) -> Chat:
        return chat_of(self._service, self._team, id)

    def _open(self, id: str) -> Chat:
        if (chat := self._chat(id)).state not in ("running", "waiting"):
            raise errors.UnsupportedOperationError(
                "The task has ended. To follow up, send its contextId and no taskId."
            )
        return chat

    def _note(self, kind: str, id: str) -> Path:
        """The file with a task's `context`, or with a context's `latest` task."""
        return self._service.folder.own / "a2a" / _digest(kind, self._team, id)


def _read(message: types.Message) -> tuple[str, list[File]]:
    texts, files = [], []
    for part in message.parts:
        match part.WhichOneof("content"):
            case "text":
                texts.append(part.text)
            case "data":
                texts.append(json.dumps(MessageToDict(part.data), ensure_ascii=False))
            case "raw":
                files.append(File(part.filename, "application/octet-stream", part.raw))
            case _:
                raise errors.ContentTypeNotSupportedError("No link is fetched. Send the bytes.")
    return "\n\n".join(texts), files


def _status(task: types.Task, text: str) -> types.TaskStatus:
    message = types.Message(task_id=task.id, context_id=task.context_id, role=types.Role.ROLE_AGENT)
    message.message_id = uuid.uuid4().hex
    message.parts.add(text=text)
    return types.TaskStatus(state=task.status.state, message=message)


def _digest(*texts: str) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except NotFound as error:
        raise errors.TaskNotFoundError(str(error)) from None
    except Busy as error:
        raise errors.InternalError(str(error)) from None
    except ConfigError as error:
        raise errors.InvalidParamsError(str(error)) from None
