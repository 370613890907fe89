"""Putting the user's messages, replies and tool results through the guards."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._config._guards import Block, Guard, Redact
from .._config._plan import Role
from .._config._strategy import call_hook
from .._core._document import Document
from .._core._errors import Failure, ModelFailure, name_of
from .._core._events import BLOCKED, USER, Call, Halt, Message, Notice, Stop, plain
from .._core._model import File, ToolCall
from .._reading._edits import Edited, read_drafter
from .._reading._messages import situation_of
from .._reading._words import terms
from ._run import Run

_MARKUP = re.compile(r"(</?draft>|^```+(?:markdown|md)?$)", re.I | re.M)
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


async def _apply_to_json(run: Run, guards: Sequence[Guard], text: str, source: str) -> str | Block:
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
    outcome = await (_apply_to_json if is_json else _apply)(run, guards, text, source)
    if isinstance(outcome, str):
        return outcome
    speaker = source if source in run.record.team.agents else ""
    run.record.add(Notice("blocked", f"Text from {source} was blocked: {outcome.reason}", speaker))
    return f"{BLOCKED}: {outcome.reason}]"


async def _guard_draft(run: Run, role: Role, reply: str, about: Document) -> str:
    """A drafter's reply, with the document guarded as one text and the note apart from it."""
    name = role.agent.name
    reading = read_drafter(reply, situation_of(run.record, run.chat.verdicts, name, document=about))
    document = reading.document
    if document and isinstance(reading, Edited):
        return await _guard_edits(run, role, reply, reading)
    if not document or document not in reply:
        return await guard_text(run, role.guards, reply, name)
    guarded = await guard_text(run, role.guards, document, name)
    if guarded.startswith(BLOCKED):
        return guarded

    async def without_blocked(outside: str) -> str:
        pieces = _MARKUP.split(outside)
        for at in range(0, len(pieces), 2):
            if words := pieces[at].strip():
                passed = await guard_text(run, role.guards, words, name)
                pieces[at] = pieces[at].replace(words, "" if passed.startswith(BLOCKED) else passed)
        return "".join(pieces)

    before, _, after = reply.rpartition(document)
    return f"{await without_blocked(before)}{guarded}{await without_blocked(after)}".strip()


async def _guard_edits(run: Run, role: Role, reply: str, edited: Edited) -> str:
    """Guards see the document that edits make. If they change anything, the edits are not kept."""
    document = await guard_text(run, role.guards, edited.document, role.agent.name)
    if document.startswith(BLOCKED):
        return document
    note = await guard_text(run, role.guards, edited.note, role.agent.name)
    if (document, note) == (edited.document, edited.note):
        return reply
    return f"{'' if note.startswith(BLOCKED) else note}\n<draft>\n{document}\n</draft>".strip()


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


def reply_guard(run: Run, role: Role, about: Document) -> Callable[[Call], Awaitable[Call]]:
    """Guards a reply of `role`'s: its text, and each text in the arguments of its tool calls."""

    async def guard_reply(call: Call) -> Call:
        name, typed = role.agent.name, role.agent.output_type is not None
        if role.drafts and not typed:
            reply = await _guard_draft(run, role, call.reply or "", about)
        else:
            reply = await guard_text(run, role.guards, call.reply or "", name, typed)
        notices = [reply] if reply.startswith(BLOCKED) else []

        async def clean(
            value: Any, guards: Sequence[Guard] = role.guards, known: Container[str] = ()
        ) -> Any:
            if isinstance(value, Mapping):
                return {
                    key if key in known else await clean(key, unpaid_guards(guards)): await clean(
                        item
                    )
                    for key, item in value.items()
                }
            if isinstance(value, list | tuple):
                return [await clean(item) for item in value]
            if notices or value is None or isinstance(value, bool):
                return value
            text = await guard_text(
                run, guards if isinstance(value, str) else unpaid_guards(guards), str(value), name
            )
            if text.startswith(BLOCKED):
                notices.append(text)
            return value if text == str(value) else text

        async def clean_call(one: ToolCall) -> ToolCall:
            """A tool's own name and parameters pass. Those that a model makes up are its text."""
            tool = role.tools.get(one.name)
            known = tool.spec.parameters.get("properties", ()) if tool else ()
            called = one.name if tool else await clean(one.name, unpaid_guards(role.guards))
            return ToolCall(one.id, called, await clean(one.arguments, known=known))

        calls = tuple([await clean_call(one) for one in call.tool_calls])
        if notices:
            call = replace(call, tool_calls=(), truncated=False, carry=None)
            return replace(call, reply=notices[0], rewritten=True)
        carry = call.carry
        if carry:  # Signed reasoning cannot be rewritten, only kept whole or dropped.
            thought = json.dumps(plain(carry), ensure_ascii=False)
            if await _apply_to_json(run, unpaid_guards(role.guards), thought, name) != thought:
                carry = None
        changed = call.rewritten or (reply, calls) != (call.reply, call.tool_calls)
        return replace(call, reply=reply, tool_calls=calls, carry=carry, rewritten=changed)

    return guard_reply
