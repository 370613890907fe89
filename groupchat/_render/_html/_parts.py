"""Pieces for HTML views. Those that take text escape it; those that take a `body` trust it."""

import html
import re
from collections.abc import Iterable, Sequence

from .._escape import escape_controls
from ._style import COLOURS, CSS, PAGE_CSS

MAX_BARS = 120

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
    title: str, labels: Sequence[str], values: Sequence[float], colours: Sequence[str] = ()
) -> str:
    """An inline SVG with an upright bar for each value, from zero.

    Past `MAX_BARS` values, each bar is the mean of several neighbours, and the title says so.
    """
    if not values:
        return ""
    if (step := -(-len(values) // MAX_BARS)) > 1:
        starts = range(0, len(values), step)
        groups = [values[at : at + step] for at in starts]
        labels, values = labels[::step], [sum(group) / len(group) for group in groups]
        title, colours = f"{title} (each bar is the mean of {step:,})", ()
    top, width = max(*values, 0), min(660 / len(values), 110)
    letters = min(max(map(len, labels)), 15)
    every = int(-(-(letters + 1) * 6.5 // width))  # As many labels as fit side by side.
    shapes = [
        f'<path d="M56 {y}h{width * len(values):.0f}" stroke="currentColor" opacity=".18"/>'
        f'<text x="50" y="{y + 4}" text-anchor="end">{_figure(value)}</text>'
        for y, value in ((10, top), (90, 0))
    ]
    for at, (label, value) in enumerate(zip(labels, values, strict=True)):
        x, height = 56 + at * width, 80 * max(value, 0) / (top or 1)
        shapes.append(
            f'<rect x="{x + width * 0.15:.1f}" y="{90 - height:.1f}" width="{width * 0.7:.1f}" '
            f'height="{height:.1f}" rx="2" fill="{escape(colours[at] if colours else COLOURS[0])}">'
            f"<title>{escape(label)}: {_figure(value)}</title></rect>"
        )
        if at % every == 0:
            short = escape(label if len(label) <= letters else f"{label[: letters - 1]}…")
            shapes.append(
                f'<text x="{x + width / 2:.1f}" y="105" text-anchor="middle">{short}</text>'
            )
    return (
        f'<div class="gc-dim">{escape(title)}</div><svg viewBox="0 0 720 110" role="img" '
        f'aria-label="{escape(title)}" font-size="11" fill="currentColor">{"".join(shapes)}</svg>'
    )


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


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
