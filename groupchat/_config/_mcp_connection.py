"""An MCP server for the length of a run, through as many sessions as that takes."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any

import httpx2
import mcp_types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from .._core._errors import ConfigError, describe
from .._core._model import File
from .._core._secrets import hide
from ._mcp_results import parts_of
from ._mcp_session import Address, Session
from ._tool import InDoubt, Refused


class Connection:
    """Calls a server's tools, and keeps up with what they are.

    Attributes:
        offered: The server's tools, by its own names for them.
        listeners: Each is called when `offered` has changed.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        self.offered: dict[str, mcp_types.Tool] = {}
        self.listeners: list[Callable[[], object]] = []
        self._sessions: list[Session] = []
        self._current: Session | None = None
        self._opening = asyncio.Lock()
        self._stale = False
        self._relisting: asyncio.Task[None] | None = None

    async def session(self) -> Session:
        """The open session, or a new one if that was lost. Raises `ConfigError`."""
        async with self._opening:
            if self._current is None or self._current.lost:
                self._current = await self._open()
            return self._current

    async def close(self) -> None:
        """End every session."""
        if self._relisting:
            self._relisting.cancel()
        await asyncio.gather(*(session.close() for session in self._sessions))

    async def call(self, name: str, arguments: Mapping[str, Any]) -> list[str | File] | str:
        """Run a tool. It is sent a second time only if the server has not taken the first."""
        try:
            try:
                result = await self._send(name, arguments)
            except SessionNotFoundError:
                result = await self._send(name, arguments)
        except (ConfigError, SessionNotFoundError) as error:
            raise Refused(f"Error: {describe(error)}") from None
        if self._relisting:  # The call itself may have changed the tools.
            await asyncio.wait([self._relisting], timeout=min(2, (self._address.timeout or 4) / 2))
        parts = parts_of(result)
        if result.is_error:
            texts = (
                part if isinstance(part, str) else f"[{part.name}, left out]" for part in parts
            )
            raise Refused("\n".join(texts) or "Error: the server gave no reason.")
        return parts if any(isinstance(p, File) for p in parts) else "\n".join(map(str, parts))

    async def _send(self, name: str, arguments: Mapping[str, Any]) -> mcp_types.CallToolResult:
        session = await self.session()
        try:
            return await session.client.call_tool(name, dict(arguments))
        except SessionNotFoundError:
            session.lost = True
            raise
        except ConnectionClosedError as error:
            session.lost |= not isinstance(self._address.target, str)  # Its command has ended.
            unsent = isinstance(error.__cause__, httpx2.ConnectError)
            raise (Refused if unsent else InDoubt)(f"Error: {describe(error)}") from None
        except Exception as error:
            why = session.failure(error) if session.denied else error
            raise InDoubt(f"Error: {describe(why)}") from None

    async def _open(self) -> Session:
        address = self._address
        session = Session(address, self._changed)
        self._sessions.append(session)
        try:
            async with asyncio.timeout(address.timeout):
                await session.opened()
                offered = await session.list_tools()
        except TimeoutError:
            raise ConfigError(
                f"The MCP server {address.name} did not answer in {address.timeout:g} s. Check "
                "that it speaks MCP, or raise its timeout."
            ) from None
        except ConfigError:
            raise
        except Exception as error:
            raise session.failure(error) from None
        self._take(offered)
        return session

    def _changed(self) -> None:
        self._stale = True
        if self._relisting is None or self._relisting.done():
            self._relisting = asyncio.create_task(self._relist())

    async def _relist(self) -> None:
        try:
            while self._stale:
                self._stale = False
                async with self._opening:  # Only waited for: a session that is lost stays so.
                    session = self._current
                if session and not session.lost:
                    async with asyncio.timeout(self._address.timeout):
                        self._take(await session.list_tools())
        except Exception as error:
            self._warn(error)

    def _take(self, offered: dict[str, mcp_types.Tool]) -> None:
        if offered == self.offered:
            return
        self.offered = offered
        try:
            for listener in self.listeners:
                listener()
        except ConfigError as error:
            self._warn(error)

    def _warn(self, error: Exception) -> None:
        logging.getLogger("groupchat.mcp").warning(
            "The MCP server %s has changed its tools, but agents keep the old ones: %s",
            *(self._address.name, hide(describe(error))),
        )
