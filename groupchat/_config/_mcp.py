"""MCP servers as a source of tools."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import TYPE_CHECKING, Any, get_args
from urllib.parse import parse_qsl, unquote, urlsplit

from .._core._checks import did_you_mean, require_type
from .._core._errors import ConfigError
from .._core._model import ToolSpec
from .._core._secrets import keep_if_secret
from ._tool import Risk, Tool, check_timeout, wire_name
from ._tool_context import ToolContext

if TYPE_CHECKING:
    from ._mcp_connection import Connection


@dataclass(frozen=True)
class MCPServer:
    """An entry of `tools=`. Each run connects to the server, and disconnects when it ends.

    Attributes:
        target: A URL, or a command as a list of words, which no shell reads.
        allow: The names of the tools to offer; `"*"` offers whatever the server has.
        risk: One tier for all, or tiers by name. The server's own hints are not trusted.
        prefix: Put before each tool's name for the model, to tell two servers' tools apart.
            `allow` and `risk` take the server's own names.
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
    prefix: str = ""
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
        require_type("MCPServer's prefix", self.prefix, str, "a string, such as 'notes_'")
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

    async def _connect(self, stack: AsyncExitStack) -> Connection:
        from ._mcp_connection import Connection
        from ._mcp_session import Address

        for name, value in self._settings():
            keep_if_secret(name, value)
        cwd = os.fspath(self.cwd) if self.cwd else None
        connection = Connection(
            Address(self._name, self.target, self.env or {}, self.headers or {}, cwd, self.timeout)
        )
        stack.push_async_callback(connection.close)
        await connection.session()
        named = {*self.allow, *(self.risk if isinstance(self.risk, Mapping) else ())}
        for name in sorted(named - {"*", *connection.offered}):
            known = did_you_mean(name, connection.offered)
            raise ConfigError(f"The MCP server {self._name} has no tool {name!r}. {known}")
        return connection

    def _tools(self, connection: Connection) -> list[Tool]:
        """The allowed ones among the tools that the server has now."""
        risk = self.risk
        return [
            Tool(
                ToolSpec(wire_name(self.prefix + name), one.description or "", one.input_schema),
                partial(connection.call, name),
                partial(_bind, connection, name),
                risk=risk.get(name, "external") if isinstance(risk, Mapping) else risk,
                timeout=self.timeout,
            )
            for name, one in connection.offered.items()
            if name in self.allow or "*" in self.allow
        ]


def _bind(
    connection: Connection, name: str, arguments: Mapping[str, Any], _: ToolContext
) -> Callable[[], Any]:
    return partial(connection.call, name, arguments)
