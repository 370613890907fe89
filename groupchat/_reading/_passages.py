"""Finding a quoted passage: exactly, or else forgiving white space and the style of marks."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property

_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛′", "'") | dict.fromkeys("“”„‟″«»", '"') | dict.fromkeys("‐‑‒–—―−", "-")
)
_DENSE = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
# Beside Chinese or Japanese, a space means nothing, and models add and drop them freely.
_SPACE = re.compile(rf"(?P<idle>(?<=[{_DENSE}])\s++|(?<!\s)\s++(?=[{_DENSE}]))|\s{{2,}}+|[^\S ]")

Span = tuple[int, int]


class Passages:
    """A text in which passages are looked up. Nothing is ever matched by similarity."""

    def __init__(self, text: str) -> None:
        self.text = text

    def find(self, passage: str) -> list[Span]:
        """Where `passage` stands. It stops at the second place, which is enough to be ambiguous."""
        if exact := _first_two(self.text, passage):
            return exact
        plain, _, _ = self._plain
        spans = _first_two(plain, _plain(passage.strip())[0])
        return [(self._original(start), self._original(end - 1) + 1) for start, end in spans]

    @cached_property
    def _plain(self) -> tuple[str, list[int], list[int]]:
        return _plain(self.text)

    def _original(self, at: int) -> int:
        _, starts, dropped = self._plain
        return at + dropped[bisect_right(starts, at) - 1]


def _plain(text: str) -> tuple[str, list[int], list[int]]:
    """`text` with plain marks and single spaces; and from which places on how much is dropped."""
    starts, dropped = [0], [0]

    def shorten(space: re.Match[str]) -> str:
        kept = "" if space["idle"] else " "
        dropped.append(dropped[-1] + len(space[0]) - len(kept))
        starts.append(space.end() - dropped[-1])
        return kept

    return _SPACE.sub(shorten, text.translate(_MARKS)), starts, dropped


def _first_two(text: str, passage: str) -> list[Span]:
    first = text.find(passage) if passage else -1
    second = text.find(passage, first + 1) if first >= 0 else -1
    return [(at, at + len(passage)) for at in (first, second) if at >= 0]
