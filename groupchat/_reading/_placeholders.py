"""Finding a line such as "[Sections 1-5 unchanged]" that stands where text was removed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ._outline import Outline
from ._words import count_words, terms

_PART = (
    r"(?:sections?|document|text|content|code|file|policy|draft|paragraphs?|clauses?|parts?"
    r"|functions?|methods?|class|implementation|rows?|table|items?|steps?)"
)
_SAYS_KEPT = re.compile(
    r"\b(?:un(?:changed|modified|altered|touched)|no (?:other |further )?(?:change|edit)s?"
    r"|omitted|truncated"
    r"|as (?:before|above|is|previously|in the (?:original|previous))|same as|snip|for brevity"
    rf"|(?:remains?|stays?|is|are) (?:the same|identical)|as (?:it was|they were)"
    rf"|(?:rest|remainder) of (?:the )?{_PART}"
    rf"|(?:existing|previous|original|remaining|other) {_PART} (?:here|go|follow|continue|\.\.\.)"
    rf"|(?:keep|see) (?:the )?(?:existing|previous|original)|{_PART} continues?"
    r"|inchangée?s?|unverändert|sin cambios)(?!\w)"
    r"|不变|不變|与原\w{1,2}(?:相同|一致)|同[上前]|省略|从略|[(（\[【]略|保持原[样文]|[未无]作?[修改变][改动化]|変更なし",
    re.I,
)
_DOTS = re.compile(r"\.\.\.|…")
_ELLIPSIS = re.compile(r"[\s\[(#/*|<!>-]*+(?:\.\.\.++|…++)[\s\])*/|.…>-]*+")
_NAMES_A_PART = re.compile(rf"(?i)\b{_PART}\b|[章节節]|内容|部分")
# With these, a line only points at other text and says nothing of its own.
_POINTING = frozenset(
    terms(
        "the a all of to and through is are as from in here this these other rest remaining same "
        "ditto etc continued above below before remain remains stay stays kept left everything "
        "else existing previous original earlier version "
        "第至到其余他以上下均保持与原文相同略一二三四五六七八九十"
    )
)
_BRACKETED = re.compile(
    r"^[ \t*_>-]*+(?:[\[(（【][^\[\]()（）【】\n]{1,200}+[\])）】]|<!--.{1,200}-->)[*_.。 \t\r]*+$",
    re.M,
)
_COMMENT = ("#", "//", "/*", "--", "...", "…")
_INLINE_ASIDE = re.compile(r"[\[(（【][^\[\]()（）【】]{1,120}[\])）】]")
_LONGEST = 40  # Words.


@dataclass(frozen=True)
class Placeholder:
    """A line that stands for removed text. If it may be a `sentence` of the document, we ask."""

    line: str
    sentence: bool


def find_placeholder(text: str, old: Outline) -> Placeholder | None:
    """The first new placeholder in `text`, which is to replace `old`."""
    doubtful = None
    for new_lines, old_lines in _replacements(_lines(old.text), _lines(text)):
        for found in _in_replacement(new_lines, old_lines, old):
            if not found.sentence:
                return found
            doubtful = doubtful or found
    return doubtful


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _replacements(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each stretch of new lines, with the old lines that are missing at its place."""
    places: dict[str, list[int]] = {}
    for number, line in reversed(list(enumerate(old))):
        places.setdefault(line, []).append(number)
    kept, start = set(new), 0
    stretch: list[str] = []
    places[""] = [len(old)]  # No line is blank, so this stands for the end.
    for line in (*new, ""):
        if line not in places:
            stretch.append(line)
            continue
        ahead = places[line]
        while ahead and ahead[-1] < start:
            ahead.pop()
        if ahead:
            if stretch:
                yield stretch, [gone for gone in old[start : ahead[-1]] if gone not in kept]
            stretch, start = [], ahead[-1] + 1


def _in_replacement(
    new_lines: list[str], old_lines: list[str], old: Outline
) -> Iterator[Placeholder]:
    removed, added = Outline("\n".join(old_lines)), Outline("\n".join(new_lines))
    if not (old_lines and any(sign.search(added.text) for sign in (_SAYS_KEPT, _BRACKETED, _DOTS))):
        return
    if not removed.words or removed.share_from(added) > 0.5:  # Reworded, not removed.
        return
    known = _POINTING.union(removed.words, *(terms(heading.text) for heading in old.headings))
    shrank, said_before = len(removed.words) > len(added.words), _SAYS_KEPT.search(removed.text)
    for line in new_lines:
        words = count_words(line)
        stands_for_more = len(removed.words) > 3 * words
        if words > _LONGEST:
            continue
        if _ELLIPSIS.fullmatch(line):
            if not (old.is_code and len(old_lines) == 1):  # There it is a statement.
                yield Placeholder(line, sentence=False)
        elif _BRACKETED.match(line):
            if _SAYS_KEPT.search(line) or (shrank and stands_for_more):
                yield Placeholder(line, not (_SAYS_KEPT.search(line) or _points(line, _POINTING)))
        elif _SAYS_KEPT.search(line) and not said_before:
            yield from _saying_kept(line, known, shrank, stands_for_more)


def _saying_kept(
    line: str, known: frozenset[str], shrank: bool, stands_for_more: bool
) -> Iterator[Placeholder]:
    """A line that says "unchanged" or the like, as the document's own sentences may."""
    aside = any(map(_SAYS_KEPT.search, _INLINE_ASIDE.findall(line)))
    comment = line.startswith(_COMMENT)
    if (aside and shrank) or ((comment or stands_for_more) and _points(line, known)):
        yield Placeholder(line, sentence=False)
    elif shrank and (comment or stands_for_more):
        yield Placeholder(line, sentence=True)


def _points(line: str, known: frozenset[str]) -> bool:
    """Whether `line` names a part of a document, or has no words but `known` ones."""
    rest = terms(_SAYS_KEPT.sub(" ", line))
    return bool(_NAMES_A_PART.search(line)) or all(word in known or word.isdigit() for word in rest)
