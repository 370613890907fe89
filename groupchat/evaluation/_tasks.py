"""A task set: its tasks, from a file or from Python."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from os.path import expanduser
from pathlib import Path
from typing import Any, TypeAlias

from .._core._checks import require_int, require_type
from .._core._errors import ConfigError
from .._core._model import File
from .._engine._input import names_a_file
from .._reading._words import count_words
from ._columns import CHECKS, column, field_of, is_note, misspelt_check, seems_meant_for_the_run
from ._task_files import read_rows

MAX_TASKS = 100_000
_LISTS = ("files", "contains", "sections")


@dataclass(frozen=True)
class Task:
    """One task of a set.

    Attributes:
        id: Names it in the report; by default its place in the set, from 1.
        draft: A document to start from: its text, or its `Path`.
        files: Images, and Word, PDF and text files that belong to it.
        contains: Phrases that the output must have, in any letter case.
        sections: Headings that the output must have.
        max_words: The longest that the output may be. A Chinese character is a word.
        reference: A good answer, which a `Judge` is shown.
        data: A row's other columns, for your own checks.
    """

    text: str
    _: KW_ONLY
    id: str = ""
    draft: str | os.PathLike[str] | None = None
    files: Sequence[str | os.PathLike[str] | File] = ()
    contains: Sequence[str] = ()
    sections: Sequence[str] = ()
    max_words: int | None = None
    reference: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_type("The task", self.text, str, "a string")
        if not self.text.strip():
            raise ConfigError("The task is blank. Say what the agents are to do.")
        require_type("id", self.id, str, "a string")
        require_type("draft", self.draft, str | os.PathLike | None, "a string")
        require_type("reference", self.reference, str | None, "a string")
        if self.max_words is not None:
            require_int("max_words", self.max_words)
        for name in _LISTS:
            given = getattr(self, name)
            items = tuple(given) if isinstance(given, list | tuple) else (given,)
            for item in items:
                kinds = str | os.PathLike | File if name == "files" else str
                require_type(f"An item of {name}", item, kinds, "a string")
            object.__setattr__(self, name, items)


Tasks: TypeAlias = str | os.PathLike[str] | Iterable[str | Mapping[str, Any] | Task]


def read_tasks(source: Tasks) -> list[Task]:
    """The tasks in a JSON Lines, JSON, YAML or CSV file, or in a list of strings and rows.

    Raises:
        ConfigError: There is no task, or one is invalid. The message names its line.
    """
    rows: Iterator[tuple[str, object]]
    if isinstance(source, str | os.PathLike):
        folder, name = Path(source).expanduser().parent, os.fspath(source)
        rows = ((f"{name}, {place}", row) for place, row in read_rows(Path(source)))
    elif isinstance(source, Iterable) and not isinstance(source, Mapping):
        folder, name = Path(), "The task set"
        rows = ((f"Task {number}", row) for number, row in enumerate(source, 1))
    else:
        raise ConfigError(f"The tasks are a {type(source).__name__}. Give a list, or a path.")
    tasks: dict[str, Task] = {}
    for number, (place, row) in enumerate(rows, 1):
        if number > MAX_TASKS:
            raise ConfigError(f"{name} has more than {MAX_TASKS:,} tasks. Split it.")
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
    _refuse_label(known["text"], data)
    for name in _LISTS:
        known[name] = _items(known.get(name, ()))
    known["files"] = [folder / expanduser(f) if isinstance(f, str) else f for f in known["files"]]
    if isinstance(draft := known.get("draft"), str) and (
        names_a_file(draft) or os.path.isfile(folder / draft)
    ):
        known["draft"] = folder / expanduser(draft)
    if isinstance(words := known.get("max_words"), str | float):
        known["max_words"] = _count(str(words))
    if isinstance(known.get("id"), int | float):
        known["id"] = str(known["id"])
    return Task(**known, data=data)


def _split(row: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A row's cells that we know, under the names of `Task`'s fields, and the others."""
    known: dict[str, Any] = {}
    texts: dict[str, Any] = {}
    data: dict[str, Any] = {}
    for key, given in row.items():
        value = given.strip() if isinstance(given, str) else given
        if (name := field_of(key)) is None:
            if near := misspelt_check(key):
                # Taken for data, it would switch a check off without a word.
                raise ConfigError(f"Did you mean {near!r} by {key!r}? If not, rename it.")
            data[str(key).strip()] = value
        elif _is_blank(value):
            continue
        elif name == "text":
            texts[key] = value
        elif name in known:
            raise ConfigError(f"{key!r} gives {name!r} a second time. Remove one of the two.")
        else:
            known[name] = value
    return known | ({"text": _text(texts)} if texts else {}), data


def _is_blank(cell: object) -> bool:
    """Whether a cell is empty. In the rows of a `pandas.DataFrame`, such a cell is NaN."""
    return cell in (None, "") or (isinstance(cell, float) and math.isnan(cell))


def _text(texts: Mapping[str, Any]) -> Any:
    """The task, from the cells that may hold it."""
    if len(texts) == 1:
        return next(iter(texts.values()))
    parts = {column(key).removesuffix("s"): text for key, text in texts.items()}
    is_text = all(isinstance(text, str) for text in texts.values())
    if is_text and len(texts) == 2 and parts.keys() == {"instruction", "input"}:
        return f"{parts['instruction']}\n\n{parts['input']}"
    raise ConfigError(
        f"{' and '.join(map(repr, texts))} could each be the task. Keep one, and rename the other "
        "to 'id' or start its name with 'x-'. To send both, name them 'instruction' and 'input'."
    )


def _refuse_label(text: object, data: Mapping[str, Any]) -> None:
    """Refuse a task such as `1` or `summarization` whose real text is in another column."""
    if not (isinstance(text, str) and re.fullmatch(r"[\w#./-]{0,40}(?: [\w#-]{1,20})?\b", text)):
        return
    for key, value in data.items():
        is_longer = isinstance(value, str) and count_words(value) > max(2, count_words(text))
        is_aside = column(key).startswith(("x_", "expected", "answer"))
        if is_longer and count_words(text) <= 4 and not is_aside:
            raise ConfigError(
                f"The task would be only {text!r}, and {key!r} would not be sent. Name the column "
                f"with the task's text 'task'. If {key!r} is a note, rename it 'x-{key}'."
            )


def refuse_unread_columns(tasks: Sequence[Task], has_checks: bool) -> None:
    """Where no check reads `data`, refuse a column that seems meant to count, or all would pass."""
    has_checks = has_checks or any(getattr(task, name) for task in tasks for name in CHECKS)
    filled = (key for task in tasks for key, value in task.data.items() if not _is_blank(value))
    unread = [
        key
        for key in dict.fromkeys(filled)
        if (seems_meant_for_the_run(key) if has_checks else not is_note(key))
    ]
    if unread:
        raise ConfigError(
            f"Nothing would read {', '.join(map(repr, unread)):.200} in the task set. Use the "
            "columns task, draft, files, contains, sections, max_words and reference, or add a "
            f"check that takes (result, task). To keep a note, name it 'x-{unread[0]!s:.40}'."
        )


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
