"""OpenAI's chat completions, at `/v1`: a team is the model, and its document is the reply.

A client sends the whole conversation each time, and may have edited it. So each request is a new
chat that starts from the last reply, unless that reply ends with the mark of a waiting chat.
"""

import asyncio
import base64
import json
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from .._core._errors import ConfigError
from .._core._model import File
from ._api import read_body
from ._exchange import Result, go_on, progress
from ._service import Service

Json = dict[str, Any]
_RULE = "---\n[groupchat] "
_MARK = re.compile(r"\(chat (\w+(/\d+)?)\)\s*\Z")


class _Attachment(BaseModel):
    url: str = ""
    file_data: str = ""
    filename: str = "image"

    def file(self) -> File:
        head, _, data = (self.url or self.file_data).rpartition(",")
        is_inline = head.startswith("data:") if self.url else bool(data)
        if is_inline:
            with suppress(ValueError):
                found = base64.b64decode("".join(data.split()), validate=True)
                return File(self.filename, "application/octet-stream", found)
        raise ConfigError("Send each image or file as a base64 data: URL. No link is fetched.")


class _Part(BaseModel):
    type: Literal["text", "image_url", "file"]
    text: str = ""
    image_url: _Attachment | None = None
    file: _Attachment | None = None


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n\n".join(part.text for part in self.content if part.text)
        return self.content or ""

    @property
    def document(self) -> str:
        """A reply's text, without the note that this server put under it."""
        text = self.text.replace("\r\n", "\n")
        return (text.rpartition(_RULE)[0] if _RULE in text and _MARK.search(text) else text).strip()

    @property
    def files(self) -> list[File]:
        parts = self.content if isinstance(self.content, list) else []
        return [found.file() for part in parts if (found := part.image_url or part.file)]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _Completion(BaseModel):
    """Other fields are ignored: the team has its own settings and tools."""

    model: str
    messages: list[_Message]
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None


def openai_routes(service: Service) -> list[BaseRoute]:
    """The routes under `/v1`."""
    created = int(time.time())

    def model(name: str) -> Json:
        name = service.teams[name].name
        return {"id": name, "object": "model", "created": created, "owned_by": "groupchat"}

    async def models(_: Request) -> Response:
        return _json({"object": "list", "data": [model(name) for name in service.teams]})

    async def one_model(request: Request) -> Response:
        return _json(model(request.path_params["name"]))

    return [
        Route("/v1/models", models),
        Route("/v1/models/{name:path}", one_model),
        Route("/v1/chat/completions", partial(_complete, service), methods=["POST"]),
    ]


async def _complete(service: Service, request: Request) -> Response:
    asked = await read_body(request, _Completion)
    id, since = await _begin(service, asked.model, asked.messages)
    head = {"id": f"chatcmpl-{id}-{since}", "created": int(time.time()), "model": asked.model}
    if asked.stream:
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        return _Stream(service, id, _chunks(service, id, since, head, with_usage))

    ended = asyncio.ensure_future(service.result(id))
    left = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([ended, left], return_when=asyncio.FIRST_COMPLETED)
        if not ended.done():
            await service.cancel(id)
        result = Result.of(await ended, since)
    finally:
        ended.cancel()
        left.cancel()
    if error_body := _error(result):
        # The clients would try again by themselves, and each try is paid for.
        return _json(error_body, 502, {"x-should-retry": "false"})
    message = {"role": "assistant", "content": _content(result)}
    choice = {"index": 0, "message": message, "finish_reason": _finish(result)}
    more = {"choices": [choice], "usage": _usage(result), "groupchat": result.facts}
    return _json(head | {"object": "chat.completion"} | more)


async def _begin(service: Service, team: str, messages: Sequence[_Message]) -> tuple[str, int]:
    drafts = bool(service.teams[team].current.chat.drafters)
    said = [one for one in messages if one.role in ("user", "assistant")]
    if not said or said[-1].role != "user" or not said[-1].text.strip():
        raise ConfigError("The conversation must end with a user's message that has text.")
    *earlier, last = said
    mark = _MARK.search(earlier[-1].text) if earlier and earlier[-1].role == "assistant" else None
    if mark and mark[2]:
        if last.files:
            raise ConfigError("An answer to a waiting chat is text alone. Leave out the files.")
        return await go_on(service, team, mark[1], last.text)

    replies = [one.document for one in earlier if one.role == "assistant" and one.document]
    before = [
        f"User: {one.text}" if one.role == "user" else f"Reply: {one.document}"
        for one in earlier
        if one.role == "user" or (one.document and not drafts)
    ]
    standing = [one.text for one in messages if one.role in ("system", "developer") and one.text]
    task = [last.text]
    task += ["This follows on from the earlier messages:", *before] if before else []
    task += ["Instructions for the whole conversation:", *standing] if standing else []
    draft = replies[-1] if replies and drafts else None
    files = [file for one in said for file in one.files]
    return await service.start(team, "\n\n".join(task), draft=draft, files=files), 0


class _Stream(StreamingResponse):
    """Server-sent events. A client that hangs up, as a stop button does, cancels the chat."""

    def __init__(self, service: Service, id: str, chunks: AsyncIterator[str]) -> None:
        super().__init__(chunks, 200, {"X-Accel-Buffering": "no"}, "text/event-stream")
        self._service, self._id = service, id

    async def __call__(self, *arguments: Any) -> None:
        chat = self._service.chat(self._id)
        try:
            await super().__call__(*arguments)
        finally:
            if chat.state == "running":
                await self._service.cancel(self._id)


async def _chunks(
    service: Service, id: str, since: int, head: Json, with_usage: bool
) -> AsyncIterator[str]:
    """A draft may yet be replaced, so progress goes as reasoning and the document comes last."""

    def chunk(delta: Json | None, finish: str | None = None, **more: object) -> str:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        return _data(head | {"object": "chat.completion.chunk", "choices": choices} | more)

    yield chunk({"role": "assistant", "content": ""})
    try:
        async for line in progress(service, id, since):
            yield chunk({"reasoning_content": f"{line}\n\n"}) if line else ": working\n\n"
        result = Result.of(service.chat(id), since)
    except ConfigError as error:
        yield _data({"error": {"message": str(error)}})
        return
    if error_body := _error(result):
        yield _data(error_body)
        return
    yield chunk({"content": _content(result)})
    yield chunk({}, _finish(result), groupchat=result.facts)
    if with_usage:
        yield chunk(None, usage=_usage(result))
    yield "data: [DONE]\n\n"


def _content(result: Result) -> str:
    """Chat clients show only the text, so it must say if the document is not finished."""
    if result.stop.status == "done" and result.document:
        return result.document
    return f"{result.document}\n\n{_RULE}{result.ending} (chat {result.handle})".lstrip()


def _finish(result: Result) -> str:
    return "length" if result.stop.status == "limit" else "stop"


def _error(result: Result) -> Json | None:
    if result.stop.status not in ("error", "cancelled"):
        return None
    message = f"{result.ending}\nChat {result.handle} is kept, and can be carried on in the page."
    error = {"message": message, "type": "server_error", "code": result.stop.status}
    return {"error": error | {"groupchat": result.facts}}


def _usage(result: Result) -> Json:
    return {
        "prompt_tokens": result.usage.input_tokens,
        "completion_tokens": result.usage.output_tokens,
        "total_tokens": result.usage.total_tokens,
        "prompt_tokens_details": {"cached_tokens": result.usage.cached_tokens},
    }


def _json(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, headers, "application/json")


def _data(body: Json) -> str:
    return f"data: {json.dumps(body)}\n\n"
