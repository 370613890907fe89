"""Giving agents the tools of their MCP servers, which are not known until a run connects."""

from __future__ import annotations

from contextlib import AsyncExitStack
from dataclasses import replace

from .._config._chat_config import ChatConfig
from .._config._plan import Role, Stage
from .._config._tool import Tool, as_tools


async def with_server_tools(
    chat: ChatConfig, stages: dict[str | None, Stage], stack: AsyncExitStack
) -> dict[str | None, Stage]:
    """`stages` with those tools. The servers stay connected until `stack` closes."""
    tools: dict[int, list[Tool]] = {}
    for server in (one for agent in chat.agents for one in agent.tools):
        if not isinstance(server, Tool) and id(server) not in tools:
            tools[id(server)] = await server._connect(stack)
    if not tools:
        return stages

    def equipped(role: Role) -> Role:
        served = [one for server in role.agent.tools for one in tools.get(id(server), ())]
        every = as_tools([*role.tools.values(), *served], role.agent.name)
        request = replace(role.request, tools=tuple(one.spec for one in every))
        return replace(role, request=request, tools={one.name: one for one in every})

    return {
        name: replace(stage, roles={who: equipped(role) for who, role in stage.roles.items()})
        for name, stage in stages.items()
    }
