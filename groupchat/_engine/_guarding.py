"""Putting a text, or the user's messages, through the guards."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from .._config._guards import Block, Guard, Redact
from .._config._strategy import call_hook
from .._core._errors import Failure, ModelFailure, name_of
from .._core._events import BLOCKED, USER, Halt, Message, Notice, Stop
from .._core._model import File
from .._reading._words import terms
from ._run import Run

_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+(?:"|\\?\Z))', re.S)


async def _apply(run: Run, guards: Sequence[Guard], text: str, source: str) -> str | Block:
    for guard in guards:
        if not text.strip():
            break
        try:
            answer = await call_hook(guard, text, source, run.state("guard"))
        except Failure as failure:
            if isinstance(failure, ModelFailure):  # Or it would pass for the speaker's model's.
                raise Failure(str(failure)) from failure.__cause__
            # The guard's own message may quote the text, and this one goes into the log.
            kind = type(failure.__cause__).__name__
            raise Failure(f"The guard {name_of(guard)} raised {kind}.") from failure.__cause__
        if isinstance(answer, Block):
            return Block(answer.reason or f"blocked by {name_of(guard)}")
        if not isinstance(answer, str | None):
            raise Failure(
                f"The guard {name_of(guard)} returned a {type(answer).__name__}. "
                "Return None to pass a text, a string to rewrite it, or Block(reason)."
            )
        text = text if answer is None else answer
    return text


async def apply_to_json(run: Run, guards: Sequence[Guard], text: str, source: str) -> str | Block:
    """Also guard each JSON string as it will be read: an escape can hide text from a pattern."""
    outcome = await _apply(run, guards, text, source)
    is_parsed = source in run.record.team.agents  # A typed reply is, unlike a tool's result.
    if is_parsed and isinstance(outcome, str) and _structure(outcome) != _structure(text):
        outcome = await _keep_structure(run, guards, text, source, outcome)
    if isinstance(outcome, Block) or "\\" not in outcome:
        return outcome
    return await _apply_to_strings(run, unpaid_guards(guards), outcome, source, holding="\\")


async def _keep_structure(
    run: Run, guards: Sequence[Guard], text: str, source: str, broken: str
) -> str | Block:
    """Guard `text` again, redacting within its strings first: a pattern may run past their ends.

    That may keep another pattern from matching, so it must show no word that `broken` hides.
    """
    redactions = [guard for guard in guards if isinstance(guard, Redact)]
    within = await _apply_to_strings(run, redactions, text, source)
    if isinstance(within, Block) or within == text:
        return broken
    again = await _apply(run, guards, within, source)
    return again if isinstance(again, Block) or {*terms(again)} <= {*terms(broken)} else broken


def _structure(text: str) -> list[str]:
    return _JSON_STRING.split(text)[::2]


async def _apply_to_strings(
    run: Run, guards: Sequence[Guard], text: str, source: str, holding: str = ""
) -> str | Block:
    pieces = _JSON_STRING.split(text)
    for at in range(1, len(pieces), 2):
        try:
            decoded = json.loads(pieces[at], strict=False) if holding in pieces[at] else ""
        except ValueError:
            continue
        cleaned = await _apply(run, guards, decoded, source)
        if isinstance(cleaned, Block):
            return cleaned
        if cleaned != decoded:
            pieces[at] = json.dumps(cleaned, ensure_ascii=False)
    return "".join(pieces)


def unpaid_guards(guards: Sequence[Guard]) -> list[Guard]:
    """The guards that ask no model. Those that do only pass or block, and each text is paid for."""
    return [guard for guard in guards if not hasattr(guard, "model")]


async def guard_text(
    run: Run, guards: Sequence[Guard], text: str, source: str, is_json: bool = False
) -> str:
    """A reply or a tool's result as the guards leave it: if blocked, a notice."""
    outcome = await (apply_to_json if is_json else _apply)(run, guards, text, source)
    if isinstance(outcome, str):
        return outcome
    speaker = source if source in run.record.team.agents else ""
    run.record.add(Notice("blocked", f"Text from {source} was blocked: {outcome.reason}", speaker))
    return f"{BLOCKED}: {outcome.reason}]"


async def guard_input(run: Run, guards: Sequence[Guard], messages: list[Message]) -> None:
    """Guard the user's `messages` and their text files, in place. A block halts the run."""
    unique = list({id(guard): guard for guard in guards}.values())

    async def passed(text: str) -> str:
        outcome = await _apply(run, unique, text, USER)
        if isinstance(outcome, Block):
            raise Halt(
                Stop("blocked", f"the user's message was blocked: {outcome.reason}", "error")
            )
        return outcome

    async def file(one: File) -> File:
        for redact in (guard for guard in unique if isinstance(guard, Redact)):
            one = replace(one, name=redact(one.name, USER, run.state("guard")))
        if one.media_type != "text/plain":
            return one
        return replace(one, data=(await passed(one.data.decode())).encode(errors="replace"))

    for at, message in enumerate(messages):
        text = await passed(message.text)
        messages[at] = replace(
            message, text=text, files=tuple([await file(f) for f in message.files])
        )
