"""Tokens and what they cost."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING

from ._errors import ConfigError

if TYPE_CHECKING:
    from ._events import Call


@dataclass(frozen=True)
class Usage:
    """The tokens of one call, or of many.

    Attributes:
        input_tokens: The whole prompt, cached tokens included.
        output_tokens: The whole reply, reasoning included.
        cached_tokens: The part of the input that was read from a prompt cache.
        cache_write_tokens: The part of the input that was written to one.
        cost: In USD; `None` if a price is unknown.
        estimated: Some of the tokens were counted by us, because no server reported them.
        by_agent: On a total: the calls made for each agent's turns.
        by_purpose: On a total: `turn`, `selection`, `termination`, `summary` and `guard`.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    _: KW_ONLY
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    estimated: bool = False
    by_agent: Mapping[str, Usage] = field(default_factory=dict, repr=False, hash=False)
    by_purpose: Mapping[str, Usage] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        for name in ("cached_tokens", "cache_write_tokens"):
            count = getattr(self, name) or 0  # Providers' SDKs give None where nothing is cached.
            if not hasattr(count, "__int__"):
                raise ConfigError(f"Usage has {name}={count!r}. Give a number, or leave it out.")
            object.__setattr__(self, name, int(count))

    @property
    def total_tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Price:
    """USD per million tokens, for a model that no table knows.

    Reading from and writing to a prompt cache cost the same as other input unless stated.
    """

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        for name, rate in vars(self).items():
            optional = rate is None and name.startswith("cache")
            if not optional and not (isinstance(rate, int | float) and rate >= 0):
                raise ConfigError(
                    f"Price's {name} is {rate!r}. Give USD per million tokens, 0 or more."
                )

    def __call__(self, usage: Usage) -> float:
        """What `usage` costs, in USD."""
        read = self.input if self.cached is None else self.cached
        write = self.input if self.cache_write is None else self.cache_write
        plain = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        return (
            plain * self.input
            + usage.cached_tokens * read
            + usage.cache_write_tokens * write
            + usage.output_tokens * self.output
        ) / 1e6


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
