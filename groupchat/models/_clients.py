"""The SDKs' clients: made on first use, kept for their event loop, and closed with it.

A client serves one call at a time and then waits for the next. One shared client would look at
every connection in its pool on every request, which makes many chats at once quadratic.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .._core._model_info import is_on_this_computer
from ._per_loop import PerLoop

if TYPE_CHECKING:
    import ssl

_STARTS = 4  # At a time. With 8, 2,000 chats spend half as long again on garbage.


class Server(NamedTuple):
    """Where calls go. Only a `trusted` address, one not given in code, sees the environment."""

    sdk: Literal["openai", "anthropic"]
    url: str
    trusted: bool


class _Pool:
    def __init__(self, closing: AsyncExitStack) -> None:
        self.closing = closing
        self.idle: defaultdict[Server, list[Any]] = defaultdict(list)
        self.starting = asyncio.Semaphore(_STARTS)


_pools = PerLoop(_Pool)


async def stagger() -> None:
    """Wait until a call may start: `_STARTS` of them do on every other pass of the event loop.

    A loop that is short of CPU would otherwise start all its calls in one wave, each with a client
    and a connection of its own, and then stall on the answers and on collecting their garbage.
    An idle loop passes in microseconds. One that other work holds up starts a burst slowly.
    """
    starting = (await _pools.get()).starting
    await starting.acquire()
    asyncio.get_running_loop().call_soon(starting.release)


@asynccontextmanager
async def borrow(server: Server, key: str) -> AsyncIterator[Any]:
    """Lend a client for `server` that nobody else is using, with `key`, which may be blank."""
    pool = await _pools.get()
    idle = pool.idle[server]
    if idle:
        client = idle.pop()
    else:
        client = _new_client(server)
        pool.closing.push_async_callback(client.close)
    # Not `with_options`: the copy that it makes reads the environment's headers anew.
    client.api_key = key or "unset"
    try:
        yield client
    finally:
        idle.append(client)


def _new_client(server: Server) -> Any:
    sdk = import_module(server.sdk)
    # The SDK's client has its TCP keepalive. With no redirect, a key stays where it was sent.
    http = sdk.DefaultAsyncHttpxClient(
        verify=_tls(), trust_env=not is_on_this_computer(server.url), follow_redirects=False
    )
    options = {
        "base_url": server.url,
        "api_key": "unset",  # Or the SDK would look for credentials of its own.
        "max_retries": 0,
        "http_client": http,
    }
    if server.sdk == "anthropic":
        client = sdk.AsyncAnthropic(**options, open_telemetry=False)
    else:
        client = sdk.AsyncOpenAI(**options)
    if not server.trusted:  # The SDKs read these from the environment, and have no switch for it.
        client.organization = client.project = None
        client._custom_headers = {}
    return client


@cache
def _tls() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
