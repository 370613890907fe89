"""A Word document as blocks, each tied to its XML, and as the Markdown that agents read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._blocks import NOTE, Block, Shape, Span, as_paragraph, inline_markdown, plain
from ._numbering import Label, Numbering, Styles
from ._package import Package
from ._passage import Passage
from ._xml import Element, find, number, value, w

_WRAPPERS = tuple(map(w, ("sdt", "sdtContent", "customXml", "ins", "moveTo")))
_MOST_COLUMNS = 64  # Word's own limit is 63.


@dataclass
class Entry:
    """A paragraph or row of the file.

    Attributes:
        block: What it says, without the label that Word supplies.
        passages: One for each of the block's cells.
    """

    block: Block
    element: Element
    passages: list[Passage]
    label: Label | None = None
    is_title: bool = False

    @property
    def prefix(self) -> str:
        """Its label, if Markdown has no list marker like it."""
        shown = self.label and self.label.text and self.block.shape.kind != "number"
        return f"{self.label.text} " if self.label and shown else ""


class Contents:
    """The body's paragraphs and rows that are shown, and the notes that they refer to."""

    def __init__(self, package: Package) -> None:
        self.styles = Styles(package)
        self._numbering = Numbering(package, self.styles)
        self._links = package.links()
        self._open_levels: list[int] = []
        self.entries: list[Entry] = []
        for element in children(package.body, "p", "tbl"):
            if element.tag == w("tbl"):
                self._add_table(element)
            else:
                self._add_paragraph(element)
        notes = {}
        for kind, prefix in (("footnote", ""), ("endnote", "e")):
            links = package.links(f"{kind}s")
            for note in (one for part in package.parts(f"{kind}s") for one in part):
                notes[f"{prefix}{note.get(w('id'))}"] = Passage(list(_paragraphs(note)), links)
        cited = (label for entry in self.entries for label in NOTE.findall(entry.block.text))
        self.notes = {label: notes[label] for label in cited if label in notes}

    def markdown(self) -> str:
        """The text for agents."""
        parts: list[str] = []
        indents, previous = [0], Shape()
        for entry in self.entries:
            block, gap = entry.block, "\n\n"
            if block.shape.kind == "row":
                gap, line = "\n" * (1 + block.opens_table), _row(block)
            elif block.shape.kind == "heading":
                text = re.sub(r"(?<!\S)#+$", r"\\\g<0>", _line(entry))
                line = f"{'#' * block.shape.level} {text}"
            elif block.marker:
                del indents[block.shape.level + 1 :]
                line = f"{' ' * indents[-1]}{block.marker} {as_paragraph(_line(entry))}"
                indents.append(indents[-1] + len(block.marker) + 1)
                # Markdown lets only a first item follow text without a blank line.
                follows = block.shape.level <= previous.level or block.marker in ("-", "1.")
                gap = "\n" if previous.kind in ("bullet", "number") and follows else gap
            else:
                line = as_paragraph(_line(entry))
            parts += (gap, line)
            previous = block.shape
        for label, note in self.notes.items():
            parts += ("\n\n", f"[^{label}]: {inline_markdown(note.spans())}")
        return "".join(parts[1:])

    def _add_paragraph(self, paragraph: Element) -> None:
        passage, label = Passage([paragraph], self._links), self._label(paragraph)
        if not plain(spans := passage.spans()).strip():
            return
        heading, block = self.styles.heading_level(paragraph), Block(Shape(), [spans])
        if label and heading is None:
            self._open_levels = [*(at for at in self._open_levels if at < label.level), label.level]
            is_number = re.fullmatch(r"[0-9]{1,9}[.)]", label.text)
            block.shape = Shape("number" if is_number else "bullet", len(self._open_levels) - 1)
            block.marker = label.text if is_number else "-"
        else:
            self._open_levels = []
            block.shape = Shape() if heading is None else Shape("heading", heading or 1)
        self.entries.append(Entry(block, paragraph, [passage], label, is_title=heading == 0))

    def _add_table(self, table: Element) -> None:
        self._open_levels = []
        rows = [(row, list(self._cells(row))) for row in _rows(table)]
        width = max((len(cells) for _, cells in rows), default=0)
        for at, (row, cells) in enumerate(rows if width else ()):
            cells += _merged(width - len(cells))
            block = Block(Shape("row"), [cell.spans() for cell in cells], opens_table=at == 0)
            self.entries.append(Entry(block, row, cells))

    def _cells(self, row: Element) -> Iterator[Passage]:
        yield from _merged(columns_at(row, "trPr/gridBefore", 0))
        for cell in children(row, "tc"):
            paragraphs = list(_paragraphs(cell))
            labels = {p: f"{one.text or '•'} " for p in paragraphs if (one := self._label(p))}
            continues = find(cell, "tcPr/vMerge") is not None
            hidden = continues and value(cell, "tcPr/vMerge") != "restart"
            yield Passage([] if hidden else paragraphs, self._links, labels)
            yield from _merged(columns_at(cell, "tcPr/gridSpan", 1) - 1)

    def _label(self, paragraph: Element) -> Label | None:
        if find(paragraph, "pPr/rPr/del") is not None and not Passage([paragraph], {}).pieces():
            return None
        return self._numbering.label(paragraph)


def children(container: Element, *tags: str) -> Iterator[Element]:
    """The children with these tags, also those that a content control wraps."""
    for child in container.iterchildren(*map(w, tags), *_WRAPPERS):
        if child.tag in _WRAPPERS:
            yield from children(child, *tags)
        else:
            yield child


def columns_at(element: Element, path: str, default: int) -> int:
    """How many columns a row skips, or a cell spans."""
    return min(number(value(element, path), default), _MOST_COLUMNS)


def _merged(count: int) -> list[Passage]:
    return [Passage([], {}) for _ in range(count)]


def _rows(table: Element) -> list[Element]:
    return [row for row in children(table, "tr") if find(row, "trPr/del") is None]


def _paragraphs(container: Element) -> Iterator[Element]:
    """Those of a cell or note. A table within it is read cell by cell."""
    for child in children(container, "p", "tbl"):
        if child.tag == w("p"):
            yield child
        else:
            yield from (p for r in _rows(child) for c in children(r, "tc") for p in _paragraphs(c))


def _line(entry: Entry) -> str:
    return inline_markdown([Span(entry.prefix), *entry.block.cells[0]])


def _row(block: Block) -> str:
    cells = [inline_markdown(cell).replace("|", "\\|") for cell in block.cells]
    return f"| {' | '.join(cells)} |" + f"\n|{'---|' * len(cells)}" * block.opens_table
