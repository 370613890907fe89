"""When the chat's summarizer is asked, and whether its summary is used."""

from __future__ import annotations

from .._config._agent import has_model
from .._config._state import ChatState
from .._config._strategy import call_hook
from .._core._errors import Failure, describe, name_of
from .._core._events import USER, Halt, Notice, Summary
from .._core._tokens import estimate_tokens, measure
from ._prompter import summary_for
from ._run import Run

_LABEL = 24  # The characters of a turn's tags, without the name.


async def summarize_if_due(run: Run) -> None:
    """Summarize within a phase, once the turns since the last summary pass `over_tokens`."""
    record, over = run.record, getattr(run.chat.summarizer, "over_tokens", None)
    if over:
        start = record.history.summary.through if record.history.summary else 0
        chars = record.history.lengths[-1] - record.history.lengths[start]
        if (
            record.document.draft
            and record.document.draft.speaker != USER
            and record.document.draft_at >= start
        ):
            chars -= len(record.document.draft.text)
        if chars / 4 > over:
            await summarize_older(run)


async def summarize_older(run: Run) -> bool:
    """Summarize all but the latest turns, which the next speaker has to answer."""
    if run.chat.summarizer is None:
        return False
    record, before = run.record, run.record.history.summary
    async with run.summarizing:  # Parallel speakers may all run out of room at once.
        if record.history.summary is not before:
            return True
        stop = record.step.seen if record.step.picks else len(record.history.messages)
        waiting = stop - (before.through if before else 0)
        kept = max(1, min(len(run.stage().agents) - 1, waiting // 2))
        # Not on every turn: after a failure too, a round must pass.
        if waiting <= kept or stop - record.history.summarized_at < max(2, len(run.stage().agents)):
            return False
        return await summarize(run, stop - kept)


async def summarize(run: Run, through: int) -> bool:
    """Replace the turns among the first `through` messages, or log why not."""
    record, summarizer = run.record, run.chat.summarizer
    state = ChatState(
        record, record.run, run.chat.agents, run.asker, "summary", through, deps=run.deps
    )
    gone = [
        message
        for message in state.unsummarized
        if message is not record.document.draft and (message.speaker != USER or message.is_draft)
    ]
    if not gone:
        return False
    before = (state.summary or "") + "".join(f"{m.speaker}{'':{_LABEL}}{m.text}" for m in gone)
    try:
        text = await call_hook(summarizer, state)
        text = text.text if isinstance(text, Summary) else text
        if not isinstance(text, str) or not text.strip():
            raise Failure(f"{name_of(summarizer)} returned {text!r:.80}, which is no summary.")
        if len(text) >= len(before):
            raise Failure("The summary was no shorter than the turns that it would replace.")
    except (Failure, Halt) as error:
        if isinstance(error, Halt) and error.stop.status != "limit":
            raise
        why = (
            f"It does not fit the budget: {error}." if isinstance(error, Halt) else describe(error)
        )
        record.add(Notice("no_summary", f"{why} The chat goes on with its history."))
        return False
    saved = estimate_tokens(measure(before)) - estimate_tokens(measure(text))
    text = record.add(Summary(text.strip(), through, max(0, saved))).text
    for agent in run.chat.agents:
        if has_model(agent) and summary_for(run.models.of(agent), text) != text:
            record.add(
                Notice("cut", f"The summary is cut to fit {agent.name}'s window.", agent.name)
            )
    return True
