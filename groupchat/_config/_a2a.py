"""One turn of a remote A2A agent. Only `from_a2a` imports this, since it needs the SDK."""

import asyncio
import json
import uuid
from collections.abc import Iterable
from contextlib import suppress

import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.client.errors import A2AClientError
from a2a.types import TaskState
from a2a.utils.errors import A2AError
from google.protobuf.json_format import MessageToDict

from .._core._model import ModelError, Reply
from .._core._usage import Usage

_WORKING = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
_ASKING = (TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED)
_TIMEOUT = httpx.Timeout(600, connect=10)  # Some agents answer only when they have finished.


async def ask(url: str, token: str, prompt: str) -> Reply:
    """Give the agent a new task, and wait for what it makes of it."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx.AsyncClient(headers=headers, timeout=_TIMEOUT) as http:
        try:
            card = await A2ACardResolver(http, url).get_agent_card()
            if token:
                _keep_to_origin(card, url)
            # Asking again and again outlasts a cut connection, as a stream does not.
            config = ClientConfig(streaming=False, polling=True, httpx_client=http)
            config.supported_protocol_bindings = ["JSONRPC", "HTTP+JSON"]
            return await _exchange(ClientFactory(config).create(card), prompt)
        except A2AError as error:
            raise ModelError(f"an A2A error: {error}") from error


def _keep_to_origin(card: types.AgentCard, url: str) -> None:
    """A card can name any address, and the token is not for any."""

    def origin(address: str) -> object:
        parsed = httpx.URL(address)
        return parsed.scheme, parsed.host, parsed.port

    here = [one for one in card.supported_interfaces if origin(one.url) == origin(url)]
    if not here:
        named = ", ".join(sorted({one.url for one in card.supported_interfaces}))
        raise ModelError(
            f"a card that points elsewhere ({named:.200}), where the token is not sent. "
            "If you trust that address, give it as the url"
        )
    del card.supported_interfaces[:]
    card.supported_interfaces.extend(here)


async def _exchange(client: Client, prompt: str) -> Reply:
    message = types.Message(message_id=uuid.uuid4().hex, role=types.Role.ROLE_USER)
    message.parts.add(text=prompt)
    [first] = [one async for one in client.send_message(types.SendMessageRequest(message=message))]
    if first.HasField("message"):
        return Reply(_text(first.message.parts))
    task, pause, misses = first.task, 0.05, 0
    try:
        while task.status.state in _WORKING:
            await asyncio.sleep(pause := min(pause * 1.5, 2))
            try:
                task, misses = await client.get_task(types.GetTaskRequest(id=task.id)), 0
            except A2AClientError:
                if (misses := misses + 1) == 5:
                    raise
    finally:
        if task.status.state in (*_WORKING, *_ASKING):  # Nobody will come back to it.
            with suppress(A2AError, TimeoutError):
                async with asyncio.timeout(5):
                    await client.cancel_task(types.CancelTaskRequest(id=task.id))
    return _reply(task)


def _reply(task: types.Task) -> Reply:
    said, state = _text(task.status.message.parts), task.status.state
    if state == TaskState.TASK_STATE_INPUT_REQUIRED:  # Its question is what it says in the chat.
        return Reply(said, _usage(task))
    if state != TaskState.TASK_STATE_COMPLETED:
        ending = TaskState.Name(state).removeprefix("TASK_STATE_").lower()
        raise ModelError(f"a task that ended as {ending}: {said:.500}", usage=_usage(task))
    made = "\n\n".join(_text(artifact.parts) for artifact in task.artifacts).strip()
    own = [_text(one.parts) for one in task.history if one.role == types.Role.ROLE_AGENT]
    return Reply(made or said or "".join(own[-1:]), _usage(task))


def _text(parts: Iterable[types.Part]) -> str:
    """An artifact that was streamed has a part for each piece, so nothing goes between them."""
    return "".join(
        json.dumps(MessageToDict(part.data), ensure_ascii=False)
        if part.HasField("data")
        else part.text
        for part in parts
    )


def _usage(task: types.Task) -> Usage | None:
    """A2A has no field for usage, but a served team reports its own."""
    match MessageToDict(task.metadata).get("groupchat"):
        case {"input_tokens": float(read), "output_tokens": float(written), **more}:
            cost = more.get("cost")
            return Usage(int(read), int(written), cost=cost if isinstance(cost, float) else None)
    return None
