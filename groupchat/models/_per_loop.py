"""Keeping clients for the event loop that made them, since they cannot serve another."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack
from typing import Generic, TypeVar

T = TypeVar("T")


class PerLoop(Generic[T]):
    """One value for each event loop. `make` gets a stack that is closed when the loop ends."""

    def __init__(self, make: Callable[[AsyncExitStack], T]) -> None:
        self._make = make
        self._kept: dict[asyncio.AbstractEventLoop, tuple[T, object]] = {}

    async def get(self) -> T:
        """The running loop's value."""
        loop = asyncio.get_running_loop()
        if loop not in self._kept:
            for closed in filter(lambda other: other.is_closed(), list(self._kept)):
                self._kept.pop(closed, None)
            life = self._life(loop)
            self._kept[loop] = await anext(life), life
        return self._kept[loop][0]

    async def _life(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[T, None]:
        # A loop has no shutdown hook, but it does finish the generators that it has started.
        async with AsyncExitStack() as closing:
            try:
                yield self._make(closing)
            finally:
                self._kept.pop(loop, None)
