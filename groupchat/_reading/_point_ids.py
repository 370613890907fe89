"""Where a review names a point by its id, and where "P1" or "P99" is only one of its words."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator

from .._core._events import Verdict

_ID = re.compile(r"(?<![A-Za-z0-9])P\d{1,6}(?![A-Za-z0-9])")
_LEADING_ID = re.compile(rf"({_ID.pattern})\W*+")
_JOINED_TO_A_WORD = re.compile(r"P\d++(?: ++|[/'’-])?\w")
_PRIORITY = re.compile(r"P\d++[ -]?(?:(?i:incident|outage|ticket|alert)|级)")
_CLAUSE_END = re.compile(
    r"[\n;；。]|(?<=\.) |(?<!\d)(?<!\d,)(?<!\d )(?:[,，] ?|\b(?:and|but|while) )(?=\W?P\d)"
)
_NONE_STANDS = re.compile(r"(?i)\b(?:neither|none|no longer|no (?:\w+ )?points?)\b")
_STANDS = re.compile(
    r"(?i)\b(?:still|stands?|remains?|open|nothing|un(?:fixed|resolved|addressed)|partly|partially"
    r"|(?:must|needs? to|should) be)\b|(?:\bnot|n['’]t)\b|仍|依然|未[解修改处]|❌"
)
_SETTLED = re.compile(
    r"(?i)\b(?:fix(?:ed|ing)|resolv(?:ed|ing)|address(?:ed|ing)|withdrawn?|done|closed|thanks?"
    r"|good|fine|ok(?:ay)?)\b|[✅✔✓☑已]|撤回|没有?问题"
)


def standing_ids(text: str, verdict: Verdict | None, points: Iterable[str]) -> Iterator[str]:
    """The ids that a review with these `points` names as still standing, in any words."""
    for priority in {found[0] for found in map(_PRIORITY.match, points) if found}:
        text = text.replace(priority, "")
    for clause in _CLAUSE_END.split(text) if _ID.search(text) else ():
        if _NONE_STANDS.search(clause):
            continue
        if says_it_stands(clause) or not (verdict == "approved" or _SETTLED.search(clause)):
            yield from _ID.findall(clause)


def says_it_stands(text: str) -> bool:
    """Whether `text` has words such as "still" or "not fixed"."""
    return bool(_STANDS.search(text))


def split_id(text: str, open_ids: Container[str]) -> tuple[str, str]:
    """The id that a point begins with, if any, and its words. "P99 latency" is all words."""
    found = _LEADING_ID.match(text)
    if not found or _PRIORITY.match(text):
        return "", text
    is_id = found[1] in open_ids or not _JOINED_TO_A_WORD.match(text)
    return (found[1], text[found.end() :]) if is_id else ("", text)
