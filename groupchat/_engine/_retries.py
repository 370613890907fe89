"""The retry policy for a failed model call."""

from __future__ import annotations

import re

from .._core._backoff import backoff
from .._core._errors import ModelFailure, TooLong, describe
from .._core._model import ModelError

LONGEST_WAIT = 120.0  # A server that asks for more than this is not waited for.


def retry_delay(error: Exception, failures: int, max_retries: int) -> float | None:
    """The seconds to wait before the next attempt; `None` if there is to be none."""
    if not isinstance(error, ModelError) or error.kind != "transient" or failures > max_retries:
        return None
    if error.retry_after is None:
        return 0.0 if error.feedback else backoff(failures)
    return max(0.0, error.retry_after) if error.retry_after <= LONGEST_WAIT else None


def final_failure(whose: str, error: Exception, failures: int) -> ModelFailure:
    """What to raise once a call is given up. `whose` names the model."""
    kind, asked = (error.kind, error.retry_after) if isinstance(error, ModelError) else ("", None)
    how = f" {failures} times" * (failures > 1)
    if kind == "transient" and asked and asked > LONGEST_WAIT:
        how = f" and asked for a wait of {asked:.0f} s, more than {LONGEST_WAIT:.0f}"
    message = f"{whose} failed{how}: {describe(error)}"
    failure = TooLong(message) if kind == "context" else ModelFailure(message)
    failure.refused = kind == "refused"
    failure.__cause__ = (error.__cause__ or error) if kind else error
    return failure


def refuses_output_cap(error: Exception, cap: int | None) -> bool:
    """Whether `error` says that `cap` is more than the server takes."""
    if isinstance(error, ModelError):
        return error.kind == "output_cap"
    # A user's own model may let its SDK's refusal through.
    return (cap or 0) > 4096 and bool(re.search(r"(?i)max_?(\w+_?)?tokens", str(error)[:2000]))
