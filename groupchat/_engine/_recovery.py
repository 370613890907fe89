"""What a failed turn does: a chat's `on_error`."""

from __future__ import annotations

from collections.abc import Sequence

from .._config._chat_config import Escalate
from .._config._plan import Stage
from .._core._errors import ModelFailure
from .._core._events import Notice, Pick
from .._core._record import Record

MAX_SKIPS = 10  # In a row. Skipped turns count toward no limit, so they need one of their own.


def skip_turn(
    record: Record, name: str, error: ModelFailure, stage: Stage, policy: str | Escalate
) -> None:
    """Log `name`'s failed turn as skipped, or raise if the chat is not to go on."""
    failed = len(record.step.skipped)
    if policy == "raise":
        raise error
    if isinstance(policy, Escalate):
        hopeless = failed >= policy.after and name == policy.to
    else:
        hopeless = failed + 1 >= max(MAX_SKIPS, len(stage.agents))
    if hopeless:
        raise ModelFailure(f"{failed + 1} turns in a row have failed. {error}") from error.__cause__
    record.add(Notice("skip", f"{name}'s turn is skipped. {error}", name))


def picks_after_failure(
    picks: list[Pick], failed: Sequence[str], stage: Stage, policy: str | Escalate
) -> list[Pick]:
    """After a skipped turn: escalate if it is time to, and do not hand it straight back."""
    if isinstance(policy, Escalate) and len(failed) >= policy.after:
        return [Pick(policy.to, f"escalated after {len(failed)} failed turns", fallback=True)]
    if [pick.speaker for pick in picks] == [failed[-1]]:
        other = stage.after(failed[-1]).speaker
        return [Pick(other, f"{failed[-1]}'s turn failed", fallback=True)]
    return picks
