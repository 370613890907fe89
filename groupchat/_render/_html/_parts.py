"""Pieces for HTML views. Those that take text escape it; those that take a `body` trust it."""

import html
import re
from collections.abc import Iterable, Sequence
from statistics import fmean

from .._escape import escape_controls
from .._wording import Tone, brief
from ._style import COLOURS, CSS, PAGE_CSS

MAX_BARS = 30

_FIGURE = re.compile(r"[-+~<$]*\d[\d,.]* ?[%s]?|unknown|-?")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


def escape(value: object) -> str:
    """`value` as text that is safe in an element or a quoted attribute, and in UTF-8."""
    return html.escape(escape_controls(str(value)))


def table(headers: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """A table of text. `None` is an empty cell, and columns of figures are set to the right."""
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    wordy = {at for row in cells for at, cell in enumerate(row) if not _FIGURE.fullmatch(cell)}

    def line(tag: str, row: Sequence[object]) -> str:
        kinds = ("" if at in wordy else ' class="gc-figure"' for at in range(len(row)))
        inner = (f"<{tag}{k}>{escape(c)}</{tag}>" for k, c in zip(kinds, row, strict=True))
        return f"<tr>{''.join(inner)}</tr>"

    return (
        f'<div class="gc-scroll"><table><thead>{line("th", headers)}</thead>'
        f"<tbody>{''.join(line('td', row) for row in cells)}</tbody></table></div>"
    )


def bar_chart(
    title: str, names: Sequence[str], values: Sequence[float], colours: Sequence[str]
) -> str:
    """A numbered row with a bar for each value, from zero.

    It is a table with inline styles: a notebook that is not trusted drops SVG and style sheets.
    Past `MAX_BARS` values, each bar is the mean of several neighbours, and the title says so.
    """
    labels = [f"{number}. {brief(name, 16)}" for number, name in enumerate(names, 1)]
    if (step := -(-len(values) // MAX_BARS)) > 1:
        starts = range(0, len(values), step)
        labels = [f"{at + 1:,} to {min(at + step, len(values)):,}" for at in starts]
        values = [fmean(values[at : at + step]) for at in starts]
        title, colours = f"{title} (each bar is the mean of {step:,})", COLOURS[:1] * len(values)
    top = max(values, default=0) or 1
    rows = (
        f'<tr><td style="white-space:nowrap;text-align:left">{escape(label)}</td>'
        f'<td style="width:100%"><div class="gc-bar" style="width:{100 * value / top:.0f}%;'
        f'height:10px;background-color:{escape(colour)}"></div></td>'
        f'<td class="gc-figure" style="white-space:nowrap">{value:,.0f}</td></tr>'
        for label, value, colour in zip(labels, values, colours, strict=True)
    )
    return (
        f'<div class="gc-dim">{escape(title)}</div><table class="gc-chart" '
        f'style="width:100%;table-layout:auto"><tbody>{"".join(rows)}</tbody></table>'
    )


def dim(text: str, kind: str = "") -> str:
    """A remark in small print."""
    return f'<small class="gc-dim {kind}">{escape(text)}</small>'


def badge(word: str, tone: Tone) -> str:
    """A word in the colour of its tone."""
    return f'<span class="gc-badge gc-{tone}">{escape(word)}</span>'


def styled(body: str) -> str:
    """`body` with its style sheet, for a notebook's cell."""
    # Without the last two classes, a notebook typesets what stands between two prices as TeX.
    return f'<div class="gc tex2jax_ignore mathjax_ignore"><style>{CSS}</style>{body}</div>'


def document(title: str, body: str) -> str:
    """`body`, not yet `styled`, as a page that can neither run nor fetch anything."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{escape(title)}</title><style>{PAGE_CSS}</style></head>"
        f"<body>{styled(body)}</body></html>\n"
    )
