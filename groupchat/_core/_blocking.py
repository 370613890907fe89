"""Crossing between blocking and async code, without touching a notebook's own event loop."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, Self, TypeVar

T = TypeVar("T")


class Blocking:
    """A private event loop. It runs in this thread, or beside it if this thread has a loop."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for `work`. Ctrl-C cancels it, and is raised once it has ended."""
        return self._call(lambda: self._runner.run(work))

    def close(self) -> None:
        """Cancel what is left, wait for it, and close the loop."""
        if not self._loop.is_running():  # It is, after a second Ctrl-C.
            self._call(self._runner.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, function: Callable[[], T]) -> T:
        if asyncio._get_running_loop() is None:
            return function()
        future: Future[T] = Future()
        try:
            _start(future, function)
            return future.result()
        except KeyboardInterrupt:
            if not future.cancel() and not future.done():
                with suppress(RuntimeError):  # The loop has closed meanwhile.
                    self._loop.call_soon_threadsafe(self._cancel)
                wait([future])
            raise

    def _cancel(self) -> None:
        for task in asyncio.all_tasks(self._loop):
            task.cancel()


def off_loop(function: Callable[..., Any]) -> Callable[..., Coroutine[Any, Any, Any]]:
    """`function` as a coroutine function. A blocking one gets a thread of its own."""

    @functools.wraps(function, updated=())
    async def call(*args: Any, **kwargs: Any) -> Any:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        future: Future[Any] = Future()
        _start(future, lambda: function(*args, **kwargs))
        result = await asyncio.wrap_future(future)
        return await result if inspect.isawaitable(result) else result

    return call


def _start(future: Future[T], function: Callable[[], T]) -> None:
    """Settle `future` on a new thread.

    It is a daemon, unlike an executor's: a call that never returns must keep neither a cancelled
    run nor the program from ending.
    """

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration as error:  # An asyncio future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
