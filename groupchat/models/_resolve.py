"""Model strings, such as `openai:gpt-6-luna`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from .._core._checks import did_you_mean
from .._core._errors import ConfigError
from .._core._model import Model
from ._anthropic import Anthropic
from ._azure import Azure
from ._local import Local
from ._ollama import Ollama
from ._openai_chat import OpenAIChat
from ._openai_responses import OpenAIResponses


def _openai(name: str) -> Model:
    # Few other servers speak Responses.
    elsewhere = os.environ.get("OPENAI_BASE_URL", "").strip()
    return OpenAIChat(name) if elsewhere else OpenAIResponses(name)


_PROVIDERS: dict[str, Callable[[str], Model]] = {
    "openai": _openai,
    "anthropic": Anthropic,
    "azure": Azure,
    "ollama": Ollama,
    "local": Local,
}
_FAMILIES = {r"gpt-|o\d": "openai", r"claude": "anthropic", r".*\.gguf$": "local"}
_FORMS = "'openai:NAME', 'anthropic:NAME', 'azure:DEPLOYMENT', 'ollama:NAME' or 'local'"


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
    raise ConfigError(
        f"The model {spec!r} names no known provider; write it as 'provider:name'. "
        f"{did_you_mean(provider, _PROVIDERS)}"
    )
