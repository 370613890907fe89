"""Which points a review raises, and which of its author's earlier ones it repeats."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._core._document import Document
from .._core._events import Verdict
from .._core._versions import Point
from ._objections import RawPoint, read_points
from ._outline import Outline
from ._passages import Passages
from ._words import count_words

_ID = re.compile(r"(?<![A-Za-z0-9])P\d{1,6}(?![A-Za-z0-9])")
_LEADING_ID = re.compile(r"(P\d{1,6})\W*+")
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
_QUOTED = re.compile(
    r'"([^"\n]+)"|“([^“”\n]+)”|「([^「」\n]+)」|«([^«»\n]+)»|`([^`\n]+)`'
    r"|‘([^‘’\n]+)’|(?<!\w)'([^'\n]+)'(?!\w)"
)
_ALIKE = 0.7
MAX_POINTS = 200  # In one review. Any more are kept as the text of the last.


def points_of(
    author: str, text: str, verdict: Verdict | None, data: Any, document: Document, next_id: int
) -> tuple[Point, ...]:
    """The points that stand after this review. New ones are numbered from `next_id`."""
    own = {point.id: point for point in document.open_points if point.author == author}
    draft, stated = Passages(document.text or ""), _stated(text, data)
    standing = {id: own[id] for id in _named(text, verdict) if id in own} if own else {}
    fresh = []
    for raw in stated:
        named = _LEADING_ID.match(raw.text)
        words = raw.text[named.end() :] if named else raw.text
        point = Point("", author, raw.must_fix, words, _quote(words, draft), len(document.versions))
        if same := own.get(named[1]) if named else _repeated(point, own, standing):
            standing[same.id] = replace(same, must_fix=raw.must_fix)
        elif words:
            fresh.append(point)
    if verdict == "revise" and not any(point.must_fix for point in (*standing.values(), *fresh)):
        prose = Point("", author, True, text.strip(), _quote(text, draft), len(document.versions))
        kept, is_new = _kept_by_prose(prose, own, draft, document.prose_points)
        standing |= kept
        fresh += [prose] * is_new
    numbered = (replace(point, id=f"P{number}") for number, point in enumerate(fresh, next_id))
    return (*standing.values(), *numbered)


def _stated(text: str, data: Any) -> list[RawPoint]:
    if hasattr(data, "must_fix") and hasattr(data, "suggestions") and hasattr(data, "verdict"):
        items = [(True, item) for item in data.must_fix] + [(False, i) for i in data.suggestions]
        if all(hasattr(item, "position") for _, item in items):
            return [RawPoint(must, _item_text(item.position, item.text)) for must, item in items]
    points = read_points(text) if "\n" in text or ":" in text or "：" in text else []
    if len(points) > MAX_POINTS:
        rest = points[MAX_POINTS - 1 :]
        merged = RawPoint(any(one.must_fix for one in rest), "\n".join(one.text for one in rest))
        points[MAX_POINTS - 1 :] = [merged]
    return points


def _item_text(position: str, text: str) -> str:
    if not position or _LEADING_ID.match(text):
        return text
    is_marked = _LEADING_ID.fullmatch(position) or _QUOTED.search(position)
    return f"{position}: {text}" if is_marked else f'"{position}": {text}'


def _named(text: str, verdict: Verdict | None) -> Iterator[str]:
    """The ids that the review names as still standing, in any words."""
    for clause in _CLAUSE_END.split(text) if _ID.search(text) else ():
        if _NONE_STANDS.search(clause):
            continue
        if _STANDS.search(clause) or not (verdict == "approved" or _SETTLED.search(clause)):
            yield from _ID.findall(clause)


def _quote(text: str, draft: Passages) -> str | None:
    """The first quotation in `text` that is in the draft, as it stands there."""
    for quoted in _QUOTED.finditer(text[:5000]):
        words = quoted[quoted.lastindex or 0]
        for passage in (words, words.strip(".,;:…。， ")):
            if spans := draft.find(passage):
                return draft.text[slice(*spans[0])]
    return None


def _repeated(point: Point, own: dict[str, Point], taken: dict[str, Point]) -> Point | None:
    """The open point that `point` makes again, without its id."""
    scores = ((_likeness(point, one), one) for id, one in own.items() if id not in taken)
    score, best = max(scores, key=lambda pair: pair[0], default=(0.0, None))
    return best if score >= _ALIKE else None


def _likeness(new: Point, old: Point) -> float:
    if new.text == old.text:
        return 1.0
    if new.quote and old.quote and new.quote != old.quote:
        return 0.0
    # One passage may have two faults, so what is said of it must agree too.
    said, said_before = (point.text.replace(old.quote or "", "") for point in (new, old))
    if new.quote and old.quote and _is_bare(said):
        return _ALIKE
    if re.findall(r"\d+", said) != re.findall(r"\d+", said_before):
        return 0.0  # "Section 3 has no source" is not "Section 4 has no source".
    one, other = Outline(said), Outline(said_before)
    return max(one.share_from(other), other.share_from(one))


def _kept_by_prose(
    prose: Point, own: dict[str, Point], draft: Passages, earlier_prose: frozenset[str]
) -> tuple[dict[str, Point], bool]:
    """The must-fix points that a rejection in prose keeps open, and whether it is a new one."""
    must = {id: point for id, point in own.items() if point.must_fix}
    if must and _is_bare(prose.text):
        return must, False
    kept, is_new = {}, True
    for id, point in must.items():
        # Prose that says only some of what the last review said has let the rest go.
        says_less = id in earlier_prose and len(prose.text) < 0.9 * len(point.text)
        if _likeness(prose, point) >= _ALIKE and not says_less:
            kept[id], is_new = point, False
        elif id not in earlier_prose and point.quote and draft.find(point.quote):
            kept[id] = point
    return kept, is_new


def _is_bare(text: str) -> bool:
    """Whether a rejection gives no reason of its own: "REVISE", or "Still not fixed. REVISE"."""
    words = count_words(text)
    return words <= 2 or (words <= 6 and bool(_STANDS.search(text)))
