"""Moving from one phase to the next."""

from __future__ import annotations

from dataclasses import replace

from .._config._phase import Goto
from .._config._plan import Stage
from .._core._checks import did_you_mean, name_key
from .._core._errors import Failure
from .._core._events import PhaseStart, Stop
from ._outcomes import EndRun
from ._run import Run
from ._summaries import summarize


async def leave_phase(run: Run, stop: Stop) -> EndRun | None:
    """Start the phase that follows `stop`, or end the run if none does.

    A phase that ends the chat is not logged as left, so a resumed chat goes on within it.
    """
    record, phase = run.record, run.stage().phase
    assert phase is not None
    names = [str(name) for name in run.stages]
    if stop.status == "limit" and phase.on_limit == "stop":
        note = f"phase {phase.name!r} reached its limit, which ends the chat"
        hint = "" if phase.name == names[-1] else ' (on_limit="continue" would go on)'
        return EndRun(stop._with_note(note + hint))
    if stop.status not in ("done", "limit"):
        return EndRun(stop)
    if stop.status == "limit" and isinstance(phase.on_limit, Goto) and stop.goto is None:
        visits, times = record.visits[phase.name], phase.on_limit.times
        if not record.scope.spoken or visits > (times or visits):
            note = f"phase {phase.name!r} reached its limit on visit {visits}"
            return EndRun(stop._with_note(note))
        stop = replace(stop, goto=phase.on_limit.phase)

    # A goto from a phase with no turns could go round for ever without reaching any limit.
    if stop.goto is not None and record.scope.spoken:
        following = [name for name in names if name_key(name) == name_key(stop.goto)]
        if not following:
            raise Failure(
                f"Phase {phase.name!r} ended with goto={stop.goto!r}, but there is no such "
                f"phase. {did_you_mean(stop.goto, names)}"
            )
    elif not (following := names[names.index(phase.name) + 1 :]):
        return EndRun(stop)
    stop = run.stage().termination.with_best(stop, run.state("termination"))
    history = record.history
    if run.chat.summarizer and history.summarized_at < len(history.messages):
        await summarize(run, len(history.messages))
    record.add(phase_start(run.stages[following[0]], stop))
    return None


def phase_start(stage: Stage, after: Stop | None = None) -> PhaseStart:
    """The event with which the phase of `stage` begins."""
    assert stage.phase is not None
    why = (after.reason, after.detail, after.output) if after else ()
    return PhaseStart(stage.phase.name, tuple(agent.name for agent in stage.agents), *why)
