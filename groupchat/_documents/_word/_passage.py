"""The text of a paragraph, a cell or a footnote, and which run holds each piece of it.

Text is read as if every tracked change were accepted.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from .._blocks import Span
from ._xml import RELATIONS, Element, find, is_on, make, parent, w

_RUN, _TEXT, _FORMAT, _FIELD = w("r"), w("t"), w("rPr"), w("fldChar")
_CHARACTERS = {w("tab"): "\t", w("ptab"): "\t", w("cr"): "\n", w("noBreakHyphen"): "\u2011"}
_NOTES = {w("footnoteReference"): "", w("endnoteReference"): "e"}
_WRAPPERS = [
    *map(w, ("ins", "moveTo", "hyperlink", "fldSimple", "smartTag", "sdt", "sdtContent")),
    *map(w, ("customXml", "dir", "bdo")),
]
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+"([^"]+)"(?:\s+\\l\s+"([^"]+)")?')


class Piece(NamedTuple):
    """Text, with its run. For a paragraph's end that is the paragraph; for a label, nothing."""

    text: str
    link: str
    holder: Element | None

    @property
    def is_run(self) -> bool:
        """Whether it is text of the file's own: neither a paragraph's end nor a label."""
        return self.holder is not None and self.holder.tag == _RUN


@dataclass
class Passage:
    """Paragraphs that are shown as one line. It has none where cells are merged.

    Attributes:
        links: The addresses of its part, by id.
        labels: What Word puts before those of its paragraphs that are list items.
    """

    paragraphs: list[Element]
    links: Mapping[str, str]
    labels: Mapping[Element, str] = field(default_factory=dict)

    def spans(self) -> list[Span]:
        """Its text."""
        return [Span(piece.text, piece.link) for piece in self.pieces()]

    def pieces(self) -> list[Piece]:
        """Its text, run by run."""
        pieces: list[Piece] = []
        previous = None
        for paragraph in self.paragraphs:
            if own := list(self._pieces(paragraph)):
                if previous is not None and find(previous, "pPr/rPr/del") is None:
                    pieces.append(Piece("\n", "", previous))
                if label := self.labels.get(paragraph):
                    pieces.append(Piece(label, "", None))
                pieces += own
                previous = paragraph
        return pieces

    def cut(self, offsets: Iterable[int]) -> list[Piece]:
        """`pieces`, after splitting runs so that one begins at each of `offsets`."""
        for paragraph in self.paragraphs:
            for run in list(runs(paragraph)):
                _one_thing_each(run)
        cuts, end = sorted(set(offsets), reverse=True), 0
        for text, _, holder in self.pieces():
            start, end, inside = end, end + len(text), []
            while cuts and cuts[-1] < end:
                if (cut := cuts.pop()) > start:
                    inside.append(cut - start)
            if inside and holder is not None and find(holder, "t") is not None:
                _split(holder, [text[a:b] for a, b in pairwise([0, *inside, len(text)])])
        return self.pieces()

    def _pieces(self, paragraph: Element) -> Iterator[Piece]:
        fields: list[list[str]] = []  # For each open field: its code, and "" once that has ended.
        for run in runs(paragraph):
            text = ""
            for child in run:
                if child.tag in (_FIELD, w("instrText")):
                    _follow(fields, child)
                elif child.tag != _FORMAT and all(len(one) > 1 for one in fields):
                    text += _text_of(child)
            if text and not is_on(run, "rPr/vanish"):
                yield Piece(text, self._link(run, fields), run)

    def _link(self, run: Element, fields: list[list[str]]) -> str:
        for link in run.iterancestors(w("hyperlink")):
            if address := self.links.get(link.get(f"{{{RELATIONS}}}id", "")):
                return "#".join(filter(None, (address, link.get(w("anchor")))))
        codes = [one[0] for one in fields]
        codes += [one.get(w("instr"), "") for one in run.iterancestors(w("fldSimple"))]
        for code in codes:
            if match := _HYPERLINK.match(code):
                return "#".join(filter(None, match.groups()))
        return ""


def runs(container: Element) -> Iterator[Element]:
    """The runs of a paragraph that are not deleted."""
    for child in container.iterchildren(_RUN, *_WRAPPERS):
        if child.tag == _RUN:
            yield child
        else:
            yield from runs(child)


def runs_of(pieces: Iterable[Piece]) -> list[Element]:
    """The runs that hold `pieces`."""
    return [piece.holder for piece in pieces if piece.holder is not None and piece.is_run]


def text_element(text: str) -> Element:
    """A `w:t` that keeps its spaces."""
    element = make("t")
    element.text = text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return element


def _follow(fields: list[list[str]], child: Element) -> None:
    step = child.get(w("fldCharType"))
    if step == "begin":
        fields.append([""])
    elif fields and step == "end":
        fields.pop()
    elif fields and step == "separate":
        fields[-1].append("")
    elif fields:
        fields[-1][0] += child.text or ""


def _text_of(child: Element) -> str:
    if child.tag == _TEXT:
        return (child.text or "").replace("\n", " ").replace("\r", " ")
    if child.tag in _NOTES:
        return f"[^{_NOTES[child.tag]}{child.get(w('id'))}]"
    if child.tag == w("br"):
        return "" if child.get(w("type")) in ("page", "column") else "\n"
    if child.tag == w("ruby"):
        return "".join(one.text or "" for one in child.iterfind(w("rubyBase/r/t")))
    return _CHARACTERS.get(child.tag, "")


def _one_thing_each(run: Element) -> None:
    """Give each text, tab or picture in `run` a run of its own."""
    for child in [child for child in run if child.tag != _FORMAT][:0:-1]:
        run.addnext(make("r", deepcopy(find(run, "rPr")), child))


def _split(run: Element, texts: list[str]) -> None:
    for text in reversed(texts):
        run.addnext(make("r", deepcopy(find(run, "rPr")), text_element(text)))
    parent(run).remove(run)
