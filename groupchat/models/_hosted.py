"""What every model on a server has, whichever library speaks to it: settings, price and limits."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

from .._core._checks import require_int
from .._core._errors import ConfigError
from .._core._model import ModelError, Request
from .._core._secrets import keep_secret
from .._core._tokens import LONGEST_OUTPUT, PACE
from .._core._usage import Price, Usage
from . import _settings
from ._catalog import Listing
from ._failures import Complaint
from ._gate import Gate

MAX_FORMS = 20  # Of one request, each after a refusal of the one before.


class Refused(Exception):
    """The server answered with an error, which another form of the request may avoid."""

    def __init__(self, complaint: Complaint, failure: ModelError) -> None:
        self.complaint, self.failure = complaint, failure


class Hosted:
    """One object serves any number of chats, threads and event loops."""

    _max_calls: ClassVar[int]  # In flight at once, unless the user says otherwise.
    extra_body: dict[str, Any]

    def __init__(
        self,
        base_url: str | None,
        api_key: str | None,
        timeout: float | None,
        max_retries: int,
        max_concurrency: int | None,
        price: Price | None,
        context_size: int | None,
        max_output_tokens: int | None,
    ) -> None:
        if price is not None and not callable(price):
            raise ConfigError(f"price is {price!r}. Give Price(input, output), in USD per million.")
        require_int("max_retries", max_retries, 0)
        for argument, value in (
            ("max_concurrency", max_concurrency),
            ("context_size", context_size),
            ("max_output_tokens", max_output_tokens),
        ):
            if value is not None:
                require_int(argument, value)
        self.timeout = _settings.seconds(timeout)
        self.max_retries, self.max_concurrency = max_retries, max_concurrency
        self.max_output_tokens = max_output_tokens
        self._url = None if base_url is None else _settings.clean_url("base_url", str(base_url))
        self._key = None if api_key is None else _settings.clean_key("api_key", api_key)
        self._price, self._context_size = price, context_size
        self._gate = Gate(max_concurrency or self._max_calls)
        self._refused_schemas: list[Mapping[str, Any] | None] = []

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Copies must share the limit on calls, and what the server has refused.

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))  # With the gate, which pickling leaves out.
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # A key from the environment is never kept. Each process has its own limit on calls.
        return {name: value for name, value in vars(self).items() if name != "_gate"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _gate=Gate(state["max_concurrency"] or self._max_calls))
        keep_secret(self._key or "")

    @cached_property
    def price(self) -> Callable[[Usage], float] | None:
        """A function from one call's usage to USD; `None` if the price is unknown."""
        return self._price or ((listing := self._listing()) and listing.under(self.extra_body))

    @cached_property
    def context_size(self) -> int | None:
        """The tokens that prompt and reply may take together; `None` if unknown."""
        if self._context_size:
            return self._context_size
        listing = self._listing()
        return listing.info.context_window if listing else None

    def _listing(self) -> Listing | None:
        raise NotImplementedError

    def _remember_schema(self, request: Request) -> None:
        """The fault may lie with this one schema, so others are still sent."""
        self._refused_schemas[:] = [request.output_schema, *self._refused_schemas[:31]]


def note_lost_output(
    error: BaseException, request: Request, received: int, streamed: bool, began: float
) -> None:
    """Tell an `error` that ended a call the `output_tokens` that may be billed.

    Args:
        received: The characters that had arrived.
        began: When the call did, by `time.monotonic`.
    """
    unseen = 0 if streamed else (time.monotonic() - began) * PACE
    written = min(max(received / 3.6, unseen), request.max_tokens or LONGEST_OUTPUT)
    vars(error.failure if isinstance(error, Refused) else error)["output_tokens"] = int(written)
