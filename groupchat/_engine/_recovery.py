"""What a failed turn does: a chat's `on_error`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._core._errors import ModelFailure, whole
from .._core._events import Notice, Pick

if TYPE_CHECKING:
    from ._loop import Run

MOST_SKIPS = 10  # In a row. Skipped turns count toward no limit, so they need one of their own.


@dataclass(frozen=True)
class Escalate:
    """An `on_error` that skips until `after` turns in a row have failed; then `to` speaks."""

    to: str
    after: int = 3

    def __post_init__(self) -> None:
        whole("Escalate's after", self.after)


def skip(run: Run, name: str, error: ModelFailure) -> None:
    """Log `name`'s failed turn as skipped, or raise if the chat is not to go on."""
    policy, failed = run.chat.on_error, len(run.record.skipped)
    if policy == "raise":
        raise error
    if isinstance(policy, Escalate):
        hopeless = failed >= policy.after and name == policy.to
    else:
        hopeless = failed + 1 >= max(MOST_SKIPS, len(run.stage().agents))
    if hopeless:
        raise ModelFailure(f"{failed + 1} turns in a row have failed. {error}") from error.__cause__
    run.record.add(Notice("skip", f"{name}'s turn is skipped. {error}", name))


def overrule(run: Run, picks: list[Pick]) -> list[Pick]:
    """After a skipped turn: escalate if it is time to, and do not hand it straight back."""
    policy, failed = run.chat.on_error, run.record.skipped
    if isinstance(policy, Escalate) and len(failed) >= policy.after:
        return [Pick(policy.to, f"escalated after {len(failed)} failed turns", fallback=True)]
    if [pick.speaker for pick in picks] == [failed[-1]]:
        other = run.stage().after(failed[-1]).speaker
        return [Pick(other, f"{failed[-1]}'s turn failed", fallback=True)]
    return picks
