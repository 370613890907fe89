"""What a model says that it can do, read from its optional attributes in one place."""

from __future__ import annotations

import hashlib
import ipaddress
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from ._errors import ConfigError
from ._model import Model
from ._usage import Usage


@dataclass(frozen=True, eq=False)
class ModelInfo:
    """A model with its limits. `Model` describes the attributes.

    Attributes:
        address: Its server's base URL; blank if it has none.
        fallbacks: For a `Fallback`: the models that it is made of.
    """

    model: Model
    name: str
    price: Callable[[Usage], float] | None
    max_output_tokens: int | None
    max_retries: int
    extra_body: Mapping[str, Any] | None
    address: str
    fallbacks: tuple[ModelInfo, ...]

    @classmethod
    def of(cls, model: Model) -> ModelInfo:
        """Read `model`'s attributes as they are now."""
        is_fallback = hasattr(model, "_route")
        return cls(
            model,
            model_name(model),
            getattr(model, "price", None),
            getattr(model, "max_output_tokens", None),
            getattr(model, "max_retries", 2),
            getattr(model, "extra_body", None),
            str(getattr(model, "base_url", None) or "").rstrip("/"),
            tuple(map(cls.of, members_of(model))) if is_fallback else (),
        )

    @property
    def context_size(self) -> int | None:
        """The window. It is read anew each time, since a model may learn it from its server."""
        return getattr(self.model, "context_size", None)

    @cached_property
    def server(self) -> str:
        """A digest of the address, which may be private. Models with none share one."""
        return hashlib.sha256(self.address.encode(errors="replace")).hexdigest()[:12]

    def require_price(self) -> Callable[[Usage], float]:
        """The price, for a cost budget that cannot do without one."""
        if self.price is None:
            raise ConfigError(
                f"A cost budget needs a price for {self.name!r}, and none is known. Build the "
                "model with price=Price(input, output), in USD per million tokens, or use "
                "TokenBudget."
            )
        return self.price


def model_name(model: Model) -> str:
    """What the log calls a model."""
    return str(getattr(model, "name", None) or type(model).__name__)


def members_of(model: Model) -> tuple[Model, ...]:
    """The models of a `Fallback`, or else `model` alone."""
    return tuple(vars(model)["models"]) if hasattr(model, "_route") else (model,)


def require_model(what: str, model: object) -> None:
    """Refuse an object that is no model."""
    if isinstance(model, type) or not hasattr(model, "complete"):
        # Only the type is shown: an SDK client passed by mistake may print its key.
        raise ConfigError(
            f"{what} is a {type(model).__name__}. Give a string such as 'openai:NAME' or "
            "'local', or an object with `async def complete(request)`."
        )


def check_setup(model: Model) -> None:
    """Let `model` raise `ConfigError` for a missing key or extra."""
    if hasattr(model, "check"):
        model.check()


async def prepare(model: Model) -> None:
    """Let `model` download and load its weights."""
    if hasattr(model, "prepare"):
        await model.prepare()


def is_on_this_computer(url: str) -> bool:
    """Whether `url` names a loopback address, or none."""
    host = urlsplit(url).hostname or "localhost"
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
