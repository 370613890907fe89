"""The report of an evaluation: its rows, and the figures that follow from them."""

from __future__ import annotations

import csv
import io
import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from statistics import fmean, median
from typing import Any

from .._core._checks import did_you_mean
from .._core._errors import ConfigError, counted
from .._core._output_files import PAGE, FileKind, write_file
from .._render._escape import escape_controls
from ._figures import AMOUNTS, RATES, Estimate, Figures, Paid, TeamSummary
from ._report_html import fragment, whole_page
from ._report_text import as_text
from ._results import UNFINISHED, Result
from ._statistics import mean_interval, percentile, rate_difference_interval, rate_interval

VERSION = 1
FORMATS = {
    ".html": PAGE,
    ".json": FileKind("a saved report", rb'\A\s*\{\s*"report_version"'),
    ".csv": FileKind("a saved report", rb'\A(\xef\xbb\xbf)?"?team"?[,;]"?task"?[,;]"?repeat'),
}
_SAVED = tuple(field.name for field in fields(Result) if field.name != "transcript")
_NESTED = ("team", "task", "repeat", "scores", "problems", "output", "measures", "variant")


class Report:
    """What an evaluation found. Print it, or leave it last in a notebook's cell.

    Attributes:
        results: A row for each team, task and repeat.
        spent_tokens: Everything that counted toward the budget, the judges' calls included.
        spent_cost: The same in USD, for the models that have a price.
        out_of_budget: The total budget ended the evaluation early.
        paid: The `calls`, `tokens` and `cost` that were paid for this time, and the `reused_calls`.
    """

    def __init__(
        self,
        results: Iterable[Result],
        spent_tokens: int,
        spent_cost: float,
        out_of_budget: bool,
        paid: Paid | None = None,
    ) -> None:
        self.results = tuple(results)
        self.spent_tokens, self.spent_cost = spent_tokens, spent_cost
        self.out_of_budget, self.paid = out_of_budget, paid

    @cached_property
    def checks(self) -> tuple[str, ...]:
        """The names of the checks."""
        return tuple(dict.fromkeys(name for row in self.results for name in row.scores))

    @cached_property
    def measures(self) -> tuple[str, ...]:
        """The names of the plain measures."""
        return tuple(dict.fromkeys(name for row in self.results for name in row.measures))

    @cached_property
    def teams(self) -> dict[str, TeamSummary]:
        """Each team's figures, by name."""
        return {name: self._summary(name) for name in dict.fromkeys(r.team for r in self.results)}

    def compare(self, team: str, baseline: str | None = None) -> dict[str, Estimate]:
        """`team` minus `baseline`, by default the first team, on the tasks that both finished."""
        baseline = next(iter(self.teams)) if baseline is None else baseline
        self._known(team), self._known(baseline)
        found, amounts = {}, (*self.measures, *AMOUNTS)
        for name in (*RATES, *self.checks, *amounts):
            ours, theirs = self._by_task(team, name), self._by_task(baseline, name)
            if differences := [ours[task] - theirs[task] for task in ours if task in theirs]:
                interval = mean_interval if name in amounts else rate_difference_interval
                found[name] = _estimate(differences, interval)
        return found

    def require(self, least: float, measure: str = "passed", team: str | None = None) -> None:
        """Fail a test or a CI job unless a rate or a check's score is at least `least`.

        Args:
            team: By default every team must reach it.

        Raises:
            AssertionError: A team is below it, or has unfinished runs, which prove nothing.
        """
        check_threshold(least, measure, self.checks if self._finished() else [measure])
        failures = []
        for name in self.teams if team is None else [self._known(team)]:
            summary = self.teams[name]
            if summary.unfinished:
                failures.append(f"{name} has {counted(summary.unfinished, 'unfinished run')}")
            elif (mean := summary.measures[measure].mean) < least - 1e-9:
                failures.append(f"{name}: {measure} is {mean:.1%}, below {least:.1%}")
        if failures:
            raise AssertionError(escape_controls("; ".join(failures)) + ".")

    def to_dict(self) -> dict[str, Any]:
        """The figures and the rows as plain JSON data, without the transcripts."""
        first, *others = self.teams
        return {
            "report_version": VERSION,
            "teams": {name: asdict(summary) for name, summary in self.teams.items()},
            "baseline": first,
            "differences": {
                team: {name: asdict(one) for name, one in self.compare(team).items()}
                for team in others
            },
            "spent_tokens": self.spent_tokens,
            "spent_cost": self.spent_cost,
            "out_of_budget": self.out_of_budget,
            "paid": self.paid and asdict(self.paid),
            "results": [{name: getattr(row, name) for name in _SAVED} for row in self.results],
        }

    def to_rows(self) -> list[dict[str, Any]]:
        """A flat dict for each run, all with the same keys, for `pandas.DataFrame`.

        Each setting of a `grid` and each measure is a column, and each check is `check: NAME`.
        """
        axes = dict.fromkeys(axis for row in self.results for axis in row.variant)
        return [
            {"team": row.team, "task": row.task, "repeat": row.repeat}
            | {axis: row.variant.get(axis) for axis in axes}
            | {name: getattr(row, name) for name in _SAVED if name not in _NESTED}
            | {f"check: {name}": row.scores.get(name) for name in self.checks}
            | {name: row.measures.get(name) for name in self.measures}
            | {"problems": "; ".join(f"{name}: {why}" for name, why in row.problems.items())}
            | {"output": row.output}
            for row in self.results
        ]

    def to_csv(self) -> str:
        """`to_rows` as a table. No cell is a formula, and none has an escape sequence."""
        rows, file = self.to_rows(), io.StringIO()
        # Every text is quoted, or a reader that splits at semicolons would find new cells in it.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, rows[0]))
        writer.writerows(map(_cell, row.values()) for row in rows)
        return file.getvalue()

    def to_html(self) -> str:
        """The notebook view as one self-contained page."""
        return whole_page(self._figures())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as `.html`, `.json` or `.csv`, by the path's suffix.

        Raises:
            ConfigError: The file is there, and is no report.
        """
        suffix = format_of(path)
        if suffix == ".json":
            text = json.dumps(self.to_dict(), indent=1) + "\n"
        else:  # Without the mark, Excel does not take a CSV file for UTF-8.
            text = self.to_html() if suffix == ".html" else "\ufeff" + self.to_csv()
        write_file(path, [text.encode(errors="backslashreplace")], FORMATS[suffix])

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        """Read a report that was saved as JSON."""
        try:
            data = json.loads(Path(path).expanduser().read_bytes())
            if data["report_version"] > VERSION:
                raise ValueError("it is of a newer version")
            results = [Result(**row) for row in data["results"]]
            spent = (data["spent_tokens"], data["spent_cost"], data["out_of_budget"])
            return cls(results, *spent, Paid(**data["paid"]) if data.get("paid") else None)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ConfigError(
                f"Cannot read {os.fspath(path)} as a report ({error}). Give one saved as .json."
            ) from error

    def __repr__(self) -> str:
        return as_text(self._figures())

    def _repr_html_(self) -> str:
        return fragment(self._figures())

    def _figures(self) -> Figures:
        differences = {team: self.compare(team) for team in list(self.teams)[1:]}
        spent = (self.spent_tokens, self.spent_cost, self.out_of_budget, self.paid)
        variants = {row.team: row.variant for row in self.results}
        return Figures(
            self.results, self.checks, self.teams, differences, *spent, self.measures, variants
        )

    def _known(self, team: str) -> str:
        if team not in self.teams:
            raise ConfigError(f"There is no team {team!r}. {did_you_mean(team, self.teams)}")
        return team

    def _finished(self, team: str | None = None) -> list[Result]:
        return [r for r in self.results if r.status != UNFINISHED and team in (None, r.team)]

    def _by_task(self, team: str, measure: str) -> dict[str, float]:
        """A measure's mean over the repeats of each task that has it."""
        found: dict[str, list[float]] = {}
        for row in self._finished(team):
            if measure == "seconds" and row.replayed_calls:
                continue
            own = measure in (*RATES, *AMOUNTS)
            given = row.scores.get(measure, row.measures.get(measure))
            if (value := getattr(row, measure) if own else given) is not None:
                found.setdefault(row.task, []).append(value)
            elif own:
                return {}  # A mean of only the costs that are known would mislead.
        return {task: fmean(values) for task, values in found.items()}

    def _summary(self, team: str) -> TeamSummary:
        rows, measures = self._finished(team), {}
        amounts = (*self.measures, *AMOUNTS)
        for name in (*RATES, *self.checks, *amounts):
            if values := list(self._by_task(team, name).values()):
                interval = mean_interval if name in amounts else rate_interval
                measures[name] = _estimate(values, interval)
        seconds = [row.seconds for row in rows if not row.replayed_calls]
        return TeamSummary(
            len(rows),
            sum(row.team == team for row in self.results) - len(rows),
            measures,
            dict(Counter(row.reason for row in rows).most_common()),
            sum(row.tokens for row in rows),
            sum(row.cost or 0 for row in rows) if "cost" in measures else None,
            median(seconds) if seconds else None,
            percentile(seconds, 0.95) if seconds else None,
        )


def _estimate(values: Sequence[float], interval: Any) -> Estimate:
    low, high = interval(values) if len(values) > 1 else (None, None)
    return Estimate(fmean(values), low, high, len(values))


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    text = escape_controls(value)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def check_threshold(least: object, measure: str, checks: Iterable[str]) -> None:
    """Refuse a threshold that is no share, or that is on nothing."""
    if isinstance(least, bool) or not (isinstance(least, int | float) and 0 <= least <= 1):
        raise ConfigError(f"The threshold is {least!r}. Give a share from 0 to 1, such as 0.8.")
    if measure not in (known := (*RATES, *checks)):
        raise ConfigError(f"There is no rate or check {measure!r}. {did_you_mean(measure, known)}")


def format_of(path: str | os.PathLike[str]) -> str:
    """The format in which a report is saved at `path`."""
    if (suffix := Path(path).suffix.casefold()) not in FORMATS:
        raise ConfigError(f"Cannot save a report as {os.fspath(path)}. Use {', '.join(FORMATS)}.")
    return suffix
