"""How an embedder finds the run that it works for, through any strategy, tool or thread."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from ._model_info import ModelInfo
from ._usage import Usage

Vectors = list[list[float]]


@dataclass(frozen=True)
class EmbeddingRequest:
    """One request to a server that may charge for it.

    Attributes:
        send: Returns the vectors, and the usage if the server reported it.
    """

    model: ModelInfo
    texts: list[str]
    send: Callable[[], Awaitable[tuple[Vectors, Usage | None]]]


class EmbeddingMeter(Protocol):
    """Keeps embedding requests within a run's budgets, and logs them."""

    async def embed(self, request: EmbeddingRequest) -> Vectors:
        """Send `request`, from any thread or event loop. Raises `Halt` if it does not fit."""
        ...

    def blocking(self) -> AbstractContextManager[Any]:
        """Entered by code that blocks its own thread until `embed` is done in another."""
        ...


class Unmetered:
    """The meter outside any run."""

    async def embed(self, request: EmbeddingRequest) -> Vectors:
        """Just send `request`."""
        return (await request.send())[0]

    def blocking(self) -> AbstractContextManager[Any]:
        """Nothing here waits for another thread."""
        return nullcontext()


# Tasks and threads inherit it from the code that starts them.
METER: ContextVar[EmbeddingMeter] = ContextVar("embedding_meter")


def current_meter() -> EmbeddingMeter:
    """The meter of the run that this code works for."""
    return METER.get(None) or Unmetered()
