"""Keeping an agent's request inside its model's context window."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ._budget import USEFUL
from ._door import Errand
from ._errors import TooLong
from ._events import Call, Notice, Trim
from ._model import Model, RequestMessage
from ._prompt import model_name
from ._summaries import summarize_older
from ._tokens import guess

if TYPE_CHECKING:
    from ._loop import Run
    from ._plan import Role

_NO_LIMIT = 2**40


def allowed(run: Run, model: Model, max_tokens: int | None) -> int | None:
    """The tokens that a prompt may take and still leave room for the reply, if that is known."""
    learnt = run.refused.get(model_name(model)) if run.refused else None
    if not (window := getattr(model, "context_size", None)):
        return learnt
    reply = min(max_tokens, window // 2) if max_tokens else min(4096, window // 4)
    return min(int(window - reply), learnt or _NO_LIMIT)


def fits(run: Run, model: Model, errand: Errand, share: float = 1.0) -> bool:
    """Whether the prompt takes at most `share` of what is allowed."""
    most, size = allowed(run, model, errand.prompt.request.max_tokens), errand.prompt.size
    if most is None or sum(size) + 64 <= most * share:  # No token is shorter than a byte.
        return True
    return run.door.count(model, errand) <= most * share


def refuse(run: Run, model: Model, errand: Errand) -> None:
    """The server says that this prompt is too long: stay well below it from now on."""
    run.refused[model_name(model)] = max(1, int(run.door.count(model, errand) * 0.75))


async def call_within(
    run: Run,
    role: Role,
    model: Model,
    build: Callable[[int | None], Errand],
    exchange: list[RequestMessage],
) -> Call:
    """Call the model with `build(None)`, after making room for it if need be.

    Room comes from a summary, then from leaving out the oldest turns, then from cutting this
    turn's tool results in `exchange`. `build(n)` is the errand with `n` messages left out.
    """
    refusal: TooLong | None = None
    while True:
        errand = build(None)
        if not fits(run, model, errand):
            if await summarize_older(run) or _trim(run, role, model, build):
                continue
            if _cut_result(run, role, exchange):
                continue
            # Our count is cautious. If nothing more can go, the server has the last word.
            errand = build(run.record.seen)
            window = getattr(model, "context_size", None) or _NO_LIMIT
            if refusal or guess(errand.prompt.size) + USEFUL > window:
                raise _too_long(role, model, errand) from (refusal and refusal.__cause__)
            _leave_out(run, role, model, run.record.seen)
            last_resort = True
        else:
            last_resort = False
        try:
            return await run.door.call(model, errand)
        except TooLong as error:
            refuse(run, model, errand)
            run.record.add(Notice("retry", f"{error} Making the prompt shorter.", role.agent.name))
            if last_resort or errand.prompt.key == build(run.record.seen).prompt.key:
                refusal = error


def _trim(run: Run, role: Role, model: Model, build: Callable[[int | None], Errand]) -> bool:
    start, seen = run.prompter.start(role, model), run.record.seen
    options = range(start + 1, seen + 1)

    def first(share: float) -> int:
        found = bisect_left(options, True, key=lambda n: fits(run, model, build(n), share))
        return options.start + found

    if (needed := first(1.0)) > seen:
        return False
    # Some slack lets the next requests extend this one. It is not worth the latest round.
    return _leave_out(run, role, model, max(needed, min(first(0.7), seen - len(run.stage.agents))))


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
