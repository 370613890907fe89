"""Enforcing allowances: turns, time, tokens and money."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from .._config._chat_config import TURN_CAP
from .._config._strategy import Allowance
from .._core._events import Halt, Stop
from .._core._model_info import ModelInfo
from .._core._record import Record
from .._core._totals import Scope
from .._core._usage import Usage

CAPPED = Stop(
    "turn_cap",
    "the safety cap ended a run that nothing else bounds; add MaxTurns or a budget to go further",
    "limit",
)
_ENDLESS = sys.maxsize  # The turns that are left where nothing limits them.
MIN_OUTPUT_TOKENS = 32  # The fewest output tokens that are worth a call.
_FAIR = 8192  # Parallel calls go one by one rather than take shares that might cut a reply.

T = TypeVar("T")


@dataclass
class Limit:
    """How many seconds are left until `stop` ends the run or, if `in_phase`, the phase."""

    left: float
    stop: Stop
    in_phase: bool
    clock: asyncio.Timeout | None = None

    @property
    def is_up(self) -> bool:
        """Whether it has interrupted the work that it times."""
        return self.clock is not None and self.clock.expired()


@dataclass
class _Ceiling:
    """The totals of the record at which `stop` applies. What is not limited is infinite."""

    tokens: float
    cost: float
    stop: Stop
    in_phase: bool
    counts_replays: bool


async def timed(work: Awaitable[T], seconds: Limit) -> T:
    """Await `work`, and halt when the time is up."""
    try:
        async with asyncio.timeout(seconds.left) as clock:
            seconds.clock = clock
            return await work
    except TimeoutError:
        if not clock.expired():
            raise
        raise Halt(seconds.stop, seconds.in_phase) from None


class Budget:
    """What a run may still spend. A subagent's spending comes out of the outer ones' too."""

    def __init__(self, record: Record, outer: Budget | None = None) -> None:
        self._record, self._outer = record, outer
        self.depth: int = outer.depth + 1 if outer else 0
        self.turns = _ENDLESS
        self.out_of_turns = (CAPPED, False)  # The `Halt` for when `turns` are used up.
        self.seconds: Limit | None = None
        self.metered = False
        self._ceilings: list[_Ceiling] = []
        self._calls_at_renewal = 0
        self._held_tokens, self._held_cost = 0, 0.0
        self._flying, self._branches = 0, 1
        self._landed = asyncio.Event()

    @property
    def _chain(self) -> tuple[Budget, ...]:
        return (self, *self._outer._chain) if self._outer else (self,)

    @property
    def _root(self) -> Budget:
        return self._outer._root if self._outer else self

    def renew(self, chat: Sequence[Allowance], phase: Sequence[Allowance]) -> None:
        """Take the allowances for the next step. Of two equal limits, the chat's counts."""
        self.turns, self.seconds, self._ceilings = _ENDLESS, None, []
        self._calls_at_renewal = len(self._record.totals.meter.calls)
        for left in chat:
            self._take(left, False)
        for left in phase:
            self._take(left, True)
        self.metered = bool(self._ceilings or (self._outer and self._outer.metered))

    def apply_safety_cap(self, chat: Sequence[Allowance], phase: Sequence[Allowance]) -> None:
        """Limit the turns of a run that these allowances do not bound."""
        cap = safety_cap(self._record, chat, phase)
        if cap is not None and cap < self.turns:
            self.turns, self.out_of_turns = cap, (CAPPED, False)

    def _take(self, left: Allowance, in_phase: bool) -> None:
        if left.turns is not None and left.turns < self.turns and not left._is_cap:
            self.turns, self.out_of_turns = left.turns, (left.stop, in_phase)
        if left.seconds is not None and not (self.seconds and self.seconds.left <= left.seconds):
            self.seconds = Limit(left.seconds, left.stop, in_phase)
        if left.tokens is not None or left.cost is not None:
            tokens = inf if left.tokens is None else self._record.totals.tokens + left.tokens
            cost = inf if left.cost is None else self._record.totals.cost + left.cost
            self._ceilings.append(_Ceiling(tokens, cost, left.stop, in_phase, left._counts_replays))

    async def cap(self, model: ModelInfo, count: int, wanted: int, alone: bool = False) -> int:
        """The output cap for a prompt of at most `count` tokens. `hold` it before any await.

        Args:
            alone: Wait for parallel calls, and take all that they leave rather than a share.

        Raises:
            Halt: No useful reply fits.
        """
        root = self._root
        while True:
            room, _ = self._room(model, count, max(1, root._branches - root._flying))
            if room >= (wanted if alone else min(wanted, _FAIR)):
                return min(wanted, room)
            if not root._flying:
                room, halt = self._room(model, count, 1)
                if halt and room < min(wanted, MIN_OUTPUT_TOKENS):
                    raise halt
                return min(wanted, room)
            root._landed.clear()
            await root._landed.wait()

    def affords(self, model: ModelInfo, count: int, cap: int) -> bool:
        """Whether such a call would fit if nothing were set aside for parallel ones."""
        return self._room(model, count, 1, held=False)[0] >= cap

    def admit(self, usage: Usage) -> None:
        """Halt unless a call whose usage is known, because it is replayed, fits."""
        for budget, ceiling in self._all_ceilings():
            totals = budget._record.totals
            tokens = totals.tokens + budget._held_tokens + usage.total_tokens
            cost = totals.cost + budget._held_cost + (usage.cost or 0)
            if ceiling.counts_replays and (tokens > ceiling.tokens or cost > ceiling.cost):
                raise Halt(ceiling.stop, ceiling.in_phase, budget.depth)

    def require(self, tokens: int, cost: float, why: str) -> None:
        """Halt, saying `why`, unless this much is left. Calls under way are not counted."""
        for budget, ceiling in self._all_ceilings():
            totals = budget._record.totals
            if not ceiling.counts_replays:
                continue  # The round may be replayed, and so be free.
            if totals.tokens + tokens > ceiling.tokens:
                left = f"{max(0, ceiling.tokens - totals.tokens):,} are left"
            elif totals.cost + cost > ceiling.cost:
                left = f"${max(0, ceiling.cost - totals.cost):.3g} is left"
            else:
                continue
            stop = ceiling.stop._with_note(f"{why}, and {left}")
            raise Halt(stop, ceiling.in_phase, budget.depth)

    def _all_ceilings(self) -> Iterator[tuple[Budget, _Ceiling]]:
        return ((budget, ceiling) for budget in self._chain for ceiling in budget._ceilings)

    def _used(self, ceiling: _Ceiling, held: bool) -> tuple[int, float]:
        """The tokens and cost that count toward `ceiling`; if `held`, with what is set aside."""
        totals = self._record.totals
        lately = () if ceiling.counts_replays else totals.meter.calls[self._calls_at_renewal :]
        free = [call.usage for call in lately if call.replayed]
        return (
            totals.tokens - sum(usage.total_tokens for usage in free) + held * self._held_tokens,
            totals.cost - sum(usage.cost or 0 for usage in free) + held * self._held_cost,
        )

    def _room(
        self, model: ModelInfo, count: int, shares: int, held: bool = True
    ) -> tuple[int, Halt | None]:
        """The output tokens that fit in one of `shares`, and the `Halt` for when they are few."""
        least, halt = 2**31, None
        for budget, ceiling in self._all_ceilings():
            room, (used, paid) = least, budget._used(ceiling, held)
            if ceiling.tokens < inf:
                room = int(ceiling.tokens - used) // shares - count
            if ceiling.cost < inf:
                prompt, each = _rates(model, count, strict=True)
                free = (ceiling.cost - paid) / shares - prompt
                room = min(room, int(free / each) - 1 if each else room if free >= 0 else 0)
            if room < min(least, MIN_OUTPUT_TOKENS):
                why = f"the next call's prompt, up to {count:,} tokens, leaves no room for a reply"
                halt = Halt(ceiling.stop._with_note(why), ceiling.in_phase, budget.depth)
            least = min(least, room)
        return least, halt

    @contextmanager
    def hold(self, model: ModelInfo, count: int, cap: int, flying: bool = True) -> Iterator[None]:
        """Set aside the most that a call can cost, until it is in the record."""
        priced = any(ceiling.cost < inf for _, ceiling in self._all_ceilings())
        prompt, each = _rates(model, count) if priced else (0.0, 0.0)
        self._shift(count + cap, prompt + cap * each, flying)
        try:
            yield
        finally:
            self._shift(-count - cap, -prompt - cap * each, -flying)
            self._root._landed.set()

    def _shift(self, tokens: int, cost: float, flying: int) -> None:
        self._root._flying += flying
        for budget in self._chain:
            budget._held_tokens += tokens
            budget._held_cost += cost

    @contextmanager
    def branch(self, ways: int) -> Iterator[None]:
        """Share what is left between `ways` things that go on at once."""
        self._root._branches += ways - 1
        try:
            yield
        finally:
            self._root._branches -= ways - 1


def _rates(model: ModelInfo, count: int, strict: bool = False) -> tuple[float, float]:
    """The most that a prompt can cost, and the cost of each output token after it."""
    price = model.require_price() if strict else model.price
    if price is None:
        return 0.0, 0.0
    prompt = price(Usage(count, 0))
    written = price(Usage(count, 0, cache_write_tokens=count))
    return max(prompt, written), (price(Usage(count, 1000)) - prompt) / 1000


def safety_cap(record: Record, chat: Sequence[Allowance], phase: Sequence[Allowance]) -> int | None:
    """The turns left under the safety cap, or `None` where an allowance bounds the run."""
    if _bounds(record, record.run, chat):
        return None
    scope, moved = record.run, chat
    # A phase's own limits bound its first visit. Only the chat's can bound a loop of `goto`s.
    if record.phase and record.visits[str(record.phase.name)] == 1:
        if _bounds(record, record.phase, phase):
            return None
        scope, moved = record.phase, (*chat, *phase)
    usual = TURN_CAP - (len(record.history.turns) - scope.first_turn)
    return max([usual, *(left.turns for left in moved if left.turns is not None)])


def _bounds(record: Record, scope: Scope, allowances: Sequence[Allowance]) -> bool:
    lately = max(scope.first_turn, len(record.history.turns) - TURN_CAP)
    for left in allowances:
        if left.seconds is not None or (left.turns is not None and not left._is_cap):
            return True
        # A budget bounds nothing while the chat is free.
        if (left.tokens is not None and record.totals.metered_at >= lately) or (
            left.cost is not None and record.totals.paid_at >= lately
        ):
            return True
    return False
