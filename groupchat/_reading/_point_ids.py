"""Where a review names a point by its id, and where "P1" or "P99" is only one of its words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .._core._events import Verdict
from .._core._versions import Point
from ._words import terms

_ID = re.compile(r"(?<![A-Za-z0-9])P\d{1,6}(?![A-Za-z0-9])")
# "P1 incidents" and "P0级故", but not "P1 is" or "P1 and".
_TERM = re.compile(rf"{_ID.pattern}[ -]?(?:[A-Za-z]{{4,}}+|[^\W\x00-\x7f]{{2}})")
_LEADING_ID = re.compile(rf"({_ID.pattern})\W*+")
_JOINED_TO_A_WORD = re.compile(r"P\d++(?: ++|[/'’-])?\w")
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


def standing_ids(text: str, verdict: Verdict | None, draft: str) -> Iterator[str]:
    """The ids that a review names as still standing, in any words."""
    if not _ID.search(text):
        return
    drafts_terms = _terms_like_ids(draft)
    text = _TERM.sub(lambda term: "" if term[0] in drafts_terms else term[0], text)
    for clause in _CLAUSE_END.split(text):
        if _NONE_STANDS.search(clause):
            continue
        if says_it_stands(clause) or not (verdict == "approved" or _SETTLED.search(clause)):
            yield from _ID.findall(clause)


def says_it_stands(text: str) -> bool:
    """Whether `text` has words such as "still" or "not fixed"."""
    return bool(_STANDS.search(text))


def split_id(text: str, own: Mapping[str, Point], draft: str) -> tuple[str, str]:
    """The id that a point begins with, if any, and its words. In doubt, every word is kept."""
    if not (found := _LEADING_ID.match(text)):
        return "", text
    id, words = found[1], text[found.end() :]
    if not _JOINED_TO_A_WORD.match(text):
        return id, words
    if id not in own or text.startswith((*_terms_like_ids(draft),)):
        return "", text
    shared = {*terms(words)} & {*terms(own[id].text)}
    # A word of three letters or fewer is likely to be "a", "the" or "is".
    is_about_it = says_it_stands(words) or any(len(one) > 3 or not one.isascii() for one in shared)
    return (id, words) if is_about_it else ("", text)


def _terms_like_ids(draft: str) -> set[str]:
    return {term for term in _TERM.findall(draft) if not says_it_stands(term)}
