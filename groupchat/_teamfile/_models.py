"""Models in a team file. Keys come only from the environment, and loading needs none."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from .. import models
from .._core._errors import ConfigError
from ..embedders import MiniLM, OpenAIEmbeddings
from ..models._fallback import Fallback
from ..models._pydantic_ai_providers import SERVICES as BRIDGED
from ..models._resolve import resolve
from . import _kinds as kinds
from ._kinds import Json, Kind
from ._nodes import Node
from ._signatures import SERVICES, instance, settings

_PROVIDERS: dict[str, Any] = {
    "openai": models.OpenAIResponses,
    "openai_chat": models.OpenAIChat,
    "openai_responses": models.OpenAIResponses,
    "anthropic": models.Anthropic,
    "azure": models.Azure,
    "ollama": models.Ollama,
    "local": models.Local,
    **dict.fromkeys(BRIDGED, models.PydanticAI),
}


def _variable(node: Node) -> Node:
    # What is there is not shown, for it may be the key itself.
    if not re.fullmatch(r"[A-Za-z_]\w{0,23}|[A-Z_]+[A-Z\d]{0,8}(_[A-Z\d]+)*", node.value, re.ASCII):
        raise node.mistake(
            "Give the name of an environment variable, such as MY_KEY: not its value, and no $."
        )
    return node


VARIABLE = Kind("an environment variable's name", {"type": "string"}, _variable)


def secret(variable: Node) -> str:
    """The value of the environment variable that a node names."""
    if value := os.environ.get(variable.value, "").strip():
        return value
    raise variable.mistake(f"The environment variable {variable.value} is not set. Set it.")


class Keyless:
    """A model or an embedder whose key is missing, which it says when it is needed.

    A check, a backtest and the client of a remote worker read the file, but have no keys.
    """

    def __init__(self, inner: Any, message: str) -> None:
        self._inner, self._message = inner, message

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._inner, name)

    def check(self) -> None:
        """Say which variable to set."""
        raise ConfigError(self._message)

    async def _refuse(self, *_: object) -> Any:
        self.check()

    complete = __call__ = _refuse


def keyed_by_environment(make: Callable[..., Any], arguments: Json) -> Any:
    """`make(**arguments)`, with the `api_key` that `api_key_env` stands for."""
    if (variable := arguments.pop("api_key_env", None)) is None:
        return make(**arguments)
    try:
        key = secret(variable)
    except ConfigError as error:
        return Keyless(make(**arguments), str(error))
    return make(**arguments, api_key=key)


def _source(node: Node, text: str) -> str:
    """Weights on disk are found from the team file. Anything else is a repository."""
    location, colon, variant = text.rpartition(":")
    if colon and node.path(location).is_dir():
        return f"{node.path(location).absolute()}:{variant}"
    on_disk = node.path(text).exists() or (text.endswith(".gguf") and not colon)
    return str(node.path(text).absolute()) if on_disk or text.startswith(".") else text


def _named(node: Node) -> str:
    provider, _, name = str(node.value).partition(":")
    is_local = provider.strip().casefold() == "local" and name.strip()
    spec = f"local:{_source(node, name.strip())}" if is_local else str(node.value)
    resolve(spec)
    return spec


@cache
def _bridged() -> Kind:
    """The providers that are reached through pydantic-ai, which all take the same keys."""

    def build(arguments: Json) -> Any:
        arguments["model"] = f"{arguments.pop('provider').casefold()}:{arguments.pop('name')}"
        return keyed_by_environment(models.PydanticAI, arguments)

    more = {
        "provider": kinds.choice("provider", *BRIDGED),
        "name": kinds.TEXT,
        "api_key_env": VARIABLE,
    }
    return settings(
        "this provider", models.PydanticAI, more, ["model", "api_key"], needs=["provider", "name"]
    ).then(build)


@cache
def _provider(name: str) -> Kind:
    if name in BRIDGED:
        return _bridged()
    more = {"provider": kinds.choice("provider", name)}
    if name == "local":
        more["source"] = replace(kinds.TEXT, read=lambda node: _source(node, node.value))
    else:
        more["api_key_env"] = VARIABLE

    def build(arguments: Json) -> Any:
        del arguments["provider"]
        elsewhere = arguments.get("base_url") or os.environ.get("OPENAI_BASE_URL", "").strip()
        make = models.OpenAIChat if name == "openai" and elsewhere else _PROVIDERS[name]
        return keyed_by_environment(make, arguments)

    what = f"the provider {name}"
    return settings(what, _PROVIDERS[name], more, omit=["api_key"], needs=["provider"]).then(build)


def _described(node: Node) -> Any:
    if (provider := node.get("provider")) is None:
        for name, value in node.value.items():
            if value.shape == "scalar" and name.casefold() in _PROVIDERS:
                raise node.mistake(
                    f"Write {name}:{value.value:.80}, with no space after the colon."
                )
        raise node.mistake("A model needs 'provider'. Write {provider: openai, name: NAME}.")
    return _provider(kinds.choice("provider", *_PROVIDERS)(provider))(node)


@cache
def _model() -> Kind:
    one = replace(MODEL, read=lambda node: shared(node, _model()))
    described = Kind(
        "a mapping with a provider",
        {
            "anyOf": [
                *(_provider(n).schema for n in _PROVIDERS if n not in BRIDGED),
                _bridged().schema,
            ]
        },
        _described,
        ("mapping",),
    )
    chain = kinds.list_of(one, "a list to fall back through")
    tuned = settings(
        "a fallback", Fallback, {"fallback": chain}, omit=["models"], needs=["fallback"]
    )
    return kinds.either(
        Kind("a model such as local or openai:NAME", {"type": "string"}, _named),
        chain.then(lambda found: Fallback(*found)),
        kinds.keyed(
            {
                "fallback": tuned.then(lambda found: Fallback(*found.pop("fallback"), **found)),
                "python": kinds.PYTHON,
            },
            described,
        ),
    )


def shared(node: Node, kind: Kind) -> Any:
    """One object for all equal descriptions, so that they share limits, locks and breakers."""
    key = json.dumps([kind.wants, str(node.file.parent), node], default=lambda inner: inner.value)
    if key not in node.context.built:
        node.context.built[key] = kind(node)
    return node.context.built[key]


def _read(node: Node) -> Any:
    model = shared(node, _model())
    return node.context.model or model


@cache
def _embedder() -> Kind:
    remote = settings("an embedder", OpenAIEmbeddings, {"api_key_env": VARIABLE}, omit=["api_key"])
    return kinds.either(
        kinds.TEXT.about("local, or openai:NAME."),
        kinds.keyed(
            {"python": kinds.PYTHON, "folder": instance(MiniLM)},
            remote.then(lambda found: keyed_by_environment(OpenAIEmbeddings, found)),
        ),
    )


EMBEDDER = kinds.defined("embedder", _embedder, "an embedder", "scalar", "mapping")
MODEL = replace(kinds.defined("model", _model, "a model"), read=_read)
SERVICES.update(model=MODEL, embedder=EMBEDDER)
