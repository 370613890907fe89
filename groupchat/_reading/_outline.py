"""The parts of a document, and which of them a new version has kept."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from ._markdown import Heading, headings, parse
from ._words import heading_key, terms

if TYPE_CHECKING:
    from markdown_it.token import Token

_UNDERLINE = re.compile(r"\n[ >]*+(?:=++|-++)[ \t\r]*+$", re.M)
_CODE_LINE = re.compile(
    r"^(?:#!/|#include\b|(?:async )?(?:def|function|fn|func) \w+ ?\(|class \w+ ?[:({]"
    r"|import [\w.]+(?: as \w+|;)?$|from [\w.]+ import |(?:const|let|var) \w+ =|[\w.]+ = \S)",
    re.M,
)
_SENTENCE_END = re.compile(r"[.!?]\s++\S|[。！？]\s*+\S")
FEW_SENTENCES, FEW_WORDS = 5, 80


class Outline:
    """A text, with its structure read when it is first needed."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def words(self) -> list[str]:
        """Without case or punctuation."""
        return terms(self.text)

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """Each word with the next. A long text has most words of any remark, but not its pairs."""
        return set(pairwise(self.words))

    @cached_property
    def is_code(self) -> bool:
        """Whether it is source code, in which `#` opens a comment and not a heading."""
        return not self.has_fence and bool(_CODE_LINE.search(self.text))

    @property
    def has_fence(self) -> bool:
        """Whether it may hold a fenced block."""
        return "```" in self.text or "~~~" in self.text

    @cached_property
    def _tokens(self) -> list[Token]:
        return parse(self.text)

    @cached_property
    def headings(self) -> list[Heading]:
        """In order."""
        if not ("#" in self.text or _UNDERLINE.search(self.text)) or self.is_code:
            return []
        return headings(self._tokens)

    @cached_property
    def rows(self) -> list[tuple[str, ...]]:
        """The cells of each row of its tables."""
        rows: list[list[str]] = []
        for token, following in pairwise(self._tokens if "|" in self.text else ()):
            if token.type == "tr_open":
                rows.append([])
            elif token.type in ("th_open", "td_open"):
                rows[-1].append(following.content)
        return [tuple(row) for row in rows]

    @property
    def is_short(self) -> bool:
        """Whether it is only a few sentences."""
        return (
            len(self.words) <= FEW_WORDS and len(_SENTENCE_END.findall(self.text)) < FEW_SENTENCES
        )

    def share_from(self, source: Outline) -> float:
        """The share of this text's word pairs that `source` has."""
        return len(self.pairs & source.pairs) / len(self.pairs) if self.pairs else 0.0

    def is_rewrite_of(self, old: Outline) -> bool:
        """At least half of `old`'s length, with most of its headings or else of its words."""
        if len(self.words) * 2 < len(old.words):
            return False
        if old.headings:
            return len(self.headings_gone_from(old)) * 2 < len(old.headings)
        return (Counter(old.words) & Counter(self.words)).total() * 2 > len(old.words)

    def headings_gone_from(self, old: Outline) -> list[str]:
        """The headings of `old` that this version lacks. A new number is no loss."""
        if not old.headings:
            return []
        left = Counter(heading_key(heading.text) for heading in self.headings)
        gone = []
        for heading in old.headings:
            left[key := heading_key(heading.text)] -= 1
            if left[key] < 0:
                gone.append(heading.text)
        return gone

    def rows_gone_from(self, old: Outline) -> list[str]:
        """The rows of `old` that this version lacks. One that was only corrected is not gone."""
        if not old.rows:
            return []
        missing, spare = list(old.rows), list(self.rows)
        # The same row; one under a new number or name; one with new values.
        for part in (slice(None), slice(1, None), slice(1)):
            missing, spare = _unmatched(missing, spare, part), _unmatched(spare, missing, part)
        return [" | ".join(row) for row in missing]


def _unmatched(
    rows: list[tuple[str, ...]], others: list[tuple[str, ...]], part: slice
) -> list[tuple[str, ...]]:
    """The `rows` that are left once each has been paired with one of `others` by this `part`."""
    left = Counter(row[part] for row in others)
    unmatched = []
    for row in rows:
        left[row[part]] -= 1
        if left[row[part]] < 0 or not row[part]:
            unmatched.append(row)
    return unmatched
