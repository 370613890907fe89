"""Shortening an agent's request when it does not fit its model's context window."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from .._config._plan import Role
from .._core._errors import TooLong
from .._core._events import Notice, Trim
from .._core._model import RequestMessage
from .._core._model_info import ModelInfo
from .._core._tokens import estimate_tokens
from ._budget import MIN_OUTPUT_TOKENS
from ._call_spec import CallSpec
from ._run import Run
from ._summaries import summarize_older

Build = Callable[[int | None], CallSpec]  # The spec with that many messages left out, or as it is.


async def make_room(
    run: Run, role: Role, model: ModelInfo, build: Build, exchange: list[RequestMessage]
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


def minimal_prompt(
    run: Run, role: Role, model: ModelInfo, build: Build, refusal: TooLong | None
) -> CallSpec:
    """The spec with every turn left out. Our count is cautious, so the server may take it."""
    spec, window = build(run.record.step.seen), model.context_size
    if refusal or (window and estimate_tokens(spec.prompt.size) + MIN_OUTPUT_TOKENS > window):
        raise _too_long(role, model, spec) from (refusal and refusal.__cause__)
    _leave_out(run, role, model, run.record.step.seen)
    return spec


def _trim(run: Run, role: Role, model: ModelInfo, build: Build) -> bool:
    start, seen = run.prompter.start(role, model), run.record.step.seen
    options = range(start + 1, seen + 1)

    def first(share: float) -> int:
        found = bisect_left(options, True, key=lambda n: run.sizer.fits(model, build(n), share))
        return options.start + found

    if (needed := first(1.0)) > seen:
        return False
    # Some slack lets the next requests extend this one. It is not worth the latest round.
    slack = min(first(0.7), seen - len(run.stage().agents))
    return _leave_out(run, role, model, max(needed, slack))


def _leave_out(run: Run, role: Role, model: ModelInfo, through: int) -> bool:
    record, start = run.record, run.prompter.start(role, model)
    turns = (m for m in record.history.messages[start:through] if m is not record.document.draft)
    if any(message.speaker != "user" or message.is_draft for message in turns):
        record.add(Trim(role.agent.name, model.name, through))
        return True
    return False


def _cut_result(run: Run, role: Role, exchange: list[RequestMessage]) -> bool:
    results = [at for at, m in enumerate(exchange) if m.role == "tool" and len(m.text) > 400]
    shown = [at for at, m in enumerate(exchange) if m.role == "tool" and m.files]
    if shown and (len(shown) > 1 or not results):  # The latest image is the last thing to go.
        old = exchange[shown[0]]
        exchange[shown[0]] = replace(old, text=f"{old.text}\n[Files left out to fit.]", files=())
        detail = "A tool's files were left out to fit the window."
        run.record.add(Notice("cut", detail, role.agent.name))
        return True
    if not results:
        return False
    at = max(results, key=lambda at: len(exchange[at].text))
    text = exchange[at].text
    exchange[at] = replace(exchange[at], text=f"{text[: len(text) // 2]}\n[Cut to fit.]")
    run.record.add(Notice("cut", "A tool's result was cut to fit the window.", role.agent.name))
    return True


def _too_long(role: Role, model: ModelInfo, spec: CallSpec) -> TooLong:
    window = model.context_size
    return TooLong(
        f"{role.agent.name}'s prompt does not fit the context window of {model.name!r}"
        f"{f' ({window:,} tokens)' if window else ''}. With every other turn left out, the "
        f"instructions, task, files, summary and current draft take about "
        f"{estimate_tokens(spec.prompt.size):,} tokens. Shorten them, or use a model with a "
        "larger window."
    )
