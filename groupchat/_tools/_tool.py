"""Tools: typed functions, as a model sees them and as a chat calls them."""

from __future__ import annotations

import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, get_args, get_type_hints, overload

from .._blocking import off_loop
from .._errors import ConfigError, choices, name_of, whole
from .._model import ToolCall, ToolSpec

if TYPE_CHECKING:
    from .._chat import GroupChat
    from .._loop import Run

Risk = Literal["read", "write", "external"]


@dataclass(frozen=True)
class ToolContext:
    """Given to a tool's parameter of this type. The model neither sees nor sets it.

    Attributes:
        draft: The current draft, so that what is published is what was approved.
        call_id: The same if this call is run again after a crash: use it as an idempotency key.
        deps: The run's `deps=`.
        agent: The caller's name.
    """

    draft: str | None = None
    call_id: str = ""
    deps: Any = None
    agent: str = ""
    _run: Run | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class ToolUse(ToolCall):
    """A call that needs a yes, as `tool_policy` and `approver` see it. Its arguments are valid."""

    arguments: Mapping[str, Any]
    agent: str
    risk: Risk
    may_have_run: bool = False


@dataclass(frozen=True)
class Tool:
    """What `@tool` makes. Calling it calls the function."""

    spec: ToolSpec
    _function: Callable[..., Any] = field(repr=False)
    # From a model's arguments to a call that is ready to be awaited. Raises ValueError.
    _bind: Callable[[Mapping[str, Any], ToolContext], Callable[[], Any]] = field(repr=False)
    _: KW_ONLY
    risk: Risk = "read"
    timeout: float | None = 60
    retries: int = 0
    max_chars: int = 20_000
    ends_turn: bool = False
    _chat: GroupChat | None = field(default=None, repr=False)  # A subagent's.

    def __post_init__(self) -> None:
        what = f"Tool {self.name}'s"
        if self.risk not in get_args(Risk):
            raise ConfigError(f"{what} risk is {self.risk!r}. {choices(self.risk, get_args(Risk))}")
        check_timeout(what, self.timeout)
        whole(f"{what} retries", self.retries, least=0)
        whole(f"{what} max_chars", self.max_chars)

    @property
    def name(self) -> str:
        """What the model calls it."""
        return self.spec.name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)


def check_timeout(what: str, timeout: object) -> None:
    """Refuse a timeout that is neither `None` nor a number of seconds."""
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ConfigError(f"{what} timeout is {timeout!r}. Give seconds above 0, or None.")


@overload
def tool(
    function: Callable[..., Any],
    /,
    *,
    risk: Risk = "read",
    timeout: float | None = 60,
    retries: int = 0,
    max_chars: int = 20_000,
    name: str | None = None,
    description: str | None = None,
    ends_turn: bool = False,
) -> Tool: ...
@overload
def tool(
    *,
    risk: Risk = "read",
    timeout: float | None = 60,
    retries: int = 0,
    max_chars: int = 20_000,
    name: str | None = None,
    description: str | None = None,
    ends_turn: bool = False,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    risk: Risk = "read",
    timeout: float | None = 60,
    retries: int = 0,
    max_chars: int = 20_000,
    name: str | None = None,
    description: str | None = None,
    ends_turn: bool = False,
) -> Any:
    """Make a tool of a typed function, sync or async. The docstring describes it to the model.

    Args:
        risk: `read` runs freely. `write` runs if the chat's `tool_policy` allows it. `external`,
            and `write` with no policy, needs a person's yes.
        timeout: Seconds for each attempt. A blocking function is abandoned, not killed.
        retries: Further attempts after an exception or, for `read`, after a timeout.
        max_chars: A longer result is cut, with a mark.
        ends_turn: Once it has run, the model is not asked for another reply.
    """

    def make(function: Callable[..., Any]) -> Tool:
        if isinstance(function, Tool):
            function = function._function
        if not callable(function) or isinstance(function, type):
            raise ConfigError(f"A tool is {function!r:.80}. Give a function; for a risk, risk=.")
        spec, bind = _inspect(function, name or name_of(function), description)
        return Tool(
            spec,
            function,
            bind,
            risk=risk,
            timeout=timeout,
            retries=retries,
            max_chars=max_chars,
            ends_turn=ends_turn,
        )

    return make if function is None else make(function)


def _inspect(
    function: Callable[..., Any], name: str, description: str | None
) -> tuple[ToolSpec, Any]:
    import docstring_parser
    from pydantic import ConfigDict, Field, ValidationError, create_model

    from .._typed import problems

    inner: Any = getattr(function, "func", function)
    inner = inner if inspect.isroutine(inner) else inner.__call__
    doc = docstring_parser.parse(inspect.getdoc(inner) or "")
    notes = {param.arg_name: param.description for param in doc.params}
    fields: dict[str, Any] = {}
    contexts = []
    try:
        hints = get_type_hints(inner, include_extras=True)
        parameters = inspect.signature(function).parameters
        for key, one in parameters.items():
            kind = hints.get(key, Any)
            if one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
                raise TypeError(f"a model cannot fill {one}")
            if kind is ToolContext or ToolContext in get_args(kind):
                contexts.append(key)
            elif key not in getattr(function, "keywords", ()):  # A partial's are not the model's.
                more = {"description": notes[key]} if notes.get(key) else {}
                default = ... if one.default is one.empty else one.default
                # Under an alias, as `json` or `_id` would be no name for a pydantic field.
                fields[f"p_{key}"] = (kind, Field(default, alias=key, **more))  # type: ignore[call-overload]
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema()
    except Exception as error:
        raise ConfigError(
            f"The function {name} cannot be a tool: {error}. Give it named parameters, with "
            "types that pydantic can read."
        ) from error
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    call = off_loop(function)

    def bind(arguments: Mapping[str, Any], context: ToolContext) -> Callable[[], Any]:
        try:
            valid = model.model_validate(arguments)
        except ValidationError as error:
            raise ValueError(problems(error)) from None
        given = {key.removeprefix("p_"): getattr(valid, key) for key in valid.model_fields_set}
        return lambda: call(**given, **dict.fromkeys(contexts, context))

    return ToolSpec(wire_name(name), description or (doc.description or "").strip(), schema), bind


def wire_name(name: str) -> str:
    """`name` in the letters that every provider takes. Different names stay different."""
    safe = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    if name.isascii() and len(safe) <= 64:
        return safe
    return (
        f"{safe.strip('_')[:54] or 'tool'}_{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"
    )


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
