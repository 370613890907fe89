"""The block structure of Markdown, read by markdown-it-py."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


@dataclass(frozen=True)
class Heading:
    """A heading, and the index of its first line."""

    text: str
    level: int
    line: int


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Without `html_block`, which would hide a heading that follows a tag.
    return MarkdownIt("commonmark").enable("table").disable(["inline", "html_block", "reference"])


def parse(text: str) -> list[Token]:
    """The block tokens of `text`. Their `map`s are indexes into `split_lines(text)`."""
    return _parser().parse(text)


def split_lines(text: str) -> list[str]:
    """The lines of `text` as Markdown counts them, each with its line end."""
    return re.findall(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", text)


def headings(text: str) -> list[Heading]:
    """The headings of `text`, in order. A `#` in a code block opens none."""
    return [
        Heading(inline.content, int(token.tag[1]), token.map[0])
        for token, inline in pairwise(parse(text))
        if token.type == "heading_open" and token.map
    ]
