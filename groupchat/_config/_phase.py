"""A part of a chat with its own agents and rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from .._core._checks import did_you_mean, require_int, require_text, require_type
from .._core._errors import ConfigError
from ._agent import Agent
from ._strategy import SelectionLike, TerminationLike

Names = str | Agent | Sequence[str | Agent]


@dataclass(frozen=True)
class Goto:
    """An `on_limit` that goes to this phase.

    Attributes:
        times: It is taken on only so many visits to its own phase; then the limit ends the chat.

    Examples:
        >>> audit = Phase("audit", termination=Approved(1) | MaxTurns(2), on_limit=Goto("draft"))
    """

    phase: str
    times: int | None = None

    def __post_init__(self) -> None:
        require_text("Goto's phase", self.phase)
        if self.times is not None:
            require_int("Goto's times", self.times)


@dataclass(frozen=True)
class Phase:
    """A part of a chat that runs until its own termination fires.

    A `done` moves on to the next phase, or to the one in `Stop(..., goto=name)`.

    Attributes:
        agents: The names of those who take part, in order; by default everyone.
        instructions: Added to their system prompts during the phase.
        selection: By default the chat's, among the phase's agents.
        termination: By default one round.
        on_limit: A `limit` ends the whole chat, unless this is `"continue"` or a `Goto`.
        output_type: In this phase, in place of their own: a type for all of its agents, or a
            mapping from names to types, in which `None` means prose.

    Examples:
        >>> audit = Phase("audit", ["Writer", "Auditor"], termination=Approved(1) | MaxTurns(4))
    """

    name: str
    agents: Names | None = None
    _: KW_ONLY
    instructions: str = ""
    selection: SelectionLike | None = None
    termination: TerminationLike | None = None
    on_limit: Literal["stop", "continue"] | Goto = "stop"
    output_type: type[Any] | Mapping[str, type[Any] | None] | None = None

    def __post_init__(self) -> None:
        require_text("A phase's name", self.name)
        require_type(f"Phase {self.name!r}: instructions", self.instructions, str, "a string")
        if self.on_limit not in ("stop", "continue") and not isinstance(self.on_limit, Goto):
            raise ConfigError(
                f"Phase {self.name!r} has on_limit={self.on_limit!r}. "
                + did_you_mean(self.on_limit, ("stop", "continue"))
                + " To go to another phase, give Goto(name)."
            )
        if isinstance(self.agents, list):
            object.__setattr__(self, "agents", tuple(self.agents))
