"""Embeddings from OpenAI, or from any server that speaks its API."""

import json
from collections.abc import Sequence

from .._core._errors import ConfigError
from .._core._model import ModelError

# OpenAI takes 8,192 tokens for a text and 300,000 for a request. No token is shorter than a byte.
_BYTES = 8_000
_BATCH = 32


class OpenAIEmbeddings:
    """An async embedder on an OpenAI-compatible server. It sends a text's first 8,000 bytes.

    Args:
        name: The model's name on its server.
        base_url: By default `OPENAI_BASE_URL`, else OpenAI. No key or header from the environment
            is sent to one that is given here.
        api_key: By default `OPENAI_API_KEY`, read at each call.
        timeout: The seconds that the server may stay silent.
        max_retries: How often a passing failure is tried again.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = 60,
        max_retries: int = 2,
    ) -> None:
        from ..models import OpenAIChat

        if not isinstance(name, str) or not name.strip():
            raise ConfigError(f"OpenAIEmbeddings needs a model's name, but got {name!r}.")
        # It is never called. It holds the settings, so that there is one set of rules for keys.
        self._account = OpenAIChat(
            name, base_url=base_url, api_key=api_key, timeout=timeout, max_retries=max_retries
        )

    async def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        """A vector for each text.

        Raises:
            ConfigError: The key is missing.
            ModelError: The call failed, after every retry.
        """
        await self._account.prepare()
        clipped = [t[:_BYTES].encode()[:_BYTES].decode(errors="ignore") or " " for t in texts]
        vectors = []
        for start in range(0, len(clipped), _BATCH):
            vectors += await self._send(clipped[start : start + _BATCH])
        return vectors

    async def _send(self, texts: list[str]) -> list[list[float]]:
        import openai

        from ..models._clients import borrow
        from ..models._failures import Complaint, connection_error, hide_key

        account = self._account
        url = account.base_url
        who = f"{account.name!r} at {url}"
        try:
            key, headers = await account._authorize(url)
        except ConfigError as error:
            raise ConfigError(str(error).replace(repr(account), repr(self))) from None
        body = {"model": account.name, "input": texts, "encoding_format": "float"}
        options = {"headers": headers, "max_retries": account.max_retries}
        try:
            async with borrow(account._server(url)) as client:
                # Not `with_options`: the copy that it makes reads the environment's headers anew.
                client.api_key = key or "unset"
                answer = await client.post(
                    "/embeddings",
                    cast_to=bytes,
                    body=body,
                    options={**options, "timeout": account.timeout},
                )
        except openai.APIError as error:
            hide_key(error, key)
            if isinstance(error, openai.APIConnectionError):
                raise connection_error(who, error, account.timeout) from error
            status, said, *_ = Complaint.of(error)
            remedy = "Check the model's name and the server's address."
            if status in (401, 403):
                remedy = account._key_hint()
            elif status == 429 or status >= 500:
                remedy = "Try again later, or raise max_retries."
            raise ModelError(
                f"{who} answered {status}: {said[:500].rstrip('.') or 'no reason given'}. {remedy}"
            ) from error
        try:
            rows = sorted(json.loads(answer)["data"], key=lambda row: row.get("index", 0))
            return [row["embedding"] for row in rows]
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ModelError(
                f"{who} answered with no embeddings. Check the model's name and the address."
            ) from None

    def __repr__(self) -> str:
        return repr(self._account).replace(type(self._account).__name__, type(self).__name__, 1)
