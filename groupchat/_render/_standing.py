"""What every view says about a document's versions, and about the points raised on them."""

from typing import Any

from .._core._document import Document
from .._core._errors import counted
from .._core._events import Message
from .._core._record import Record
from .._core._versions import Point, Version
from .._reading._words import count_words
from ._changes import Comparison
from ._wording import Tone

MOST_LISTED = 30  # Of the versions, and of the closed points, in a terminal or a notebook's cell.


def output_version(record: Record) -> Version | None:
    """The version that is the output. A termination may give an output that is none."""
    output, document = record.output, record.document
    if document.versions and output == document.text:
        return document.versions[-1]
    alike = [version for version in reversed(document.versions) if version.text == output]
    return max(alike, key=lambda version: len(version.approvals), default=None)


def which_output(record: Record) -> str:
    """What the output is, if it is not the last version."""
    versions, chosen = record.document.versions, output_version(record)
    if not versions or not record.team.drafters or chosen is versions[-1]:
        return ""
    if chosen is None:
        return "given by the termination, not one of the versions"
    return f"version {chosen.number} of {len(versions)}, not the last"


def revision_line(message: Message, number: int, change: Comparison) -> str:
    """Such as `Version 2, by 1 edit: 3 words added, 1 removed`."""
    how = f", by {counted(len(message.edits), 'edit')}" if message.edits else ""
    return f"Version {number}{how}: {change.counts}"


def points_line(review: Message, before: Document, after: Document) -> str:
    """What a review did to its author's points, such as `Fixed: P1. New: P3.`"""
    closed = after.closed_points[len(before.closed_points) :]
    known = {point.id for point in before.open_points} if review.points else set()
    groups = {
        "Fixed": [point for point in closed if point.status == "fixed"],
        "Withdrawn": [point for point in closed if point.status == "withdrawn"],
        "Still open": [point for point in review.points if point.id in known],
        "New": [point for point in review.points if point.id not in known],
    }
    said = (f"{name}: {', '.join(p.id for p in some)}." for name, some in groups.items() if some)
    return " ".join(said) if after.versions else ""


def listed_versions(record: Record, most: int | None) -> tuple[str, list[Version]]:
    """A line about the versions, and the last `most` of them with the output. One alone is none."""
    versions, chosen = record.document.versions, output_version(record)
    first = len(versions) - (most or len(versions))
    shown = [one for one in versions if one.number > first or one is chosen]
    return _left_out(len(versions) - len(shown), "version"), shown if len(versions) > 1 else []


def listed_points(record: Record, most: int | None) -> tuple[str, list[Point]]:
    """A line about the points, and the open ones with the last `most` that were closed."""
    document = record.document
    hidden = {point.id for point in document.closed_points[:-most]} if most else set()
    tally = f"{len(document.open_points):,} open, {len(document.closed_points):,} closed"
    line = "; ".join(filter(None, (tally, _left_out(len(hidden), "closed point"))))
    return line, [point for point in document.points if point.id not in hidden]


def version_words(version: Version) -> tuple[str, str]:
    """Who wrote how much, and what the reviewers made of it."""
    verdicts = [
        f"{word} by {', '.join(sorted(names))}"
        for word, names in (("approved", version.approvals), ("sent back", version.rejections))
        if names
    ]
    size = counted(count_words(version.text), "word")
    return f"{version.author}, {size}", "; ".join(verdicts) or "no verdict"


def point_words(point: Point) -> tuple[str, Tone]:
    """Who raised it on which version, and the tone of its status."""
    weight = "must fix" if point.must_fix else "suggestion"
    still: Tone = "warn" if point.must_fix else "quiet"
    tones: dict[str, Tone] = {"open": still, "fixed": "good", "withdrawn": "quiet"}
    return f"{point.author} on version {point.version}, {weight}", tones[point.status]


def version_rows(record: Record) -> list[dict[str, Any]]:
    """Plain data, without the texts."""
    chosen = output_version(record)
    return [
        {
            "number": version.number,
            "author": version.author,
            "words": count_words(version.text),
            "approvals": sorted(version.approvals),
            "rejections": sorted(version.rejections),
            "open_points": [point.id for point in version.open_points],
            "is_output": version is chosen,
        }
        for version in record.document.versions
    ]


def _left_out(count: int, noun: str) -> str:
    return f"{counted(count, f'earlier {noun}')} not listed" if count else ""
