"""What a Word file holds that its Markdown does not."""

from __future__ import annotations

from collections import Counter

from lxml import etree

from ..._core._errors import counted
from ._package import Package
from ._xml import Element, is_on, parent, w

_NOUNS = {
    "txbxContent": "text box",
    "drawing": "image",
    "pict": "image",
    "object": "embedded object",
    "altChunk": "embedded object",
    "oMath": "equation",
    "sym": "special symbol",
}
_CHANGES = ("ins", "del", "moveFrom", "moveTo")


def omitted_from(package: Package) -> tuple[str, ...]:
    """A phrase for each kind of thing that agents are not shown."""
    roots = [package.body, *package.parts("footnotes"), *package.parts("endnotes")]
    tags = [f"{{*}}{name}" for name in _NOUNS]
    counts = Counter(noun for root in roots for one in root.iter(*tags) if (noun := _noun(one)))
    for kind in ("header", "footer"):
        counts[kind] = sum(any(t.text for t in part.iter(w("t"))) for part in package.parts(kind))
    phrases = [counted(count, noun) for noun, count in counts.items() if count]
    for switch, phrase in (("vanish", "hidden text"), ("strike", "which words are struck through")):
        formats = (parent(one) for root in roots for one in root.iter(w(switch)))
        if any(is_on(one, switch) and parent(one).find(w("t")) is not None for one in formats):
            phrases.append(phrase)
    if changes := sum(1 for root in roots for _ in root.iter(*map(w, _CHANGES))):
        phrases.append(f"the marks of {counted(changes, 'tracked change')} (read as accepted)")
    return tuple(phrases)


def _noun(element: Element) -> str | None:
    # Word stores a shape twice, the second time for older programs.
    if next(element.iterancestors("{*}Fallback", w("del")), None) is not None:
        return None
    noun = _NOUNS[etree.QName(element).localname]
    if noun == "image" and next(element.iter(w("txbxContent")), None) is not None:
        return None
    return noun
