"""MCP servers as a source of tools."""

from __future__ import annotations

import asyncio
import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import KW_ONLY, dataclass, field
from importlib.util import find_spec
from itertools import pairwise
from typing import TYPE_CHECKING, Any, get_args
from urllib.parse import parse_qsl, unquote, urlsplit

from .._core._checks import did_you_mean
from .._core._errors import ConfigError, describe
from .._core._model import ToolSpec
from .._core._secrets import hide, keep_if_secret
from ._tool import InDoubt, Refused, Risk, Tool, check_timeout, wire_name
from ._tool_context import ToolContext

if TYPE_CHECKING:
    from mcp import Client


@dataclass(frozen=True)
class MCPServer:
    """An entry of `tools=`. Each run connects to the server, and disconnects when it ends.

    Attributes:
        target: A URL, or a command as a list of words, which no shell reads.
        allow: The names of the tools to offer; `"*"` offers whatever the server has.
        risk: One tier for all, or tiers by name. The server's own hints are not trusted.
        env: For a command, beside a few basics such as `PATH`. Your keys are not passed on.
        headers: For a URL, such as `Authorization`.
        timeout: Seconds to connect, and for each call.

    Examples:
        >>> notes = MCPServer(["python", "notes_server.py"], ["search"], risk="read")
    """

    target: str | Sequence[str] = field(repr=False)  # It may hold a key.
    allow: Sequence[str] | str
    _: KW_ONLY
    risk: Risk | Mapping[str, Risk] = "external"
    env: Mapping[str, str] | None = field(default=None, repr=False)
    cwd: str | os.PathLike[str] | None = None
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    timeout: float | None = 60

    def __post_init__(self) -> None:
        if find_spec("mcp") is None:
            raise ConfigError('MCPServer needs the mcp extra. In a clone: pip install ".[mcp]"')
        url = isinstance(self.target, str) and self.target.startswith(("http://", "https://"))
        if not url and not (isinstance(self.target, list | tuple) and self.target):
            raise ConfigError(
                "MCPServer takes a URL, or a command as a list, such as ['python', 'server.py']."
            )
        if not self.allow:
            raise ConfigError("MCPServer's allow is empty. Name its tools, or give '*' for all.")
        if isinstance(self.allow, str):
            object.__setattr__(self, "allow", (self.allow,))
        for risk in self.risk.values() if isinstance(self.risk, Mapping) else [self.risk]:
            if risk not in get_args(Risk):
                raise ConfigError(
                    f"MCPServer has no risk {risk!r}. {did_you_mean(risk, get_args(Risk))}"
                )
        check_timeout("MCPServer's", self.timeout)

    @property
    def _name(self) -> str:
        if isinstance(self.target, str):
            return urlsplit(self.target).netloc.rpartition("@")[2]
        return os.path.basename(self.target[0])

    def _settings(self) -> list[tuple[str, str]]:
        """All that the server is given, by name. Any of it may be a key."""
        given = [*(self.env or {}).items(), *(self.headers or {}).items()]
        if isinstance(self.target, str):
            url = urlsplit(self.target)
            given += [*parse_qsl(url.query), ("password", unquote(url.password or ""))]
            return given + [("", part) for part in url.path.split("/")]
        for before, word in pairwise(map(os.fspath, self.target)):
            name, equals, value = word.partition("=")
            given.append((name, value) if equals else (before if before[:1] == "-" else "", word))
        return given

    async def _connect(self, stack: AsyncExitStack) -> list[Tool]:
        for name, value in self._settings():
            keep_if_secret(name, value)
        ready: asyncio.Future[list[Tool]] = asyncio.get_running_loop().create_future()
        leave = asyncio.Event()
        # In a task of its own: the SDK's task groups would wrap the run's exceptions in groups.
        task = asyncio.create_task(self._serve(ready, leave))

        async def close() -> None:
            leave.set()
            if not ready.done() or ready.cancelled():
                task.cancel()
            await asyncio.wait([task])

        stack.push_async_callback(close)
        try:
            async with asyncio.timeout(self.timeout):
                return await ready
        except TimeoutError:
            raise ConfigError(
                f"The MCP server {self._name} did not answer in {self.timeout:g} s. Check that "
                "it speaks MCP, or raise its timeout."
            ) from None

    async def _serve(self, ready: asyncio.Future[list[Tool]], leave: asyncio.Event) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as stderr:
            try:
                async with AsyncExitStack() as stack:
                    client = await self._client(stack, stderr)
                    ready.set_result(await self._tools(client))
                    await leave.wait()
            except Exception as caught:
                error: BaseException = caught
                while isinstance(error, BaseExceptionGroup):
                    error = error.exceptions[0]
                if not isinstance(error, ConfigError):
                    stderr.seek(0)
                    said = hide(f"{describe(error)}\n{stderr.read()}".strip())
                    said = said if len(said) < 600 else f"{said[:200]} … {said[-400:]}"
                    error = ConfigError(
                        f"The MCP server {self._name} cannot be used. Check its command or URL. "
                        f"It ended with: {said}"
                    )
                if not ready.done():
                    ready.set_exception(error)

    async def _client(self, stack: AsyncExitStack, stderr: Any) -> Client:
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if isinstance(self.target, str):
            http = httpx2.AsyncClient(headers=dict(self.headers or {}), timeout=None)
            await stack.enter_async_context(http)
            transport = streamable_http_client(self.target, http_client=http)
        else:
            command, *words = map(os.fspath, self.target)
            cwd = os.fspath(self.cwd) if self.cwd else None
            server = StdioServerParameters(
                command=command, args=words, env=dict(self.env or {}), cwd=cwd
            )
            transport = stdio_client(server, stderr)
        return await stack.enter_async_context(Client(transport))

    async def _tools(self, client: Client) -> list[Tool]:
        page = await client.list_tools()
        offered = {one.name: one for one in page.tools}
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            offered |= {one.name: one for one in page.tools}
        risks = self.risk if isinstance(self.risk, Mapping) else dict.fromkeys(offered, self.risk)
        for name in {*self.allow, *risks} - {"*", *offered}:
            raise ConfigError(
                f"The MCP server {self._name} has no tool {name!r}. {did_you_mean(name, offered)}"
            )
        return [
            Tool(
                ToolSpec(wire_name(name), one.description or "", one.input_schema),
                client.call_tool,
                self._binder(client, name),
                risk=risks.get(name, "external"),
                timeout=self.timeout,
            )
            for name, one in offered.items()
            if name in self.allow or "*" in self.allow
        ]

    def _binder(self, client: Client, name: str) -> Callable[[Mapping[str, Any], ToolContext], Any]:
        async def call(arguments: Mapping[str, Any]) -> str:
            try:
                result = await client.call_tool(name, dict(arguments))
            except Exception as error:
                raise InDoubt(f"Error: {describe(error)}") from None
            texts = (
                getattr(getattr(part, "resource", part), "text", f"[{part.type}, left out]")
                for part in result.content
            )
            text = "\n".join(texts) or json.dumps(result.structured_content)
            if result.is_error:
                raise Refused(text)
            return text

        return lambda arguments, _: lambda: call(arguments)
