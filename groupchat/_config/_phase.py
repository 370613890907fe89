"""A part of a chat with its own agents and rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from .._core._checks import did_you_mean, require_text, require_type
from .._core._errors import ConfigError
from ._agent import Agent
from ._strategy import SelectionLike, TerminationLike

Names = str | Agent | Sequence[str | Agent]


@dataclass(frozen=True)
class Phase:
    """A part of a chat that runs until its own termination fires.

    A `done` moves on to the next phase, or to the one in `Stop(..., goto=name)`.

    Attributes:
        agents: The names of those who take part, in order; by default everyone.
        instructions: Added to their system prompts during the phase.
        selection: By default the chat's, among the phase's agents.
        termination: By default one round.
        on_limit: A `limit` ends the whole chat, unless this is `"continue"`.

    Examples:
        >>> audit = Phase("audit", ["Writer", "Auditor"], termination=Approved(1) | MaxTurns(4))
    """

    name: str
    agents: Names | None = None
    _: KW_ONLY
    instructions: str = ""
    selection: SelectionLike | None = None
    termination: TerminationLike | None = None
    on_limit: Literal["stop", "continue"] = "stop"

    def __post_init__(self) -> None:
        require_text("A phase's name", self.name)
        require_type(f"Phase {self.name!r}: instructions", self.instructions, str, "a string")
        if self.on_limit not in ("stop", "continue"):
            raise ConfigError(
                f"Phase {self.name!r} has on_limit={self.on_limit!r}. "
                + did_you_mean(self.on_limit, ("stop", "continue"))
            )
        if isinstance(self.agents, list):
            object.__setattr__(self, "agents", tuple(self.agents))
