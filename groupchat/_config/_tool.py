"""Tools: typed functions, as a model sees them and as a chat calls them."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, TypedDict, Unpack, get_args, overload

from .._core._checks import did_you_mean, require_int
from .._core._errors import ConfigError, name_of
from .._core._model import ToolCall, ToolSpec
from ._tool_context import ToolContext

Risk = Literal["read", "write", "external"]


@dataclass(frozen=True)
class ToolUse(ToolCall):
    """A call that needs a yes, as `tool_policy` and `approver` see it. Its arguments are valid."""

    arguments: Mapping[str, Any]
    agent: str
    risk: Risk | Literal["undeclared"]
    may_have_run: bool = False


class Refused(Exception):
    """A call that gives the model this text as its error."""


class InDoubt(Refused):
    """A failure that does not tell whether the tool did its work."""


@dataclass(frozen=True)
class Subagent:
    """What a tool made by `as_tool` runs: a `team`, which is an `Agent` or a `GroupChat`."""

    team: Any
    max_steps: int
    timeout: float | None
    retries: int

    def __post_init__(self) -> None:
        require_int("as_tool's max_steps", self.max_steps)
        require_int("as_tool's retries", self.retries, least=0)
        check_timeout("as_tool's", self.timeout)


@dataclass(frozen=True)
class Tool:
    """What `@tool` makes. Calling it calls the function."""

    spec: ToolSpec
    _function: Callable[..., Any] = field(repr=False)
    # From a model's arguments to a call that is ready to be awaited. Raises ValueError.
    _bind: Callable[[Mapping[str, Any], ToolContext], Callable[[], Any]] = field(repr=False)
    _: KW_ONLY
    risk: Risk | None = None
    timeout: float | None = 60
    retries: int = 0
    max_chars: int = 20_000
    ends_turn: bool = False
    _subagent: Subagent | None = field(default=None, repr=False)
    _sees_draft: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        what = f"Tool {self.name}'s"
        if self.risk not in (None, *get_args(Risk)):
            raise ConfigError(
                f"{what} risk is {self.risk!r}. {did_you_mean(self.risk, get_args(Risk))}"
            )
        check_timeout(what, self.timeout)
        require_int(f"{what} retries", self.retries, least=0)
        require_int(f"{what} max_chars", self.max_chars)

    @property
    def name(self) -> str:
        """What the model calls it."""
        return self.spec.name

    @property
    def _has_effects(self) -> bool:
        """Whether it, or a tool of the subagent that it is, may change anything."""
        team = self._subagent and self._subagent.team
        agents = getattr(team, "agents", [team]) if team else []
        inner = (one for agent in agents for one in agent.tools)
        return self.risk != "read" or any(getattr(one, "_has_effects", True) for one in inner)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        # What is read from the function cannot be pickled, so it is read again.
        state = {name: value for name, value in vars(self).items() if name != "_bind"}
        if self._subagent:
            return _restored, (vars(self).copy(),)
        # `@tool` has taken the function's name in its module, where pickle would look for it.
        where = [getattr(self._function, name, "") for name in ("__module__", "__qualname__")]
        named = getattr(sys.modules.get(where[0]), where[1], None)
        if isinstance(named, Tool) and named._function is self._function:
            state["_function"] = ":".join(where)
        return _restored, (state,)


def _restored(state: dict[str, Any]) -> Tool:
    if state["_subagent"]:
        return Tool(**state)
    if isinstance(state["_function"], str):
        from pkgutil import resolve_name

        state["_function"] = resolve_name(state["_function"])._function
    return replace(tool(state["_function"], name=state["spec"].name), **state)


def check_timeout(what: str, timeout: object) -> None:
    """Refuse a timeout that is neither `None` nor a number of seconds."""
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ConfigError(f"{what} timeout is {timeout!r}. Give seconds above 0, or None.")


class ToolOptions(TypedDict, total=False):
    """The options of `tool`, which describes them."""

    risk: Risk | None
    timeout: float | None
    retries: int
    max_chars: int
    name: str | None
    description: str | None
    ends_turn: bool


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    risk: Risk | None = None,
    timeout: float | None = 60,
    retries: int = 0,
    max_chars: int = 20_000,
    name: str | None = None,
    description: str | None = None,
    ends_turn: bool = False,
) -> Any:
    """Make a tool of a typed function, sync or async. The docstring describes it to the model.

    Args:
        risk: `read` runs freely, and is the only tier that a replay or a resume runs again
            unasked. `write` runs if the chat's `tool_policy` allows it. `external`, and `write`
            with no policy, needs a person's yes. With no risk, the chat's `tool_policy` and
            `approver` are both asked, if it has them.
        timeout: Seconds for each attempt. A blocking function is abandoned, not killed.
        retries: Further attempts after an exception. Only `read` gets them after a timeout or a
            broken connection, since the call may have got through.
        max_chars: A longer result is cut, with a mark.
        ends_turn: Once it has run, the model is not asked for another reply.

    Examples:
        >>> @tool(risk="read")
        ... def price_of(plan: str) -> str:
        ...     "Look up the monthly price of a plan."
        ...     return {"basic": "$4", "team": "$9"}[plan]
    """

    def make(function: Callable[..., Any]) -> Tool:
        declared = None
        if isinstance(function, Tool):
            declared, function = function.risk, function._function
        if not callable(function) or isinstance(function, type):
            raise ConfigError(f"A tool is {function!r:.80}. Give a function; for a risk, risk=.")
        spec, bind, sees_draft = _inspect(function, name or name_of(function), description)
        return Tool(
            spec,
            function,
            bind,
            risk=declared if risk is None else risk,
            timeout=timeout,
            retries=retries,
            max_chars=max_chars,
            ends_turn=ends_turn,
            _sees_draft=sees_draft,
        )

    return make if function is None else make(function)


def _inspect(
    function: Callable[..., Any], name: str, description: str | None
) -> tuple[ToolSpec, Any, bool]:
    from ._tool_parameters import Parameters
    from ._tool_results import as_coroutine

    try:
        parameters = Parameters(function, name)
    except Exception as error:
        raise ConfigError(
            f"The function {name} cannot be a tool: {error}. Give it named parameters, with "
            "types that pydantic can read."
        ) from error
    call = as_coroutine(function)

    def bind(arguments: Mapping[str, Any], context: ToolContext) -> Callable[[], Any]:
        positional, named = parameters.fill(arguments, context)
        return lambda: call(*positional, **named)

    spec = ToolSpec(wire_name(name), description or parameters.about, parameters.schema)
    return spec, bind, parameters.sees_draft


def wire_name(name: str) -> str:
    """`name` in the letters that every provider takes. Different names stay different."""
    safe = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    if name.isascii() and len(safe) <= 64:
        return safe
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
    return f"{safe.strip('_')[:54] or 'tool'}_{digest}"


def as_tools(given: Iterable[Any], owner: str) -> tuple[Any, ...]:
    """An agent's `tools=` as `Tool`s and MCP servers."""
    found: list[Any] = []
    for one in given:
        if isinstance(one, list | tuple):
            found += as_tools(one, owner)
        elif hasattr(one, "as_tool"):
            raise ConfigError(f"One of {owner}'s tools is an agent or a chat. Add .as_tool().")
        else:
            found.append(one if isinstance(one, Tool) or hasattr(one, "_connect") else tool(one))
    names = [one.name for one in found if isinstance(one, Tool)]
    for name in (name for name in names if names.count(name) > 1):
        raise ConfigError(f"{owner} has two tools named {name!r}. Rename one with tool(name=...).")
    return tuple(found)
