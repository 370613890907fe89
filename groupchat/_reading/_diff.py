"""What changed between two texts, word by word. rapidfuzz does the aligning."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from ._words import count_words, split_words

# The shortest diff takes a bit of memory for each pair of words, so it is found part by part.
_PART = 8_000
_ANCHOR = 4  # So many equal words in a row are no chance match, and a part may end among them.
_MAX_PAIRS = 25_000**2
_MAX_EDITS = 20_000  # Aligning takes time in proportion to this and to the length.


@dataclass(frozen=True)
class Change:
    """A stretch of both texts. If `same`, it has the same words, though maybe other spacing."""

    old: str
    new: str
    same: bool


def word_diff(before: str, after: str) -> list[Change]:
    """The stretches that are the same and that differ, in turn.

    The `old`s join to `before` and the `new`s to `after`. A word takes the space that follows it.
    """
    if before == after or not (before.strip() or after.strip()):
        return [Change(before, after, True)] if before or after else []
    ids: dict[str, int] = {}
    (old, old_ends), (new, new_ends) = _pieces(before, ids), _pieces(after, ids)
    changes, old_at, new_at = [], 0, 0
    for same, steps in groupby(diff_steps(old, new), lambda step: step[0]):
        *_, (_, old_count, new_count) = steps
        old_end, new_end = old_ends[old_count], new_ends[new_count]
        changes.append(Change(before[old_at:old_end], after[new_at:new_end], same))
        old_at, new_at = old_end, new_end
    return changes


def words_changed(before: str, after: str) -> tuple[int, int]:
    """How many words were added, and how many removed. A word that moved is both."""
    return count_changed(word_diff(before, after))


def count_changed(changes: list[Change]) -> tuple[int, int]:
    """How many words `changes` add, and how many they remove."""
    changed = [change for change in changes if not change.same]
    return sum(count_words(c.new) for c in changed), sum(count_words(c.old) for c in changed)


def _pieces(text: str, ids: dict[str, int]) -> tuple[list[int], list[int]]:
    """A number for each word or lone punctuation mark, and where the first n of them end."""
    pieces, starts, at = [], [], 0
    for word in [*split_words(text), ""]:
        start = text.index(word, at) if word else len(text)
        for place in range(at, start):
            if not text[place].isspace():
                pieces.append(text[place])
                starts.append(place)
        pieces.append(word)
        starts.append(start)
        at = start + len(word)
    if len(starts) > 1:
        starts[0] = 0
    return [ids.setdefault(piece, len(ids)) for piece in pieces[:-1]], starts


def diff_steps(old: list[int], new: list[int]) -> Iterator[tuple[bool, int, int]]:
    """For each stretch: whether it is the same, and where it ends in `old` and in `new`."""
    from rapidfuzz.distance import Indel, Levenshtein

    for (a, b), (a_end, b_end) in pairwise(_cuts(old, new)):
        parts = old[a:a_end], new[b:b_end]
        small = (a_end - a) * (b_end - b) <= _MAX_PAIRS
        for step in Indel.opcodes(*parts) if small else Levenshtein.opcodes(*parts, score_hint=64):
            yield step.tag == "equal", a + step.src_end, b + step.dest_end


def _cuts(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """Places that correspond in both texts, by an alignment that is rougher but needs no memory."""
    from rapidfuzz.distance import Levenshtein

    cuts = [(0, 0)]
    if len(old) * len(new) > _MAX_PAIRS:
        if Levenshtein.distance(old, new, score_cutoff=_MAX_EDITS, score_hint=64) > _MAX_EDITS:
            return _even_cuts(old, new)
        for step in Levenshtein.opcodes(old, new, score_hint=64):
            anchor = step.tag == "equal" and step.src_end - step.src_start >= _ANCHOR
            if anchor and step.src_end - cuts[-1][0] >= _PART:
                cuts.append((step.src_end - _ANCHOR // 2, step.dest_end - _ANCHOR // 2))
    return [*cuts, (len(old), len(new))]


def _even_cuts(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """Equal shares of what lies between the common start and end. The diff may then be too long."""
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    a, b = len(old) - start - end, len(new) - start - end
    parts = max(a, b) // _PART + 1
    between = [(start + a * n // parts, start + b * n // parts) for n in range(parts + 1)]
    return [(0, 0), *between, (len(old), len(new))]
