"""What a stop tells the user about the result."""

from __future__ import annotations

from collections.abc import Sequence

from .._core._document import Document
from .._core._errors import counted
from .._core._events import Call, Stop
from .._core._versions import Point, best_of
from .._reading._changes import clip
from ._outcomes import EndRun, Outcome, ending
from ._run import Run


def end_run(run: Run, stop: Stop) -> None:
    """Log `stop`, with the best version, and with what the user must know about the result."""
    if stop.status in ("done", "limit"):
        if run.record.phase:
            stop = run.stage().termination.with_best(stop, run.state("termination"))
        stop = run.chat._termination.with_best(stop, run.whole_state())
    stop = with_best_version(stop, run.record.document)
    record, notes = run.record, []
    if record.document.draft is None and record.team.drafters and stop.status in ("done", "limit"):
        tries = [turn for turn in record.history.turns if turn.speaker in record.team.drafters]
        why = "no drafter has spoken"
        if tries:
            how = "cut off by the output cap" if tries[-1].truncated else "blank or no document"
            why = f"{tries[-1].speaker}'s reply was {how}"
        notes.append(f"there is no draft: {why}")
    elif record.document.followed_up and record.team.drafters and stop.status == "done":
        notes.append("no drafter has answered your last message")
    if stop.status == "limit":
        notes += _open_points(record.document.open_points)
        notes.append(record.document.unmet.replace("The", "the", 1).removesuffix("."))
        if unread := _unread_reviews(run):
            notes.append(f"{counted(unread, 'review')} had no readable verdict")
    record.add(stop._with_note("; ".join(filter(None, notes))) if notes else stop)


def with_best_version(stop: Stop, document: Document) -> Stop:
    """`stop` with an earlier version as its output, if no rule accepted the last one."""
    candidates = document.versions[document.candidates_from :]
    if (
        stop.output is not None
        or not candidates
        or not (stop.status == "limit" or stop.reason == "rounds")
    ):
        return stop
    best, last = best_of(candidates), candidates[-1]
    if best.text == last.text:
        return stop
    note = (
        f"the output is version {best.number}, approved by {' and '.join(sorted(best.approvals))}, "
        f"not the last, version {last.number}, which was rejected"
    )
    return stop._with_note(note, output=best.text)


def _open_points(points: Sequence[Point]) -> list[str]:
    must = [point for point in points if point.must_fix]
    named = [f"{point.id} ({point.author}: {clip(point.text, 60)})" for point in must[:5]]
    named += [point.id for point in must[5:]]
    return [f"still to fix: {', '.join(named)}"] if must else []


def _unread_reviews(run: Run) -> int:
    roles = (role for stage in run.stages.values() for role in stage.roles.values())
    reviewers = {role.agent.name for role in roles if role.needs_verdict}
    turns = run.record.history.turns[run.record.run.first_turn :]
    return sum(turn.speaker in reviewers and turn.verdict is None for turn in turns)


def cut_off_ending(run: Run) -> Outcome:
    """The stop for a draft that was cut off, which no reviewer is paid to read."""
    record, name = run.record, str(run.record.document.unfinished_by)
    call = next(
        (e for e in reversed(record.events) if isinstance(e, Call) and e.agent == name), None
    )
    tokens = call.usage.output_tokens if call else 0
    what = f"{name}'s reply was cut off after {tokens:,} tokens"
    own = next((agent.max_tokens for agent in run.chat.agents if agent.name == name), None)
    if call and call.max_tokens and call.max_tokens == own:
        remedy = f"by its max_tokens; raise that and resume, and {name} writes it again"
    elif call and (budget := _spent_budget(run, call)):
        stop, in_phase = budget
        return ending(stop._with_note(f"{what}, when that ran out"), in_phase)
    else:
        remedy = (
            f"by its model or server; give {name} a larger max_tokens, max_output_tokens or "
            "context window, or another model, and resume"
        )
    return EndRun(Stop("cut_off", f"{what}, {remedy}", "limit"))


def _spent_budget(run: Run, call: Call) -> tuple[Stop, bool] | None:
    """The stop of the budget that capped `call`, if one did, and whether it is a phase's."""
    allowances = [(left, False) for left in run.chat._termination.allowances(run.whole_state())]
    own = run.stage().termination.allowances(run.state("termination"))
    for left, in_phase in (*allowances, *((left, True) for left in own)):
        # All that is left is the margin by which the prompt was counted too high.
        if left.tokens is not None and left.tokens <= call.usage.input_tokens * 1.5 + 128:
            return left.stop, in_phase
        if left.cost is not None and left.cost <= (call.usage.cost or 0):
            return left.stop, in_phase
    return None
