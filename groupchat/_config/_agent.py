"""The participants of a chat."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self, get_args

from .._core import _checks as checks
from .._core._checks import freeze, name_key, require_int, require_text, require_type
from .._core._errors import ConfigError
from .._core._events import USER, Answer, Message
from .._core._model import Effort, Model
from .._core._model_info import require_model
from ._subagent import subagent_tool
from ._tool import Subagent, Tool, as_tools

if TYPE_CHECKING:  # A state holds agents, and an agent's functions are given a state.
    from ._guards import Guard
    from ._state import ChatState

View = Callable[[Sequence[Message], "Agent"], Sequence[Message]]
Ask = Callable[["ChatState"], str | Answer | Awaitable[str | Answer]]


class Store(Protocol):
    """All that an agent's `memory=` needs. `Memory` is one; `search` may also be async."""

    def search(self, query: str, limit: int = 5) -> Sequence[str]:
        """The texts that bear most on `query`, best first."""
        ...


@dataclass(frozen=True)
class Agent:
    """A role that a model plays. It holds no history, so any number of chats can share it.

    Attributes:
        name: Any non-blank text but `user`; unique in a chat, ignoring case.
        instructions: The agent's part of its system prompt.
        model: A model or a string such as `openai:NAME`; by default the chat's.
        description: What the agent is good for, for a selection that reads it.
        examples: (prompt, reply) pairs, shown before the history.
        cue: A line that prompts each of its turns, or a function of the state that gives one.
        effort: How hard its model reasons: `none` (as little as it can), `low`, `medium` or
            `high`. By default the provider decides.
        tools: Typed functions, `Tool`s and MCP servers. No other agent can call them.
        output_type: A pydantic model that each reply is parsed as, into `Message.data`.
        view: A function `(messages, agent) -> messages`: what it sees of the history.
        max_tool_rounds: How often it may call tools within one turn.
        guards: Run after the chat's, on the user's messages and its own replies and results.
        memory: Searched before each of its turns.

    Examples:
        >>> writer = Agent("Writer", "Draft the notice and revise it.", temperature=0.7)
    """

    name: str
    instructions: str = ""
    _: KW_ONLY
    model: Model | str | None = None
    description: str = ""
    examples: Sequence[tuple[str, str]] = ()
    cue: str | Callable[[ChatState], str | Awaitable[str | None] | None] = ""
    temperature: float | None = None
    top_p: float | None = None
    effort: Effort | None = None
    max_tokens: int | None = None
    tools: Sequence[Any] = ()
    output_type: type[Any] | None = None
    view: View | None = None
    max_tool_rounds: int = 8
    guards: Sequence[Guard] = ()
    memory: Store | None = None

    def __post_init__(self) -> None:
        require_text("An agent's name", self.name)
        if name_key(self.name) == USER:
            raise ConfigError(f"The name {self.name!r} is reserved for you. Choose another.")
        who = f"{self.name}'s"
        require_type(f"{who} instructions", self.instructions, str, "a string")
        require_type(f"{who} description", self.description, str, "a string")
        require_type(
            f"{who} cue", self.cue, (str, Callable), "a string, or a function of the state"
        )
        if self.view is not None:
            require_type(f"{who} view", self.view, Callable, "a function of (messages, agent)")
            checks.refuse_async(f"{who} view", self.view)
        self._check_settings(who)
        check_model(f"{who} model", self.model)
        for pair in freeze(self, "examples", who):
            two = isinstance(pair, tuple | list) and len(pair) == 2
            if not (two and all(isinstance(text, str) and text.strip() for text in pair)):
                raise ConfigError(
                    f"{who} example {pair!r} is not two texts. Write [(prompt, reply), ...]."
                )
        for guard in freeze(self, "guards", who):
            require_type(f"{who} guard", guard, Callable, "a function of (text, source, state)")
        if self.memory is not None and not hasattr(self.memory, "search"):
            raise ConfigError(f"{who} memory is {self.memory!r}. Give a Memory(path).")
        if freeze(self, "tools", who):
            object.__setattr__(self, "tools", as_tools(self.tools, self.name))
        if self.output_type is not None:
            from .._reading._typed import schema_of

            schema_of(self.output_type)

    def _check_settings(self, who: str) -> None:
        for setting, most in (("temperature", 2), ("top_p", 1)):
            value = getattr(self, setting)
            if value is not None and not (isinstance(value, int | float) and 0 <= value <= most):
                raise ConfigError(f"{who} {setting} is {value!r}. Give a number from 0 to {most}.")
        if self.effort not in (None, *get_args(Effort)):
            levels = ", ".join(map(repr, get_args(Effort)))
            raise ConfigError(f"{who} effort is {self.effort!r}. Give one of {levels}.")
        if self.max_tokens is not None:
            require_int(f"{who} max_tokens", self.max_tokens)
        require_int(f"{who} max_tool_rounds", self.max_tool_rounds)

    def replace(self, **changes: Any) -> Self:
        """A copy with these arguments changed."""
        return checks.replaced(self, changes)

    def as_tool(
        self,
        name: str | None = None,
        description: str | None = None,
        *,
        max_steps: int = 10,
        timeout: float | None = 600,
        retries: int = 0,
    ) -> Tool:
        """This agent as another's subagent: it sees only the task, and takes one turn.

        See `GroupChat.as_tool`.
        """
        about = description or self.description or f"Give {self.name} a task, and get its answer."
        return subagent_tool(Subagent(self, max_steps, timeout, retries), name or self.name, about)


@dataclass(frozen=True, init=False)
class Human(Agent):
    """A person in the chat.

    Attributes:
        ask: A function of the state, sync or async, that returns their text or an `Answer`.
            Without one, their turn stops the run as `waiting`. `Human.console` asks at the
            keyboard.

    Examples:
        >>> editor = Human("Editor", ask=Human.console)
    """

    ask: Ask | None = None

    def __init__(self, name: str, ask: Ask | None = None, *, description: str = "") -> None:
        super().__init__(name, description=description)
        require_type(f"{name}'s ask", ask, Callable | None, "a function of the state")
        object.__setattr__(self, "ask", ask)

    def replace(self, **changes: Any) -> Self:
        """A copy with these arguments changed."""
        now: dict[str, Any] = {"name": self.name, "ask": self.ask, "description": self.description}
        for name in changes.keys() - now.keys():
            raise ConfigError(f"A Human has no {name!r}. {checks.did_you_mean(name, now)}")
        return type(self)(**(now | changes))

    @staticmethod
    def console(state: ChatState) -> str:
        """An `ask` that shows the draft and reads one line from the keyboard."""
        from .._render._live import ask_at_console

        return ask_at_console(state._record)


def has_model(agent: Agent) -> bool:
    """Whether the chat calls a model for `agent`, as it does not for a person or an `External`."""
    return not isinstance(agent, Human) and not hasattr(agent, "respond")


def check_model(what: str, model: object) -> None:
    """Refuse what is neither a model nor a valid model string. No key is needed yet."""
    if model is not None:
        from ..models._resolve import as_model

        require_model(what, as_model(model))
