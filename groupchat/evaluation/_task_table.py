"""The rows of a CSV or TSV task file."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._core._errors import ConfigError
from .._reading._words import count_words
from ._columns import column, field_of

_TITLE_LINES = 20  # How far down the header may be.
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class _Line:
    """A line that may be the header."""

    index: int
    delimiter: str
    cells: list[str]
    is_prose: bool  # A space follows each delimiter.

    @classmethod
    def split(cls, index: int, text: str) -> _Line:
        """By the delimiter that gives most names of columns, or else most cells."""
        text, found = text[:10_000], []
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            is_prose = text.count(delimiter) == text.count(f"{delimiter} ")
            found.append(cls(index, delimiter, [cell.strip() for cell in cells], is_prose))
        return max(found, key=lambda line: (len(line.fields), len(line.cells)))

    @property
    def fields(self) -> list[str]:
        return [field for cell in self.cells if (field := field_of(cell))]

    @property
    def names(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def table_rows(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row under the header, with its place."""
    lines = list(io.StringIO(text))
    header = _header(lines)
    body, line = "".join(lines[header.index + 1 :]), header.index + 2
    if len(header.cells) == 1:
        body = _quoted(body, "")
    elif header.delimiter == "\t":
        body = _quoted(body, "\t")
    csv.field_size_limit(max(csv.field_size_limit(), len(body)))
    reader = csv.reader(
        io.StringIO(body), delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != header.cells:
                yield f"line {line}", _named(cells, header, line)
            line = header.index + reader.line_num + 2
    except csv.Error as error:
        raise ConfigError(
            f"line {line}: a quoted cell is not closed where it should be ({error}). Put the "
            'whole cell in quotes, and write a quote inside it as "".'
        ) from None


def _named(cells: list[str], header: _Line, line: int) -> dict[str, str]:
    names = header.cells
    # Before the first name there may be row numbers, as pandas writes them.
    for at in range(names.index(header.names[0]), len(cells)):
        if cells[at] and not (at < len(names) and names[at]):
            raise ConfigError(
                f"line {line} has {len(cells)} cells, and {cells[at]!r:.40} is under none of the "
                f"columns {header.names!r:.200}. Name its column, or put quotes around a text "
                f"that has {header.delimiter!r} in it."
            )
    return {name: "".join(cells[at : at + 1]) for at, name in enumerate(names) if name}


def _quoted(body: str, delimiter: str) -> str:
    """With every cell in quotes. Between tabs or alone on a line, people type none."""
    quoted = r'"(?:[^"]++|"")*+"'
    ends = rf"(?=[{delimiter}\n]|\Z)"
    cell = rf" *+({quoted})[ {'' if delimiter else ',;'}]*+{ends}|([^{delimiter}\n]++)"

    def quote(found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        text = found[2].strip() if delimiter else found[2].strip().rstrip(",")
        if not delimiter and text.startswith('"') and text.count('"') % 2:
            return text  # Its closing quote is missing, which the reader will say.
        return '"' + text.replace('"', '""') + '"'

    return re.sub(cell, quote, body)


def _header(texts: list[str]) -> _Line:
    """The line that names the task column. A title above it may look like one too."""
    split = (_Line.split(index, text) for index, text in enumerate(texts[:_TITLE_LINES]))
    lines = [line for line in split if line.names]
    at = None
    for later, line in enumerate(lines):
        if "text" in line.fields and (at is None or _is_title(lines[at], line, later == at + 1)):
            at = later
    if not lines:
        raise ConfigError("line 1: there is nothing. Write the header 'task', and the tasks below.")
    if at is None:
        widest = max((line.names for line in lines), key=len)
        raise ConfigError(
            f"lines 1 to {_TITLE_LINES}: none is a header with a column named 'task'. Add one, or "
            f"rename one of {widest!r:.200}."
        )
    header = lines[at]
    if len(header.cells) == 1 and at + 1 < len(lines) and _is_header(below := lines[at + 1]):
        raise ConfigError(
            f"line {below.index + 1} seems to be the header, but none of {below.names!r:.200} is "
            "named 'task'. Rename one. If the line is a task, put it in \"quotes\"."
        )
    if len({column(name) for name in header.names}) < len(header.names):
        raise ConfigError(f"line {header.index + 1}: two columns have the same name. Rename one.")
    return header


def _is_title(upper: _Line, lower: _Line, adjacent: bool) -> bool:
    """Whether `upper` is only a title, given that both lines name a task column."""
    if len(lower.fields) > len(upper.fields):
        return adjacent or not lower.is_prose or len(lower.fields) == len(lower.names)
    if len(upper.names) > 1:
        return False
    return adjacent if len(lower.names) == 1 else not lower.is_prose


def _is_header(line: _Line) -> bool:
    is_short = len(line.names) > 1 and all(count_words(name) <= 4 for name in line.names)
    has_no_digit = not any(re.search(r"\d", name) for name in line.names)
    return is_short and has_no_digit and (not line.is_prose or "id" in line.fields)
