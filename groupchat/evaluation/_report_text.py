"""A report in words: the tables and notes that the terminal and the HTML view share."""

import shutil
from collections import Counter
from collections.abc import Callable

from .._render._escape import escape_controls
from .._render._wording import brief, counted, dollars
from ._figures import AMOUNTS, RATES, Estimate, Figures, TeamSummary

MAX_NOTES = 5
Table = tuple[list[str], list[list[str]]]


def title(report: Figures) -> str:
    """What was run."""
    tasks, repeats = {row.task for row in report.results}, max(r.repeat for r in report.results)
    times = f", {repeats} times each" if repeats > 1 else ""
    return f"{counted(len(report.teams), 'team')} on {counted(len(tasks), 'task')}{times}"


def label(measure: str) -> str:
    """A measure as a row's heading."""
    if measure in AMOUNTS:
        return f"{measure.capitalize()} a run"
    return measure.capitalize() if measure in RATES else f"Check: {brief(measure, 40)}"


def figure(measure: str, value: float | None, signed: bool = False) -> str:
    """A value of a measure. A difference of rates is in percentage points."""
    if value is None:
        return "unknown"
    if measure == "cost":
        # One run of a cheap model costs less than `dollars` shows.
        text = f"${abs(value):.6f}" if 0 < abs(value) < 0.001 else dollars(abs(value))
    elif measure == "seconds" and abs(value) < 0.1:
        text = f"{abs(value):.3f}"
    elif measure in AMOUNTS:
        text = f"{abs(value):,.{0 if measure == 'tokens' else 1}f}"
    else:
        text = f"{abs(value) * 100:.0f}{'' if signed else '%'}"
    return ("-" if value < 0 else "+") * (signed and bool(text.strip("$0."))) + text


def summary_table(report: Figures) -> Table:
    """A column for each team."""
    teams = report.teams.values()

    def row(name: str, cell: Callable[[TeamSummary], str]) -> list[str]:
        return [name, *(cell(team) if team.runs else "-" for team in teams)]

    def measured(name: str) -> list[str]:
        def cell(team: TeamSummary) -> str:
            if (found := team.measures.get(name)) is None:
                return "unknown" if name == "cost" else "-"
            text = figure(name, found.mean)
            if name in AMOUNTS or found.low is None or found.high is None:
                return text
            return f"{text} ({found.low * 100:.0f} to {found.high * 100:.0f})"

        return row(label(name), cell)

    stops = Counter(reason for team in teams for reason in Counter(team.stops).elements())
    rows = [["Runs", *(f"{team.runs:,}" for team in teams)]]
    rows += [measured(name) for name in (*RATES, *report.checks)]
    rows += [
        [f"Stop: {brief(reason, 40)}", *(f"{team.stops.get(reason, 0):,}" for team in teams)]
        for reason, _ in stops.most_common()
    ]
    rows += [measured(name) for name in ("turns", "tokens", "cost")]
    rows += [
        row("Total tokens", lambda team: f"{team.total_tokens:,}"),
        row("Total cost", lambda team: figure("cost", team.total_cost)),
        row("Median time", lambda team: f"{team.median_seconds:,.1f} s"),
        row("95th percentile", lambda team: f"{team.p95_seconds:,.1f} s"),
    ]
    return ["", *report.teams], rows


def difference_tables(report: Figures) -> list[Table]:
    """One for each team but the first."""
    first = next(iter(report.teams))
    tables = []
    for team, found in report.differences.items():
        if found:
            header = [f"{team} minus {first}", "Difference", "95% interval", "Tasks", "Reading"]
            tables.append((header, [_difference(name, one) for name, one in found.items()]))
    return tables


def _difference(name: str, found: Estimate) -> list[str]:
    mean = figure(name, found.mean, signed=True) + ("" if name in AMOUNTS else " points")
    if found.low is None or found.high is None:
        return [label(name), mean, "-", "1", "too few tasks"]
    span = f"{figure(name, found.low, signed=True)} to {figure(name, found.high, signed=True)}"
    reading = "higher" if found.low > 0 else "lower" if found.high < 0 else "no clear change"
    same = found.low == found.high == 0
    return [label(name), mean, span, f"{found.tasks:,}", "the same" if same else reading]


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
            what = f"The check {brief(check, 40)!r} failed, and scores 0: {brief(why)}"
            problems.setdefault(what, []).append(row.task)
    for what, tasks in list(problems.items())[:MAX_NOTES]:
        more = f" and {len(tasks) - 1:,} more" if len(tasks) > 1 else ""
        found.append(f"Task {brief(tasks[0], 40)}{more}: {what}")
    if len(problems) > MAX_NOTES:
        found.append(f"The rows have {counted(len(problems) - MAX_NOTES, 'other failure')}.")
    if any(row.estimated for row in rows):
        found.append("Some tokens are estimated, because no server reported them.")
    if report.spent_tokens > sum(row.tokens for row in rows):
        cost = f", {dollars(report.spent_cost)}" if report.spent_cost else ""
        found.append(f"Spent, with judges and runs not kept: {report.spent_tokens:,} tokens{cost}.")
    return found


def as_text(report: Figures) -> str:
    """The report for a terminal, in ASCII but for its names."""
    from rich import box, table
    from rich.console import Console
    from rich.text import Text

    console = Console(
        width=max(80, shutil.get_terminal_size().columns), color_system=None, force_jupyter=False
    )
    ruled = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
    with console.capture() as captured:
        console.print(Text(f"{title(report)}. In brackets: 95% confidence intervals."))
        for header, rows in (summary_table(report), *difference_tables(report)):
            shown = table.Table(box=ruled, show_edge=False, pad_edge=False)
            for at, name in enumerate(header):
                wordy = at == 0 or name == "Reading"
                shown.add_column(
                    Text(escape_controls(name)),
                    justify="left" if wordy else "right",
                    overflow="fold",
                )
            for row in rows:
                shown.add_row(*(Text(escape_controls(cell)) for cell in row))
            console.print("", shown)
    lines = [line.rstrip() for line in captured.get().splitlines()]
    said = [escape_controls(note) for note in notes(report)]
    return "\n".join([*lines, "", *said] if said else lines)
