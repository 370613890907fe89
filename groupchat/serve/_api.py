"""The page's files, and the JSON routes that it calls."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from json import dumps
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel, ConfigDict, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from .._core._errors import ConfigError
from .._core._events import Answer
from .._core._model import File
from .._core._record import Record
from .._documents._open import open_document
from .._reading._typed import problems
from .._render._html._style import CSS
from .._transcript._document_files import revision_of
from . import _view as view
from ._chat import Chat
from ._errors import NotFound
from ._overview import overview
from ._service import Service
from ._task_set import task_set, zipped

PAGE_OF_CHATS = 50
LONGEST_WAIT = 20  # Seconds. Proxies cut a connection that is silent for much longer.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")
    key: str | None = None


class _File(_Body):
    name: str
    data: Base64Bytes

    def file(self) -> File:
        return File(self.name, "application/octet-stream", self.data)


class _Start(_Body):
    team: str
    task: str
    draft: str | _File | None = None
    files: list[_File] = []
    review_first: bool = False


class _Message(_Body):
    text: str


class _Answer(_Body):
    to: str
    text: str = ""
    approve: bool | None = None


class _Feedback(_Body):
    good: bool | None
    comment: str = ""


B = TypeVar("B", bound=BaseModel)


async def read_body(request: Request, kind: type[B]) -> B:
    """The request's JSON as a `kind`, or a `ConfigError` that says what is wrong with it."""
    try:
        return kind.model_validate_json(await request.body() or b"{}")
    except ValidationError as error:
        raise ConfigError(f"The request has {problems(error)}.") from None


def _number(request: Request, name: str, default: int = 0) -> int:
    if not re.fullmatch(r"[0-9]{0,9}", text := request.query_params.get(name, "")):
        raise ConfigError(f"{name} is {text!r:.40}. Give a whole number.")
    return int(text) if text else default


def _filters(request: Request) -> dict[str, str]:
    return {k: v for k, v in request.query_params.items() if k not in ("order", "skip")}


def _download(name: str, data: bytes, **more: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}", **more}
    return Response(data, headers=headers, media_type="application/octet-stream")


async def _teams(service: Service, _: Request) -> object:
    teams = [
        {
            "name": name,
            "agents": [agent.name for agent in team.current.chat.agents],
            "share": team.share,
            "versions": [source.latest().id for source in team.sources],
            "errors": [source.error for source in team.sources if source.error],
        }
        for name, team in service.teams.items()
    ]
    return {"teams": teams, "max_upload": service.max_upload, "word": bool(find_spec("docx"))}


async def _list(service: Service, request: Request) -> object:
    filters, order = _filters(request), request.query_params.get("order", "created")
    rows = service.index.rows(filters, order, PAGE_OF_CHATS, _number(request, "skip"))
    return {"chats": rows, "count": service.index.count(filters)}


async def _overview(service: Service, request: Request) -> object:
    filters = _filters(request)
    troubled = service.index.count(filters | {"trouble": "yes"})
    return overview(service.index.rows(filters)) | {"troubled": troubled}


async def _tasks(service: Service, request: Request) -> object:
    ids = [row["id"] for row in service.index.rows(_filters(request) | {"trouble": "yes"})]
    chats = (Chat._read(service.folder, id) for id in ids)
    made = await asyncio.to_thread(task_set, chats, "tasks.jsonl")
    if len(made) == 1:
        return _download(*made.popitem())
    return _download("tasks.zip", await asyncio.to_thread(zipped, made))


async def _start(service: Service, request: Request) -> object:
    body = await read_body(request, _Start)
    id = await service.start(
        body.team,
        body.task,
        draft=body.draft.file() if isinstance(body.draft, _File) else body.draft,
        files=[one.file() for one in body.files],
        review_first=body.review_first,
        key=body.key,
    )
    return {"id": id}


async def _chat(service: Service, request: Request, id: str) -> object:
    """A running chat is answered for once it has changed, so the page only has to ask again."""
    chat = service.chat(id)
    if chat.state == "running":
        await _news(chat, _number(request, "changes", -1), request)
    writing = {speaker: "".join(pieces) for speaker, pieces in chat.writing.items()}
    has = _number(request, "events", -1), _number(request, "blocks")
    standing, events = view.standing_of(chat), [*chat.record.events]
    return standing | await asyncio.to_thread(view.drawn, events, chat.stop, writing, *has)


async def _news(chat: Chat, since: int, request: Request) -> None:
    """Wait until the chat changes, the client leaves, or it is time to say that nothing has."""
    await request.body()  # What is received after it is the client's leaving.
    waits = [asyncio.ensure_future(one) for one in (chat.changed(since), request.receive())]
    try:
        await asyncio.wait(waits, timeout=LONGEST_WAIT, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for one in waits:
            one.cancel()


async def _document(service: Service, request: Request, id: str) -> object:
    record, since = Record(service.chat(id).record.events), _number(request, "since")
    return await asyncio.to_thread(view.document, record, _number(request, "version"), since)


async def _file(service: Service, request: Request, id: str, suffix: str) -> object:
    if suffix not in ("md", "docx"):
        raise NotFound("The document comes as md or docx.")
    chat = service.chat(id)
    record, upload = Record(chat.record.events), chat.notes.original
    name = f"{upload.name.rsplit('.', 1)[0]}-revised" if upload else "document"

    def write() -> Response:
        original = open_document(service.folder.file(upload)) if upload else None
        revision = revision_of(record, f"document.{suffix}", original)
        unplaced = quote(" ".join(revision.unplaced)[:1000], errors="replace")
        return _download(f"{name}.{suffix}", revision.data, Unplaced=unplaced)

    return await asyncio.to_thread(write)


async def _say(service: Service, request: Request, id: str) -> None:
    body = await read_body(request, _Message)
    await service.say(id, body.text, key=body.key)


async def _answer(service: Service, request: Request, id: str) -> None:
    body = await read_body(request, _Answer)
    await service.answer(id, Answer(body.text, body.approve, to=body.to), key=body.key)


async def _cancel(service: Service, _: Request, id: str) -> None:
    await service.cancel(id)


async def _carry_on(service: Service, request: Request, id: str) -> None:
    await service.carry_on(id, key=(await read_body(request, _Body)).key)


async def _rate(service: Service, request: Request, id: str) -> None:
    body = await read_body(request, _Feedback)
    await service.rate(id, body.good, body.comment)


_ROUTES: list[tuple[str, str, Callable[..., Awaitable[Any]]]] = [
    ("GET", "teams", _teams),
    ("GET", "overview", _overview),
    ("GET", "tasks", _tasks),
    ("GET", "chats", _list),
    ("POST", "chats", _start),
    ("GET", "chats/{id}", _chat),
    ("GET", "chats/{id}/document", _document),
    ("GET", "chats/{id}/document.{suffix}", _file),
    ("POST", "chats/{id}/messages", _say),
    ("POST", "chats/{id}/answer", _answer),
    ("POST", "chats/{id}/cancel", _cancel),
    ("POST", "chats/{id}/carry-on", _carry_on),
    ("POST", "chats/{id}/feedback", _rate),
]


def page_routes(service: Service) -> list[BaseRoute]:
    """The routes under `/api`."""

    async def answer(handler: Callable[..., Awaitable[Any]], request: Request) -> Response:
        found = await handler(service, request, **request.path_params)
        if isinstance(found, Response):
            return found
        return Response(dumps(found or {}), media_type="application/json")

    return [
        Route(f"/api/{path}", partial(answer, handler), methods=[method])
        for method, path, handler in _ROUTES
    ]


def page_files() -> list[BaseRoute]:
    """The page itself. It holds nothing of any chat, so it needs no token."""
    found = {file.name: file.read_bytes() for file in (files(__package__) / "_page").iterdir()}

    async def send(name: str, data: bytes, _: Request) -> Response:
        return Response(data, media_type=_TYPES.get(name.rpartition(".")[2]))

    return [
        Route("/" if name == "index.html" else f"/page/{name}", partial(send, name, data))
        for name, data in (found | {"views.css": CSS.encode()}).items()
    ]
