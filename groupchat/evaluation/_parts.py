"""What can change an answer without changing the request: models, tools and memories."""

from collections.abc import Iterator
from contextlib import suppress

from .._config._agent import has_model
from .._config._chat_config import ChatConfig
from .._config._external import External
from .._config._tool import Tool
from .._core._errors import ConfigError
from .._core._model_info import ModelInfo, members_of
from .._engine._models import subagent_chat, subagents_of
from ._keys import digest

AGENTS = "agents"


def parts_of(chat: ChatConfig) -> dict[str, str]:
    """A digest of each `model NAME`, `tool NAME` and `memory AGENT`, and of the `agents`."""
    found: dict[str, set[str]] = {}
    for name, part in _parts(chat):
        found.setdefault(name, set()).add(digest(part))
    return {name: digest(sorted(each)) for name, each in found.items()} | {
        AGENTS: digest(chat.agents, chat.instructions, chat.selection)
    }


def _parts(chat: ChatConfig) -> Iterator[tuple[str, object]]:
    agents = [agent for agent in chat.agents if has_model(agent)]
    for user in (*agents, *(part for part in chat._parts if hasattr(part, "model"))):
        with suppress(ConfigError):  # A missing model is reported if a run needs it.
            for model in members_of(chat._model(user.model, "")):
                yield f"model {ModelInfo.of(model).name}", model
    for agent in agents:
        yield f"memory {agent.name}", agent.memory
        yield from ((f"tool {tool.name}", tool) for tool in agent.tools if isinstance(tool, Tool))
        yield "servers", [tool for tool in agent.tools if not isinstance(tool, Tool)]
    for agent in chat.agents:
        if isinstance(agent, External):
            yield f"model {'external' if agent.llm else 'function'}", agent
    for subagent in subagents_of(chat):
        yield from _parts(subagent_chat(subagent, chat))
