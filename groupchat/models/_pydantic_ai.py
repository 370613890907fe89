"""Gemini, Bedrock, Mistral and every other model that pydantic-ai has a client for."""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from .._core._checks import did_you_mean
from .._core._errors import ConfigError
from .._core._model import ModelError, Reply, Request
from .._core._secrets import hide_in
from .._core._usage import Price
from . import _catalog, _settings
from ._caps import Caps
from ._failures import hide_key
from ._hosted import MAX_FORMS, Hosted, Refused, note_lost_output
from ._pydantic_ai_providers import SERVICES, Connection, connect, hide_keys_of, one_attempt
from ._wire import Target, digest, fix_surrogates

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from ._pydantic_ai_wire import ResponseReader, Written


def is_pydantic_ai_model(thing: object) -> bool:
    """Whether `thing` is one. Whoever has made one has imported the library."""
    kind = getattr(sys.modules.get("pydantic_ai.models"), "Model", None)
    return kind is not None and isinstance(thing, kind)


class PydanticAI(Hosted):
    """A model that is reached through pydantic-ai: Gemini, Vertex AI, Bedrock, Mistral and more.

    A string such as `"google:NAME"`, or a pydantic-ai model object, works as `model=` by itself.
    Use this class to give it a key, a price or limits:

        PydanticAI("mistral:mistral-large-latest", max_concurrency=4)
        PydanticAI(GoogleModel("my-tuned-model", provider=...), price=Price(0.3, 2.5))
    """

    _max_calls = 100  # The connections that pydantic-ai's clients open.

    def __init__(
        self,
        model: str | Any,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = 600,
        max_retries: int = 2,
        max_concurrency: int | None = None,
        price: Price | None = None,
        context_size: int | None = None,
        max_output_tokens: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Describe the model. Nothing is imported or sent, and no key is needed yet.

        Args:
            model: `provider:name`, or a pydantic-ai model, which brings its own address and key.
            base_url: The server. No key from the environment is sent to it.
            api_key: By default the provider's usual variable, or its own way of signing in.
            timeout: The seconds that the server may stay silent.
            max_retries: How often a chat tries a passing failure again.
            max_concurrency: The calls in flight at once, over all threads; by default 100.
            price: For a model that genai-prices does not know, or knows at another price.
            context_size: Likewise, the tokens that prompt and reply may take together.
            max_output_tokens: The output cap of a request that sets none.
            settings: More of pydantic-ai's model settings, such as `google_safety_settings`.

        Raises:
            ConfigError: An argument is invalid.
        """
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
        self._given: Model | None = None if isinstance(model, str) else model
        self.provider, self.name = _identify(model)
        if self._given and (base_url or api_key):
            raise ConfigError("Give base_url and api_key to the pydantic-ai model's own provider.")
        own = (self._given and self._given.settings) or {}
        self.max_output_tokens = max_output_tokens or own.get("max_tokens")
        # Under this name a chat compares them.
        self.extra_body = _settings.extra_fields(settings, "settings")
        self._caps = Caps(False)
        self._refused: dict[object, set[str]] = {}  # By `_sampling`.

    def __repr__(self) -> str:
        where = f", base_url={self._url!r}" if self._url else ""
        return f"PydanticAI({f'{self.provider}:{self.name}'!r}{where})"

    @property
    def base_url(self) -> str:
        """The address that calls go to, without the region where a provider has several."""
        if self._given is None:
            return self._chosen_url() or SERVICES[self.provider].home
        url = urlsplit(self._given.base_url or "")
        return url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl().rstrip("/")

    def check(self) -> None:
        """Raise `ConfigError` if the extra or the key is missing."""
        if self._given is None:
            self._connection()

    async def prepare(self) -> None:
        """Import the libraries and make the client, which takes seconds, without stalling chats."""
        await self._model()

    async def complete(self, request: Request) -> Reply:
        """Make one attempt at `request`. Only a parameter that the server refuses is sent anew.

        Raises:
            ModelError: The call failed. `__cause__` is pydantic-ai's exception, if there was one.
            ConfigError: The extra or the key is missing.
        """
        if request.max_tokens is None:
            request = replace(request, max_tokens=self.max_output_tokens)
        model = await self._model()
        async with self._gate, model:
            with one_attempt(model):
                return await self._negotiate(request, model)

    async def _model(self) -> Model:
        connection = None if self._given else self._connection()
        if f"{__package__}._pydantic_ai_wire" not in sys.modules:
            await asyncio.to_thread(import_module, "._pydantic_ai_wire", __package__)
        if connection:
            return await connect(connection)
        assert self._given is not None
        return self._given

    async def _negotiate(self, asked: Request, model: Model) -> Reply:
        """Send the request, in a simpler form or with a lower cap each time that it is refused."""
        from ._pydantic_ai_failures import refused_features
        from ._pydantic_ai_wire import write

        request, lowered_by = replace(asked, max_tokens=self._caps.fit(asked)), None
        refused = set(self._refused.get(_sampling(asked), ()))
        if asked.output_schema in self._refused_schemas:
            refused.add("schema")
        origin = digest(f"{self.base_url} {self.provider}:{self.name}", 16)
        extra = {"timeout": (model.settings or {}).get("timeout", self.timeout), **self.extra_body}
        for _ in range(MAX_FORMS):
            target = Target(self.name, origin, False, frozenset(refused))
            written = write(request, model, target, extra)
            try:
                reply = await self._send(request, written, model, origin)
            except Refused as error:
                complaint, failure = error.complaint, error.failure
            else:
                reply = replace(reply, left_out=written.left_out)
                return self._caps.learn(request.max_tokens, lowered_by, reply)
            if features := [one for one in refused_features(complaint) if one in written.features]:
                refused.add(features[0])
                self._remember(features[0], request)
            elif cap := self._caps.lower(complaint, request.max_tokens, bool(asked.max_tokens)):
                request, lowered_by = replace(request, max_tokens=cap), complaint
            else:
                break
        raise failure

    def _remember(self, feature: str, request: Request) -> None:
        if feature == "schema":
            self._remember_schema(request)
        elif feature in ("temperature", "top_p", "cache", "stream"):
            # A stale signature, or an effort too high for one cap, says nothing about the next.
            self._refused.setdefault(_sampling(request), set()).add(feature)

    async def _send(self, request: Request, written: Written, model: Model, origin: str) -> Reply:
        """One exchange. Whatever ends it early is told the `output_tokens` that may be billed."""
        from ._pydantic_ai_wire import ResponseReader

        streams, began = "stream" in written.features, time.monotonic()
        # A model with no server, such as pydantic-ai's test models, names no finish reason.
        reader = ResponseReader(bool(model.base_url), self.provider in SERVICES)
        try:
            await self._exchange(request, written, model, reader)
            reply = reader.reply(origin)
        except BaseException as error:
            note_lost_output(error, request, reader.size, streams, began)
            raise
        if request.on_text and reply.text and not streams:
            request.on_text(reply.text)
        return reply

    async def _exchange(
        self, request: Request, written: Written, model: Model, reader: ResponseReader
    ) -> None:
        from pydantic_ai.direct import model_request, model_request_stream

        options: dict[str, Any] = {
            "model_settings": written.settings,
            "model_request_parameters": written.parameters,
            "instrument": False,  # The chat makes its own spans.
        }
        in_listener = False
        try:
            if not (request.on_text and "stream" in written.features):
                reader.load(await model_request(model, written.messages, **options))
                return
            async with model_request_stream(model, written.messages, **options) as stream:
                async for event in stream:
                    if piece := reader.feed(event):
                        in_listener = True
                        request.on_text(fix_surrogates(piece))
                        in_listener = False
                reader.load(stream.get())
        except Exception as error:
            if in_listener or isinstance(error, ModelError | Warning):
                raise
            raise self._explain(error, request, model, began=reader.size > 0)  # noqa: B904

    def _explain(self, error: Exception, request: Request, model: Model, began: bool) -> Exception:
        """Our error for the library's, which becomes its cause. Neither holds a key."""
        from ._pydantic_ai_failures import failure_of, refusal_in

        hide_keys_of(model)
        hide_key(error, self._key or "")
        failure = failure_of(error, f"{self.name!r} at {self._where()}", request, self._key_hint())
        complaint = refusal_in(error)
        hide_in(error)
        failure.__cause__, failure.billed = error, failure.billed or began
        return Refused(complaint, failure) if complaint and not failure.billed else failure

    def _where(self) -> str:
        return (self.base_url if self._given else self._chosen_url()) or self.provider

    def _chosen_url(self) -> str:
        return self._url or _settings.url_from(SERVICES[self.provider].url_variable)

    def _connection(self) -> Connection:
        service, spec = SERVICES[self.provider], f"{self.provider}:{self.name}"
        service.require_extra(f"The model {spec!r}")
        # With no key at all, a client would send the environment's to the address given in code.
        key = self._key or ("unset" if self._url else "")
        if not (key or service.has_sign_in):
            key = _settings.key_from(service.key_variables)
            if not key:
                raise ConfigError(f"The model {spec!r} has no key. {self._key_hint()}")
        return Connection(self.provider, self.name, self._chosen_url(), key, self.timeout)

    def _key_hint(self) -> str:
        if self._given:
            return "Check the credentials that its pydantic-ai provider was given."
        service = SERVICES[self.provider]
        variable = service.key_variables[0]
        if self._url:
            return f"Pass a valid api_key: {variable} is never sent to a base_url given in code."
        if service.has_sign_in:
            return f"Sign in with an account that may use the model, or set {variable}."
        return f"Set {variable} to a valid key, or pass api_key."

    @property
    def _vendor(self) -> str:
        return SERVICES[self.provider].vendor if self.provider in SERVICES else self.provider

    def _listing(self) -> _catalog.Listing | None:
        return _catalog.listing(self.name, self._vendor, self.base_url)


def _sampling(request: Request) -> object:
    """What a refusal may depend on: a temperature can be taken alone, and not beside an effort."""
    return request.temperature, request.top_p, request.effort


def _identify(model: object) -> tuple[str, str]:
    """The provider and the model's name."""
    if isinstance(model, str):
        provider, _, name = (part.strip() for part in model.partition(":"))
        if provider.casefold() in SERVICES and name:
            return provider.casefold(), name
        raise ConfigError(
            f"PydanticAI cannot read {model!r}. Write 'provider:name', or give a pydantic-ai "
            f"model. {did_you_mean(provider, SERVICES)}"
        )
    given: Any = model
    if not is_pydantic_ai_model(given):
        raise ConfigError(
            f"PydanticAI was given a {type(model).__name__}. Give 'provider:name', or a model "
            "from pydantic_ai.models."
        )
    if type(given).__name__ == "FallbackModel":
        raise ConfigError(
            "pydantic-ai's FallbackModel hides which model is billed. Use "
            "groupchat.Fallback(first, second), which takes the same models."
        )
    return given.system, given.model_name
