"""Embedding requests within a run: admitted by its budgets, and logged as `Call`s."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from .._core._events import Call
from .._core._metering import METER, EmbeddingRequest, Unmetered, Vectors
from .._core._tokens import estimate_tokens, max_likely_tokens, measure
from .._core._usage import Usage
from ._caller import ModelCaller, error_type

T = TypeVar("T")


async def with_embeddings(caller: ModelCaller, agent: str, work: Callable[[], Awaitable[T]]) -> T:
    """Do `work`, with what it embeds charged to `agent` or, if that is blank, to the chat."""
    meter = _Meter(caller, agent)
    outer = METER.set(meter)
    try:
        result = await work()
    except BaseException:
        await meter.abandon()
        raise
    finally:
        METER.reset(outer)
    meter.done = True
    return result


class _Meter:
    """The record and the budgets are touched only on the run's own event loop.

    Attributes:
        done: The work has ended well. A task that it left behind is no part of the run.
    """

    def __init__(self, caller: ModelCaller, agent: str) -> None:
        self.caller, self.agent = caller, agent
        self.done = self._abandoned = False
        self._loop = asyncio.get_running_loop()
        self._from_threads: set[asyncio.Task[Any]] = set()

    async def embed(self, request: EmbeddingRequest) -> Vectors:
        if self.done:
            return await Unmetered().embed(request)
        if self._abandoned:
            raise asyncio.CancelledError
        if asyncio.get_running_loop() is self._loop:
            return await self._send(request)
        sent = asyncio.run_coroutine_threadsafe(self._send_for_thread(request), self._loop)
        return await asyncio.wrap_future(sent)

    @contextmanager
    def blocking(self) -> Iterator[None]:
        if self.done or asyncio._get_running_loop() is not self._loop:
            yield
            return
        meter = _BlockedMeter(self)
        outer = METER.set(meter)
        try:
            yield
        finally:
            METER.reset(outer)
            for log, call in meter.calls:
                log(call)

    async def abandon(self) -> None:
        """A thread cannot be stopped, but it can be kept from buying more."""
        self._abandoned = True
        for task in self._from_threads:
            task.cancel()
        if self._from_threads:
            await asyncio.wait(self._from_threads)

    async def _send_for_thread(self, request: EmbeddingRequest) -> Vectors:
        if self._abandoned:
            raise asyncio.CancelledError
        task = asyncio.current_task()
        assert task is not None
        self._from_threads.add(task)
        task.add_done_callback(self._from_threads.discard)
        return await self._send(request)

    async def _send(self, request: EmbeddingRequest) -> Vectors:
        budget, count = self.caller.budget, _most_tokens(request)
        await self.caller.controls.gate()
        await budget.cap(request.model, count, 1)  # A cap of 0 would always fit.
        with budget.hold(request.model, count, 0):
            return await self.attempt(request, lambda log, call: log(call))

    async def attempt(
        self, request: EmbeddingRequest, keep: Callable[[_Log, Call], Any]
    ) -> Vectors:
        """Send `request`, and give `keep` its `Call` with the function that logs it."""
        record, model, began = self.caller.record, request.model, time.monotonic()

        def call(usage: Usage, error: str = "") -> Call:
            usage = replace(usage, cost=model.price(usage) if model.price else None)
            seconds = time.monotonic() - began
            more: dict[str, Any] = {"seconds": seconds, "server": model.server, "error": error}
            return Call("embedding", self.agent, model.name, usage, **more)

        likely = Usage(max(1, estimate_tokens(measure("".join(request.texts)))), estimated=True)
        try:
            vectors, usage = await request.send()
        except BaseException as error:
            billed = getattr(error, "billed", not isinstance(error, Exception))
            log = record.add if billed else record.tell_unbilled
            keep(log, call(likely if billed else Usage(), error_type(error)))
            raise
        keep(record.add, call(usage or likely))
        return vectors


_Log = Callable[[Call], object]


class _BlockedMeter:
    """For code that blocks the run's own loop, which can then neither wait nor log."""

    def __init__(self, meter: _Meter) -> None:
        self._meter = meter
        self.calls: list[tuple[_Log, Call]] = []

    async def embed(self, request: EmbeddingRequest) -> Vectors:
        unlogged = sum(call.usage.input_tokens for _, call in self.calls)
        budget, most = self._meter.caller.budget, Usage(unlogged + _most_tokens(request))
        if not budget.affords(request.model, most.input_tokens, 1):
            price = request.model.price
            budget.admit(replace(most, cost=price(most) if price else None))  # It says which limit.
        return await self._meter.attempt(request, lambda *pair: self.calls.append(pair))

    def blocking(self) -> Any:
        return Unmetered().blocking()


def _most_tokens(request: EmbeddingRequest) -> int:
    return max_likely_tokens(measure("".join(request.texts)), None) + len(request.texts)
