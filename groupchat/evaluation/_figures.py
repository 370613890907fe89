"""The figures of a report, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._results import Label, Result
from ._statistics import unbeaten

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
            plain measures, `turns`, `tokens`, `cost` and `seconds`. `cost` is absent if a price is
            unknown. Times are of the runs in which nothing was replayed.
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
class Paid:
    """What one call of `evaluate` paid for, its judges included.

    Attributes:
        cost: In USD, for the models that have a price.
        reused_calls: The other calls of its runs, which the `save=` folder had.
    """

    calls: int
    tokens: int
    cost: float
    reused_calls: int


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
    paid: Paid | None
    measures: Sequence[str]
    variants: Mapping[str, Mapping[str, Label]]

    @property
    def expense(self) -> str:
        """What quality is set against: `cost` if every team has a price, and else `tokens`."""
        teams = [team for team in self.teams.values() if team.runs]
        is_priced = all(team.total_cost is not None for team in teams)
        return "cost" if is_priced and any(team.total_cost for team in teams) else "tokens"

    @property
    def best_buys(self) -> list[str]:
        """The teams that no other beats on both expense and passed runs, the cheapest first."""
        expense = self.expense
        return unbeaten(
            {
                name: (team.measures[expense].mean, team.measures["passed"].mean)
                for name, team in self.teams.items()
                if team.runs
            }
        )
