"""The versions of a document, the edits that made them, and the points raised on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Edit:
    """A drafter's change: `old`, which occurred once in the draft, became `new`."""

    old: str
    new: str


@dataclass(frozen=True)
class Point:
    """One objection or suggestion of a reviewer's.

    Attributes:
        id: Such as `P3`; unique in a transcript.
        must_fix: It stands in the way of its author's approval.
        quote: The passage that it quotes, if that was in the draft.
        version: The `number` of the version that it was raised on.
        status: Only its author closes it: as `fixed` after a change, as `withdrawn` after none.
    """

    id: str
    author: str
    must_fix: bool
    text: str
    quote: str | None = None
    version: int = 0
    status: Literal["open", "fixed", "withdrawn"] = "open"


@dataclass(frozen=True)
class Version:
    """One version of the document, and where it stood when it was last the draft.

    Attributes:
        number: From 1.
        author: A drafter's name, or `user` for a document that was given.
        approvals: Who approved this very text. `rejections`: who sent it back.
    """

    number: int
    text: str = field(repr=False)
    author: str
    approvals: frozenset[str] = frozenset()
    rejections: frozenset[str] = frozenset()
    open_points: tuple[Point, ...] = ()


def best_of(versions: Sequence[Version]) -> Version:
    """The last, unless it was rejected and others had more approvals: then the latest with most."""
    last = versions[-1]
    best = max(reversed(versions), key=lambda version: len(version.approvals))
    return best if last.rejections else last
