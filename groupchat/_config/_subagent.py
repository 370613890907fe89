"""An agent or a chat as a tool. This is only the declaration: the engine runs it."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from .._core._errors import ConfigError
from .._core._model import ToolSpec
from ._tool import Subagent, Tool, wire_name

_PARAMETERS = {
    "type": "object",
    "properties": {
        "task": {"type": "string", "description": "The whole task. It sees nothing else."}
    },
    "required": ["task"],
    "additionalProperties": False,
}


def _needs_a_chat(*_: object) -> NoReturn:
    raise ConfigError("A subagent runs within a chat. Give it to an agent, in tools=.")


def subagent_tool(
    subagent: Subagent, name: str, description: str, function: Callable[..., Any] = _needs_a_chat
) -> Tool:
    """The tool by which a model gives `subagent` a task."""
    spec = ToolSpec(wire_name(name), description, _PARAMETERS)
    # The subagent's own tools are judged one by one, so delegating needs no yes.
    return Tool(
        spec,
        function,
        _needs_a_chat,
        risk="read",
        timeout=None,
        max_chars=100_000,
        _subagent=subagent,
    )


def task_in(arguments: Mapping[str, Any]) -> str:
    """The task that a model has given a subagent. Raises `ValueError`."""
    task = arguments.get("task")
    if not isinstance(task, str) or not task.strip():
        raise ValueError("task: give the task as text")
    return task
