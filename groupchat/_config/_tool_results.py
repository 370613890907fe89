"""What a tool returns, as the text and the files that a model gets."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pydantic_core import to_json

from .._core._blocking import off_loop
from .._core._errors import ConfigError
from .._core._files import read_files
from .._core._model import File

MAX_ITEMS = 100_000  # From one generator, which may have no end.
MAX_FILES = 10  # In one result.
LARGEST_FILE = (
    3_750_000  # Bytes. In base64 that is 5 MB, the most that Anthropic takes for an image.
)


@dataclass(frozen=True)
class ToolOutput:
    """A result as the model gets it. `text` has a line in place of each of the `files`."""

    text: str
    files: tuple[File, ...] = ()


def as_coroutine(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """`function` as a coroutine function. A generator is run, and gives the list of its items."""

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return _drained(function(*args, **kwargs))  # In its thread, as a database cursor needs.

    start = function if inspect.iscoroutinefunction(function) else off_loop(blocking)

    async def call(*args: Any, **kwargs: Any) -> Any:
        value = await start(*args, **kwargs)
        if not isinstance(value, AsyncIterator):
            return _drained(value)
        items = []
        async for item in value:
            items.append(item)
            _check_count(items)
        return items

    return call


def _drained(value: Any) -> Any:
    if not isinstance(value, Iterator):
        return value
    returned: list[Any] = []

    def whole() -> Iterator[Any]:
        returned.append((yield from value))  # type: ignore[func-returns-value]

    items = list(islice(whole(), MAX_ITEMS + 1))
    _check_count(items)
    return items + [last for last in returned if last is not None]


def _check_count(items: list[Any]) -> None:
    if len(items) > MAX_ITEMS:
        raise ValueError(f"the tool was stopped after it had yielded {MAX_ITEMS:,} items")


def output_of(value: object) -> ToolOutput:
    """A `File`, alone or among the items of a list, is attached. All else is text."""
    parts = value if isinstance(value, list | tuple) else [value]
    if not any(isinstance(part, File) for part in parts):
        return ToolOutput(as_text(value))
    files: list[File] = []
    lines = [_attach(part, files) if isinstance(part, File) else as_text(part) for part in parts]
    return ToolOutput("\n".join(lines), tuple(files))


def _attach(file: File, files: list[File]) -> str:
    """Add `file` to `files` if models take it, and return what stands for it in the text."""
    if len(file.data) > LARGEST_FILE:
        return f"[{file.name}, left out: it is over {LARGEST_FILE / 1e6} MB.]"
    try:
        (file,) = read_files([file], lambda name, data: None)
    except ConfigError:
        return f"[{file.name}, left out: it is no text, PNG, JPEG, GIF, WebP or PDF.]"
    if file.media_type == "text/plain":
        return file.data.decode()
    if len(files) == MAX_FILES:
        return f"[{file.name}, left out: {MAX_FILES} files in one result are the most.]"
    files.append(file)
    return f"[{file.name}, attached.]"


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str) or value is None:
        return "Done." if value is None else value
    try:
        return to_json(_with_nulls(value), fallback=_data).decode()
    except Exception:  # The tool has run: its result's form must not make that look untrue.
        return str(value)


def _with_nulls(value: Any) -> Any:
    """pandas' marks for a missing value, as `to_dict()` leaves them, turned into `None`."""
    if isinstance(value, dict):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_nulls(item) for item in value]
    return None if type(value).__name__ in ("NaTType", "NAType") else value


def _data(value: Any) -> Any:
    """What pydantic does not know, as data. The `str` of a table or an array leaves parts out."""
    if hasattr(value, "notna") and hasattr(value, "index"):
        return _from_pandas(value)
    if getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M"):
        value = value.astype(str)  # NumPy would give times as counts of nanoseconds.
    for method in ("to_dicts", "to_pylist", "tolist"):  # Polars, Arrow, NumPy.
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping) or (hasattr(value, "keys") and isinstance(value, Collection)):
        return dict(value)  # Such as a database's row.
    return list(value) if isinstance(value, Collection) else str(value)


def _from_pandas(table: Any) -> Any:
    """A series as an object, and a frame as a list of rows. Labels that repeat are kept apart."""
    cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    labels = table.index.tolist()
    numbered = labels == list(range(len(labels))) and table.index.name is None
    if table.ndim == 1:
        if numbered:
            return cells
        pairs = list(zip(labels, cells, strict=True))
        return {str(label): cell for label, cell in pairs} if table.index.is_unique else pairs
    columns = [str(column) for column in table.columns]
    if not numbered:
        columns = [", ".join(str(name or "index") for name in table.index.names), *columns]
        cells = [[label, *row] for label, row in zip(labels, cells, strict=True)]
    if len(set(columns)) < len(columns) or not cells:
        return {"columns": columns, "rows": cells}
    return [dict(zip(columns, row, strict=True)) for row in cells]
