"""What styles and numbering make of a paragraph: a heading, or an item with a label."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ._package import Package
from ._xml import Element, find, is_on, number, value, w

_ROMAN = [
    *[(1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")],
    *[(40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")],
]
_CHINESE = "零一二三四五六七八九"
_PATTERNS = {
    "lowerLetter": "[a-z]{1,2}",
    "upperLetter": "[A-Z]{1,2}",
    "lowerRoman": "[ivxlcdm]+",
    "upperRoman": "[IVXLCDM]+",
}


@dataclass(frozen=True)
class Label:
    """What Word puts before a list item. `text` is empty for a bullet.

    Attributes:
        pattern: Matches the label of any item at this level.
    """

    level: int
    text: str = ""
    pattern: re.Pattern[str] | None = None


class Styles:
    """A document's styles, with what they inherit."""

    def __init__(self, package: Package) -> None:
        styles = [one for part in package.parts("styles") for one in part.iterchildren(w("style"))]
        self._styles = {style.get(w("styleId")): style for style in styles}

    def chain(self, paragraph: Element) -> list[Element]:
        """The paragraph, its style, and those that that is based on."""
        chain, name = [paragraph], value(paragraph, "pPr/pStyle")
        while name and (style := self._styles.get(name)) is not None and len(chain) <= 20:
            chain.append(style)
            name = value(style, "basedOn")
        return chain

    def heading_level(self, paragraph: Element) -> int | None:
        """From 1 to 6, or 0 for a title."""
        for one in self.chain(paragraph):
            name = (value(one, "name") or "").casefold()
            if name == "title":
                return 0
            if named := re.fullmatch(r"heading ([1-9])", name):
                return min(int(named[1]), 6)
            if (level := value(one, "pPr/outlineLvl")) is not None:
                return min(number(level) + 1, 6) if number(level) < 9 else None
        return None

    def id_of(self, name: str) -> str | None:
        """The id of the style with this name. Ids differ by language, and names do not."""
        named = (i for i, s in self._styles.items() if (value(s, "name") or "").casefold() == name)
        return next(named, None)


class Numbering:
    """Counts list items as Word does. It is asked once for each paragraph, in order."""

    def __init__(self, package: Package, styles: Styles) -> None:
        self._styles = styles
        parts = package.parts("numbering")
        self._lists = {one.get(w("numId")): one for part in parts for one in part.iter(w("num"))}
        self._abstract = {
            one.get(w("abstractNumId")): one for p in parts for one in p.iter(w("abstractNum"))
        }
        self._linked = {value(one, "styleLink"): one for one in self._abstract.values()}
        self._levels: dict[str, dict[int, Element]] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: dict[str | None, dict[int, int]] = {}

    def label(self, paragraph: Element) -> Label | None:
        """The paragraph's label, if it is in a list."""
        chain = self._styles.chain(paragraph)
        list_id = next(filter(None, (value(one, "pPr/numPr/numId") for one in chain)), None)
        if list_id is None or list_id not in self._lists:
            return None
        levels = self._levels_of(list_id)
        level = _level_of(chain, levels)
        if level not in levels:
            return None
        counts = self._counts.setdefault(value(self._lists[list_id], "abstractNumId"), {})
        following = counts[level] + 1 if level in counts else _start(levels[level])
        counts[level] = self._restarts.pop((list_id, level), following)
        for deeper in [at for at in counts if at > level]:
            if value(levels.get(deeper), "lvlRestart") != "0":
                del counts[deeper]
        if value(levels[level], "numFmt") == "bullet":
            return Label(level)
        return _numbered(level, levels, counts)

    def _levels_of(self, list_id: str) -> dict[int, Element]:
        if list_id not in self._levels:
            abstract = self._abstract.get(value(self._lists[list_id], "abstractNumId"))
            if link := value(abstract, "numStyleLink"):
                abstract = self._linked.get(link)
            own = [] if abstract is None else abstract.findall(w("lvl"))
            levels = self._levels[list_id] = {number(one.get(w("ilvl"))): one for one in own}
            for override in self._lists[list_id].iterchildren(w("lvlOverride")):
                level = number(override.get(w("ilvl")))
                if (replaced := find(override, "lvl")) is not None:
                    levels[level] = replaced
                if start := value(override, "startOverride"):
                    self._restarts[list_id, level] = number(start)
        return self._levels[list_id]


def _level_of(chain: list[Element], levels: dict[int, Element]) -> int:
    for one in chain:
        if (level := value(one, "pPr/numPr/ilvl")) is not None:
            return number(level)
        for at, definition in levels.items() if (style := one.get(w("styleId"))) else ():
            if value(definition, "pStyle") == style:
                return at
    return 0


def _start(level: Element | None) -> int:
    return number(value(level, "start"), 1)


def _numbered(level: int, levels: dict[int, Element], counts: dict[int, int]) -> Label | None:
    text = pattern = ""
    template = (value(levels[level], "lvlText") or "").strip()[:100]
    for at, part in enumerate(re.split(r"%([1-9])", template)):
        if at % 2 == 0:
            text, pattern = text + part, pattern + re.escape(part)
            continue
        of = int(part) - 1
        form = "" if is_on(levels[level], "isLgl") else value(levels.get(of), "numFmt") or ""
        if form != "none":
            text += _numeral(counts.get(of, _start(levels.get(of))), form)
            pattern += _PATTERNS.get(form, rf"(?:\d+|[{_CHINESE}十百]+)")
    return Label(level, text, re.compile(rf"\s*{pattern}\s+")) if text else None


def _numeral(count: int, form: str) -> str:
    """`count` in a format. One that is not known here gives digits."""
    text = str(count)
    if form.endswith("Letter") and 0 < count <= 52:
        text = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif form.endswith("Roman") and 0 < count < 4000:
        text = ""
        for worth, letters in _ROMAN:
            text, count = text + letters * (count // worth), count % worth
    elif "Counting" in form and 0 < count < 100:
        tens, ones = divmod(count, 10)
        text = _CHINESE[tens] * (tens > 1) + "十" * (tens > 0) + _CHINESE[ones] * (ones > 0)
    elif form == "decimalZero":
        text = text.zfill(2)
    return text.upper() if form.startswith("upper") else text
