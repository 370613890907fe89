"""What is known of a model by its name: its price and its window."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from .._usage import Price, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


@dataclass(frozen=True)
class Listing:
    """A model's entry in genai-prices. Call it with one call's usage for the cost in USD."""

    name: str
    info: ModelInfo = field(repr=False, compare=False)
    # The latest rates with their price, unless that depends on the prompt's length.
    _known: list[tuple[object, Price]] = field(
        default_factory=list, init=False, repr=False, compare=False
    )

    def __call__(self, usage: Usage) -> float:
        # The library's own sum takes 0.2 ms, a fifth of a whole turn.
        rates = self.info.get_prices(datetime.now(UTC))
        for known, price in self._known:
            if known is rates:
                return price(usage)
        own = (rates.input_mtok, rates.output_mtok, rates.cache_read_mtok, rates.cache_write_mtok)
        prompt, output, read, write = (_rate(rate, usage.input_tokens) for rate in own)
        price = Price(prompt or 0, output or 0, read, write)
        if not any(hasattr(rate, "tiers") for rate in own):
            self._known[:] = [(rates, price)]
        return price(usage)


@lru_cache(maxsize=256)
def listing(name: str, provider: str, url: str) -> Listing | None:
    """The entry for `name` at whoever runs `url`, or at `provider` if the address is unknown."""
    from genai_prices.data_snapshot import get_snapshot

    table = get_snapshot()
    with suppress(LookupError):
        provider = table.find_provider(None, None, url).id
    try:
        _, info = table.find_provider_model(name, None, provider, None)
    except LookupError:
        return None
    return None if info.get_prices(datetime.now(UTC)).input_mtok is None else Listing(info.id, info)


def _rate(rate: Any, prompt: int) -> float | None:
    if hasattr(rate, "tiers"):  # A long prompt raises the rate of all the call's tokens.
        rate = next((tier.price for tier in reversed(rate.tiers) if prompt > tier.start), rate.base)
    return None if rate is None else float(rate)
