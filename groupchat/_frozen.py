"""A read-only window on a list that only grows, so that history is never copied."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar, overload

T = TypeVar("T")


class Frozen(Sequence[T]):
    """`items[start:stop]` and then `tail`. It equals a list or tuple of the same items."""

    __slots__ = ("_items", "_start", "_stop", "_tail")

    def __init__(self, items: list[T], start: int, stop: int, tail: Sequence[T] = ()) -> None:
        self._items = items
        self._start = start
        self._stop = stop if stop > start else start
        self._tail = tail

    @property
    def _span(self) -> range:
        return range(self._start, self._stop)

    def __len__(self) -> int:
        return self._stop - self._start + len(self._tail)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice) and not self._tail:
            return [*map(self._items.__getitem__, self._span[index])]
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        at = self._start + range(len(self))[index]
        return self._items[at] if at < self._stop else self._tail[at - self._stop]

    def __iter__(self) -> Iterator[T]:
        return chain(map(self._items.__getitem__, self._span), self._tail)

    def __reversed__(self) -> Iterator[T]:
        return chain(reversed(self._tail), map(self._items.__getitem__, reversed(self._span)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frozen | list | tuple) and list(self) == list(other)

    def __add__(self, other: Iterable[T]) -> list[T]:
        return [*self, *other]

    def __radd__(self, other: Iterable[T]) -> list[T]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(list(self))
