"""What every provider's model does: hold its settings, and make one attempt at a request."""

from __future__ import annotations

import asyncio
import math
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar
from urllib.parse import urlsplit

from .._core._errors import ConfigError
from .._core._model import ModelError, Reply, Request
from .._core._usage import Price
from . import _catalog, _settings
from ._body import is_reasoning_off, refusal_name, write_body
from ._caps import Caps
from ._clients import Server, stagger
from ._failures import Complaint, connection_error, hide_key
from ._hosted import MAX_FORMS, Hosted, Refused, note_lost_output
from ._ollama_window import OllamaWindow, is_ollama_cloud, loaded_window
from ._round_trip import RoundTrip
from ._wire import ErrorInReply, Json, Reader, Target, Wire, digest


class Provider(Hosted):
    """A model on a server. One object serves any number of chats, threads and event loops."""

    _max_calls = 500  # Each holds a socket, and a process often may open only 1,024 files.
    _wire: Wire
    _vendor: ClassVar[str]  # Whose prices apply on a server that the table does not know.
    _home: ClassVar[str]
    _url_variable: ClassVar[str]
    _key_variables: ClassVar[tuple[str, ...]]
    _never_takes: ClassVar[frozenset[str]] = frozenset()  # On the provider's own server.
    _needs_cap: ClassVar[bool] = False
    _is_ollama = False
    _streams_above: float = math.inf  # A call with a higher cap is streamed, even if nobody reads.

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = 600,
        max_retries: int = 2,
        max_concurrency: int | None = None,
        price: Price | None = None,
        context_size: int | None = None,
        max_output_tokens: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        """Describe the model. Nothing is imported or sent, and no key is needed yet.

        Args:
            name: The model's name on its server.
            base_url: The server. No key or header from the environment is sent to it.
            api_key: By default the provider's usual variable, read at each call.
            timeout: The seconds that the server may stay silent.
            max_retries: How often a chat tries a passing failure again.
            max_concurrency: The calls in flight at once, over all threads; by default 500.
            price: For a model that genai-prices does not know, or knows at another price.
            context_size: Likewise, the tokens that prompt and reply may take together.
            max_output_tokens: The output cap of a request that sets none. By default the
                server's own limit, which is learnt from its refusal of a higher one.
            extra_body: More fields for every request, such as a service tier.

        Raises:
            ConfigError: An argument is invalid.
        """
        if not isinstance(name, str) or not name.strip():
            raise ConfigError(f"{type(self).__name__} needs a model's name, but got {name!r}.")
        super().__init__(
            base_url,
            api_key,
            timeout,
            max_retries,
            max_concurrency,
            price,
            context_size,
            max_output_tokens,
        )
        self.name, self.extra_body = name.strip(), _settings.extra_fields(extra_body)
        self._caps: dict[str, Caps] = {}
        self._refused: set[str] = set()
        self._windows: dict[str, OllamaWindow] = {}
        self._warned: dict[str, object] = {}

    def __repr__(self) -> str:
        where = f", base_url={self._url!r}" if self._url else ""
        return f"{type(self).__name__}({self.name!r}{where})"

    @property
    def base_url(self) -> str:
        """The address that calls go to."""
        return self._url or _settings.url_from(self._url_variable) or self._home

    def check(self) -> None:
        """Raise `ConfigError` if the key or the address is missing or invalid."""
        self._find_key(self.base_url)

    async def prepare(self) -> None:
        """Import the SDK, which takes a second or two, without stalling other chats."""
        if self._wire.sdk not in sys.modules:
            await asyncio.to_thread(import_module, self._wire.sdk)

    async def complete(self, request: Request) -> Reply:
        """Make one attempt at `request`. Only a parameter that the server refuses is sent anew.

        Raises:
            ModelError: The call failed. `__cause__` is the SDK's exception, if there was one.
            ConfigError: The key or the address is missing.
        """
        await stagger()
        if request.max_tokens is None:
            request = replace(request, max_tokens=self.max_output_tokens)
        url = self.base_url
        async with self._gate:
            key, headers = await self._authorize(url)
            reply = await self._negotiate(request, url, key, headers)
            if self._is_ollama and not is_ollama_cloud(self.name, url):
                await self._check_window(request, reply, url, key, headers)
            return reply

    async def _check_window(
        self, request: Request, reply: Reply, url: str, key: str, headers: Json
    ) -> None:
        window = self._windows.setdefault(url, OllamaWindow())
        try:
            await window.check(
                request,
                reply,
                lambda: loaded_window(self._server(url), self.name, key, headers),
                lambda again: self._negotiate(again, url, key, headers),
            )
        except ModelError as error:  # Whatever went wrong, the first call was made.
            error.billed, error.usage = True, reply.usage
            raise
        finally:
            if window.size:
                self.context_size = min(window.size, self._context_size or window.size)

    async def _negotiate(self, asked: Request, url: str, key: str, headers: Json) -> Reply:
        """Send the request, in a simpler form or with a lower cap each time that it is refused."""
        caps = self._caps.setdefault(url, Caps(self._needs_cap))
        request, target = replace(asked, max_tokens=caps.fit(asked)), self._target(url, asked)
        lowered_by: Complaint | None = None
        for _ in range(MAX_FORMS):
            try:
                reply = await self._send(request, target, url, key, headers)
            except Refused as refused:
                complaint, failure = refused.complaint, refused.failure
            else:
                if is_reasoning_off(request, target):
                    self._warn_once_of_no_reasoning()
                return caps.learn(request.max_tokens, lowered_by, reply)
            if failure.billed:
                break
            if simpler := self._simpler(complaint, request, target):
                target = simpler
            elif cap := caps.lower(complaint, request.max_tokens, asked.max_tokens is not None):
                request, lowered_by = replace(request, max_tokens=cap), complaint
            else:
                break
        raise failure

    def _target(self, url: str, request: Request) -> Target:
        first_party = self._is_first_party(url)
        refused = frozenset(self._refused) | (self._never_takes if first_party else frozenset())
        if request.output_schema in self._refused_schemas:
            refused |= {"schema"}
        origin = digest(f"{url}{self._wire.path} {self.name}", 16)
        return Target(self.name, origin, first_party, refused)

    def _simpler(self, complaint: Complaint, request: Request, target: Target) -> Target | None:
        """The target without a feature that the request uses and the server has refused."""
        for feature in complaint.features():
            name = refusal_name(feature, self._wire, request, target)
            simpler = target._replace(refused=target.refused | {name})
            if self._write(request, simpler)[0] != self._write(request, target)[0]:
                self._remember(name, request)
                return simpler
        return None

    async def _send(
        self, request: Request, target: Target, url: str, key: str, headers: Json
    ) -> Reply:
        """One trip. Whatever ends it early is told the `output_tokens` that may be billed."""
        (body, left_out), began = self._write(request, target), time.monotonic()
        reader = self._wire.reader(body)
        trip = RoundTrip(f"{self.name!r} at {url}", reader, request.on_text)
        try:
            with self._explained(trip, request, key):
                server = self._server(url)
                await trip.run(server, self._path(), body, key, headers, self.timeout)
                reply = self._priced(trip.reply(target.origin), reader)
        except BaseException as error:
            note_lost_output(error, request, reader.size, bool(body.get("stream")), began)
            raise
        if reader.about.get("system_fingerprint") == "fp_ollama":
            self._is_ollama = True
        return replace(reply, left_out=left_out) if left_out else reply

    def _priced(self, reply: Reply, reader: Reader) -> Reply:
        """`reply` with its cost, where that depends on more than its tokens."""
        if not (reply.usage and (reader.tier or reader.searches or reader.others)):
            return reply
        if not isinstance(self.price, _catalog.Listing):
            return reply
        served = self.price.under(reader.tier)
        if served(reply.usage) > self.price(reply.usage):
            self.price = served  # An account may be on a dearer tier, which budgets must expect.
        cost = served(reply.usage, reader.searches)
        for name, part in reader.others:
            other = _catalog.listing(name, self._vendor, self.base_url)
            if other and other.name != served.name:
                cost += other(part) - served(part)
        return replace(reply, usage=replace(reply.usage, cost=cost))

    @contextmanager
    def _explained(self, trip: RoundTrip, request: Request, key: str) -> Iterator[None]:
        """Turn the SDK's errors into ours, without the key."""
        import httpx2

        sdk = import_module(self._wire.sdk)
        try:
            yield
        except (sdk.APIError, httpx2.HTTPError, ErrorInReply, ModelError) as error:
            hide_key(error, key)
            if isinstance(error, ModelError):
                raise
            if isinstance(error, sdk.APIConnectionError | httpx2.HTTPError):
                if isinstance(error.__cause__, httpx2.ReadTimeout):
                    self._streams_above = -1  # A stream is not silent while the model writes.
                raise connection_error(trip.who, error, self.timeout) from error
            complaint = Complaint.of(error)
            failure = complaint.error(trip.who, request, self._key_hint())
            failure.usage, failure.__cause__ = getattr(error, "usage", None), error
            failure.billed |= trip.began or failure.usage is not None
            raise Refused(complaint, failure) from None

    def _write(self, request: Request, target: Target) -> tuple[Json, tuple[str, ...]]:
        if (request.max_tokens or 0) > self._streams_above and "stream" not in target.refused:
            request = replace(request, on_text=request.on_text or (lambda text: None))
        return write_body(self._wire, request, target, self.extra_body)

    def _remember(self, feature: str, request: Request) -> None:
        if feature == "schema":
            self._remember_schema(request)
        elif feature not in ("carry", "tool_files"):  # One of these says nothing about the next.
            self._refused.add(feature)

    def _warn_once_of_no_reasoning(self) -> None:
        mine = object()  # `setdefault` is atomic, unlike a test and then a set.
        if self._warned.setdefault("reasoning", mine) is mine:
            warnings.warn(
                f"{self.name!r} cannot reason and use tools on this API, so reasoning is off in "
                "calls with tools. OpenAIResponses and Azure(..., api='responses') do both.",
                stacklevel=3,
            )

    def _find_key(self, url: str) -> str:
        """The key for `url`; blank for a server that may need none."""
        key = self._key or ""
        if self._key is None and self._url is None:
            key = _settings.key_from(self._key_variables)
        if not key and self._is_first_party(url):
            raise ConfigError(f"{self!r} has no key. {self._key_hint()}")
        return key

    def _key_hint(self) -> str:
        variable = self._key_variables[0]
        if self._url:
            return f"Pass a valid api_key: {variable} is never sent to a base_url given in code."
        return f"Set {variable} to a valid key, or pass api_key."

    async def _authorize(self, url: str) -> tuple[str, Json]:
        """The key, which the SDK sends as a bearer token, and any changes to its headers."""
        key = self._find_key(url)
        if not key:
            return "", {"Authorization": import_module(self._wire.sdk).omit}
        return key, {}

    def _is_first_party(self, url: str) -> bool:
        return f".{urlsplit(url).hostname}".endswith(f".api.{self._vendor}.com")

    def _server(self, url: str) -> Server:
        return Server(self._wire.sdk, url, trusted=self._url is None)

    def _path(self) -> str:
        return self._wire.path

    def _listing(self) -> _catalog.Listing | None:
        return _catalog.listing(self.name, self._vendor, self.base_url)
