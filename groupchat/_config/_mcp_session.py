"""One session with an MCP server. Importing this loads the SDK."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import IO, Any

import httpx2
import mcp_types
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from .._core._errors import ConfigError, describe
from .._core._secrets import hide

LARGEST_MESSAGE = 64 * 2**20  # Bytes of one streamed HTTP message. The SDK's default is 1 MiB.
_CLOSING = 5.0  # Seconds. The SDK needs up to 4 to end a command that will not leave.


@dataclass(frozen=True)
class Address:
    """How a server is reached. `MCPServer` describes the attributes."""

    name: str
    target: str | Sequence[str] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    cwd: str | None
    timeout: float | None


class Session:
    """It lives in a task of its own: the SDK's task groups would wrap a run's exceptions in groups.

    Attributes:
        lost: It can take no more calls.
        denied: The status with which the server refused our key in its latest answer, or 0.
    """

    client: Client

    def __init__(self, address: Address, on_change: Callable[[], None]) -> None:
        """Begin to connect. `on_change` is called when the server says that its tools changed."""
        self._address, self._on_change = address, on_change
        self.lost, self.denied = False, 0
        self._ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._leave = asyncio.Event()
        self._task = asyncio.create_task(self._serve())

    async def opened(self) -> None:
        """Wait until `client` can be used, or raise `ConfigError`."""
        await self._ready

    async def list_tools(self) -> dict[str, mcp_types.Tool]:
        """Every page of the server's tools, by name."""
        found: dict[str, mcp_types.Tool] = {}
        asked: set[str | None] = set()
        cursor = None
        while cursor not in asked:  # It ends at `None`, or where a server goes round in a circle.
            asked.add(cursor)
            try:
                page = await self.client.list_tools(cursor=cursor, cache_mode="refresh")
            except MCPError:
                if cursor != "":  # That is a cursor like any other, but some servers mean the end.
                    raise
                break
            found |= {one.name: one for one in page.tools}
            cursor = page.next_cursor
        return found

    async def close(self) -> None:
        """End the session, and wait only so long for the server to agree."""
        self._leave.set()
        patience = _CLOSING
        if isinstance(self._address.target, str):
            patience = min(patience, self._address.timeout or patience)
        try:
            if self._ready.done() and not self._ready.cancelled():
                await asyncio.wait([self._task], timeout=patience)
        finally:
            self._task.cancel()
        await asyncio.wait([self._task], timeout=_CLOSING)

    def failure(self, error: BaseException, stderr: str = "") -> ConfigError:
        """What to tell the user about a server that cannot be used."""
        name = self._address.name
        if self.denied:
            return ConfigError(
                f"The MCP server {name} refused access with {self.denied}. Give it a valid key in "
                "headers={'Authorization': 'Bearer ...'} or, in a team file, with api_key_env."
            )
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        said = hide(f"{describe(error)}\n{stderr}".strip())
        said = said if len(said) < 600 else f"{said[:200]} … {said[-400:]}"
        return ConfigError(
            f"The MCP server {name} cannot be used. Check its command or URL. It ended with: {said}"
        )

    async def _serve(self) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as stderr:
            try:
                async with AsyncExitStack() as stack:
                    transport = await self._transport(stack, stderr)
                    client = Client(transport, message_handler=self._notified)
                    self.client = await stack.enter_async_context(client)
                    await self._subscribe(stack)
                    self._ready.set_result(None)
                    await self._leave.wait()
            except Exception as error:
                if not self._ready.done():
                    stderr.seek(0)
                    self._ready.set_exception(self.failure(error, stderr.read()))
            finally:
                self.lost = True

    async def _transport(self, stack: AsyncExitStack, stderr: IO[str]) -> Any:
        address = self._address
        if isinstance(address.target, str):
            http = httpx2.AsyncClient(
                headers=dict(address.headers), timeout=None, event_hooks={"response": [self._saw]}
            )
            return streamable_http_client(
                address.target,
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=LARGEST_MESSAGE,
                keep_open_on_network_error=True,
            )
        command, *words = map(os.fspath, address.target)
        server = StdioServerParameters(
            command=command, args=words, env=dict(address.env), cwd=address.cwd
        )
        return stdio_client(server, stderr)  # type: ignore[arg-type]

    async def _saw(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.denied = response.status_code if response.status_code in (401, 403) else 0

    async def _subscribe(self, stack: AsyncExitStack) -> None:
        """Since the protocol of 2026, a server tells of changes only those who ask."""
        tools = self.client.server_capabilities.tools
        if not (tools and tools.list_changed):
            return
        settled = asyncio.Event()
        listening = asyncio.create_task(self._listen(settled))
        stack.push_async_callback(asyncio.wait, [listening])
        stack.callback(listening.cancel)
        with suppress(TimeoutError):  # The tools work either way, and the answer may still come.
            async with asyncio.timeout(min(2.0, (self._address.timeout or 4) / 2)):
                await settled.wait()

    async def _listen(self, settled: asyncio.Event) -> None:
        with suppress(Exception):  # An older server tells unasked.
            async with self.client.listen(tools_list_changed=True):
                settled.set()
                if self._ready.done():
                    self._on_change()  # The tools may have changed in the meantime.
                await self._leave.wait()
        settled.set()

    async def _notified(self, message: object) -> None:
        if isinstance(message, mcp_types.ToolListChangedNotification):
            self._on_change()
