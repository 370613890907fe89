"""What a failed turn does: a chat's `on_error`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._errors import ModelFailure, whole
from ._events import Notice, Pick
from ._strategy import next_in_order
from ._turn import Said, take_turn

if TYPE_CHECKING:
    from ._loop import Run
    from ._plan import Role
    from ._state import ChatState

MOST_SKIPS = 10  # In a row. Skipped turns count toward no limit, so they need one of their own.


@dataclass(frozen=True)
class Escalate:
    """An `on_error` that skips until `after` turns in a row have failed; then `to` speaks."""

    to: str
    after: int = 3

    def __post_init__(self) -> None:
        whole("Escalate's after", self.after)


async def attempt(run: Run, role: Role) -> Said | None:
    """Take a turn. `None` means that its model failed, and that it is logged as skipped."""
    try:
        return await take_turn(run, role)
    except ModelFailure as error:
        policy, name, failed = run.chat.on_error, role.agent.name, len(run.record.skipped)
        if policy == "raise":
            raise
        if isinstance(policy, Escalate):
            hopeless = failed >= policy.after and name == policy.to
        else:
            hopeless = failed + 1 >= max(MOST_SKIPS, len(run.stage.agents))
        if hopeless:
            raise ModelFailure(
                f"{failed + 1} turns in a row have failed. {error}"
            ) from error.__cause__
        run.record.add(Notice("skip", f"{name}'s turn is skipped. {error}", name))
        return None


def overrule(run: Run, state: ChatState, picks: list[Pick]) -> list[Pick]:
    """After a skipped turn: escalate if it is time to, and do not hand it straight back."""
    policy, failed = run.chat.on_error, state.skipped
    if isinstance(policy, Escalate) and len(failed) >= policy.after:
        return [Pick(policy.to, f"escalated after {len(failed)} failed turns", fallback=True)]
    if [pick.speaker for pick in picks] == [failed[-1]]:
        return [Pick(next_in_order(state).speaker, f"{failed[-1]}'s turn failed", fallback=True)]
    return picks
