"""The ASGI app: the gate, and behind it the routes of the page and of each protocol."""

import asyncio
import os
import re
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.util import find_spec

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Route, Router
from starlette.types import Receive, Scope, Send

from .._core._errors import ConfigError
from .._core._secrets import keep_secret
from ._api import page_files, page_routes
from ._errors import Busy, Conflict, NotFound, TooLarge
from ._gate import Gate, refusal, with_headers
from ._openai import openai_routes
from ._service import Service

_PUBLIC = page_files()
_STATUSES: dict[type, int] = {NotFound: 404, Conflict: 409, TooLarge: 413, Busy: 429}
SHORTEST_TOKEN = 16


class App:
    """A `Service` over HTTP, to run alone or to mount in another app under any prefix.

    Args:
        token: By default `GROUPCHAT_TOKEN`, or else a new one, which is then in `token`.
        hosts: The names by which clients reach it, besides `localhost` and IP addresses.

    Examples:
        ```python
        teams = App(Service("review.yaml", "chats"))
        site = Starlette(routes=[Mount("/teams", teams)], lifespan=teams.lifespan)
        ```
    """

    _closing: asyncio.Event

    def __init__(
        self, service: Service, *, token: str | None = None, hosts: Sequence[str] = ()
    ) -> None:
        given = os.environ.get("GROUPCHAT_TOKEN", "").strip() or None if token is None else token
        self.service, self.token = service, secrets.token_urlsafe(24) if given is None else given
        if not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", self.token):
            raise ConfigError(
                f"The token must be {SHORTEST_TOKEN} or more ASCII characters, with no space. "
                "Set GROUPCHAT_TOKEN to a longer one, or leave it out to have one made."
            )
        keep_secret(self.token)
        names = [hosts] if isinstance(hosts, str) else hosts
        self._gate = Gate(self.token, names, service.max_upload * 4 // 3 + 2**16)  # As base64.
        self._life: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def lifespan(self, _app: object = None) -> AsyncIterator[None]:
        """For the app that mounts this one. Without it, chats go on only at the first request."""
        if self._life and self._life.done():
            self._life = None
        await self._open()
        try:
            yield
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        """Close the service. Running chats go on when it is next opened."""
        if self._life:
            self._closing.set()
            await asyncio.wait([self._life])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request."""
        if scope["type"] == "lifespan":
            await Router(lifespan=self.lifespan)(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            public = any(route.matches(scope)[0] == Match.FULL for route in _PUBLIC)
            app = self._gate.refuse(Headers(scope=scope), public) or await self._open()
            await app(scope, self._gate.limited(receive), with_headers(send))

    async def _open(self) -> Starlette | Response:
        if self._life and self._closing.is_set():
            return refusal(503, "The server is stopping. Try again when it has started.")
        if self._life is None:
            self._ready: asyncio.Future[Starlette] = asyncio.get_running_loop().create_future()
            self._closing = asyncio.Event()
            self._life = asyncio.create_task(self._live())
        return await asyncio.shield(self._ready)

    async def _live(self) -> None:
        """One task enters and leaves everything, as the task groups of the SDKs require."""
        async with AsyncExitStack() as stack:
            try:
                routes = await _routes(self.service, stack)
                await stack.enter_async_context(self.service)
            except Exception as error:
                self._ready.set_exception(error)
                return
            handlers = dict.fromkeys((ConfigError, HTTPException, ClientDisconnect), _refused)
            self._ready.set_result(Starlette(routes=routes, exception_handlers=handlers))
            await self._closing.wait()


async def _routes(service: Service, stack: AsyncExitStack) -> list[BaseRoute]:
    """Every route. A protocol whose SDK is not installed says how to get it."""
    mcp = Route("/mcp", _missing("mcp"))
    if find_spec("mcp"):
        from ._mcp import mcp_route

        mcp = await stack.enter_async_context(mcp_route(service))
    return [
        *_PUBLIC,
        *page_routes(service),
        *openai_routes(service),
        Route("/a2a/{team}/.well-known/agent-card.json", partial(_agent, service)),
        Route("/a2a/{team}", partial(_agent, service), methods=["POST"]),
        mcp,
    ]


async def _agent(service: Service, request: Request) -> Response:
    if not find_spec("a2a"):
        return _missing("a2a")
    from ._a2a import answer

    return await answer(service, request)


def _missing(extra: str) -> Response:
    return refusal(501, f'The server needs an extra. In its clone: pip install ".[{extra}]"')


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    return refusal(_STATUSES.get(type(error), 400), str(error))
