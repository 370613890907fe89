"""Stopping when more rounds no longer help."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from groupchat import ChatState, Message, Point, Stop, Termination
from groupchat.checks import require_int

from ._shared import clip, reviewers


@dataclass(frozen=True)
class Stalled(Termination):
    """Stop, as a `limit`, when the reviews have stopped getting anywhere.

    That is when `rounds` rounds in a row closed no must-fix point; when twice as many brought new
    ones as fast as they closed old ones; when the draft came back to an earlier version; or when
    two reviewers pull one passage back and forth. A round is a drafter's turn and its reviews.

    Example:
        ```python
        from groupchat.strategies import Approved, MaxTurns, Stalled

        termination = Approved() | Stalled() | MaxTurns(30)
        ```
    """

    rounds: int = 2

    def __post_init__(self) -> None:
        require_int("Stalled's rounds", self.rounds)

    def __call__(self, state: ChatState) -> Stop | None:
        rounds = [one for one in _rounds(state) if one.is_complete]
        last, longer = rounds[-self.rounds :], rounds[-2 * self.rounds :]
        points = [point for turn in state.turns for point in turn.points if point.must_fix]
        first, second, again = _tug(points, state)
        if back_to := _returned_to(state):
            why = f"the draft came back to version {back_to}"
            first, second = (first, second) if first else _last_words(points, back_to)
        elif again:
            why = "a passage is going back and forth"
        elif len(last) == self.rounds and all(one.closes_nothing for one in last):
            why = f"{_counted(self.rounds)} closed no must-fix point"
        elif len(longer) == 2 * self.rounds and all(one.gains_nothing for one in longer):
            why = f"{_counted(2 * self.rounds)} raised must-fix points as fast as they closed them"
        else:
            return None
        if first and second:
            why += f". {_quoted(first)}, but {_quoted(second)}. Settle it, and resume"
        return Stop("stalled", why, "limit")


@dataclass
class _Round:
    """The must-fix points of those who reviewed in it, before and after, each with its weight."""

    awaited: set[str] = field(default_factory=set)  # Objectors who are still to review.
    before: dict[str, int] = field(default_factory=dict)
    after: dict[str, int] = field(default_factory=dict)
    reviewed: set[str] = field(default_factory=set)

    @property
    def is_complete(self) -> bool:
        return bool(self.reviewed) and not self.awaited

    @property
    def closes_nothing(self) -> bool:
        return bool(self.before) and self.before.keys() <= self.after.keys()

    @property
    def gains_nothing(self) -> bool:
        return 0 < sum(self.before.values()) <= sum(self.after.values())


def _rounds(state: ChatState) -> Iterator[_Round]:
    team, drafters = {agent.name for agent in reviewers(state, None)}, state.drafters
    open_by: dict[str, dict[str, int]] = {}
    current = _Round()
    for turn in state.turns:
        if (name := turn.speaker) in drafters and current.reviewed:
            current.awaited.clear()
            yield current
            current = _Round({who for who, points in open_by.items() if points})
        elif name in team and (turn.verdict or turn.points):
            if name not in current.reviewed:
                current.before |= open_by.get(name, {})
            open_by[name] = _must_fix(turn)
            current.reviewed.add(name)
            current.awaited.discard(name)
            current.after = {id: n for who in current.reviewed for id, n in open_by[who].items()}
    yield current


def _must_fix(review: Message) -> dict[str, int]:
    """A rejection in prose is one point, which weighs as much as it has sentences."""
    sentences = len(re.findall(r"[^\s\d.!?。！？][^.!?。！？\n]*", review.text))
    points = [point for point in review.points if point.must_fix]
    if not points and review.verdict == "revise":  # A first release's transcript has no points.
        return {f"{review.speaker}: {review.text}": sentences}
    return {p.id: sentences if p.text == review.text.strip() else 1 for p in points}


def _returned_to(state: ChatState) -> int | None:
    """The number of an earlier version in scope that the draft has changed back to."""
    written = sum(turn.is_draft for turn in state.turns)
    if not any(turn.is_draft for turn in state.latest):
        return None
    *earlier, now = state.versions[-written - 1 :]
    if not earlier or earlier[-1].text == now.text:
        return None
    return next((version.number for version in earlier if version.text == now.text), None)


def _tug(points: Sequence[Point], state: ChatState) -> tuple[Point | None, Point | None, bool]:
    """Two reviewers' points, each on the wording that the other's fix brought about.

    The last item says whether the first of them has now been raised again.
    """
    quoting = [*{point.id: point for point in points if point.quote}.values()][-40:]
    texts = {version.number: version.text for version in state.versions}
    for first, second in combinations(quoting, 2):
        if first.author == second.author or first.version >= second.version:
            continue
        old, new, now = str(first.quote), str(second.quote), state.draft or ""
        was_swapped = old not in texts[second.version] and new not in texts[first.version]
        if was_swapped and old in now and new not in now:
            again = (p for p in quoting if (p.author, p.quote) == (first.author, old))
            return first, second, any(point.version > second.version for point in again)
    return None, None, False


def _last_words(points: Sequence[Point], version: int) -> tuple[Point | None, Point | None]:
    """The objection to the version that has come back, and another's to what replaced it."""
    first = next((point for point in points if point.version == version), None)
    others = (p for p in reversed(points) if first and p.author != first.author)
    return first, next((point for point in others if point.version > version), None)


def _counted(rounds: int) -> str:
    return "a round" if rounds == 1 else f"{rounds} rounds in a row"


def _quoted(point: Point) -> str:
    return f"{point.author} says ({point.id}): {clip(point.text, 300).rstrip('.')}"
