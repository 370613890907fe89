"""Tokens and what they cost."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field

from ._errors import ConfigError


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
        by_purpose: On a total: `turn`, `selection`, `termination`, `summary`, `guard` and
            `embedding`.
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


def why_no_price(models: Iterable[str]) -> str:
    """Why a cost is unknown, and how to make it known. Blank for no `models`."""
    if not (names := ", ".join(dict.fromkeys(models))):
        return ""
    return (
        f"No price is known for {names}. Give the model one, in USD per million tokens: "
        "price=Price(input, output) in Python, or price: {input: ..., output: ...} in a team file."
    )
