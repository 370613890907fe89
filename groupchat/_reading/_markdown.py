"""The block structure of Markdown, read by markdown-it-py."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token


@dataclass(frozen=True)
class Heading:
    """A heading, and the index of its first line."""

    text: str
    level: int
    line: int


class Line(NamedTuple):
    """A line that is not blank, or a whole block of code.

    Attributes:
        kind: What it is. `columns` is a table's first row, and all inside a quotation is `quote`.
        text: Without the marks of its heading, list item or fence. A row's cells are joined by `|`.
        number: Its index in `split_lines`.
        rank: A heading's level, or 0.
        depth: The number of lists that it is indented into.
        item: Whether it opens a list item.
    """

    kind: Literal["prose", "heading", "columns", "row", "quote", "code", "rule"]
    text: str
    number: int
    rank: int = 0
    depth: int = 0
    item: bool = False


# A line that opens with a word, after at most the mark of a heading or an unindented list item.
_PLAIN = re.compile(r"(?:(#{1,6}) |([-*]|\d{1,3}\.) )?((?:\*\*|[\"“])?[^\W\d_][^|#\r\0]*+)")


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Without `html_block`, which would hide a heading that follows a tag.
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "html_block", "reference"])
    ends = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.at("blockquote", _marked_quote, {"alt": ends})
    return parser


def _marked_quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A quotation ends with its last `>`, as writers mean it to.

    CommonMark lets it run on over unmarked lines, and looking ahead for those is quadratic.
    """
    from markdown_it.rules_block import blockquote

    if not state.src.startswith(">", state.bMarks[start] + state.tShift[start]):
        return False
    stop = start + 1
    while not silent and stop < end and state.sCount[stop] >= state.blkIndent:
        if not state.src.startswith(">", state.bMarks[stop] + state.tShift[stop]):
            break
        stop += 1
    last, state.lineMax = state.lineMax, stop
    found = blockquote(state, start, stop, silent)
    state.lineMax = last
    return found


def parse(text: str) -> list[Token]:
    """The block tokens of `text`. Their `map`s are indexes into `split_lines(text)`."""
    return _parser().parse(text)


def split_lines(text: str) -> list[str]:
    """The lines of `text` as Markdown counts them, each with its line end."""
    return re.findall(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", text)


def headings(tokens: list[Token]) -> list[Heading]:
    """The headings of a parsed text, in order. A `#` in a code block opens none."""
    return [
        Heading(inline.content, int(token.tag[1]), token.map[0])
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and token.map
    ]


def code_ranges(text: str) -> list[tuple[int, int]]:
    """Where each block or span of code starts and ends in `text`, in order."""
    if not any(mark in text for mark in ("`", "~~~", "    ", "\t")):
        return []
    starts = [0, *accumulate(map(len, split_lines(text)))]
    ranges: list[tuple[int, int]] = []
    for token in parse(text):
        if token.map and token.type in ("fence", "code_block"):
            ranges.append((starts[token.map[0]], starts[token.map[1]]))
        elif token.map and token.type in ("paragraph_open", "heading_open", "tr_open"):
            ranges += _spans(text, starts[token.map[0]], starts[token.map[1]])
    return ranges


def _spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The spans of code in one paragraph. The parser's inline tokens have no positions."""
    runs = list(re.compile("`+").finditer(text, start, end))
    last = {run[0]: run for run in runs}
    opened = None
    for run in runs:
        if not opened:
            opened = None if run is last[run[0]] else run
        elif run[0] == opened[0]:
            yield opened.start(), run.end()
            opened = None


def read_lines(text: str) -> list[Line]:
    """The lines of `text`, each with its place in the structure."""
    return _plain_lines(text) or list(_parsed_lines(text))


def _plain_lines(text: str) -> list[Line] | None:
    """The lines of a text with no nesting, as most reviews are. The parser takes far longer."""
    lines: list[Line] = []
    for number, line in enumerate(text.split("\n")):
        if not line:
            continue
        if not (plain := _PLAIN.fullmatch(line)):
            return None
        marks, bullet, words = plain.groups("")
        below_prose = lines and lines[-1].number == number - 1 and not lines[-1].item
        if below_prose and bullet not in ("", "-", "*", "1."):  # It may be no list.
            return None
        kind: Literal["heading", "prose"] = "heading" if marks else "prose"
        lines.append(Line(kind, words.strip(), number, len(marks), int(bool(bullet)), bool(bullet)))
    return lines


def _parsed_lines(text: str) -> Iterator[Line]:
    source, tokens = split_lines(text), parse(text)
    depth = quotes = 0
    item = False
    for at, token in enumerate(tokens):
        if token.type.startswith("list_item"):
            depth, item = depth + token.nesting, token.nesting > 0
        elif token.type.startswith("blockquote"):
            quotes += token.nesting
            if token.map and quotes == 1:
                yield Line("quote", "", token.map[0], 0, depth, item)
                item = False
        elif token.map and not quotes:
            for line in _block(tokens, at, token.map[0]):
                inside = item or source[line.number][0] in " \t"
                yield Line(*line[:4], depth if inside else 0, item) if depth else line
                item = False


def _block(tokens: list[Token], at: int, number: int) -> Iterator[Line]:
    """The lines of the block that `tokens[at]` opens on line `number`."""
    token = tokens[at]
    if token.type in ("fence", "code_block"):
        yield Line("code", token.content, number)
    elif token.type == "hr":
        yield Line("rule", "", number)
    elif token.type == "tr_open":
        cells = []
        for index in range(at + 1, len(tokens), 3):  # A cell opens, holds its text and closes.
            if tokens[index].type == "tr_close":
                break
            cells.append(tokens[index + 1].content)
        yield Line("columns" if tokens[at + 1].tag == "th" else "row", "|".join(cells), number)
    elif token.type == "heading_open" and "\n" not in tokens[at + 1].content:
        yield Line("heading", tokens[at + 1].content, number, int(token.tag[1]))
    elif token.type in ("paragraph_open", "heading_open"):  # Or several lines above a `---`.
        for offset, words in enumerate(tokens[at + 1].content.split("\n")):
            yield Line("prose", words.strip(), number + offset)
