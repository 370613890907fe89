"""Shortening an agent's request when it does not fit its model's context window."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ._budget import USEFUL
from ._caller import Errand
from .._core._errors import TooLong
from .._core._events import Notice, Trim
from .._core._model import Model, RequestMessage
from ._prompter import model_name
from ._summaries import summarize_older
from .._core._tokens import guess

if TYPE_CHECKING:
    from ._loop import Run
    from .._config._plan import Role

Build = Callable[[int | None], Errand]  # The errand with that many messages left out, or as it is.


async def make_room(
    run: Run, role: Role, model: Model, build: Build, exchange: list[RequestMessage]
) -> bool:
    """Shorten the prompt by one step, if any is left.

    Room comes from a summary, then from leaving out the oldest turns, then from cutting this
    turn's tool results in `exchange`.
    """
    return (
        await summarize_older(run)
        or _trim(run, role, model, build)
        or _cut_result(run, role, exchange)
    )


def barest(run: Run, role: Role, model: Model, build: Build, refusal: TooLong | None) -> Errand:
    """The errand with every turn left out. Our count is cautious, so the server may take it."""
    errand, window = build(run.record.seen), getattr(model, "context_size", None)
    if refusal or (window and guess(errand.prompt.size) + USEFUL > window):
        raise _too_long(role, model, errand) from (refusal and refusal.__cause__)
    _leave_out(run, role, model, run.record.seen)
    return errand


def _trim(run: Run, role: Role, model: Model, build: Build) -> bool:
    start, seen = run.prompter.start(role, model), run.record.seen
    options = range(start + 1, seen + 1)

    def first(share: float) -> int:
        found = bisect_left(options, True, key=lambda n: run.door.fits(model, build(n), share))
        return options.start + found

    if (needed := first(1.0)) > seen:
        return False
    # Some slack lets the next requests extend this one. It is not worth the latest round.
    slack = min(first(0.7), seen - len(run.stage().agents))
    return _leave_out(run, role, model, max(needed, slack))


def _leave_out(run: Run, role: Role, model: Model, through: int) -> bool:
    record, start = run.record, run.prompter.start(role, model)
    turns = (m for m in record.messages[start:through] if m is not record.draft)
    if any(message.speaker != "user" or message.is_draft for message in turns):
        record.add(Trim(role.agent.name, model_name(model), through))
        return True
    return False


def _cut_result(run: Run, role: Role, exchange: list[RequestMessage]) -> bool:
    results = [at for at, m in enumerate(exchange) if m.role == "tool" and len(m.text) > 400]
    if not results:
        return False
    at = max(results, key=lambda at: len(exchange[at].text))
    text = exchange[at].text
    exchange[at] = replace(exchange[at], text=f"{text[: len(text) // 2]}\n[Cut to fit.]")
    run.record.add(Notice("cut", "A tool's result was cut to fit the window.", role.agent.name))
    return True


def _too_long(role: Role, model: Model, errand: Errand) -> TooLong:
    window = getattr(model, "context_size", None)
    return TooLong(
        f"{role.agent.name}'s prompt does not fit the context window of {model_name(model)!r}"
        f"{f' ({window:,} tokens)' if window else ''}. With every other turn left out, the "
        f"instructions, task, files, summary and current draft take about "
        f"{guess(errand.prompt.size):,} tokens. Shorten them, or use a model with a larger window."
    )
