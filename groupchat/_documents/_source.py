"""What every kind of document offers: its text, places in it, and a revised copy."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from .._core._errors import ConfigError

_HEADING = re.compile(r"^(?:(```|~~~).*?^\1|#{1,6}[ \t]+([^\n]+))", re.M | re.S)


@dataclass(frozen=True)
class Comment:
    """A remark on the passage that `quote` is taken from."""

    author: str
    text: str
    quote: str = ""


@dataclass(frozen=True)
class Place:
    """Where a passage is. Text files have lines, PDFs have pages, and both count from 1."""

    line: int | None = None
    heading: str | None = None
    page: int | None = None

    def __str__(self) -> str:
        if self.page:
            return f"page {self.page}"
        if self.line:
            return f"line {self.line}"
        return f'under "{self.heading}"' if self.heading else "at the start"


@dataclass(frozen=True)
class Revision:
    """A revised file, and a sentence for each thing that it could not take as it was asked."""

    data: bytes
    unplaced: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class SourceDocument:
    """A user's file, as agents read it.

    Attributes:
        data: The file itself.
        text: Markdown, with `\\n` for every line end.
        omitted: What the file has and `text` lacks, such as `2 images`.
        comments: Those that people have left in the file.
    """

    kind: ClassVar[str]  # `word`, `pdf` or `text`.
    can_revise: ClassVar[bool] = True

    name: str
    data: bytes
    text: str
    omitted: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()

    @property
    def notice(self) -> str | None:
        """`omitted` as a sentence, if anything is."""
        if not self.omitted:
            return None
        name = os.path.basename(self.name)
        return f"{name} has parts that the agents do not see: {', '.join(self.omitted)}."

    def require_text(self) -> None:
        """Raise `ConfigError` if agents would have nothing to read."""
        if not self.text.strip("\ufeff").strip():
            only = f", but for what cannot be read ({', '.join(self.omitted)})" * bool(self.omitted)
            raise ConfigError(f"{self.name} is empty{only}. Give a file that holds the document.")

    def revised(self, text: str, author: str, comments: Sequence[Comment] = ()) -> Revision:
        """The file with `text` in place of its own, and all else as it was.

        Only a Word file holds `author`, as the maker of tracked changes, and `comments`.
        """
        raise ConfigError(
            f"{self.name} can be reviewed, but not revised. Give the file that it was made from."
        )

    def _place_at(self, offset: int) -> Place:
        return Place(heading=self._heading_at(offset))

    def _heading_at(self, offset: int) -> str | None:
        heading = None
        for match in _HEADING.finditer(self.text):
            if match.start() > offset:
                break
            heading = match[2].strip() if match[2] else heading
        return heading
