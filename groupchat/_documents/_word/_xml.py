"""Short ways to name, find and make WordprocessingML's elements."""

from __future__ import annotations

from functools import cache
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element
MAIN = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@cache
def w(path: str) -> str:
    """A tag, or a path such as `pPr/numPr`, with its namespace."""
    return "/".join(f"{{{MAIN}}}{name}" for name in path.split("/"))


def find(element: Element | None, path: str) -> Element | None:
    """The first element at `path`."""
    for name in path.split("/"):
        if element is None:
            break
        element = next(element.iterchildren(w(name)), None)
    return element


def value(element: Element | None, path: str) -> str | None:
    """The `val` of the element at `path`."""
    found = find(element, path)
    return None if found is None else found.get(w("val"))


def number(text: str | None, default: int = 0) -> int:
    """An attribute that should be a whole number."""
    return int(text) if text and text.isdecimal() and len(text) < 11 else default


def is_on(element: Element | None, path: str) -> bool:
    """Whether the switch at `path` is there, and not turned off."""
    found = find(element, path)
    return found is not None and found.get(w("val")) not in ("0", "false", "off")


def make(tag: str, *children: Element | None, **attributes: object) -> Element:
    """A new element. Children that are `None` are left out."""
    element = etree.Element(w(tag), nsmap={"w": MAIN})
    for name, given in attributes.items():
        element.set(w(name), str(given))
    element.extend(child for child in children if child is not None)
    return element


def properties(element: Element, tag: str) -> Element:
    """The child `tag` that comes first in `element`, made if it is missing."""
    found = find(element, tag)
    if found is None:
        element.insert(int(find(element, "tblPrEx") is not None), found := make(tag))
    return found


def parent(element: Element) -> Element:
    """The parent of an element that has one."""
    found = element.getparent()
    assert found is not None
    return found


def remove(element: Element | None, *tags: str) -> None:
    """Take all children with these tags out of `element`."""
    if element is not None:
        for child in list(element.iterchildren(*map(w, tags))):
            element.remove(child)
