"""An evaluation's total budget.

A run is lent a share of what is left, and enforces it as it does any budget. The shares never add
up to more than there is, so the total is hard however many runs are under way, here or elsewhere.
"""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from .._chat import GroupChat
from .._config._state import ChatState
from .._config._strategy import Allowance, Termination
from .._core._events import Call, Event, Pick, Stop
from .._core._tokens import max_likely_tokens
from .._engine._budget import CAPPED, safety_cap
from .._transcript._transcript import Transcript

OUT_OF_BUDGET = Stop("evaluation_budget", "the evaluation's budget is used up", "limit")


@dataclass(frozen=True)
class Amount:
    """Tokens and USD, and the calls that used them. In a budget, infinity is no limit."""

    tokens: float = 0
    cost: float = 0
    calls: int = 0

    @classmethod
    def of(cls, transcript: Transcript | None) -> Amount:
        """What was paid for a transcript."""
        return cls.paid_in(transcript.events if transcript else ())

    @classmethod
    def paid_in(cls, events: Iterable[Event]) -> Amount:
        """The calls that used tokens and were not replayed. With no price they are free."""
        calls = (event for event in events if isinstance(event, Call) and not event.replayed)
        paid = [call.usage for call in calls if call.usage.total_tokens]
        tokens = sum(usage.total_tokens for usage in paid)
        return cls(tokens, sum(usage.cost or 0.0 for usage in paid), len(paid))

    def __add__(self, other: Amount) -> Amount:
        return Amount(self.tokens + other.tokens, self.cost + other.cost, self.calls + other.calls)

    def __sub__(self, other: Amount) -> Amount:
        return Amount(self.tokens - other.tokens, self.cost - other.cost, self.calls - other.calls)

    def finite(self) -> Amount:
        """With zero in place of no limit."""
        tokens, cost = (part if part < math.inf else 0 for part in (self.tokens, self.cost))
        return Amount(tokens, cost)

    def limits(self) -> tuple[int | None, float | None]:
        """As a token budget and a cost budget."""
        tokens = int(self.tokens) if self.tokens < math.inf else None
        return tokens, self.cost if self.cost < math.inf else None


class Pool:
    """What the evaluation may still spend. Add to `spent` before a loan ends."""

    def __init__(self, tokens: int | None, cost: float | None, slots: int) -> None:
        self.spent = Amount()
        self.fell_short = False  # It could not pay for some run.
        self.exhausted = False  # It lends no more.
        self._total = Amount(tokens or math.inf, cost or math.inf)
        self.slots, self._loans = slots, list[Amount]()
        self._queue, self._returned = asyncio.Lock(), asyncio.Event()
        self._alone = False

    @asynccontextmanager
    async def lend(self, everything: bool) -> AsyncIterator[Amount | None]:
        """An even share, or all that is left once the other runs have ended; `None` if none is."""
        async with self._queue:
            while self._loans and (everything or self._alone):
                self._returned.clear()
                await self._returned.wait()
            free = self._total - sum(self._loans, self.spent)
            ways = 1 if everything else self.slots - len(self._loans)
            share = Amount(free.tokens / ways, free.cost / ways)
            self._loans.append(share.finite())
            self._alone = everything
        try:
            yield None if self.exhausted or share.tokens < 1 or share.cost <= 0 else share
        finally:
            self._loans.remove(share.finite())
            self._returned.set()


class _PaidOnly(Allowance):
    @property
    def _counts_replays(self) -> bool:
        return False


class Share(Termination):
    """A run's share as an allowance, which leaves `chat` to stop where it would without one."""

    def __init__(self, chat: GroupChat, tokens: int | None, cost: float | None) -> None:
        self._chat, self._tokens, self._cost = chat, tokens, cost

    def allowance(self, state: ChatState) -> Allowance:
        """What is left of the share."""
        paid = Amount.paid_in(state._record.run.meter.calls)
        tokens = None if self._tokens is None else self._tokens - int(paid.tokens)
        cost = None if self._cost is None else self._cost - paid.cost
        return _PaidOnly(OUT_OF_BUDGET, tokens=tokens, cost=cost)

    def __call__(self, state: ChatState) -> Stop | None:
        # Any budget lifts the safety cap, and a team that never stops would eat the whole pool.
        chat, record, own = self._chat, state._record, []
        if record.phase:
            stage = chat._stages[record.phase.name]
            own = stage.termination.allowances(ChatState(record, record.phase, stage.agents))
        left = safety_cap(record, chat._termination.allowances(state), own)
        return CAPPED if left is not None and left <= 0 else None


def within_share(chat: GroupChat, tokens: int | None, cost: float | None) -> GroupChat:
    """`chat`, which now also stops when this share is used up."""
    if (tokens, cost) == (None, None):
        return chat
    return chat.replace(termination=chat._termination | Share(chat, tokens, cost))


def cut_short(transcript: Transcript, limit: Amount, since: int) -> int | None:
    """Where `limit` first changed a run: the number of a reply that it cut off, or of the stop."""
    used, ways = Amount(), 1
    for index, call in enumerate(transcript.events):
        if isinstance(call, Pick):
            ways = max(1, len(call.among))
        if not isinstance(call, Call) or call.replayed:
            continue
        usage, ways = call.usage, max(ways, len(call.tool_calls))  # Tools may be subagents.
        used += Amount(usage.total_tokens, usage.cost or 0)
        if call.truncated and index >= since:
            # A call that got all the room there was leaves only the margin on its prompt's count,
            # and the equal parts of the calls that went on beside it.
            margin = 2 * max(max_likely_tokens(call.size, None), usage.input_tokens) + 64
            margin += (ways - 1) * (margin + usage.output_tokens)
            dollars = margin * (usage.cost or 0) / max(1, usage.total_tokens)
            if (limit - used).tokens < margin or (limit - used).cost < dollars:
                return index
    stop = transcript.stop
    return len(transcript.events) - 1 if stop and stop.reason == OUT_OF_BUDGET.reason else None
