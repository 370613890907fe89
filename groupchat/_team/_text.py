"""Reading the text files that people bring: teams, prompts, tasks and drafts."""

from __future__ import annotations

import io
from pathlib import Path
from typing import IO

from .._errors import ConfigError


def read_text(path: Path, most: int) -> str:
    """A UTF-8 file of at most `most` bytes, with no BOM and with `\\n` for every line end."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path), most)
    except FileNotFoundError:
        raise ConfigError(f"There is no file {path}.{_nearest(path)}") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def read_stream(file: IO[bytes], name: str, most: int) -> str:
    """`read_text` for a stream, which errors call `name`."""
    data = file.read(most + 1)
    if len(data) > most:
        raise ConfigError(f"{name} is too large: {most:,} bytes is the most.")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{name}, line {line}: This is not UTF-8. Save it as UTF-8.") from None
    if "\0" in text:
        raise ConfigError(f"{name} holds NUL bytes, as UTF-16 does. Save it as UTF-8 text.")
    return text


def refuse_fence(text: str, path: Path) -> None:
    """Refuse data that was pasted from a chat or a page with its code fence."""
    if text.lstrip().startswith("```"):
        raise ConfigError(f"{path}: The file opens with a Markdown fence. Remove the ``` lines.")


def _nearest(path: Path) -> str:
    from difflib import get_close_matches

    names = {other.name.casefold(): other for other in path.parent.glob("*")}
    near = get_close_matches(path.name.casefold(), names, n=1)
    return f" Did you mean {names[near[0]]}?" if near else ""
