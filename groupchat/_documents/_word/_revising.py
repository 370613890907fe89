"""Turning a new version of the Markdown into tracked changes, block by block."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .._align import pair_up
from .._blocks import Block, Shape, Span, plain, without_label
from ._contents import Contents, Entry
from ._looks import Looks, empty_row, empty_table
from ._package import Package
from ._passage import Passage
from ._tracking import Tracker, settings_of
from ._wording import Wording, usual_look
from ._xml import Element, make, w

_TYPED_MARKER = re.compile(r"\s*(?:\d{1,9}[.)]|[-+*])\s")


def revise(
    package: Package,
    contents: Contents,
    tracker: Tracker,
    blocks: list[Block],
    notes: Mapping[str, list[Span]],
) -> None:
    """Change the document so that it says `blocks` and `notes`, as far as it can."""
    wording = Wording(package, tracker, notes)
    body = _Body(package, tracker, wording, Looks(package, contents))
    steps = list(aligned(contents.entries, blocks))
    following: list[tuple[Entry, Block] | None] = [None]  # The next that is kept, from the end.
    for entry, block in reversed(steps):
        following.append((entry, block) if entry and block else following[-1])
    for (entry, block), upcoming in zip(steps, reversed(following[:-1]), strict=True):
        if entry and block:
            body.change(entry, block)
        elif entry:
            body.delete(entry)
        elif block:
            body.insert(block, upcoming)
    in_notes = Wording(package, tracker, {})
    for label, note in contents.notes.items():
        if label in wording.dropped:
            in_notes.strike(note, wholly=True)
        elif label in notes:
            in_notes.change(note, notes[label])
    wording.order_notes()


def aligned(
    entries: Sequence[Entry], blocks: Sequence[Block]
) -> Iterator[tuple[Entry | None, Block | None]]:
    """Each paragraph or row of the file with its new version. Either may be missing."""
    old = [_key(entry.prefix + entry.block.text) for entry in entries]
    for a, b in pair_up(old, [_key(block.text) for block in blocks]):
        entry, block = None if a is None else entries[a], None if b is None else blocks[b]
        if entry and block and (entry.block.shape.kind == "row") != (block.shape.kind == "row"):
            yield from ((entry, None), (None, block))
        else:
            yield entry, block


def _key(text: str) -> str:
    return " ".join(text.split())


def as_meant(block: Block, entry: Entry) -> Block:
    """`block` as a version of `entry`: Word's own numbers are no text, and typed ones are."""
    if entry.label and entry.prefix:
        bare = without_label(block, entry.label.pattern)
        lost_its_dash = bare is not block and block.shape == Shape()
        return replace(bare, shape=entry.block.shape) if lost_its_dash else bare
    if block.marker and entry.block.shape == Shape() and _TYPED_MARKER.match(entry.block.text):
        return Block(Shape(), [[Span(f"{block.marker} "), *block.cells[0]]])
    return block


class _Body:
    """Goes through the body from the top. What is new goes after what was last kept or added."""

    def __init__(self, package: Package, tracker: Tracker, wording: Wording, looks: Looks) -> None:
        self._body, self._tracker, self._wording = package.body, tracker, wording
        self._looks = looks
        self._last: Element | None = None
        self._last_row: Entry | None = None  # If `_last` is a row of the file, or follows one.

    def change(self, entry: Entry, block: Block) -> None:
        block, shown = as_meant(block, entry), entry
        if block.shape != entry.block.shape:
            shown = self._looks.model_for(block, None)
            block = as_meant(block, shown)
            self._tracker.restyle(entry.element, like=shown.element)
        for passage, cell in _by_column(entry, block):
            self._wording.change(passage, cell)
        self._looks.note(shown)
        self._last, self._last_row = entry.element, entry if block.shape.kind == "row" else None

    def delete(self, entry: Entry) -> None:
        if entry.block.shape.kind == "row":
            self._tracker.mark_row(entry.element, "del")
            paragraphs = [p for p in entry.element.iter(w("p")) if not _in_text_box(p)]
            self._wording.strike(Passage(paragraphs, {}), wholly=True)
        else:
            self._wording.strike(entry.passages[0])

    def insert(self, block: Block, following: tuple[Entry, Block] | None) -> None:
        if block.shape.kind == "row":
            goes_on = (
                following and following[1].shape.kind == "row" and not following[1].opens_table
            )
            self._insert_row(block, following[0] if following and goes_on else None)
            return
        model = self._looks.model_for(block, following[0] if following else None)
        paragraph = make("p", settings_of(model.element))
        spans = as_meant(block, model).cells[0]
        self._fill(paragraph, spans, usual_look(model.passages[0]))
        self._place(paragraph)
        self._last, self._last_row = paragraph, None

    def _insert_row(self, block: Block, next_row: Entry | None) -> None:
        """`next_row` is the next that is kept, if that opens no table."""
        last = self._last
        if not block.opens_table and last is not None and last.tag == w("tr"):
            like = self._last_row
            if like and like.block.opens_table and next_row:
                like = next_row  # A header is no model for the rows below it.
            last.addnext(row := self._row(block, like))
        elif next_row:
            self._last_row = next_row
            next_row.element.addprevious(row := self._row(block, next_row))
        else:
            self._last_row = None
            self._place(table := empty_table(len(block.cells)))
            table.append(row := self._row(block, None))
            if (after := table.getnext()) is None or after.tag != w("p"):
                table.addnext(self._spacer())
        self._last = row

    def _row(self, block: Block, like: Entry | None) -> Element:
        row, paragraphs = empty_row(like, len(block.cells))
        self._tracker.mark_row(row, "ins")
        for at, paragraph in enumerate(paragraphs):
            if paragraph is not None:
                look = make("rPr", make("b") if block.opens_table else None)
                spans = block.cells[at] if at < len(block.cells) else []
                self._fill(paragraph, spans, usual_look(like.passages[at]) if like else look)
        return row

    def _fill(self, paragraph: Element, spans: Sequence[Span], look: Element) -> None:
        self._tracker.mark_paragraph(paragraph, "ins")
        self._wording.fill(paragraph, spans, look)

    def _place(self, element: Element) -> None:
        if self._last is None:
            self._body.insert(0, element)
        elif self._last.tag == w("tr"):
            next(self._last.iterancestors(w("tbl"))).addnext(element)
            if element.tag == w("tbl"):
                element.addprevious(self._spacer())
        else:
            self._last.addnext(element)

    def _spacer(self) -> Element:
        """An empty paragraph. Word joins tables that touch, and ends no document with one."""
        self._fill(paragraph := make("p"), [], make("rPr"))
        return paragraph


def _by_column(entry: Entry, block: Block) -> Iterator[tuple[Passage, list[Span]]]:
    """Each cell with its new text. A column that was removed is emptied."""
    if len(entry.passages) == len(block.cells):
        yield from zip(entry.passages, block.cells, strict=True)
        return
    old, new = ([plain(cell).strip() for cell in one.cells] for one in (entry.block, block))
    for a, b in pair_up(old, new):
        if a is not None:
            yield entry.passages[a], [] if b is None else block.cells[b]


def _in_text_box(paragraph: Element) -> bool:
    return next(paragraph.iterancestors(w("txbxContent")), None) is not None
