"""The figures of a report, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._results import Result

RATES = ("passed", "completed", "approved")
AMOUNTS = ("turns", "tokens", "cost", "seconds")


@dataclass(frozen=True)
class Estimate:
    """A mean over `tasks` tasks, and its 95% confidence interval. One task gives no interval."""

    mean: float
    low: float | None
    high: float | None
    tasks: int


@dataclass(frozen=True)
class TeamSummary:
    """A team's finished runs. `runs` counts those, and `unfinished` the others.

    Attributes:
        measures: The rates `passed`, `completed` and `approved`, each check's score, and a run's
            `turns`, `tokens`, `cost` and `seconds`. `cost` is absent if a price is unknown.
        stops: How many runs ended for each reason.
    """

    runs: int
    unfinished: int
    measures: Mapping[str, Estimate]
    stops: Mapping[str, int]
    total_tokens: int
    total_cost: float | None
    median_seconds: float | None
    p95_seconds: float | None


@dataclass(frozen=True)
class Figures:
    """All that a view of a report shows. `differences` has each later team minus the first."""

    results: Sequence[Result]
    checks: Sequence[str]
    teams: Mapping[str, TeamSummary]
    differences: Mapping[str, Mapping[str, Estimate]]
    spent_tokens: int
    spent_cost: float
    out_of_budget: bool
