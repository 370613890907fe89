"""Finding a line such as "[Sections 1-5 unchanged]" that stands where text was removed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ._outline import Outline
from ._words import count_words

_PART = (
    r"(?:sections?|document|text|content|code|file|policy|draft|paragraphs?|clauses?|parts?"
    r"|functions?|methods?|class|implementation|rows?|table|items?|steps?)"
)
_SAYS_KEPT = re.compile(
    r"\b(?:un(?:changed|modified|altered|touched)|no (?:other |further )?changes?|omitted|truncated"
    r"|as (?:before|above|is|previously|in the (?:original|previous))|same as|snip|for brevity"
    rf"|(?:remains?|stays?|is|are) (?:the same|identical)|(?:rest|remainder) of (?:the )?{_PART}"
    rf"|(?:existing|previous|original|remaining|other) {_PART} (?:here|go|follow|continue|\.\.\.)"
    rf"|(?:keep|see) (?:the )?(?:existing|previous|original)|{_PART} continues?"
    r"|inchangée?s?|unverändert|sin cambios)(?!\w)"
    r"|不变|不變|同[上前]|省略|从略|[(（\[【]略|保持原[样文]|[未无]作?[修改变][改动化]|変更なし",
    re.I,
)
_ELLIPSIS = re.compile(r"[\s\[(#/*|<!>-]*+(?:\.\.\.++|…++)[\s\])*/|.…>-]*+")
_OPENS_ASIDE = ("[", "(", "（", "【", "<!--", "#", "//", "/*", "--", "*", "_", "...", "…")
_INLINE_ASIDE = re.compile(r"[\[(（【][^\[\]()（）【】]{1,120}[\])）】]")
_TERSE, _LONGEST = 8, 40  # Words.


@dataclass(frozen=True)
class Placeholder:
    """A line that stands for removed text. If it is a whole `sentence`, it may be meant."""

    line: str
    sentence: bool


def find_placeholder(text: str, old: Outline) -> Placeholder | None:
    """The first new placeholder in `text`, which is to replace `old`."""
    if not old.text or not (_SAYS_KEPT.search(text) or "..." in text or "…" in text):
        return None
    doubtful = None
    for new_lines, old_lines in _replacements(_lines(old.text), _lines(text)):
        for found in _in_replacement(new_lines, old_lines):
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


def _in_replacement(new_lines: list[str], old_lines: list[str]) -> Iterator[Placeholder]:
    removed, added = Outline("\n".join(old_lines)), Outline("\n".join(new_lines))
    if not removed.words or removed.share_from(added) > 0.5:  # Reworded, not removed.
        return
    shrank = len(removed.words) > 2 * len(added.words)
    for line in new_lines:
        if _ELLIPSIS.fullmatch(line):
            yield Placeholder(line, sentence=False)
        elif _SAYS_KEPT.search(line):
            words = count_words(line)
            aside = line.startswith(_OPENS_ASIDE) and not line.startswith("* ")
            inline = any(map(_SAYS_KEPT.search, _INLINE_ASIDE.findall(line)))
            stands_for_more = words <= _LONGEST and len(removed.words) > 3 * words
            if (aside and words <= _LONGEST) or (inline and shrank):
                yield Placeholder(line, sentence=False)
            elif stands_for_more and (words <= _TERSE or shrank):
                yield Placeholder(line, sentence=words > _TERSE)
