"""The rows of a task file, each with its place."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .._core._errors import ConfigError
from .._core._text_files import read_text, refuse_fence
from ._columns import column, field_of, seems_meant_for_the_run
from ._task_table import table_rows

LARGEST_FILE = 50_000_000  # Bytes.

Rows = Iterator[tuple[str, object]]


def read_rows(path: Path) -> Rows:
    """Read a file by its suffix."""
    if (reader := _READERS.get(path.suffix.casefold())) is None:
        raise ConfigError(
            f"{str(path)!r:.100} is no task file. Give a {', '.join(_READERS)} file, or a list "
            "of tasks. Save a spreadsheet as CSV."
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
        found = next((item for key, item in value.items() if column(key) == "tasks"), None)
        if isinstance(found, list) and (problem := _beside_tasks(value)):
            raise ConfigError(problem)
        value = found
    return value if isinstance(value, list) else None


def _beside_tasks(keys: Iterable[str]) -> str | None:
    """What is wrong, if a key beside `tasks` was meant to hold for each of them."""
    for key in keys:
        is_for_tasks = field_of(key) not in (None, "id") or seems_meant_for_the_run(key)
        if is_for_tasks and column(key) != "tasks":
            return f"{key!r:.80} stands beside 'tasks', where it does nothing. Put it in each task."
    return None


def _yaml(path: Path) -> Rows:
    """Read as a team file is, so `No` and `09:10` stay text, and aliases are bounded."""
    from .._teamfile._nodes import Context, Node
    from .._teamfile._parse import parse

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
        if (tasks := root.get("tasks")) and (problem := _beside_tasks(root.value)):
            raise root.mistake(problem)
        root = tasks or root
    if root.shape != "list":
        raise root.mistake("This is no list of tasks. Start each with '- task: '.")
    yield from ((f"line {item.line}", plain(item)) for item in root.value if not item.null)


_READERS: dict[str, Any] = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".csv": table_rows,
    ".tsv": table_rows,
}
