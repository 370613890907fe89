"""A report in words: the tables and notes that the terminal and the HTML view share."""

from collections import Counter
from collections.abc import Callable, Iterator

from .._core._errors import counted
from .._core._usage import why_no_price
from .._render._escape import escape_controls
from .._render._wording import brief, dollars
from ._figures import AMOUNTS, RATES, Estimate, Figures, TeamSummary
from ._results import UNFINISHED, Result
from ._text_table import Table, drawn

MAX_NOTES = 5
MANY_TEAMS = 3  # From here on there is an overview, with a line for each.


def title(report: Figures) -> str:
    """What was run."""
    tasks, repeats = {row.task for row in report.results}, max(r.repeat for r in report.results)
    times = f", {repeats} times each" if repeats > 1 else ""
    return f"{counted(len(report.teams), 'team')} on {counted(len(tasks), 'task')}{times}"


def label(measure: str, plain: bool = False) -> str:
    """A measure as a row's heading. A `plain` one is the user's own, and no check."""
    if plain:
        return brief(measure, 40)
    if measure in AMOUNTS:
        return f"{measure.capitalize()} a run"
    return measure.capitalize() if measure in RATES else f"Check: {brief(measure, 40)}"


def figure(measure: str, value: float | None, signed: bool = False, plain: bool = False) -> str:
    """A value of a measure. A difference of rates is in percentage points."""
    if value is None:
        return "unknown"
    if plain:
        text = f"{abs(value):,.0f}" if abs(value) >= 100 else f"{abs(value):.3g}"
    elif measure == "cost":
        # One run of a cheap model costs less than `dollars` shows.
        text = f"${abs(value):.6f}" if 0 < abs(value) < 0.001 else dollars(abs(value))
    elif measure == "seconds" and abs(value) < 0.1:
        text = f"{abs(value):.3f}"
    elif measure in AMOUNTS:
        text = f"{abs(value):,.{0 if measure == 'tokens' else 1}f}"
    else:
        text = f"{abs(value) * 100:.0f}{'' if signed else '%'}"
    return ("-" if value < 0 else "+" * signed) * bool(text.strip("$0.")) + text


def _mean(report: Figures, team: TeamSummary, name: str) -> str:
    """A team's figure, and for a rate its interval."""
    if (found := team.measures.get(name)) is None:
        return "unknown" if name == "cost" and team.runs else "-"
    text = figure(name, found.mean, plain=name in report.measures)
    if name in (*AMOUNTS, *report.measures) or found.low is None or found.high is None:
        return text
    return f"{text} ({found.low * 100:.0f} to {found.high * 100:.0f})"


def overview_table(report: Figures) -> Table:
    """A line for each team, with a grid's settings as columns."""
    axes = [*dict.fromkeys(axis for variant in report.variants.values() for axis in variant)]
    is_one_grid = all(len(variant) == len(axes) > 0 for variant in report.variants.values())
    shown, best = ("passed", *report.measures, report.expense), report.best_buys
    rows = [
        ([str(report.variants[name][axis]) for axis in axes] if is_one_grid else [name])
        + [_mean(report, team, measure) for measure in shown]
        + ["yes" * (name in best)]
        for name, team in report.teams.items()
    ]
    labels = [label(measure, measure in report.measures) for measure in shown]
    return [*(axes if is_one_grid else ["Team"]), *labels, "Unbeaten"], rows


def summary_table(report: Figures) -> Table:
    """A column for each team."""
    teams = report.teams.values()

    def row(name: str, cell: Callable[[TeamSummary], str]) -> list[str]:
        return [name, *(cell(team) if team.runs else "-" for team in teams)]

    def measured(name: str) -> list[str]:
        return row(label(name, name in report.measures), lambda team: _mean(report, team, name))

    stops = Counter(reason for team in teams for reason in Counter(team.stops).elements())
    rows = [["Runs", *(f"{team.runs:,}" for team in teams)]]
    rows += [measured(name) for name in (*RATES, *report.checks, *report.measures)]
    rows += [
        [f"Stop: {brief(reason, 40)}", *(f"{team.stops.get(reason, 0):,}" for team in teams)]
        for reason, _ in stops.most_common()
    ]
    rows += [measured(name) for name in ("turns", "tokens", "cost")]
    rows += [
        row("Total tokens", lambda team: f"{team.total_tokens:,}"),
        row("Total cost", lambda team: figure("cost", team.total_cost)),
        row("Median time", lambda team: _time(team.median_seconds)),
        row("95th percentile", lambda team: _time(team.p95_seconds)),
    ]
    return ["", *report.teams], rows


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:,.1f} s"


def difference_tables(report: Figures) -> list[Table]:
    """One for each team but the first."""
    first = next(iter(report.teams))
    tables = []
    for team, found in report.differences.items():
        if found:
            header = [f"{team} minus {first}", "Difference", "95% interval", "Tasks", "Reading"]
            rows = [_difference(name, one, name in report.measures) for name, one in found.items()]
            tables.append((header, rows))
    return tables


def short_difference_tables(report: Figures) -> list[Table]:
    """For many teams: one for passed runs and one for their expense, with a line for each team."""
    first, tables = next(iter(report.teams)), []
    for name in ("passed", report.expense):
        rows = []
        for team, found in report.differences.items():
            if name in found:
                _, mean, span, _, reading = _difference(name, found[name], False)
                rows.append([team, mean, span, reading])
        tables.append(([f"Minus {first}", label(name), "95% interval", "Reading"], rows))
    return tables


def _difference(name: str, found: Estimate, plain: bool) -> list[str]:
    what = label(name, plain)
    mean = figure(name, found.mean, True, plain) + ("" if plain or name in AMOUNTS else " points")
    if found.low is None or found.high is None:
        return [what, mean, "-", "1", "too few tasks"]
    span = " to ".join(figure(name, end, True, plain) for end in (found.low, found.high))
    reading = "higher" if found.low > 0 else "lower" if found.high < 0 else "no clear change"
    same = found.low == found.high == 0
    return [what, mean, span, f"{found.tasks:,}", "the same" if same else reading]


def failed_runs(report: Figures) -> list[Result]:
    """The finished runs that did not pass."""
    return [row for row in report.results if row.status != UNFINISHED and not row.passed]


def run_name(row: Result) -> str:
    """Which run it is."""
    repeat = f", repeat {row.repeat}," * (row.repeat > 1)
    return f"Task {brief(row.task, 40)} by {brief(row.team, 60)!r}{repeat}"


def why_failed(row: Result) -> str:
    """The checks that a run failed or, if it came to none, how it ended."""
    if row.output and row.status != "error" and row.missed:
        return ", ".join(brief(name, 40) for name in row.missed)
    return f"stopped as {brief(row.reason, 40)}" + ("" if row.output else ", with no output")


def bill(report: Figures) -> str:
    """What was paid this time; nothing for a report that does not know."""
    if (paid := report.paid) is None:
        return ""
    used = f"{paid.tokens:,} tokens" + (f", {dollars(paid.cost)}" if paid.cost else "")
    if not paid.reused_calls:
        return f"Paid for {counted(paid.calls, 'call')}: {used}."
    calls = counted(paid.calls + paid.reused_calls, "call")
    return f"Paid for {paid.calls:,} of {calls}: {used}. The folder had the rest."


def notes(report: Figures) -> list[str]:
    """What a reader must know before trusting the figures."""
    found, rows = [], report.results
    if unfinished := sum(team.unfinished for team in report.teams.values()):
        why = "the budget is used up" if report.out_of_budget else "the evaluation was interrupted"
        found.append(f"Left out: {counted(unfinished, 'unfinished run')}, because {why}.")
    problems: dict[str, list[str]] = {}
    for row in rows:
        if row.status == "error":
            problems.setdefault(f"{row.team} failed: {brief(row.detail)}", []).append(row.task)
        for check, why in row.problems.items():
            problems.setdefault(_problem(row, check, why), []).append(row.task)
    for what, tasks in list(problems.items())[:MAX_NOTES]:
        more = f" and {len(tasks) - 1:,} more" if len(tasks) > 1 else ""
        found.append(f"Task {brief(tasks[0], 40)}{more}: {what}")
    if len(problems) > MAX_NOTES:
        found.append(f"The rows have {counted(len(problems) - MAX_NOTES, 'other failure')}.")
    if any(row.estimated for row in rows):
        found.append("Some tokens are estimated, because no server reported them.")
    if replayed := sum(bool(row.replayed_calls) for row in rows):
        found.append(f"Times leave out {counted(replayed, 'run')} with replayed calls.")
    if unpriced := [f"a model of {row.team}" for row in rows if row.cost is None]:
        found.append(why_no_price(unpriced))
    if report.spent_tokens > sum(row.tokens for row in rows):
        cost = f", {dollars(report.spent_cost)}" if report.spent_cost else ""
        found.append(f"Spent, with judges and runs not kept: {report.spent_tokens:,} tokens{cost}.")
    return found


def _problem(row: Result, name: str, why: str) -> str:
    if name in row.scores:
        return f"The check {brief(name, 40)!r} failed, and scores 0: {brief(why)}"
    return f"The measure {brief(name, 40)!r} failed: {brief(why)}"


def as_text(report: Figures) -> str:
    """The report for a terminal, in ASCII but for its names."""
    tables = [summary_table(report), *difference_tables(report)]
    if len(report.teams) >= MANY_TEAMS:
        tables[:0] = [overview_table(report)]
    if len(report.teams) > MANY_TEAMS:
        tables[2:] = short_difference_tables(report)
    parts = [f"{title(report)}. In brackets: 95% confidence intervals."]
    parts += [drawn(table) for table in tables if table[1]]
    for lines in (_failure_lines(report), [*notes(report), bill(report)]):
        parts.append("\n".join(escape_controls(line) for line in lines if line))
    return "\n\n".join(filter(None, parts))


def _failure_lines(report: Figures) -> Iterator[str]:
    failed = failed_runs(report)
    for row in failed[:MAX_NOTES]:
        yield f"{run_name(row)} failed: {why_failed(row)}"
        yield f"  {row.file}" if row.file else ""
    if more := len(failed[MAX_NOTES:]):
        yield f"And {more:,} more, which the report's page and rows list."
