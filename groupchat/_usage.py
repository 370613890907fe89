"""Tokens and what they cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, SupportsInt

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
        if type(self.cached_tokens) is type(self.cache_write_tokens) is int:
            return
        for name in ("cached_tokens", "cache_write_tokens"):
            count = getattr(self, name) or 0  # Providers' SDKs give None where nothing is cached.
            if not isinstance(count, SupportsInt):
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


# Running sums by (agent, purpose): input, output, cached, cache write, cost, unpriced, estimated.
Tally = dict[tuple[str, str], tuple[int, int, int, int, float, bool, bool]]
_STEP = 16  # A meter keeps a tally every so many calls, so that any total needs few more.


class Meter:
    """Calls, which are summed only when somebody asks: on most turns nobody does."""

    __slots__ = ("_tallies", "calls")

    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self.calls = [*calls]
        self._tallies: dict[int, Tally] = {0: {}}  # By how many calls they cover.

    def total(self, count: int | None = None) -> Usage:
        """The usage of the first `count` calls, or of all."""
        count = len(self.calls) if count is None else count
        kept, mark = self._tallies, count - count % _STEP
        for at in range((len(kept) - 1) * _STEP, mark, _STEP):
            kept[at + _STEP] = _tallied(kept[at], self.calls[at : at + _STEP])
        return _total(_tallied(kept[mark], self.calls[mark:count]))


def _tallied(tally: Tally, calls: Iterable[Call]) -> Tally:
    """A copy of `tally`, with `calls` added."""
    tally = tally.copy()
    for call in calls:
        usage, key = call.usage, (call.agent, call.purpose)
        row = tally.get(key, (0, 0, 0, 0, 0.0, False, False))
        tally[key] = (
            row[0] + usage.input_tokens,
            row[1] + usage.output_tokens,
            row[2] + usage.cached_tokens,
            row[3] + usage.cache_write_tokens,
            row[4] + (usage.cost or 0.0),
            row[5] or usage.cost is None,
            row[6] or usage.estimated,
        )
    return tally


def _total(tally: Tally, split: bool = True) -> Usage:
    """The sum of a tally, and unless `split` is false its parts."""
    sums = [sum(column) for column in zip(*tally.values(), strict=True)] or [0] * 7
    return Usage(
        sums[0],
        sums[1],
        cached_tokens=sums[2],
        cache_write_tokens=sums[3],
        cost=None if sums[5] else float(sums[4]),
        estimated=bool(sums[6]),
        by_agent=_Parts(tally, 0) if split else {},
        by_purpose=_Parts(tally, 1) if split else {},
    )


class _Parts(Mapping[str, Usage]):
    """A tally by agent or by purpose. Budgets read the total every turn, so this is lazy."""

    def __init__(self, tally: Tally, column: int) -> None:
        self._tally, self._column = tally, column

    def __getitem__(self, name: str) -> Usage:
        rows = {key: row for key, row in self._tally.items() if key[self._column] == name}
        if not rows or not name:
            raise KeyError(name)
        return _total(rows, split=False)

    def __iter__(self) -> Iterator[str]:
        return iter({key[self._column]: None for key in self._tally if key[self._column]})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))
