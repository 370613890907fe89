"""A report as HTML, for a notebook's cell or a page."""

from .._render._html._parts import document, escape, styled, table
from .._render._html._style import COLOURS
from .._render._wording import brief
from ._figures import Figures
from ._report_text import difference_tables, figure, label, notes, summary_table, title
from ._results import UNFINISHED, Result

MAX_ROWS = 200  # In a notebook, which is saved with its outputs. A page has them all.
_LEFT, _WIDTH, _STEP = 190, 440, 17


def fragment(report: Figures) -> str:
    """The notebook view."""
    return styled(_body(report, MAX_ROWS))


def whole_page(report: Figures) -> str:
    """The same as a page."""
    return document(f"Evaluation: {title(report)}", _body(report, len(report.results)))


def _body(report: Figures, most: int) -> str:
    parts = [f'<div class="gc-name">{escape(title(report))}</div>']
    parts += [f'<div class="gc-card gc-stop gc-warn">{escape(n)}</div>' for n in notes(report)]
    parts += [_chart(report), table(*summary_table(report))]
    parts += [table(*differences) for differences in difference_tables(report)]
    rows = [row for row in report.results if row.status != UNFINISHED]
    shown = f"The first {most:,} runs" if len(rows) > most else "Every run"
    header = ("Task", "Team", "Result", "Stop", "Tokens", "Output")
    parts.append(
        f'<details class="gc-fold"><summary>{shown}</summary>'
        f"{table(header, map(_row, rows[:most]))}</details>"
    )
    # The shared style lets a word break anywhere, which squeezes the columns beside an output.
    return f'<div style="overflow-wrap:normal">{"".join(parts)}</div>'


def _row(row: Result) -> list[object]:
    verdict = "passed" if row.passed else "failed"
    if row.output and (missed := row.missed):
        verdict += f": {', '.join(brief(name, 40) for name in missed)}"
    text = brief(row.output or row.detail, 600)
    return [row.task, row.team, verdict, row.reason, f"{row.tokens:,}", text]


def _chart(report: Figures) -> str:
    """A bar for each team in each measure, with its confidence interval."""
    shapes, y = [], 6
    for name in ("passed", "completed", *report.checks, "tokens"):
        found = [
            (at, team, summary.measures[name])
            for at, (team, summary) in enumerate(report.teams.items())
            if name in summary.measures
        ]
        if not found:
            continue
        top = (max(one.high or one.mean for *_, one in found) or 1) if name == "tokens" else 1
        shapes.append(f'<text x="0" y="{y + 10}" font-weight="600">{escape(label(name))}</text>')
        y += _STEP if len(label(name)) > 17 else 0
        for at, team, one in found:
            value = figure(name, one.mean)
            shapes.append(
                f'<text x="{_LEFT - 8}" y="{y + 10}" text-anchor="end">'
                f"{escape(brief(team, 11))}</text>"
                f'<rect x="{_LEFT}" y="{y}" width="{_WIDTH}" height="12" opacity=".06"/>'
                f'<rect x="{_LEFT}" y="{y}" width="{_WIDTH * one.mean / top:.1f}" height="12" '
                f'fill="{COLOURS[at % len(COLOURS)]}" opacity=".8">'
                f"<title>{escape(team)}: {value}</title></rect>"
                f'<text x="{_LEFT + _WIDTH + 10}" y="{y + 10}">{value}</text>'
            )
            if one.low is not None and one.high is not None:
                low, high = (_LEFT + _WIDTH * max(0, end) / top for end in (one.low, one.high))
                shapes.append(
                    f'<path d="M{low:.1f} {y + 2}v8m0 -4H{high:.1f}m0 -4v8" stroke="currentColor" '
                    'fill="none"/>'
                )
            y += _STEP
        y += 8
    return (
        '<div class="gc-dim">Whiskers and brackets are 95% confidence intervals.</div>'
        f'<svg viewBox="0 0 720 {y}" role="img" aria-label="The teams by measure" font-size="12" '
        f'fill="currentColor">{"".join(shapes)}</svg>'
    )
