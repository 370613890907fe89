"""The rows of a task file, each with its place."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .._errors import ConfigError
from .._text_files import read_text, refuse_fence

LARGEST_FILE = 50_000_000  # Bytes.
TEXT_COLUMNS = ("task", "prompt", "question", "input", "text")  # The first that is there counts.
_TITLE_LINES = 20  # How far down the header of a table may be.

Rows = Iterator[tuple[str, object]]


def column(name: object) -> str:
    """A column's name, whatever its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def read_rows(path: Path) -> Rows:
    """Read a file by its suffix."""
    if (reader := _READERS.get(path.suffix.casefold())) is None:
        raise ConfigError(
            f"{str(path)!r:.100} is no task file. Give a {', '.join(_READERS)} file, or a list "
            "of tasks. Save a spreadsheet as CSV UTF-8."
        )
    if reader is _yaml:
        yield from _yaml(path)
        return
    text = read_text(path, LARGEST_FILE)
    refuse_fence(text, path)
    try:
        yield from reader(text)
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply to be a task set.") from None
    except ConfigError as error:
        raise ConfigError(f"{path}, {error}") from None


def _json(text: str) -> Rows:
    """One value after another, so that JSON Lines and a plain JSON list are both read."""
    decoder, gap = json.JSONDecoder(object_pairs_hook=_unique), re.compile(r"[\s,\ufeff]*")
    start = end = 0
    line = 1
    while (at := gap.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, at), at
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise ConfigError(
                f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). "
                'Write each task as {"task": "..."}, with straight quotes, no comments, and no '
                "comma after a last item."
            ) from None
        except ValueError as error:
            raise ConfigError(f"line {line}: {error}") from None
        if (items := _listed(value)) is None:
            yield f"line {line}", value
        else:
            yield from ((f"task {number}", item) for number, item in enumerate(items, 1))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ConfigError(f"the key {key!r} is there twice. Remove one.")
        found[key] = value
    return found


def _listed(value: object) -> list[Any] | None:
    """The tasks, if `value` is a list of them or has one under `tasks`."""
    if isinstance(value, dict):
        value = next((item for key, item in value.items() if column(key) == "tasks"), None)
    return value if isinstance(value, list) else None


def _yaml(path: Path) -> Rows:
    """Read as a team file is, so `No` and `09:10` stay text, and aliases are bounded."""
    from .._team._nodes import Context, Node
    from .._team._parse import parse

    def plain(node: Node) -> Any:
        if node.shape == "mapping":
            return {key: plain(item) for key, item in node.value.items()}
        if node.shape == "list":
            return [plain(item) for item in node.value]
        if node.comment:
            raise node.mistake(f"YAML drops {node.comment!r:.40} as a comment. Quote the text.")
        return None if node.null else node.value

    try:
        root = parse(path, Context({}, {}))
    except ConfigError as error:
        advice = ". For a larger task set, use JSON Lines."
        raise ConfigError(
            re.sub(r", which no team needs\.|(?<=is the most)\.", advice, str(error))
        ) from None
    if root.shape == "mapping":
        root = next((item for key, item in root.value.items() if column(key) == "tasks"), root)
    if root.shape != "list":
        raise root.mistake("This is no list of tasks. Start each with '- task: '.")
    yield from ((f"line {item.line}", plain(item)) for item in root.value if not item.null)


def _table(text: str) -> Rows:
    lines = list(io.StringIO(text))
    top, delimiter, header = _header(lines)
    if len(set(names := [column(name) for name in header if name])) < len(names):
        raise ConfigError(f"line {top + 1}: two columns have the same name. Rename one.")
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_FILE))
    reader = csv.reader(lines[top + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = top + 2
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise ConfigError(
                    f"line {line} has {len(cells)} cells, but the header has {len(header)}. Put "
                    f'"quotes" around a text that has {delimiter!r} in it.'
                )
            if any(cells) and cells != header:
                cells += [""] * (len(header) - len(cells))
                yield f"line {line}", {k: v for k, v in zip(header, cells, strict=False) if k}
            line = top + reader.line_num + 2
    except csv.Error as error:
        raise ConfigError(
            f"line {line}: a quoted cell is not closed where it should be ({error}). Write a "
            'quote inside a cell as "".'
        ) from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names a task column: its index, its delimiter and its names."""
    for index, line in enumerate(islice(lines, _TITLE_LINES)):
        for delimiter in ",;\t|":
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            if any(column(cell) in TEXT_COLUMNS for cell in cells):
                return index, delimiter, [cell.strip() for cell in cells]
    raise ConfigError(
        f"lines 1 to {_TITLE_LINES}: none is a header with a column named 'task'. Add one."
    )


_READERS: dict[str, Any] = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".csv": _table,
    ".tsv": _table,
}
