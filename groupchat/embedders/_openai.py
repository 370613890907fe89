"""Embeddings from OpenAI, or from any server that speaks its API."""

import json
from collections.abc import Sequence
from functools import partial

from .._core._errors import ConfigError
from .._core._metering import EmbeddingRequest, current_meter
from .._core._model import ModelError
from .._core._model_info import ModelInfo
from .._core._usage import Price, Usage

# OpenAI takes 8,192 tokens for a text and 300,000 for a request. No token is shorter than a byte.
_BYTES = 8_000
_BATCH = 32


class OpenAIEmbeddings:
    """An async embedder on an OpenAI-compatible server. It sends a text's first 8,000 bytes.

    Within a run, its requests count toward the budgets and the bill.

    Args:
        name: The model's name on its server.
        base_url: By default `OPENAI_BASE_URL`, else OpenAI. No key or header from the environment
            is sent to one that is given here.
        api_key: By default `OPENAI_API_KEY`, read at each call.
        timeout: The seconds that the server may stay silent.
        max_retries: How often a passing failure is tried again.
        price: For a model that the table of prices lacks, such as `Price(0.02, 0)`.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = 60,
        max_retries: int = 2,
        price: Price | None = None,
    ) -> None:
        from ..models import OpenAIChat

        if not isinstance(name, str) or not name.strip():
            raise ConfigError(f"OpenAIEmbeddings needs a model's name, but got {name!r}.")
        # It is never called. It holds the settings, so that there is one set of rules for keys.
        self._account = OpenAIChat(
            name,
            base_url=base_url,
            api_key=api_key,
            timeout=timeout,
            max_retries=max_retries,
            price=price,
        )

    async def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        """A vector for each text.

        Raises:
            ConfigError: The key is missing.
            ModelError: The call failed, after every retry.
        """
        await self._account.prepare()
        clipped = [t[:_BYTES].encode()[:_BYTES].decode(errors="ignore") or " " for t in texts]
        vectors, model = [], ModelInfo.of(self._account)
        for start in range(0, len(clipped), _BATCH):
            batch = clipped[start : start + _BATCH]
            request = EmbeddingRequest(model, batch, partial(self._send, batch))
            vectors += await current_meter().embed(request)
        return vectors

    async def _send(self, texts: list[str]) -> tuple[list[list[float]], Usage | None]:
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
        options = {
            "headers": headers,
            "max_retries": account.max_retries,
            "timeout": account.timeout,
        }
        try:
            async with borrow(account._server(url), key) as client:
                answer = await client.post("/embeddings", cast_to=bytes, body=body, options=options)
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
            found = json.loads(answer)
            rows = sorted(found["data"], key=lambda row: row.get("index", 0))
            return [row["embedding"] for row in rows], _usage(found.get("usage"))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ModelError(
                f"{who} answered with no embeddings. Check the model's name and the address."
            ) from None

    def __repr__(self) -> str:
        return repr(self._account).replace(type(self._account).__name__, type(self).__name__, 1)


def _usage(told: object) -> Usage | None:
    counts = told if isinstance(told, dict) else {}
    tokens = counts.get("prompt_tokens") or counts.get("total_tokens")
    return Usage(tokens) if isinstance(tokens, int) and tokens > 0 else None
