"""Reviews as text: for a terminal, and as GitHub's annotations."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._core._errors import counted
from .._render._changes import compare, marked
from .._render._escape import escape_controls
from .._render._wording import aligned, dollars, tokens
from ._results import FileReview, Finding

if TYPE_CHECKING:
    from ._reviews import Reviews

HEADERS = ("File", "Result", "Must fix", "Suggestions", "Fixed", "Tokens", "Cost")


def listing(reviews: Reviews) -> str:
    """Each file's points and changes, and then the table."""
    blocks = [[f"Warning: {warning}" for warning in reviews.warnings]]
    blocks += [list(_lines(file)) for file in reviews.files]
    rows = [HEADERS, *map(row, reviews.files)]
    names = aligned([(*one[:2], "|") for one in rows], figures=False)
    figures = aligned([("", *one[2:]) for one in rows])
    blocks.append([name[:-3] + rest for name, rest in zip(names, figures, strict=True)])
    blocks.append([summary(reviews)])
    return inert("\n\n".join("\n".join(block) for block in blocks if block))


def row(file: FileReview) -> tuple[str, ...]:
    """A file's row for `HEADERS`."""
    still = [point.must_fix for point in file.points if point.status == "open"]
    counts = (sum(still), len(still) - sum(still), sum(p.status == "fixed" for p in file.points))
    result = file.status + ", revised" * file.changed + " (saved)" * file.reused
    usage = file.usage
    figures = (*map(str, counts), tokens(usage), dollars(usage.cost))
    return (_one_line(str(file.path)), result, *(figures if file.sections else "-----"))


def summary(reviews: Reviews) -> str:
    """How many were approved, and what was paid."""
    approved = sum(file.status == "approved" for file in reviews.files)
    text = f"{approved:,} of {counted(len(reviews.files), 'file')} approved. "
    if not reviews.paid_tokens:
        return text + "Nothing was paid this time."
    cost = f", {dollars(reviews.paid_cost)}" * (reviews.usage.cost is not None)
    return text + f"Paid this time: {reviews.paid_tokens:,} tokens{cost}."


def fate(point: Finding) -> str:
    """Such as `must fix` or `suggestion, fixed`."""
    weight = "must fix" if point.must_fix else "suggestion"
    return weight if point.status == "open" else f"{weight}, {point.status}"


def inert(text: str) -> str:
    """`text` with nothing that a terminal, or the log of a CI job, would take as a command."""
    return re.sub(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\[|vso\[)", r"\1\2 ", escape_controls(text))


def for_github(files: Iterable[FileReview]) -> str:
    """GitHub's workflow commands, one a line."""
    lines = []
    for file in files:
        name = Path(os.path.relpath(file.path, os.environ.get("GITHUB_WORKSPACE") or "."))
        if file.problem:
            lines.append(_command("error", name, f"Review {file.status}", file.problem))
        lines += [_command("notice", name, "Review", warning) for warning in file.warnings]
        for point in (point for point in file.points if point.status == "open"):
            text = f"{point.place}: " * bool(point.place and not point.line) + point.text
            level = "error" if point.must_fix else "warning"
            lines.append(_command(level, name, f"{point.author}: {fate(point)}", text, point.line))
    return "\n".join(lines)


def _lines(file: FileReview) -> Iterator[str]:
    if not (file.points or file.warnings or file.problem or file.changed):
        return
    yield f"{_one_line(str(file.path))}: {file.status}"
    if file.problem:
        yield f"  {_one_line(file.problem)}"
    yield from (f"  Warning: {_one_line(warning)}" for warning in file.warnings)
    for point in file.points:
        yield f"  {point.id} {point.place or 'in general'} ({point.author}, {fate(point)})"
        yield from (f"      {line}" for line in point.text.splitlines() if line.strip())
    if file.changed:
        change = compare(file._source.text, file.text)
        yield f"  Changes: {change.counts}"
        for passage in change.passages:
            yield from (f"      {line}" for line in marked(passage).splitlines() if line.strip())


def _command(level: str, file: Path, title: str, text: str, line: int | None = None) -> str:
    def escaped(value: str, more: str = "") -> str:
        return re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", value)

    where = f"file={escaped(file.as_posix(), ':,')}" + f",line={line}" * bool(line)
    return "::" + inert(f"{level} {where},title={escaped(title, ':,')}::{escaped(text)}")


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
