"""A report as HTML, for a notebook's cell or a page."""

from collections.abc import Iterator, Sequence

from .._core._errors import counted
from .._render._html._page import view
from .._render._html._parts import document, escape, styled, table
from .._render._html._style import COLOURS
from .._render._wording import brief
from . import _report_text as words
from ._figures import Figures
from ._keys import digest
from ._report_plot import quality_against_cost
from ._report_text import figure, label
from ._results import UNFINISHED, Result
from ._text_table import Table

MAX_ROWS = 200  # In a notebook, which is saved with its outputs. A page has them all.
# The characters of failed chats that are shown whole, in a notebook and in a page.
CHATS_IN_A_CELL, CHATS_IN_A_PAGE = 100_000, 5_000_000
_TEAMS_IN_A_BLOCK = 4
_LEFT, _WIDTH, _STEP = 190, 440, 17
# The shared style lets a word break anywhere, which squeezes columns and splits figures.
_CSS = ".gc .gc-report{overflow-wrap:normal}.gc .gc-whole td{white-space:nowrap}"


def fragment(report: Figures) -> str:
    """The notebook view."""
    return styled(_body(report, MAX_ROWS, CHATS_IN_A_CELL))


def whole_page(report: Figures) -> str:
    """The same as a page."""
    body = _body(report, len(report.results), CHATS_IN_A_PAGE)
    return document(f"Evaluation: {words.title(report)}", body)


def _body(report: Figures, most: int, room: int) -> str:
    parts = [
        f'<div class="gc-name">{escape(words.title(report))}</div>',
        f'<div class="gc-dim">{escape(words.bill(report))} '
        "Whiskers and brackets are 95% confidence intervals.</div>",
        *(f'<div class="gc-card gc-stop gc-warn">{escape(n)}</div>' for n in words.notes(report)),
        quality_against_cost(report),
    ]
    details = _chart(report) + _figures(
        *_in_blocks(words.summary_table(report)), *words.difference_tables(report)
    )
    if len(report.teams) >= words.MANY_TEAMS:
        parts.append(_figures(words.overview_table(report), *words.short_difference_tables(report)))
        details = _fold("Every measure", details)
    rows = [row for row in report.results if row.status != UNFINISHED]
    shown = f"The first {most:,} runs" if len(rows) > most else "Every run"
    header = ("Task", "Team", "Result", "Stop", "Tokens", "Output")
    parts += [details, _failures(words.failed_runs(report), most, room)]
    parts.append(_fold(shown, table(header, map(_row, rows[:most]))))
    return f'<style>{_CSS}</style><div class="gc-report">{"".join(parts)}</div>'


def _figures(*tables: Table) -> str:
    return f'<div class="gc-whole">{"".join(table(*one) for one in tables)}</div>'


def _in_blocks(wide: Table) -> Iterator[Table]:
    """As many teams in each as fit the page."""
    header, rows = wide
    for at in range(1, len(header), _TEAMS_IN_A_BLOCK):
        block = [[row[0], *row[at : at + _TEAMS_IN_A_BLOCK]] for row in (header, *rows)]
        yield block[0], block[1:]


def _fold(summary: str, body: str) -> str:
    return f'<details class="gc-fold"><summary>{escape(summary)}</summary>{body}</details>'


def _failures(failed: Sequence[Result], most: int, room: int) -> str:
    """Each failed run with its failed checks and a link to its chat, while there is `room`."""
    lines, chats = [], []
    for row in failed[:most]:
        what = words.run_name(row)
        where = f"<code>{escape(row.file)}</code>" if row.file else ""
        if row.transcript and room > 0:
            chat = view(row.transcript._record)
            if (room := room - len(chat)) > 0:
                anchor = f"gc-chat-{digest(row.team, row.task, row.repeat, chat)}"
                chats.append(_fold(what.rstrip(","), f'<div id="{anchor}">{where}{chat}</div>'))
                where = f'<a href="#{anchor}">Read the chat</a>'
        lines.append(
            f"<li>{escape(what)} failed: <b>{escape(words.why_failed(row))}</b>. {where}</li>"
        )
    if not lines:
        return ""
    body = f'<div style="overflow-wrap:anywhere"><ul>{"".join(lines)}</ul>{"".join(chats)}</div>'
    first = f", of which these are the first {most:,}" * (len(failed) > most)
    return _fold(counted(len(failed), "failed run") + first, body)


def _row(row: Result) -> list[object]:
    verdict = "passed" if row.passed else "failed"
    if row.output and (missed := row.missed):
        verdict += f": {', '.join(brief(name, 40) for name in missed)}"
    text = brief(row.output or row.detail, 600)
    return [row.task, row.team, verdict, row.reason, f"{row.tokens:,}", text]


def _chart(report: Figures) -> str:
    """A bar for each team in each measure, with its confidence interval."""
    shapes, y = [], 6
    has_long_names = max(map(len, report.teams)) > 11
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
        y += _STEP if has_long_names or len(label(name)) > 17 else 0
        for at, team, one in found:
            value = figure(name, one.mean)
            shapes.append(
                f'<text x="{_LEFT - 8}" y="{y + 10}" text-anchor="end">'
                f"{escape(brief(team, 28))}</text>"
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
        f'<svg viewBox="0 0 720 {y}" role="img" aria-label="The teams by measure" font-size="12" '
        f'fill="currentColor">{"".join(shapes)}</svg>'
    )
