"""The lists of versions and of points in the HTML view."""

from ..._core._record import Record
from .. import _standing as standing
from .._wording import brief
from ._parts import badge, dim, escape

_LONGEST_POINT = 600  # Characters. The review that raised it has the rest.


def versions(record: Record, most: int | None) -> str:
    """Each version, and what the reviewers made of it."""
    note, shown = standing.listed_versions(record, most)
    chosen, rows = standing.output_version(record), []
    for version in shown:
        size, verdicts = standing.version_words(version)
        mark = f" {badge('output', 'quiet')}" * (version is chosen)
        rows.append(f"<b>{version.number}</b>{mark} {dim(size)} {escape(verdicts)}")
    return _card("Versions", note, rows)


def points(record: Record, most: int | None) -> str:
    """Who objected to what, and what became of it."""
    note, shown = standing.listed_points(record, most)
    rows = []
    for point in shown:
        origin, tone = standing.point_words(point)
        rows.append(
            f"<b>{escape(point.id)}</b> {badge(point.status, tone)} {dim(origin)}"
            f'<div dir="auto">{escape(brief(point.text, _LONGEST_POINT))}</div>'
        )
    return _card("Points", note, rows)


def _card(title: str, note: str, rows: list[str]) -> str:
    if not rows:
        return ""
    return (
        f'<details class="gc-card"{" open" * (len(rows) <= standing.MOST_LISTED)}>'
        f"<summary><b>{title}</b> {dim(note)}</summary>"
        + "".join(f'<div class="gc-row">{row}</div>' for row in rows)
        + "</details>"
    )
