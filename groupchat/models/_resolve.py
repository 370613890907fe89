"""Model strings, such as `openai:gpt-6-luna`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from .._core._checks import did_you_mean
from .._core._errors import ConfigError
from .._core._model import Model
from ._anthropic import Anthropic
from ._azure import Azure
from ._local import Local
from ._ollama import Ollama
from ._openai_chat import OpenAIChat
from ._openai_responses import OpenAIResponses
from ._pydantic_ai import PydanticAI, is_pydantic_ai_model
from ._pydantic_ai_providers import SERVICES


def _openai(name: str) -> Model:
    # Few other servers speak Responses.
    elsewhere = os.environ.get("OPENAI_BASE_URL", "").strip()
    return OpenAIChat(name) if elsewhere else OpenAIResponses(name)


def _through_pydantic_ai(provider: str, name: str) -> Model:
    return PydanticAI(f"{provider}:{name}")


_PROVIDERS: dict[str, Callable[[str], Model]] = {
    "openai": _openai,
    "anthropic": Anthropic,
    "azure": Azure,
    "ollama": Ollama,
    "local": Local,
    **{provider: partial(_through_pydantic_ai, provider) for provider in SERVICES},
}
# What other libraries call them.
_OTHER_NAMES = {
    r"vertex|google.vertex": "google-cloud",
    r"gemini|google": "google",
    "aws": "bedrock",
}
_FAMILIES = {
    r"gpt-|o\d": "openai",
    r"claude": "anthropic",
    r".*\.gguf$": "local",
    r"gemini": "google",
    r"(mi|magi|code)stral": "mistral",
    r"command": "cohere",
}
_FORMS = (
    "'openai:NAME', 'anthropic:NAME', 'azure:DEPLOYMENT', 'google:NAME', 'ollama:NAME' or 'local'"
)


def as_model(given: Any) -> Any:
    """The model for a string or for a pydantic-ai model object. Anything else stays as it is."""
    if isinstance(given, str):
        return resolve(given)
    return PydanticAI(given) if is_pydantic_ai_model(given) else given


def resolve(spec: str) -> Model:
    """A new model for `provider:name`, or for `local`.

    Raises:
        ConfigError: The provider is missing or unknown, or the name is blank.
    """
    given, colon, name = (part.strip() for part in spec.partition(":"))
    provider = given.casefold()
    if provider == "local" and not colon:
        return Local()
    if provider in _PROVIDERS:
        if not name:
            raise ConfigError(f"The model {spec!r} has no name. Write {_FORMS}.")
        return _PROVIDERS[provider](name)
    for family, owner in _FAMILIES.items():
        if not colon and re.match(family, provider):
            raise ConfigError(
                f"The model {spec!r} has no provider. Did you mean '{owner}:{given}'? "
                f"Write {_FORMS}."
            )
    for other, ours in _OTHER_NAMES.items():
        if name and re.match(other, provider):
            raise ConfigError(
                f"The model {spec!r} names no known provider. Did you mean '{ours}:{name}'?"
            )
    raise ConfigError(
        f"The model {spec!r} names no known provider; write it as 'provider:name'. "
        f"{did_you_mean(provider, _PROVIDERS)}"
    )
