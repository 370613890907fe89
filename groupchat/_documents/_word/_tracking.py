"""Marking runs, paragraphs and rows as inserted, deleted or reformatted, as Word does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from datetime import UTC, datetime
from itertools import count
from urllib.parse import quote

from lxml import etree

from .._blocks import Span, xml_safe
from ._package import Package
from ._passage import runs, text_element
from ._xml import Element, find, is_on, make, number, parent, properties, remove, w

_HISTORY = ("ins", "del", "moveFrom", "moveTo", "rPrChange")
_WEB = re.compile(r"https?:|mailto:|tel:|#", re.I)
_IN_ADDRESS = "%/:?#[]@!$&'()*+,;="
_FORMATS = {"strong": "b", "em": "i"}
_BREAKS = {"\t": "tab", "\n": "br"}
# The schema fixes the order of a run's properties. These are the first.
_ORDER = ("ins", "del", "rStyle", "rFonts", "b", "bCs", "i")


class Tracker:
    """Makes changes under one name. With no `author` they are made outright, in a new file."""

    def __init__(self, package: Package, author: str | None) -> None:
        self._author = author
        self.date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        kinds = ("footnotes", "endnotes", "comments", "header", "footer")
        roots = [package.body, *(part for kind in kinds for part in package.parts(kind))]
        taken = {number(one.get(w("id"))) for root in roots for one in root.iter(w("*"))}
        # Far from the notes' numbers: LibreOffice loses a note that has the id of a comment.
        self._ids = (free for free in count(100_000) if free not in taken)

    def new_id(self) -> int:
        """A number that no change, comment or bookmark has."""
        return next(self._ids)

    def inserted(self, new_runs: list[Element]) -> list[Element]:
        """What to put in a paragraph for these runs."""
        return [self._mark("ins", *new_runs)] if self._author and new_runs else new_runs

    def insert_after(self, anchor: Element, new_runs: list[Element]) -> None:
        """Insert runs. One insertion cannot hold another, so an earlier one is parted."""
        while (outer := parent(anchor)).tag in (w("ins"), w("moveTo")):
            if following := list(anchor.itersiblings()):
                rest = etree.Element(outer.tag, {str(k): str(v) for k, v in outer.items()})
                rest.set(w("id"), str(self.new_id()))
                rest.extend(following)
                outer.addnext(rest)
            anchor = outer
        for element in reversed(self.inserted(new_runs)):
            anchor.addnext(element)

    def delete(self, old_runs: Iterable[Element]) -> None:
        """Strike runs out."""
        deletion = None
        for run in old_runs:
            if deletion is None or run.getprevious() is not deletion:
                run.addprevious(deletion := self._mark("del"))
            deletion.append(run)
            for text in run.iterchildren(w("t"), w("instrText")):
                text.tag = w("delText" if text.tag == w("t") else "delInstrText")

    def delete_empty_fields(self, paragraph: Element) -> None:
        """Strike out each field whose text is struck out, or Word would fill it in again."""
        opened: list[list[Element]] = []
        for run in list(runs(paragraph)):
            mark = find(run, "fldChar")
            step = None if mark is None else mark.get(w("fldCharType"))
            opened += [[]] * (step == "begin")
            for field in opened:
                field.append(run)
            if step == "end" and opened:
                field, before = opened.pop(), run.getprevious()
                was_emptied = before is not None and before.tag == w("del")
                if was_emptied and all(find(one, "t") is None for one in field):
                    self.delete([one for one in field if parent(one).tag != w("del")])

    def mark_paragraph(self, paragraph: Element, change: str) -> None:
        """Mark a paragraph's end as `ins` or `del`."""
        if not self._author or find(paragraph, f"pPr/rPr/{change}") is not None:
            return
        settings = properties(paragraph, "pPr")
        if (mark := find(settings, "rPr")) is None:
            later = sum(find(settings, tag) is not None for tag in ("sectPr", "pPrChange"))
            settings.insert(len(settings) - later, mark := make("rPr"))
        mark.insert(int(find(mark, "ins") is not None), self._mark(change))

    def mark_row(self, row: Element, change: str) -> None:
        """Mark a row as `ins` or `del`."""
        if self._author:
            settings = properties(row, "trPr")
            later = find(settings, "trPrChange") is not None
            settings.insert(len(settings) - later, self._mark(change))

    def restyle(self, paragraph: Element, like: Element) -> None:
        """Give `paragraph` the settings of another."""
        settings = properties(paragraph, "pPr")
        kept = (w("rPr"), w("sectPr"), w("pPrChange"))
        before = make("pPr", *[child for child in settings if child.tag not in kept])
        settings[:0] = [child for child in settings_of(like) if child.tag not in kept]
        if find(settings, "pPrChange") is None:
            settings.append(self._mark("pPrChange", before))

    def emphasise(self, run: Element, marks: frozenset[str]) -> None:
        """Make existing text bold or italic."""
        if any(not is_on(run, f"rPr/{_FORMATS[mark]}") for mark in marks & _FORMATS.keys()):
            before, look = look_of(run), properties(run, "rPr")
            _apply(look, marks & _FORMATS.keys())
            if find(look, "rPrChange") is None:
                look.append(self._mark("rPrChange", before))

    def _mark(self, tag: str, *children: Element) -> Element:
        author = xml_safe(self._author or "")
        return make(tag, *children, id=self.new_id(), author=author, date=self.date)


def settings_of(paragraph: Element) -> Element:
    """A copy of a paragraph's settings, without their history or a section break."""
    settings = deepcopy(find(paragraph, "pPr"))
    remove(settings, "sectPr", "pPrChange")
    remove(find(settings, "rPr"), *_HISTORY)
    remove(find(settings, "numPr"), "ins", "numberingChange")
    return make("pPr") if settings is None else settings


def look_of(run: Element | None) -> Element:
    """A copy of a run's formatting, without its history."""
    look = deepcopy(find(run, "rPr"))
    remove(look, *_HISTORY)
    return make("rPr") if look is None else look


def text_run(span: Span, look: Element) -> Element:
    """A run with the text of `span`, in `look` and the span's own emphasis."""
    run = make("r", look := deepcopy(look))
    remove(look, "strike", "dstrike", "vanish")
    _apply(look, span.marks)
    for part in filter(None, re.split(r"([\t\n])", span.text)):
        run.append(make(_BREAKS[part]) if part in _BREAKS else text_element(part))
    return run


def link_runs(span: Span, look: Element) -> Iterator[Element]:
    """A link, as a field: Word cannot track the insertion of a `w:hyperlink`."""
    if not _WEB.match(span.link):  # A model's link opens no program and no shared drive.
        yield text_run(span._replace(text=f"{span.text} ({span.link})"), look)
        return
    code = text_element(f' HYPERLINK "{quote(span.link, safe=_IN_ADDRESS)}" ')
    code.tag = w("instrText")
    look = deepcopy(look)
    if find(look, "rStyle") is None:
        _put(look, make("rStyle", val="Hyperlink"))
    yield make("r", make("fldChar", fldCharType="begin"))
    yield make("r", code)
    yield make("r", make("fldChar", fldCharType="separate"))
    yield text_run(span, look)
    yield make("r", make("fldChar", fldCharType="end"))


def _apply(look: Element, marks: Iterable[str]) -> None:
    for mark in marks:
        code = mark == "code"
        _put(
            look,
            make("rFonts", ascii="Consolas", hAnsi="Consolas") if code else make(_FORMATS[mark]),
        )


def _put(look: Element, setting: Element) -> None:
    name = etree.QName(setting).localname
    remove(look, name)
    look.insert(sum(find(look, tag) is not None for tag in _ORDER[: _ORDER.index(name)]), setting)
