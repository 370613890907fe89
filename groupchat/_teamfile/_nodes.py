"""A team file's values, each of which knows where it was written.

A scalar stays text until its key says what it is, so an agent named `No` is no boolean.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._config._chat_config import ChatConfig
from .._core._checks import did_you_mean
from .._core._errors import ConfigError, describe


class Mistake(ConfigError):
    """A `ConfigError` that already says where in a file it is."""


@dataclass
class Context:
    """What the files of one team share.

    Attributes:
        model: Stands in for every model that the files name.
        outer: The team files that use this one as a tool.
        built: Models and memories by what describes them, so that equal ones are one object.
        mentions: Where agents are named, to be checked once all of them are known.
        texts: What has been read, by absolute path. Given back, it makes the same team again.
    """

    strategies: Mapping[str, Any]
    tools: Mapping[str, Any]
    model: str | None = None
    chat_class: type[ChatConfig] = ChatConfig
    outer: tuple[Path, ...] = ()
    built: dict[str, Any] = field(default_factory=dict)
    mentions: list[Node] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)

    def text(self, path: Path, read: Callable[[Path], str]) -> str:
        """What `read` gives for a file or a folder, unless that is in `texts` already."""
        if (key := os.path.abspath(path)) not in self.texts:
            self.texts[key] = ""  # One that cannot be read is a part of the team too.
            self.texts[key] = read(path)
        return self.texts[key]


@dataclass(eq=False)
class Node:
    """A scalar, a list or a mapping.

    Attributes:
        key: The way to it, such as `agents[1].name`.
        line: From 1; 0 in JSON, where `key` has to do.
        plain: A scalar with no quotes, which may therefore be a number, a boolean or null.
        comment: What follows it on its line, if that is a `#` with no space after it.
    """

    value: Any
    file: Path
    context: Context
    key: str = ""
    line: int = 0
    plain: bool = False
    comment: str = ""

    @property
    def shape(self) -> str:
        """`scalar`, `list` or `mapping`."""
        return {"list": "list", "dict": "mapping"}.get(type(self.value).__name__, "scalar")

    @property
    def null(self) -> bool:
        """Whether nothing is given."""
        return self.plain and self.value in ("", "~", "null", "Null", "NULL")

    def get(self, key: str) -> Node | None:
        """A mapping's value for `key`, in whatever case that is written."""
        pairs = self.value.items() if self.shape == "mapping" else ()
        return next((node for name, node in pairs if fold(name) == fold(key)), None)

    def path(self, text: str | None = None) -> Path:
        """This scalar, or `text`, as a path from the folder of its file."""
        given = (self.value if text is None else text).strip()
        return self.file.parent / os.path.expanduser(given.replace("\\", "/"))

    def mistake(self, message: str) -> Mistake:
        """An error that opens with the file, the line and the key."""
        where = [str(self.file), f"line {self.line}" if self.line else "", self.key[-120:]]
        return Mistake(f"{', '.join(filter(None, where))}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report any error inside as a mistake at this node."""
        try:
            yield
        except Mistake:
            raise
        except Exception as error:
            raise self.mistake(describe(error)) from error

    def choose(self, what: str, given: str, valid: Iterable[str]) -> str:
        """The one of `valid` that `given` means."""
        valid = list(valid)
        for name in valid:
            if fold(name) == fold(given):
                return name
        raise self.mistake(f"There is no {what} {given!r:.80}. {did_you_mean(given, valid)}")


def fold(name: str) -> str:
    """`RoundRobin`, `round_robin` and `Round-Robin` are one name."""
    return re.sub("[-_ ]", "", unicodedata.normalize("NFKC", name)).casefold()
