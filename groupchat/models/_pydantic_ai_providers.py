"""The providers that are reached through pydantic-ai, and their clients.

The table lets a team be read and checked without importing pydantic-ai, which takes seconds.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from contextvars import ContextVar
from importlib.util import find_spec
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core._errors import ConfigError
from .._core._secrets import hide, keep_secret
from ._per_loop import PerLoop

if TYPE_CHECKING:
    from pydantic_ai.models import Model


class Service(NamedTuple):
    """A provider, as pydantic-ai names it.

    Attributes:
        vendor: Its id in genai-prices.
        sdk: The module of its client library, and `extra` our extra that installs it.
        has_sign_in: Its client finds credentials by itself, so that a key is optional.
    """

    vendor: str
    home: str
    key_variables: tuple[str, ...]
    url_variable: str = ""
    sdk: str = "openai"
    extra: str = "providers"
    has_sign_in: bool = False

    def require_extra(self, who: str) -> None:
        """Say what to install, if something is missing."""
        try:
            installed = find_spec("pydantic_ai") and find_spec(self.sdk)
        except ImportError:
            installed = None
        if not installed:
            raise ConfigError(f'{who} needs an extra. In a clone: pip install ".[{self.extra}]"')


_GOOGLE_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")

SERVICES = {
    "google": Service(
        "google",
        "https://generativelanguage.googleapis.com",
        _GOOGLE_KEYS,
        "GOOGLE_GEMINI_BASE_URL",
        sdk="google.genai",
        extra="google",
    ),
    "google-cloud": Service(
        "google",
        "https://aiplatform.googleapis.com",
        _GOOGLE_KEYS,
        "GOOGLE_VERTEX_BASE_URL",
        sdk="google.genai",
        extra="google",
        has_sign_in=True,
    ),
    "bedrock": Service(
        "aws",
        "https://bedrock-runtime.amazonaws.com",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        sdk="boto3",
        extra="bedrock",
        has_sign_in=True,
    ),
    "mistral": Service(
        "mistral", "https://api.mistral.ai", ("MISTRAL_API_KEY",), sdk="mistralai", extra="mistral"
    ),
    "cohere": Service(
        "cohere", "https://api.cohere.com", ("CO_API_KEY",), "CO_BASE_URL", "cohere", "cohere"
    ),
    "groq": Service(
        "groq", "https://api.groq.com", ("GROQ_API_KEY",), "GROQ_BASE_URL", "groq", "groq"
    ),
    "cerebras": Service("cerebras", "https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",)),
    "deepseek": Service("deepseek", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "fireworks": Service(
        "fireworks", "https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",)
    ),
    "moonshotai": Service(
        "moonshotai", "https://api.moonshot.ai/v1", ("MOONSHOTAI_API_KEY",), "MOONSHOTAI_BASE_URL"
    ),
    "openrouter": Service("openrouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "together": Service("together", "https://api.together.xyz/v1", ("TOGETHER_API_KEY",)),
}


class Connection(NamedTuple):
    """What a client is made from. A blank `url` or `key` is left for the client to find."""

    provider: str
    name: str
    url: str
    key: str
    timeout: float | None

    def __repr__(self) -> str:
        return f"Connection({self.provider}:{self.name})"


class _Pool:
    def __init__(self, closing: AsyncExitStack) -> None:
        self.closing = closing
        self.models: dict[Connection, Model] = {}
        self.building = asyncio.Lock()


_pools = PerLoop(_Pool)


async def connect(connection: Connection) -> Model:
    """pydantic-ai's model for `connection`, made once for this event loop and closed with it."""
    pool = await _pools.get()
    async with pool.building:
        if connection not in pool.models:
            model = await asyncio.to_thread(_build, connection)
            if client := _boto_client(model):
                pool.closing.callback(client.close)
            pool.models[connection] = await pool.closing.enter_async_context(model)
    return pool.models[connection]


def _build(connection: Connection) -> Model:
    from pydantic_ai.exceptions import UserError
    from pydantic_ai.models import infer_model
    from pydantic_ai.providers import infer_provider_class

    spec = f"{connection.provider}:{connection.name}"
    make = infer_provider_class(connection.provider)
    options: dict[str, Any] = {"api_key": connection.key, "base_url": connection.url}
    if connection.provider == "bedrock":
        options["aws_read_timeout"] = connection.timeout
        options["region_name"] = os.environ.get("AWS_REGION", "").strip()
    try:
        provider = make(**{name: value for name, value in options.items() if value})
        return infer_model(spec, lambda _: provider)
    except (UserError, ValueError) as error:
        why = "No region is set. Set AWS_REGION." if "region_name" in str(error) else str(error)
        raise ConfigError(f"{spec!r} cannot be used. {hide(why)}") from None


# Where each client library holds what it was given.
_KEY_PLACES = (
    "api_key",
    "auth_token",
    "_api_client.api_key",
    "_api_client._credentials.token",
    "sdk_configuration.security.api_key",
    "_client_wrapper._token",
    "_request_signer._auth_token.token",
    "_request_signer._credentials._secret_key",
    "_request_signer._credentials._token",
    "_request_signer._credentials.__dict__",
)


def hide_keys_of(model: Model) -> None:
    """Hide from now on the keys that `model`'s client holds, which we may never have been given."""
    for place in _KEY_PLACES:
        with suppress(AttributeError):
            found = attrgetter(f"client.{place}")(model)
            # Reading a property of AWS's credentials could renew them, over the network.
            keys = map(found.get, ("secret_key", "token")) if isinstance(found, dict) else [found]
            for key in keys:
                if isinstance(key, str):
                    keep_secret(key)


_one_attempt = ContextVar("one_attempt", default=False)


@contextmanager
def one_attempt(model: Model) -> Iterator[None]:
    """Keep AWS's client, which has no setting for it by the call, from trying again by itself."""
    if client := _boto_client(model):
        client.meta.events.register_first(
            "needs-retry.bedrock-runtime", _veto_retry, unique_id="groupchat-one-attempt"
        )
    token = _one_attempt.set(True)
    try:
        yield
    finally:
        _one_attempt.reset(token)


def _veto_retry(**_: object) -> bool | None:
    return False if _one_attempt.get() else None  # The client may serve its owner's calls too.


def _boto_client(model: Model) -> Any:
    client = getattr(model, "client", None)
    return client if type(client).__module__ == "botocore.client" else None
