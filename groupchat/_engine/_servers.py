"""Giving agents the tools of their MCP servers, which are not known until a run connects."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace

from .._config._chat_config import ChatConfig
from .._config._plan import Role, Stage
from .._config._tool import Tool
from .._core._errors import ConfigError


async def with_server_tools(
    chat: ChatConfig, stages: dict[str | None, Stage], stack: AsyncExitStack
) -> dict[str | None, Stage]:
    """`stages` with those tools. It is kept up to date, and connected, until `stack` closes."""
    servers = {id(s): s for agent in chat.agents for s in agent.tools if not isinstance(s, Tool)}
    if not servers:
        return stages
    connections = {key: await server._connect(stack) for key, server in servers.items()}
    current: dict[str | None, Stage] = {}

    def equip() -> None:
        tools = {key: server._tools(connections[key]) for key, server in servers.items()}
        current.update(
            {
                name: replace(stage, roles={n: _equipped(r, tools) for n, r in stage.roles.items()})
                for name, stage in stages.items()
            }
        )

    equip()
    for connection in connections.values():
        connection.listeners.append(equip)
    return current


def _equipped(role: Role, by_server: Mapping[int, list[Tool]]) -> Role:
    tools = dict(role.tools)
    for served in (one for server in role.agent.tools for one in by_server.get(id(server), ())):
        if served.name in tools:
            raise ConfigError(
                f"{role.agent.name} has two tools named {served.name!r}. Give an MCP server a "
                "prefix for its tools' names, such as prefix='notes_', or leave one out of allow."
            )
        tools[served.name] = served
    request = replace(role.request, tools=tuple(one.spec for one in tools.values()))
    return replace(role, request=request, tools=tools)
