"""A sequence that never changes, and from which a longer one is made without copying it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypeVar, overload

T = TypeVar("T")


@dataclass(eq=False)
class Series(Sequence[T]):
    """The first `_count` items of a list that only grows, and then `_last`, if there is one."""

    _shared: list[T] = field(default_factory=list)
    _count: int = 0
    _last: tuple[T, ...] = ()

    def plus(self, *items: T) -> Series[T]:
        """This series, followed by `items`."""
        if not items:
            return self
        # The list's end is free, unless another series has grown from this one.
        is_free = 0 < self._count == len(self._shared)
        shared = self._shared if is_free else self._shared[: self._count]
        shared += (*self._last, *items[:-1])
        return Series(shared, len(shared), items[-1:])

    def with_last(self, item: T) -> Series[T]:
        """This series, with `item` in place of its last."""
        return Series(self._shared, self._count, (item,))

    def __len__(self) -> int:
        return self._count + len(self._last)

    def __iter__(self) -> Iterator[T]:
        return chain(islice(self._shared, self._count), self._last)

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> tuple[T, ...]: ...
    def __getitem__(self, at: Any) -> Any:
        places = range(self._count + len(self._last))[at]
        if isinstance(places, range):
            return tuple(self[place] for place in places)
        return self._shared[places] if places < self._count else self._last[0]
