"""What genai-prices knows of a model: its price and its window."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from .._core._usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


@dataclass(frozen=True)
class Listing:
    """A model's entry in genai-prices. Call it with one call's usage for the cost in USD.

    Attributes:
        context: What selects a tier of prices, such as `service_tier` and `speed`.
        hour_cache: Cache writes are kept for an hour, which costs more.
    """

    name: str
    info: ModelInfo = field(repr=False, compare=False)
    context: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    hour_cache: bool = field(default=False, repr=False)

    def __call__(self, usage: Usage, searches: int = 0) -> float:
        import genai_prices

        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=usage.cache_write_tokens if self.hour_cache else 0,
            web_searches=searches,
        )
        rates = self.info.get_prices(datetime.now(UTC), self.context)
        return float(rates.calc_price(counts)["total_price"])

    def under(self, fields: Mapping[str, Any]) -> Listing:
        """The entry for calls with these fields, of a request or of a reply."""
        words = {name: value for name, value in fields.items() if isinstance(value, str)}
        cache = fields.get("cache_control")
        for_an_hour = self.hour_cache or (isinstance(cache, dict) and cache.get("ttl") == "1h")
        return replace(self, context={**self.context, **words}, hour_cache=for_an_hour)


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
