"""The parts of the record that count: for the whole chat, and for one run or phase."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ._events import USER, Call, Event, Memo, Message, Notice, ToolResult, Verdict
from ._usage import Usage


class Meter:
    """Calls, and a running total of their usage."""

    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self.calls = [*calls]
        self._latest = (0, _NOTHING)  # How many calls were last summed, and their total.

    def total(self, count: int | None = None) -> Usage:
        """The usage of the first `count` calls, or of all."""
        count = len(self.calls) if count is None else count
        done, total = latest = self._latest
        if count < done:
            done, total = 0, _NOTHING
        by_agent, by_purpose = dict(total.by_agent), dict(total.by_purpose)
        for call in self.calls[done:count]:
            total = _sum(total, call.usage)
            by_purpose[call.purpose] = _sum(by_purpose.get(call.purpose, _NOTHING), call.usage)
            if call.agent:
                by_agent[call.agent] = _sum(by_agent.get(call.agent, _NOTHING), call.usage)
        if count > latest[0]:
            self._latest = count, replace(total, by_agent={**by_agent}, by_purpose={**by_purpose})
        return replace(total, by_agent=by_agent, by_purpose=by_purpose)


_NOTHING = Usage(cost=0.0)


def _sum(first: Usage, second: Usage) -> Usage:
    return Usage(
        first.input_tokens + second.input_tokens,
        first.output_tokens + second.output_tokens,
        cached_tokens=first.cached_tokens + second.cached_tokens,
        cache_write_tokens=first.cache_write_tokens + second.cache_write_tokens,
        cost=None if first.cost is None or second.cost is None else first.cost + second.cost,
        estimated=first.estimated or second.estimated,
    )


@dataclass
class Totals:
    """What the whole chat has used.

    Attributes:
        cost: Of the calls whose price is known.
        metered_at: How many turns there were at the last call with tokens. `paid_at`: with a cost.
        billed: The last call whose usage a server reported, by model and by model and caller.
    """

    meter: Meter = field(default_factory=Meter)
    tokens: int = 0
    cost: float = 0.0
    metered_at: int = -1
    paid_at: int = -1
    billed: dict[object, Call] = field(default_factory=dict)

    def add(self, call: Call, turns: int) -> None:
        """Count a call that was made after this many `turns`."""
        self.meter.calls.append(call)
        if call.usage.total_tokens:
            self.tokens, self.metered_at = self.tokens + call.usage.total_tokens, turns
        if call.usage.cost:
            self.cost, self.paid_at = self.cost + call.usage.cost, turns
        if not call.usage.estimated and call.size[0]:
            self.billed[call.model] = self.billed[call.model, call.purpose, call.agent] = call


@dataclass
class Scope:
    """A run or a phase so far. Its mappings are replaced, never changed: states share them.

    Attributes:
        first_turn: How many turns the chat had when it began. `began`: how many seconds.
        start: The number of the event that began it.
    """

    first_turn: int = 0
    began: float = 0.0
    name: str | None = None
    start: int = 0
    review_first: bool = False
    meter: Meter = field(default_factory=Meter)
    spoken: dict[str, int] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    tool_results: list[ToolResult] = field(default_factory=list)
    memos: list[Memo] = field(default_factory=list)

    def fold(self, event: Event) -> None:
        """Take the next event into account."""
        match event:
            case Call():
                self.meter.calls.append(event)
            case ToolResult(interrupted=False):
                self.tool_results.append(event)
            case Memo():
                self.memos.append(event)
            case Message(speaker=speaker) if speaker != USER:
                self.spoken = self.spoken | {speaker: self.spoken.get(speaker, 0) + 1}
                if event.verdict:
                    self.verdicts = self.verdicts | {speaker: event.verdict}
            case Notice(kind="skip", agent=agent):
                self.failures = self.failures | {agent: self.failures.get(agent, 0) + 1}
