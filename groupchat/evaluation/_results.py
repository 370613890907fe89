"""One row of a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._core._events import Call, Stop
from .._core._usage import Usage
from .._transcript._transcript import Transcript
from ._tasks import Task

UNFINISHED = "unfinished"
PASS_MARK = 0.5


@dataclass(frozen=True)
class Result:
    """How one team did on one task, once.

    Attributes:
        task: The task's id.
        status: The stop's status, or `unfinished` if a budget or Ctrl-C ended the evaluation first.
        passed: There is an output and every check scored at least 0.5; where there is no check,
            the run is `done`.
        scores: By check, from 0 to 1. A failed run, a missing output and a failed check score 0.
        problems: By check, why it could not give a score.
        open_points: How many of the reviewers' points were left open. Likewise `closed_points`.
        transcript: The run. A report that was loaded from a file has none.
    """

    team: str
    task: str
    repeat: int
    status: str = UNFINISHED
    reason: str = ""
    detail: str = ""
    passed: bool = False
    scores: Mapping[str, float] = field(default_factory=dict)
    problems: Mapping[str, str] = field(default_factory=dict)
    turns: int = 0
    tokens: int = 0
    estimated: bool = False
    cost: float | None = None
    seconds: float = 0.0
    output: str | None = None
    transcript: Transcript | None = field(default=None, repr=False, compare=False)
    open_points: int = 0
    closed_points: int = 0

    @property
    def completed(self) -> bool:
        """Whether the team came to an end of its own with an output: no limit, wait or error."""
        return self.status == "done" and self.output is not None

    @property
    def missed(self) -> list[str]:
        """The checks that the output did not pass."""
        return [name for name, score in self.scores.items() if score < PASS_MARK]

    @property
    def approved(self) -> bool:
        """Whether the run ended with its reviewers' approval."""
        return self.reason == "approved"


def result_of(
    team: str,
    task: Task,
    repeat: int,
    run: Transcript | None,
    scores: Mapping[str, float],
    problems: Mapping[str, str],
) -> Result:
    """The row for a run, or for one that was not finished."""
    if run is None or run.stop is None:
        return Result(team, task.id, repeat)
    stop, usage = run.stop, _own_usage(run)
    good = min(scores.values()) >= PASS_MARK if scores else stop.status == "done"
    return Result(
        team,
        task.id,
        repeat,
        stop.status,
        stop.reason,
        stop.detail,
        good and run.output is not None,
        scores,
        problems,
        len(run.turns),
        usage.total_tokens,
        usage.estimated,
        usage.cost,
        run._record.elapsed,
        run.output,
        run,
        open_points=len(run._record.document.open_points),
        closed_points=len(run._record.document.closed_points),
    )


def _own_usage(run: Transcript) -> Usage:
    """Without the calls that Ctrl-C cut: they are spent, but are not the team's doing."""
    stops = (e.seq for e in run.events if isinstance(e, Stop) and e.status == "cancelled")
    if not (last := max(stops, default=0)):
        return run.usage
    calls = (event for event in run.events if isinstance(event, Call))
    return Transcript(call for call in calls if call.key or call.seq > last).usage
