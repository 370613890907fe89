"""Settling what a drafter's reply is, by asking it again within its turn where need be."""

from __future__ import annotations

from dataclasses import replace

from .._config import _briefs as briefs
from .._core._events import BLOCKED
from .._reading._drafts import Reading, Situation, read_answer
from .._reading._edits import Edited, read_drafter
from ._exchange import Exchange
from ._questions import optional_call
from ._turn_text import current_draft

_SEND_AGAIN = "The draft has not changed. Send all your edits again, corrected."
_SEND_WHOLE = "Send no more edits. Send the whole document between <draft> and </draft>."


async def settle_draft(exchange: Exchange, reply: str, situation: Situation) -> Reading:
    """Read a drafter's reply. If that takes questions and they fail, the draft stays."""
    earlier = exchange.document.versions[-4:-1]  # Which an edit may quote by mistake.
    reading = first = read_drafter(reply, situation, earlier)
    for request in (_SEND_AGAIN, _SEND_WHOLE):
        if not (isinstance(reading, Edited) and reading.doubt):
            break
        exchange.notice(
            "edit_failed", f"No edit of {exchange.name}'s applied: {reading.detail}. {request}"
        )
        answer = await _ask(exchange, reply, f"No edit was applied: {reading.detail}. {request}")
        if answer is None:
            break
        reply, reading = answer, read_drafter(answer, replace(situation, used_tags=True), earlier)
    if reading.doubt and not isinstance(reading, Edited):
        reading = await _settle_doubt(exchange, reply, reading, situation)
    elif isinstance(first, Edited) and not reading.is_draft:
        _note_kept(exchange, situation, "has edits that could not be applied")
    return (
        replace(reading, note=reading.note or first.note) if isinstance(first, Edited) else reading
    )


async def settle_stale_edits(exchange: Exchange, reply: str, situation: Situation) -> Reading:
    """Have a drafter answer again, whose edits were to a version that another has just replaced."""
    assert exchange.document.draft
    why = f"they were made to a version that {exchange.document.draft.speaker} has since replaced"
    exchange.notice("unclear", f"No edit of {exchange.name}'s applied: {why}.")
    draft = current_draft(exchange.document.draft, exchange.name)
    answer = await _ask(exchange, reply, f"No edit was applied: {why}. {draft}\nAnswer again.")
    if answer is None:
        _note_kept(exchange, situation, "has edits that could not be applied")
        return Reading(tagged=True)
    return await settle_draft(exchange, answer, situation)


async def _settle_doubt(
    exchange: Exchange, reply: str, unclear: Reading, situation: Situation
) -> Reading:
    assert unclear.doubt
    problem, question = briefs.DOUBTS[unclear.doubt]
    problem += f" ({unclear.detail[:120]})" * bool(unclear.detail)
    exchange.notice("unclear", f"{exchange.name}'s reply {problem}, so it is asked about.")
    if (text := await _ask(exchange, reply, f"That reply {problem}. {question}")) is not None:
        edited = read_drafter(text, situation)
        answer = edited if isinstance(edited, Edited) else read_answer(text, unclear, situation)
        meant_as_note = answer and not answer.doubt and unclear.doubt in ("unsure", "empty")
        if answer and (answer.is_draft or meant_as_note):
            return answer
    _note_kept(exchange, situation, problem)
    return unclear


async def _ask(exchange: Exchange, reply: str, question: str) -> str | None:
    """The answer to `question`; `None` if there is none that can be used."""
    exchange.streamed = ""  # After the notice, readers of the stream get the reply anew.
    with optional_call():
        call = await exchange.ask(reply, question)
        if call.reply and not (call.truncated or call.reply.startswith(BLOCKED)):
            return call.reply
    return None


def _note_kept(exchange: Exchange, situation: Situation, problem: str) -> None:
    kept = "The draft stays as it was" if situation.draft.text else "There is no draft yet"
    detail = f"{kept}: {exchange.name}'s reply {problem}, and counts as a note."
    exchange.notice("kept_draft", detail)
