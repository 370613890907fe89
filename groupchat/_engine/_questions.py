"""What a model is asked about its own reply, before its turn ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from .._config import _briefs as briefs
from .._core._errors import ModelFailure
from .._core._events import Halt
from .._reading._messages import TurnResult
from .._reading._objections import is_objection_list
from ._exchange import Exchange


@contextmanager
def optional_call() -> Iterator[None]:
    """A question that fails or cannot be afforded must not cost the reply that it is about."""
    try:
        yield
    except ModelFailure:
        pass
    except Halt as halt:
        if halt.stop.status != "limit":
            raise


async def retry_blocked(exchange: Exchange, said: TurnResult) -> TurnResult:
    """Let a drafter whose reply was blocked answer once more. It may stay blocked."""
    again = replace(said)
    exchange.tell(said.text, briefs.AFTER_BLOCK)
    with optional_call():
        await exchange.answer(again)
        if again.is_whole:
            return again
    return replace(said, tool_calls=again.tool_calls)


async def parse_typed(exchange: Exchange, said: TurnResult, kind: type) -> None:
    """Parse a reply as its agent's `output_type`, with one chance to repair it."""
    from .._reading import _typed

    gave_up = False
    while not (said.truncated or said.blocked or said.ended_by_tool):
        try:
            said.data = _typed.parse(kind, said.text)
        except ValueError as error:
            if gave_up:
                raise _typed.gave_up(said.speaker, kind, error) from error
            # A repair that had failed before the run was resumed gets another chance.
            gave_up = not exchange.is_catching_up
            exchange.notice("repair", f"The reply was not valid: {error}")
            exchange.tell(said.text, _typed.repair_request(error))
            await exchange.answer(said)
        else:
            said.text, said.verdict = _typed.spoken(said.data, exchange.run.chat.verdicts)
            return


async def settle_verdict(exchange: Exchange, said: TurnResult) -> None:
    """Get the verdict of a review in which none can be read."""
    if is_objection_list(said.text):
        said.verdict = "revise"
        return
    name, words = said.speaker, exchange.run.chat.verdicts
    outcome = "nor did asking for one bring it"
    with optional_call():
        call = await exchange.ask(said.text, briefs.ask_verdict(words.approved, words.revise))
        if not call.truncated:
            others = exchange.run.record.team.agents
            said.verdict = words.read(call.reply or "", speaker=name, others=others)
    if said.verdict:
        outcome = f"so it was asked, and said: {said.verdict}"
    exchange.notice("no_verdict", f"{name}'s review had no readable verdict, {outcome}.")
