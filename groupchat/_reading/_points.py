"""Which points a review raises, and which of its author's earlier ones it repeats."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from .._core._document import Document
from .._core._events import Verdict
from .._core._versions import Point
from ._objections import RawPoint, read_points
from ._outline import Outline
from ._passages import Passages
from ._point_ids import says_it_stands, split_id, standing_ids
from ._words import count_words

_QUOTED = re.compile(
    r'"([^"\n]+)"|“([^“”\n]+)”|「([^「」\n]+)」|«([^«»\n]+)»|`([^`\n]+)`'
    r"|‘([^‘’\n]+)’|(?<!\w)'([^'\n]+)'(?!\w)"
)
_ALIKE = 0.7
MAX_POINTS = 200  # In one review. Any more are kept as the text of the last.


def points_of(
    author: str,
    text: str,
    verdict: Verdict | None,
    data: Any,
    document: Document,
    next_id: int,
    knows_ids: bool,
) -> tuple[Point, ...]:
    """The points that stand after this review. New ones are numbered from `next_id`.

    A check is shown no ids, so what looks like one in its words is none.
    """
    own = {point.id: point for point in document.open_points if point.author == author}
    draft, stated = Passages(document.text or ""), _stated(text, data, own)
    named = standing_ids(text, verdict, (one.text for one in stated)) if own and knows_ids else ()
    standing = {id: own[id] for id in named if id in own}
    fresh = []
    for raw in stated:
        id, words = split_id(raw.text, own) if knows_ids else ("", raw.text)
        point = Point("", author, raw.must_fix, words, _quote(words, draft), len(document.versions))
        if same := own.get(id) if id else _repeated(point, own, standing):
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


def _stated(text: str, data: Any, own: dict[str, Point]) -> list[RawPoint]:
    if hasattr(data, "must_fix") and hasattr(data, "suggestions") and hasattr(data, "verdict"):
        items = [(True, item) for item in data.must_fix] + [(False, i) for i in data.suggestions]
        if all(hasattr(item, "position") for _, item in items):
            return [RawPoint(must, _item_text(one.position, one.text, own)) for must, one in items]
    points = read_points(text) if "\n" in text or ":" in text or "：" in text else []
    if len(points) > MAX_POINTS:
        rest = points[MAX_POINTS - 1 :]
        merged = RawPoint(any(one.must_fix for one in rest), "\n".join(one.text for one in rest))
        points[MAX_POINTS - 1 :] = [merged]
    return points


def _item_text(position: str, text: str, own: dict[str, Point]) -> str:
    if not position or split_id(text, own)[0]:
        return text
    is_marked = not split_id(position, own)[1] or _QUOTED.search(position)
    return f"{position}: {text}" if is_marked else f'"{position}": {text}'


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
    return words <= 2 or (words <= 6 and says_it_stands(text))
