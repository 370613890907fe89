"""One row of a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TypeAlias

from .._core._events import Call, Stop
from .._core._usage import Usage
from .._transcript._transcript import Transcript

UNFINISHED = "unfinished"
PASS_MARK = 0.5
Label: TypeAlias = str | int | float | None


@dataclass(frozen=True)
class Result:
    """How one team did on one task, once.

    Attributes:
        task: The task's id.
        status: The stop's status, or `unfinished` if a budget or Ctrl-C ended the evaluation first.
        passed: There is an output and every check scored at least 0.5; where there is no check,
            the run is `done`.
        scores: By check, from 0 to 1. A failed run, a missing output and a failed check score 0.
        problems: By check or measure, why it could not give a number.
        open_points: How many of the reviewers' points were left open. Likewise `closed_points`.
        transcript: The run. A report that was loaded from a file has none.
        measures: The plain measures of a run that has an output.
        variant: The settings that `grid` gave its team.
        replayed_calls: How many calls other runs answered. They are in `tokens` and `cost`, but
            took none of the `seconds`.
        file: Where `save=` keeps the run.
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
    measures: Mapping[str, float] = field(default_factory=dict)
    variant: Mapping[str, Label] = field(default_factory=dict)
    replayed_calls: int = 0
    file: str | None = None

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


# The names that neither a measure nor a grid's setting can have.
COLUMNS = frozenset({*(field.name for field in fields(Result)), "completed", "approved"})


def with_run(row: Result, run: Transcript) -> Result:
    """`row`, which has its scores, with the facts of a run that has stopped."""
    assert run.stop is not None
    stop, usage, document = run.stop, _own_usage(run), run._record.document
    good = not row.missed if row.scores else stop.status == "done"
    return replace(
        row,
        status=stop.status,
        reason=stop.reason,
        detail=stop.detail,
        passed=good and run.output is not None,
        turns=len(run.turns),
        tokens=usage.total_tokens,
        estimated=usage.estimated,
        cost=usage.cost,
        seconds=run._record.elapsed,
        output=run.output,
        transcript=run,
        open_points=len(document.open_points),
        closed_points=len(document.closed_points),
        replayed_calls=count_replayed(run),
    )


def count_replayed(run: Transcript) -> int:
    """How many of a run's calls other runs answered."""
    calls = run._record.totals.meter.calls
    return sum(call.replayed and call.usage.total_tokens > 0 for call in calls)


def _own_usage(run: Transcript) -> Usage:
    """Without the calls that Ctrl-C cut: they are spent, but are not the team's doing."""
    stops = (e.seq for e in run.events if isinstance(e, Stop) and e.status == "cancelled")
    if not (last := max(stops, default=0)):
        return run.usage
    calls = (event for event in run.events if isinstance(event, Call))
    return Transcript(call for call in calls if call.key or call.seq > last).usage
