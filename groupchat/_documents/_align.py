"""Which lines, words or paragraphs of two versions belong together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, zip_longest

from .._reading._diff import diff_steps
from .._reading._words import terms

_ALIKE = 0.4  # The share of their words that makes one paragraph a version of another.


def stretches(
    old: Sequence[Hashable], new: Sequence[Hashable]
) -> Iterator[tuple[bool, range, range]]:
    """The stretches that are the same and that differ, in turn, as indexes into both."""
    ids: dict[Hashable, int] = {}
    numbered = [[ids.setdefault(item, len(ids)) for item in items] for items in (old, new)]
    old_at = new_at = 0
    for same, steps in groupby(diff_steps(*numbered), lambda step: step[0]):
        *_, (_, old_end, new_end) = steps
        yield same, range(old_at, old_end), range(new_at, new_end)
        old_at, new_at = old_end, new_end


def pair_up(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int | None, int | None]]:
    """The indexes of each paragraph and its new version, in order. `None` where it has none."""
    for same, olds, news in stretches(old, new):
        if same:
            yield from zip(olds, news, strict=True)
            continue
        # Paragraphs that were replaced one for one keep their places, and so their formatting.
        old_at, new_at = olds.start, news.start
        for a, b in _alike([old[at] for at in olds], [new[at] for at in news]):
            yield from zip_longest(range(old_at, olds[a]), range(new_at, news[b]))
            yield olds[a], news[b]
            old_at, new_at = olds[a] + 1, news[b] + 1
        yield from zip_longest(range(old_at, olds.stop), range(new_at, news.stop))


def _alike(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The pairs that a diff of all the words finds to have much in common."""
    if not old or not new or len(old) == len(new) == 1:
        return []
    words = [[terms(text) for text in texts] for texts in (old, new)]
    flat = [[word for text in side for word in text] for side in words]
    owners = [[at for at, text in enumerate(side) for _ in text] for side in words]
    shared: Counter[tuple[int, int]] = Counter()
    for same, olds, news in stretches(*flat):
        if same:
            of_old, of_new = owners[0][olds.start : olds.stop], owners[1][news.start : news.stop]
            shared.update(zip(of_old, of_new, strict=True))
    pairs, old_taken, new_taken = [], set(), set()
    for (a, b), count in shared.most_common():  # No two cross, since the diff keeps the order.
        enough = count >= _ALIKE * min(len(words[0][a]), len(words[1][b]))
        if enough and a not in old_taken and b not in new_taken:
            pairs.append((a, b))
            old_taken.add(a)
            new_taken.add(b)
    return sorted(pairs)
