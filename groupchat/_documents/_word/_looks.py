"""How a new paragraph or table should look: as its like in the file does, else as Word's would."""

from __future__ import annotations

from copy import deepcopy

from .._blocks import Block, Shape
from ._contents import Contents, Entry, children, columns_at
from ._numbering import Label
from ._package import Package
from ._passage import Passage
from ._tracking import settings_of
from ._xml import Element, find, make, number, remove, w

_PAGE_WIDTH = 8640  # Between the usual margins, in twentieths of a point.
_SIDES = ("top", "left", "bottom", "right", "insideH", "insideV")


class Looks:
    """Finds the paragraph that a new one is modelled on. `note` tells it how far the text is."""

    def __init__(self, package: Package, contents: Contents) -> None:
        self._package, self._styles = package, contents.styles
        self._latest: dict[Shape, Entry] = {}
        entries = contents.entries
        subtitled = len(entries) > 1 and entries[0].is_title and entries[1].block.shape == Shape()
        self._subtitle = entries[1].element if subtitled else None
        for entry in reversed(entries):
            self.note(entry)

    def note(self, entry: Entry) -> None:
        """Take `entry` as the model for its shape from here on."""
        if not entry.is_title and entry.element is not self._subtitle:
            self._latest[entry.block.shape] = entry

    def model_for(self, block: Block, following: Entry | None) -> Entry:
        """The paragraph to copy for `block`, which goes before `following`."""
        shape, latest = block.shape, self._latest.get(block.shape)
        opens_list = shape.kind == "number" and block.marker[:-1] == "1"
        if following and following.block.shape == shape and (opens_list or shape.kind == "bullet"):
            return following
        if latest and not opens_list:
            return latest
        settings = make("pPr")
        if shape.kind == "heading":
            settings.append(make("pStyle", val=self._heading_style(shape.level)))
        elif block.marker:
            style = self._styles.id_of("list paragraph")
            settings = make("pPr", make("pStyle", val=style) if style else None, self._list(block))
        paragraph = make("p", settings)
        passages = latest.passages if latest else [Passage([paragraph], {})]
        made = Entry(block, paragraph, passages, Label(shape.level) if block.marker else None)
        self.note(made)
        return made

    def _heading_style(self, level: int) -> str:
        if found := self._styles.id_of(f"heading {level}"):
            return found
        style = make(
            "style",
            make("name", val=f"heading {level}"),
            make("pPr", make("keepNext"), make("outlineLvl", val=level - 1)),
            make("rPr", make("b"), make("sz", val=max(36 - 4 * level, 22))),
            type="paragraph",
            styleId=f"Heading{level}",
        )
        self._package.ensure("styles").append(style)
        return f"Heading{level}"

    def _list(self, block: Block) -> Element:
        """Define a list that `block` opens, and give the setting that puts a paragraph in it."""
        part, level = self._package.ensure("numbering"), min(block.shape.level, 8)
        abstracts, lists = part.findall(w("abstractNum")), part.findall(w("num"))
        abstract_id = 1 + max((number(a.get(w("abstractNumId"))) for a in abstracts), default=0)
        list_id = 1 + max((number(one.get(w("numId"))) for one in lists), default=0)
        numbered = block.shape.kind == "number"
        levels = [
            make(
                "lvl",
                make("start", val=block.marker[:-1] if numbered else 1),
                make("numFmt", val="decimal" if numbered else "bullet"),
                make("lvlText", val=f"%{at + 1}{block.marker[-1]}" if numbered else "•"),
                make("pPr", make("ind", left=720 + 360 * at, hanging=360)),
                ilvl=at,
            )
            for at in range(level + 1)
        ]
        at = len(part.findall(w("numPicBullet"))) + len(abstracts)  # The schema fixes the order.
        part.insert(at, make("abstractNum", *levels, abstractNumId=abstract_id))
        new = make("num", make("abstractNumId", val=abstract_id), numId=list_id)
        part.insert(at + 1 + len(lists), new)
        return make("numPr", make("ilvl", val=level), make("numId", val=list_id))


def empty_table(columns: int) -> Element:
    """A ruled table with no rows yet."""
    borders = [make(side, val="single", sz=4, space=0, color="auto") for side in _SIDES]
    settings = make("tblPr", make("tblW", w=5000, type="pct"), make("tblBorders", *borders))
    grid = [make("gridCol", w=_PAGE_WIDTH // columns) for _ in range(columns)]
    return make("tbl", settings, make("tblGrid", *grid))


def empty_row(like: Entry | None, columns: int) -> tuple[Element, list[Element | None]]:
    """A row like another, and the paragraph for each column that is not merged into the last."""
    if like is None:
        paragraphs = [
            make("p", make("pPr", make("spacing", before=40, after=40))) for _ in range(columns)
        ]
        return make("tr", *(make("tc", one) for one in paragraphs)), list(paragraphs)
    row = make("tr", settings := deepcopy(find(like.element, "trPr")))
    remove(settings, "ins", "del", "trPrChange", "tblHeader")
    by_column: list[Element | None] = [None] * columns_at(row, "trPr/gridBefore", 0)
    for cell in children(like.element, "tc"):
        look, first = deepcopy(find(cell, "tcPr")), find(cell, "p")
        remove(look, "vMerge", "cellIns", "cellDel", "cellMerge", "tcPrChange")
        paragraph = make("p", None if first is None else settings_of(first))
        row.append(make("tc", look, paragraph))
        by_column += [paragraph, *[None] * (columns_at(cell, "tcPr/gridSpan", 1) - 1)]
    return row, by_column
