"""One participant's turn."""

from __future__ import annotations

from dataclasses import replace

from .._config._agent import Human
from .._config._external import External
from .._config._plan import Role
from .._config._strategy import call_hook
from .._core._errors import Failure
from .._core._events import Notice
from .._reading._draft_tags import find_draft
from .._reading._drafts import Reading
from .._reading._edits import Edited, read_drafter
from .._reading._messages import TurnResult, situation_of
from ._exchange import Exchange
from ._external import ExternalExchange
from ._people import take_human_turn
from ._questions import parse_typed, retry_blocked, settle_verdict
from ._recall import recall
from ._revising import settle_draft, settle_stale_edits
from ._run import Run
from ._turn_text import escape_draft_tags, escape_turn_tags


async def take_turn(run: Run, role: Role) -> TurnResult:
    """Get `role`'s reply, and find out whether it is a draft, a note or a review."""
    agent = role.agent
    if isinstance(agent, Human):
        return await _human_turn(run, role, agent)
    cue = await cue_of(run, role)
    if instruction := run.record.step.picks[agent.name].instruction:
        cue = f"{cue}\n\n{escape_turn_tags(escape_draft_tags(instruction))}".lstrip()
    said = TurnResult(agent.name, cue="" if cue == agent.cue else cue)
    exchange = _exchange_for(run, role, await _recollections(run, role) + cue)
    await exchange.answer(said)
    said.reminder = exchange.reminder
    if role.drafts and said.blocked:
        said = await retry_blocked(exchange, said)
    if agent.output_type:
        await parse_typed(exchange, said, agent.output_type)
    if role.drafts:
        said.reading = await _read_draft(exchange, said)
    elif said.is_whole:
        await _read_review(exchange, said)
    if run.deltas.listeners and said.text and said.text != exchange.streamed:
        run.deltas.send(agent.name, _visible_words(said))
        run.deltas.end(agent.name)
    return said


def _exchange_for(run: Run, role: Role, prompt_end: str) -> Exchange:
    if isinstance(role.agent, External):
        return ExternalExchange(run, role, prompt_end, role.agent)
    return Exchange(run, role, prompt_end)


def _visible_words(said: TurnResult) -> str:
    if isinstance(said.reading, Edited):
        return said.reading.note
    return said.reading.words if said.reading else said.text


async def _human_turn(run: Run, role: Role, human: Human) -> TurnResult:
    text, verdict = await take_human_turn(run, role, human)
    said, words = TurnResult(human.name, text), run.chat.verdicts
    if said.is_whole and role.drafts:
        said.reading = _read_trusted(run, said)
    elif said.is_whole:
        said.verdict = verdict or words.read(
            text, speaker=human.name, others=run.record.team.agents
        )
    return said


async def _read_draft(exchange: Exchange, said: TurnResult) -> Reading | None:
    run = exchange.run
    if said.truncated and (tagged := find_draft(said.text)) and not tagged.fault:
        said.truncated = False  # Only the note after the document was cut.
    if exchange.tried is not None:
        return await _read_after_trying(exchange, said, exchange.tried)
    if not said.is_whole:
        return None
    if said.data is not None:
        return Reading(said.text)
    if exchange.role.trusted:
        return _read_trusted(run, said)
    situation = situation_of(run.record, run.chat.verdicts, said.speaker, said.ended_by_tool)
    reading = await settle_draft(exchange, said.text, situation)

    async def if_replaced() -> None:
        if run.record.document.text != exchange.document.text:
            exchange.document = run.record.document
            now = situation_of(
                run.record, run.chat.verdicts, said.speaker, document=exchange.document
            )
            said.reading = await settle_stale_edits(exchange, said.text, now)

    said.if_replaced = if_replaced if isinstance(reading, Edited) and reading.edits else None
    return reading


async def _read_after_trying(exchange: Exchange, said: TurnResult, tried: str) -> Reading | None:
    """The version that was tried with a tool is handed in, unless the reply changes it again."""
    if said.truncated or said.blocked:
        return None
    run, reading = exchange.run, Reading()
    if said.is_whole:
        situation = situation_of(
            run.record,
            run.chat.verdicts,
            said.speaker,
            said.ended_by_tool,
            document=exchange.document,
        )
        situation = replace(situation, used_tags=True, new_job=False)
        repeated = exchange.repeat_in(said.text)
        reading = repeated or await settle_draft(exchange, said.text, situation)
    # No edits are logged: they are to a version that is not.
    if reading.is_draft:
        return Reading(reading.document, reading.note, tagged=True)
    return Reading(tried, reading.words, tagged=True)


def _read_trusted(run: Run, said: TurnResult) -> Reading:
    """Read the reply of a drafter who is asked no questions."""
    situation = situation_of(run.record, run.chat.verdicts, said.speaker, said.ended_by_tool, True)
    reading = read_drafter(said.text, situation)
    if reading.doubt:
        what = "edits that do not apply" if reading.doubt == "edits" else "a placeholder for text"
        why = f"{said.speaker}'s reply has {what} ({reading.detail[:500]})"
        run.record.add_notice(
            Notice("kept_draft", f"The draft stays as it was: {why}.", said.speaker)
        )
    return reading


async def _read_review(exchange: Exchange, said: TurnResult) -> None:
    run, role, name = exchange.run, exchange.role, said.speaker
    team, draft = run.record.team, run.record.document_as_read().draft
    if said.verdict is None:
        said.verdict = run.chat.verdicts.read(said.text, speaker=name, others=team.agents)
    due = (
        role.needs_verdict and (draft or not team.drafters) and not run.record.document.attempt_lost
    )
    if said.verdict is None and due and not said.ended_by_tool and said.data is None:
        await settle_verdict(exchange, said)
    if said.verdict == "approved" and draft and not run.prompter.shows(role, draft):
        detail = f"{name}'s approval does not count, since its view does not show the whole draft."
        exchange.notice("unseen", detail)
        said.verdict = None


async def _recollections(run: Run, role: Role) -> str:
    """What an abandoned turn did, so that it is not done again unawares; and what is recalled."""
    picked = run.record.step.picks[role.agent.name].seq
    started = {one.id: one for one in run.record.step.tools_started.get(role.agent.name, ())}
    reminders = "".join(
        f"[In a turn that did not finish, you called {start.tool} with "
        f"{dict(start.arguments)!s:.500}. It may have had its effect.]\n\n"
        for start in started.values()
        if start.seq < picked
        and (start.risk != "read" or getattr(role.tools.get(start.tool), "_has_effects", False))
    )
    if role.drafts and (unmet := run.record.step.document.unmet):
        reminders += f"[{unmet} If a change can mend that, make it; UNCHANGED will not do.]\n\n"
    if role.agent.memory is not None:
        reminders += await recall(run, role)
    return reminders


async def cue_of(run: Run, role: Role) -> str:
    """The line that prompts this turn."""
    cue = role.agent.cue
    line = cue if isinstance(cue, str) else await call_hook(cue, run.state("turn"))
    if line and not isinstance(line, str):
        raise Failure(f"{role.agent.name}'s cue returned {line!r:.80}. Return a string or None.")
    return line or ""
