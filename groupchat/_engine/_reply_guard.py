"""Putting each part of a reply through the guards: its document, note, problems and tool calls."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._config._external import Check
from .._config._guards import Guard
from .._config._plan import Role
from .._core._document import Document
from .._core._events import BLOCKED, Call, plain
from .._core._model import ToolCall
from .._reading._edits import Edited, read_drafter
from .._reading._messages import situation_of
from ._guarding import apply_to_json, guard_text, unpaid_guards
from ._run import Run

_MARKUP = re.compile(r"(</?draft>|^```+(?:markdown|md)?$)", re.I | re.M)
_BETWEEN_PROBLEMS = "\n\n---\n\n"


def reply_guard(run: Run, role: Role, about: Document) -> Callable[[Call], Awaitable[Call]]:
    """Guards a reply of `role`'s: its text, and each text in the arguments of its tool calls."""

    async def guard_reply(call: Call) -> Call:
        name, reply = role.agent.name, await _guard_words(run, role, call.reply or "", about)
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
            if await apply_to_json(run, unpaid_guards(role.guards), thought, name) != thought:
                carry = None
        changed = call.rewritten or (reply, calls) != (call.reply, call.tool_calls)
        return replace(call, reply=reply, tool_calls=calls, carry=carry, rewritten=changed)

    return guard_reply


async def _guard_words(run: Run, role: Role, reply: str, about: Document) -> str:
    is_typed = role.agent.output_type is not None
    if isinstance(role.agent, Check):
        return await _guard_problems(run, role, reply)
    if role.drafts and not is_typed:
        return await _guard_draft(run, role, reply, about)
    return await guard_text(run, role.guards, reply, role.agent.name, is_typed)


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


async def _guard_problems(run: Run, role: Role, reply: str) -> str:
    """A check's reply. Guards see its problems as one text, and not the JSON that holds them."""
    review = json.loads(reply)
    problems = _BETWEEN_PROBLEMS.join(review["must_fix"])
    guarded = await guard_text(run, role.guards, problems, role.agent.name)
    if guarded == problems:
        return reply
    if guarded.startswith(BLOCKED):
        return guarded
    return json.dumps(review | {"must_fix": guarded.split(_BETWEEN_PROBLEMS)}, ensure_ascii=False)
