"""Checks on what a model is made with. None of their errors repeats a key or an address."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from .._core._errors import ConfigError
from .._core._secrets import keep_secret

# The budget, and reading the reply, depend on these.
_OWN_FIELDS = {"model", "messages", "input", "stream", "n"}
_CAP_FIELDS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}


def seconds(value: object) -> float | None:
    """`value`, if it is a timeout."""
    if value is None or value == math.inf:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise ConfigError(f"timeout is {value!r}. Give seconds, more than 0, or None.")
    return value


def clean_key(source: str, key: object) -> str:
    """`key` without the padding that pasting and files add. From here on, it is hidden."""
    if not isinstance(key, str):
        raise ConfigError(f"{source} must be text, not {type(key).__name__}.")
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{source} holds a line break or another character that no key has.")
    keep_secret(key)
    return key


def clean_url(source: str, url: str) -> str:
    """`url` with no final slash, if it is a plain HTTP address."""
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise ConfigError(f"{source} is no address. Write it like 'http://localhost:8000/v1'.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ConfigError(
            f"{source} holds a password or a query, which would show in logs. "
            "Give the plain address, and the key as api_key."
        )
    return url


def key_from(variables: Iterable[str]) -> str:
    """The key in the first of these environment variables that holds one; blank if none does."""
    keys = (clean_key(variable, os.environ.get(variable, "")) for variable in variables)
    return next(filter(None, keys), "")


def url_from(variable: str) -> str:
    """The address in this environment variable; blank if it holds none."""
    url = os.environ.get(variable, "").strip()
    return url and clean_url(variable, url)


def extra_fields(extra_body: object, what: str = "extra_body") -> dict[str, Any]:
    """A copy of `extra_body`, if it is JSON and leaves the model's own fields alone."""
    if extra_body is None:
        return {}
    if not isinstance(extra_body, Mapping):
        raise ConfigError(f"{what} must be a dict, not {type(extra_body).__name__}.")
    for name in extra_body:
        if name in _CAP_FIELDS:
            raise ConfigError(f"{what} cannot set {name!r}. Give the agent max_tokens instead.")
        if name in _OWN_FIELDS:
            raise ConfigError(f"{what} cannot set {name!r}, which each call sets. Remove it.")
    try:
        return dict(json.loads(json.dumps(dict(extra_body), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise ConfigError(f"{what} must be JSON data: {error}.") from None
