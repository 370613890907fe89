"""Markdown as a word processor sees it: a flat list of paragraphs and table rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

NOTE = re.compile(r"\[\^([\w-]{1,40})\]")
_DEFINITION = re.compile(rf"^{NOTE.pattern}:\s*", re.M)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<&]")
_BREAK = re.compile(r"<br\s*/?>", re.I)
_OPENS_BLOCK = re.compile(
    r"\d{1,9}(?=[.)](?:\s|$))|(?=#{1,6}(?:\s|$)|[-+*](?:\s|$)|>|```|~~~|[-_*\s]+$|\[\^[\w-]+\]:)"
)
_OPTIONS = {"maxNesting": 60}
_BLOCKS = MarkdownIt("commonmark", _OPTIONS).enable("table")
_BLOCKS.disable(["inline", "code", "html_block", "reference"])


class _Inline(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # An address must come back as it was shown.
        return url

    def validateLink(self, url: str) -> bool:
        return True


_INLINE = _Inline("commonmark", _OPTIONS)


class Span(NamedTuple):
    """Text in one format. `marks` holds any of `strong`, `em` and `code`."""

    text: str
    link: str = ""
    marks: frozenset[str] = frozenset()


class Shape(NamedTuple):
    """`paragraph`, `heading`, `bullet`, `number` or `row`, with its level or depth."""

    kind: str = "paragraph"
    level: int = 0


@dataclass
class Block:
    """A paragraph, which has one cell, or a row.

    Attributes:
        marker: Of a list item, as typed: `-`, `3.`.
        opens_table: It is a table's first row.
    """

    shape: Shape
    cells: list[list[Span]] = field(default_factory=list)
    marker: str = ""
    opens_table: bool = False

    @property
    def text(self) -> str:
        """Without markup."""
        return " | ".join(map(plain, self.cells))


def plain(spans: Sequence[Span]) -> str:
    """The text of `spans`."""
    return "".join(span.text for span in spans)


def xml_safe(text: str) -> str:
    """`text` with a mark for each control code, which no Word file can hold."""
    return _NOT_XML.sub("\ufffd", text)


def parse(markdown: str) -> tuple[list[Block], dict[str, list[Span]]]:
    """The blocks of `markdown`, and its footnotes by label."""
    blocks: list[Block] = []
    notes: dict[str, list[Span]] = {}
    tokens = _BLOCKS.parse(xml_safe(markdown))
    depth, marker = -1, ""
    for at, token in enumerate(tokens):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
            marker = token.info + token.markup if token.nesting > 0 else ""
        elif token.type == "tr_open":
            blocks.append(Block(Shape("row"), opens_table=tokens[at - 1].type == "thead_open"))
        elif token.type == "fence" and token.content.strip():
            code = Span(token.content.rstrip(), marks=frozenset({"code"}))
            blocks.append(Block(Shape(), [[code]]))
        elif token.type == "inline" and tokens[at - 1].tag in ("th", "td"):
            blocks[-1].cells.append(spans_of(token.content))
        elif token.type == "inline":
            is_heading = tokens[at - 1].type == "heading_open"
            text, *defined = [token.content] if is_heading else _DEFINITION.split(token.content)
            notes.update(zip(defined[::2], map(spans_of, defined[1::2]), strict=True))
            if plain(spans := spans_of(text)).strip():
                blocks.append(Block(_shape(tokens[at - 1], marker, depth), [spans], marker))
            marker = ""
    return blocks, notes


def _shape(opener: Token, marker: str, depth: int) -> Shape:
    if opener.type == "heading_open":
        return Shape("heading", int(opener.tag[1]))
    if marker:
        return Shape("number" if marker[0].isdigit() else "bullet", depth)
    return Shape()


def spans_of(inline: str) -> list[Span]:
    """What a line of Markdown says. A footnote's mark stays in the text, as `[^1]`."""
    inline = inline.strip()
    if "\n" not in inline and not _MARKUP.search(inline):
        return [Span(inline)]
    # Escaped, so that a bracket after a footnote's mark makes no link of it.
    inline = re.sub(rf"(?<!\\){NOTE.pattern}(?=\()", r"\\[^\1\\]", inline)
    return list(_spans(_INLINE.parseInline(inline)[0].children or []))


def _spans(tokens: list[Token]) -> Iterator[Span]:
    link, marks = "", frozenset[str]()
    for token in tokens:
        if token.tag == "a":
            link = str(token.attrs.get("href", ""))
        elif token.tag in ("strong", "em"):
            marks = marks | {token.tag} if token.nesting > 0 else marks - {token.tag}
        elif token.type == "softbreak":
            yield Span(" ", link, marks)
        elif token.type == "hardbreak" or (
            token.type == "html_inline" and _BREAK.fullmatch(token.content)
        ):
            yield Span("\n", link, marks)
        elif token.type == "image":
            yield Span(token.content or str(token.attrs["src"]), str(token.attrs["src"]), marks)
        elif token.content:
            yield Span(token.content, link, marks | {"code"} if token.tag == "code" else marks)


def sliced(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    """The characters of `spans` from `start` to `end`."""
    kept, at = [], 0
    for span in spans:
        if text := span.text[max(start - at, 0) : max(end - at, 0)]:
            kept.append(span._replace(text=text))
        at += len(span.text)
    return kept


def without_label(block: Block, label: re.Pattern[str] | None) -> Block:
    """`block` without the number at its start, where Word supplies that by itself."""
    if label and (match := label.match(block.text)):
        return replace(block, cells=[sliced(block.cells[0], match.end(), len(block.text))])
    return block


def inline_markdown(spans: Sequence[Span]) -> str:
    """`spans` on one line. It is escaped only if it would otherwise be read as something else."""
    line = _joined(parts := _by_link(spans))
    if _MARKUP.search(line) and ("```" in line or _bare(_by_link(spans_of(line))) != _bare(parts)):
        special = re.compile(rf"{NOTE.pattern}|{_MARKUP.pattern}|!$")
        escaped = [(link, special.sub(_escaped, part)) for link, part in parts]
        return _joined(escaped)
    return line


def _by_link(spans: Sequence[Span]) -> list[tuple[str, str]]:
    return [(link, plain(list(same))) for link, same in groupby(spans, lambda span: span.link)]


def _bare(parts: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(link, text.strip()) for link, text in parts if text.strip()]


def _escaped(match: re.Match[str]) -> str:
    return match[0] if match[1] else "\\" + match[0]


def _joined(parts: list[tuple[str, str]]) -> str:
    line = "".join(f"[{text}]({_address(link)})" if link else text for link, text in parts)
    return line.strip().replace("\n", "<br>")


def _address(link: str) -> str:
    link = re.sub(r"[\\<>]|&(?=#?\w+;)", r"\\\g<0>", link)
    return f"<{link}>" if re.search(r"[\s()]", link) else link


def as_paragraph(line: str) -> str:
    """`line`, escaped if it would open a heading, a list or another block."""
    match = _OPENS_BLOCK.match(line)
    return f"{match[0]}\\{line[match.end() :]}" if match else line
