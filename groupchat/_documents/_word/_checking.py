"""Reading a revised file again, to name each change that it did not take."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from .._blocks import NOTE, Block, Span, plain
from .._source import Comment
from ._contents import Contents
from ._revising import aligned, as_meant


def unplaced(
    revised: Contents, blocks: Sequence[Block], notes: Mapping[str, list[Span]], author: str
) -> Iterator[Comment]:
    """A remark for each place where `revised` does not say what `blocks` and `notes` do."""
    have = {label: plain(note.spans()) for label, note in revised.notes.items()}
    want = {label: plain(spans) for label, spans in notes.items()}
    for entry, block in aligned(revised.entries, blocks):
        if entry and block:
            if _says(entry.block, have) != _says(as_meant(block, entry), want):
                text = f'"{_brief(entry.block)}" should read "{_spelt_out(block.text, want)}"'
                yield Comment(author, f"Not changed in full: {text}.", entry.block.text)
            elif block.opens_table != entry.block.opens_table:
                text = f"a table should {'' if block.opens_table else 'not '}begin at"
                yield Comment(author, f'Not changed: {text} "{_brief(block)}".', block.text)
        elif entry:
            yield Comment(author, f'Not deleted: "{_brief(entry.block)}".', entry.block.text)
        elif block:
            yield Comment(author, f'Not inserted: "{_spelt_out(block.text, want)}".')
    cited = {label for block in blocks for label in NOTE.findall(block.text)}
    for label in (label for label in want if label not in cited):
        yield Comment(author, f'Left out, since nothing cites it: the note "{want[label]}".')


def _says(block: Block, notes: Mapping[str, str]) -> list[str]:
    """Its cells, whatever their spacing and the labels of their notes."""
    return [re.sub(r"\s+", "", _spelt_out(plain(cell), notes)) for cell in block.cells]


def _spelt_out(text: str, notes: Mapping[str, str]) -> str:
    def note(match: re.Match[str]) -> str:
        return f" [note: {notes[match[1]].strip()}]" if match[1] in notes else match[0]

    return NOTE.sub(note, text)


def _brief(block: Block) -> str:
    text = " ".join(block.text.split())
    return text if len(text) <= 80 else f"{text[:79]}…"
