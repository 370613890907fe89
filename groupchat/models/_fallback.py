"""A model made of several, each standing in for those before it."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from .._core._errors import ConfigError, ModelFailure, TooLong, describe
from .._core._events import Notice
from .._core._model import Model, Reply, Request
from .._core._model_info import (
    ModelInfo,
    check_setup,
    members_of,
    model_name,
    prepare,
    require_model,
)
from ._resolve import as_model

T = TypeVar("T")


class Fallback:
    """Moves to the next model when one has failed all its retries.

    A circuit breaker then puts the failed model last for `cooldown` seconds, in every chat that
    shares this object, so that a dead provider is not waited for on every turn.

    Examples:
        >>> model = Fallback("openai:gpt-6-luna", "anthropic:claude-haiku-4-5")
    """

    models: tuple[Model, ...]

    def __init__(self, *models: Model | str, cooldown: float = 60) -> None:
        if len(models) < 2 or any(model is None for model in models):
            raise ConfigError("Fallback needs two models or more: Fallback(first, second).")
        if not isinstance(cooldown, int | float) or not cooldown >= 0:
            raise ConfigError(f"Fallback's cooldown is {cooldown!r}. Give seconds, 0 or more.")
        flat: list[Model] = []
        for model in models:
            model = as_model(model)
            require_model("One of Fallback's models", model)
            flat += members_of(model)
        self.models, self.cooldown = tuple(flat), cooldown
        self.name = " or ".join(map(model_name, flat))
        self._resting_until = [0.0] * len(flat)

    @property
    def context_size(self) -> int | None:
        """The smallest known window, as any of the models may have to answer."""
        sizes = (ModelInfo.of(model).context_size for model in self.models)
        return min(filter(None, sizes), default=None)

    def check(self) -> None:
        """Refuse a missing key now, and not on the day that the first model fails."""
        for model in self.models:
            check_setup(model)

    async def prepare(self) -> None:
        """Let each model load its weights."""
        for model in self.models:
            await prepare(model)

    async def complete(self, request: Request) -> Reply:
        """Outside a chat: one attempt on each model, until one answers."""

        async def attempt(model: Model) -> Reply:
            try:
                return await model.complete(request)
            except Exception as error:
                raise ModelFailure(f"{model_name(model)}: {describe(error)}") from error

        return await self._route(attempt, bool, "")

    async def _route(
        self, attempt: Callable[[Model], Awaitable[T]], log: Callable[[Notice], object], agent: str
    ) -> T:
        """In a chat, `attempt` is its caller: each model gets its own retries, price and cap."""
        now, until = time.monotonic(), self._resting_until
        order = sorted(range(len(until)), key=lambda at: until[at] > now)
        if order[0]:
            resting, used = (model_name(self.models[at]) for at in (0, order[0]))
            log(Notice("fallback", f"{resting} failed a moment ago. Using {used}.", agent))
        failures: list[ModelFailure] = []
        for at in order:
            model = self.models[at]
            if failures:
                log(Notice("fallback", f"{failures[-1]} Using {model_name(model)}.", agent))
            if until[at]:  # While one call finds out whether it is back, the others stay away.
                until[at] = time.monotonic() + self.cooldown
            try:
                answer = await attempt(model)
            except TooLong:
                raise
            except ModelFailure as failure:
                failures.append(failure)
                if not failure.refused:  # A refusal is about the prompt, not the provider.
                    until[at] = time.monotonic() + self.cooldown
            else:
                until[at] = 0.0
                return answer
        raise ModelFailure(" ".join(map(str, failures))) from failures[-1].__cause__

    def __repr__(self) -> str:
        return f"Fallback({self.name})"
