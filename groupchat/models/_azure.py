"""Azure OpenAI: OpenAI's APIs, at an address and with credentials of Azure's."""

from __future__ import annotations

import asyncio
import inspect
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal
from urllib.parse import quote, urlencode

from .._core._checks import did_you_mean
from .._core._errors import ConfigError
from .._core._model import ModelError
from .._core._usage import Price
from . import _catalog, _settings
from ._clients import Server
from ._openai_chat import CHAT
from ._openai_responses import RESPONSES
from ._provider import Provider
from ._wire import Json

_APIS = {"chat": CHAT, "responses": RESPONSES}
_TOKEN_VARIABLE = "AZURE_OPENAI_AD_TOKEN"


class Azure(Provider):
    """A deployment on Azure OpenAI.

    Without `base_url` it reads `AZURE_OPENAI_ENDPOINT`, and `AZURE_OPENAI_AD_TOKEN` or else
    `AZURE_OPENAI_API_KEY`. Price and context size are known only if the deployment is named
    after its model.
    """

    _vendor = "azure"
    _home = ""
    _url_variable = "AZURE_OPENAI_ENDPOINT"
    _key_variables = (_TOKEN_VARIABLE, "AZURE_OPENAI_API_KEY")

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        token_provider: Callable[[], str | Awaitable[str]] | None = None,
        api_version: str | None = None,
        api: Literal["chat", "responses"] = "chat",
        timeout: float | None = 600,
        max_retries: int = 2,
        max_concurrency: int | None = None,
        price: Price | None = None,
        context_size: int | None = None,
        max_output_tokens: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        """Describe the deployment. The arguments not listed here are those of `OpenAIChat`.

        Args:
            name: The deployment's name.
            base_url: The resource's endpoint, with or without `/openai/v1`.
            token_provider: Gives a Microsoft Entra token, in place of a key. It may be sync or
                async, and is asked before every call.
            api_version: A dated version; by default `OPENAI_API_VERSION`, or else the v1 API.
            api: Every deployment speaks `chat`. From GPT-5.4, reasoning with tools needs
                `responses`.
        """
        super().__init__(
            name,
            base_url=base_url,
            api_key=api_key,
            timeout=timeout,
            max_retries=max_retries,
            max_concurrency=max_concurrency,
            price=price,
            context_size=context_size,
            max_output_tokens=max_output_tokens,
            extra_body=extra_body,
        )
        if not isinstance(api, str) or api not in _APIS:
            raise ConfigError(f"Azure has no api {api!r}. {did_you_mean(api, _APIS)}")
        if token_provider is not None and not callable(token_provider):
            raise ConfigError("token_provider must be a function that returns a token.")
        if token_provider is not None and api_key is not None:
            raise ConfigError("Azure takes api_key or token_provider, not both. Remove one.")
        if api_version is not None and not (isinstance(api_version, str) and api_version.strip()):
            raise ConfigError(f"api_version is {api_version!r}. Give text, such as '2024-10-21'.")
        self._wire = _APIS[api]
        self._token_provider = token_provider
        self._api_version = api_version

    def _find_key(self, url: str) -> str:
        if not url:
            raise ConfigError(
                f"{self!r} has no endpoint. Set {self._url_variable}, or pass base_url, to an "
                "address like 'https://NAME.openai.azure.com'."
            )
        return "" if self._token_provider else super()._find_key(url)

    def _key_hint(self) -> str:
        if self._url:
            return (
                "Pass a valid api_key or token_provider: AZURE_OPENAI_API_KEY is never sent to a "
                "base_url given in code."
            )
        return "Set AZURE_OPENAI_API_KEY to a valid key, or pass api_key or token_provider."

    async def _authorize(self, url: str) -> tuple[str, Json]:
        from openai import omit

        key = self._find_key(url)
        if self._token_provider:
            return await self._fetch_token(self._token_provider), {}
        if key == os.environ.get(_TOKEN_VARIABLE, "").strip():
            return key, {}
        return key, {"api-key": key, "Authorization": omit}

    async def _fetch_token(self, provider: Callable[[], str | Awaitable[str]]) -> str:
        try:
            # A sync provider goes to the network whenever its token has expired.
            is_async = inspect.iscoroutinefunction(provider)
            token = provider() if is_async else await asyncio.to_thread(provider)
            if inspect.isawaitable(token):
                token = await token
        except Exception as error:
            raise ModelError(
                f"The token_provider of {self!r} raised {type(error).__name__}. Check the sign-in."
            ) from error
        if not (token := _settings.clean_key("The token from token_provider", token)):
            raise ConfigError(f"The token_provider of {self!r} returned a blank token.")
        return token

    def _is_first_party(self, url: str) -> bool:
        return True

    def _server(self, url: str) -> Server:
        # Never trusted: the headers in the environment are meant for OpenAI.
        return Server("openai", re.sub(r"/openai(/v1|/deployments/[^/]+)?$", "", url), False)

    def _path(self) -> str:
        version = self._api_version
        if version is None and not self.base_url.endswith("/openai/v1"):
            version = os.environ.get("OPENAI_API_VERSION")
        version = (version or "").strip()
        if version in ("", "v1"):
            return f"/openai/v1{self._wire.path}"
        deployment = f"/deployments/{quote(self.name, safe='')}" if self._wire == CHAT else ""
        return f"/openai{deployment}{self._wire.path}?{urlencode({'api-version': version})}"

    def _listing(self) -> _catalog.Listing | None:
        return _catalog.listing(self.name, self._vendor, "")
