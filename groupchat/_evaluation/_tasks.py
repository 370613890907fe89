"""A task set: its tasks, from a file or from Python."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

from .._agent import expect
from .._errors import ConfigError, whole
from .._model import File
from ._task_files import TEXT_COLUMNS, column, read_rows

MOST_TASKS = 100_000
_LISTS = ("files", "contains", "sections")
_COLUMNS = ("id", "draft", "reference", "max_words", *_LISTS)
_SYNONYMS = {"file": "files", "section": "sections", "task_id": "id", "maxwords": "max_words"}


@dataclass(frozen=True)
class Task:
    """One task of a set.

    Attributes:
        id: Names it in the report; by default its place in the set, from 1.
        draft: A document to start from.
        files: Images, PDFs and text files that belong to it.
        contains: Phrases that the output must have, in any letter case.
        sections: Headings that the output must have.
        max_words: The longest that the output may be.
        reference: A good answer, which a `Judge` is shown.
        data: A row's other columns, for your own checks.
    """

    text: str
    _: KW_ONLY
    id: str = ""
    draft: str | None = None
    files: Sequence[str | os.PathLike[str] | File] = ()
    contains: Sequence[str] = ()
    sections: Sequence[str] = ()
    max_words: int | None = None
    reference: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        expect("The task", self.text, str, "a string")
        if not self.text.strip():
            raise ConfigError("The task is blank. Say what the agents are to do.")
        expect("id", self.id, str, "a string")
        for name in ("draft", "reference"):
            expect(name, getattr(self, name), str | None, "a string")
        if self.max_words is not None:
            whole("max_words", self.max_words)
        for name in _LISTS:
            given = getattr(self, name)
            items = tuple(given) if isinstance(given, list | tuple) else (given,)
            for item in items:
                kinds = str | os.PathLike | File if name == "files" else str
                expect(f"An item of {name}", item, kinds, "a string")
            object.__setattr__(self, name, items)


Tasks: TypeAlias = str | os.PathLike[str] | Iterable[str | Mapping[str, Any] | Task]


def read_tasks(source: Tasks) -> list[Task]:
    """The tasks in a JSON Lines, JSON, YAML or CSV file, or in a list of strings and rows.

    Raises:
        ConfigError: There is no task, or one is invalid. The message names its line.
    """
    rows: Iterator[tuple[str, object]]
    if isinstance(source, str | os.PathLike):
        folder, name = Path(source).parent, os.fspath(source)
        rows = ((f"{name}, {place}", row) for place, row in read_rows(Path(source)))
    elif isinstance(source, Iterable) and not isinstance(source, Mapping):
        folder, name = Path(), "The task set"
        rows = ((f"Task {number}", row) for number, row in enumerate(source, 1))
    else:
        raise ConfigError(f"The tasks are a {type(source).__name__}. Give a list, or a path.")
    tasks: dict[str, Task] = {}
    for number, (place, row) in enumerate(rows, 1):
        if number > MOST_TASKS:
            raise ConfigError(f"{name} has more than {MOST_TASKS:,} tasks. Split it.")
        try:
            task = _task(row, folder)
        except ConfigError as error:
            raise ConfigError(f"{place}: {error}") from None
        task = task if task.id else replace(task, id=str(number))
        if task.id in tasks:
            raise ConfigError(f"{place}: an earlier task has the id {task.id!r} too. Change one.")
        tasks[task.id] = task
    if not tasks:
        raise ConfigError(f"{name} has no tasks.")
    return list(tasks.values())


def _task(row: object, folder: Path) -> Task:
    if isinstance(row, Task):
        return row
    if isinstance(row, str):
        return Task(row.strip())
    if not isinstance(row, Mapping):
        raise ConfigError(f"{row!r:.80} is no task. Give a text, or a mapping with the key 'task'.")
    known, data = _split(row)
    if "text" not in known:
        # `- Note: be brief` is a mapping to YAML, and a text to whoever typed it.
        hint = " In YAML, quote a text that has a colon in it." * (len(row) == 1 == len(data))
        found = ", ".join(map(repr, [*known, *data])) or "blanks"
        raise ConfigError(f"There is no text under 'task', only {found:.200}. Give one.{hint}")
    for name in _LISTS:
        known[name] = _items(known.get(name, ()))
    known["files"] = [folder / f if isinstance(f, str) else f for f in known["files"]]
    if isinstance(words := known.get("max_words"), str | float):
        known["max_words"] = _count(str(words))
    if isinstance(known.get("id"), int | float):
        known["id"] = str(known["id"])
    return Task(**known, data=data)


def _split(row: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A row's cells that we know, under the names of `Task`'s fields, and the others."""
    names = {column(key) for key in row}
    text = next((name for name in TEXT_COLUMNS if name in names), None)
    known: dict[str, Any] = {}
    data: dict[str, Any] = {}
    for key, given in row.items():
        name = _SYNONYMS.get(column(key), column(key))
        value = given.strip() if isinstance(given, str) else given
        if name == text or name in _COLUMNS:
            name = "text" if name == text else name
            if name in known:
                raise ConfigError(f"{key!r} is there twice. Remove one.")
            if value not in (None, ""):
                known[name] = value
        elif near := get_close_matches(name, ("max_words", "contains", "sections"), 1, 0.87):
            # Taken for data, it would switch a check off without a word.
            raise ConfigError(f"Did you mean {near[0]!r} by {key!r}? If not, rename it.")
        else:
            data[str(key).strip()] = value
    return known, data


def _count(text: str) -> int | str:
    """A whole number as a spreadsheet may write it, or else the text, for the error."""
    grouped = re.fullmatch(r"\d{1,3}([,.\s]\d{3})+", text)
    try:
        number = float(re.sub(r"\D", "", text) if grouped and "." not in text else text)
    except ValueError:
        return text
    return int(number) if number.is_integer() and not (grouped and "." in text) else text


def _items(value: object) -> list[Any]:
    """A list, or one cell with its items between bars or on lines."""
    if isinstance(value, str):
        value = re.split(r"[|\n]", value)
    items = value if isinstance(value, list | tuple) else [value]
    texts = (str(item).strip() if isinstance(item, str | int | float) else item for item in items)
    return [item for item in texts if item != ""]
