"""Any embedder behind one interface, with its answers checked."""

import asyncio
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._core._blocking import Blocking, off_loop
from .._core._checks import is_async
from .._core._errors import ConfigError, name_of
from .._core._metering import current_meter
from ._minilm import MiniLM
from ._openai import OpenAIEmbeddings

EmbedderLike: TypeAlias = "Embedder | Callable[[list[str]], Any] | str"


class Embedder:
    """Gives vectors of length 1, so that the dot product of two is their cosine.

    Args:
        source: A function from a list of texts to a vector for each, sync or async; `"local"`
            for `MiniLM()`; or `"openai:NAME"` for `OpenAIEmbeddings(NAME)`.
    """

    def __init__(self, source: EmbedderLike = "local") -> None:
        self._function: Callable[[list[str]], Any]
        if isinstance(source, Embedder):
            self._function = source._function
        elif isinstance(source, type):
            raise ConfigError(
                f"The embedder is the class {source.__name__}. Write {source.__name__}(...)."
            )
        elif callable(source):
            self._function = source
        elif source == "local":
            self._function = MiniLM()
        elif isinstance(source, str) and source.startswith("openai:"):
            self._function = OpenAIEmbeddings(source.removeprefix("openai:"))
        else:
            # Of an object only the type is shown: an SDK client may print its key.
            found = f"{source!r:.80}" if isinstance(source, str) else f"a {type(source).__name__}"
            raise ConfigError(
                f"The embedder is {found}. Give 'local', 'openai:NAME', or a function from a list "
                "of texts to a vector for each."
            )

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """A vector for each text. It blocks; an async function gets an event loop for the call.

        Raises:
            ConfigError: The function did not answer with such vectors.
        """
        answer = self._function(_encodable(texts)) if texts else []
        if inspect.isawaitable(answer):
            with current_meter().blocking(), Blocking() as blocking:
                answer = blocking.run(asyncio.wait_for(answer, None))
        return self._checked(answer, len(texts))

    async def aembed(self, texts: Sequence[str]) -> list[list[float]]:
        """`embed`, for async code. A blocking function runs in a thread."""

        def begin() -> Any:
            answer = self._function(_encodable(texts)) if texts else []
            # A generator does its work as it is read, and that must not be on the loop.
            return list(answer) if inspect.isgenerator(answer) else answer

        if is_async(self._function):
            answer = await begin() if texts else []
        else:
            answer = await off_loop(begin)()
        return self._checked(answer, len(texts))

    def _checked(self, answer: Any, count: int) -> list[list[float]]:
        def wrong(what: str) -> ConfigError:
            return ConfigError(
                f"The embedder {name_of(self._function)} returned {what}. It must return a vector "
                "for each text: lists of finite numbers, all of one length."
            )

        try:
            rows = list(answer)
        except TypeError:
            if hasattr(answer, "__iter__"):
                raise
            raise wrong(f"a {type(answer).__name__}") from None
        try:
            vectors = [list(map(float, row)) for row in rows]
        except (TypeError, ValueError):
            raise wrong("something other than lists of numbers") from None
        if len(vectors) != count:
            raise wrong(f"{len(vectors)} vectors for {count} texts")
        if not all(vector and len(vector) == len(vectors[0]) for vector in vectors):
            raise wrong("vectors that are empty or of different lengths")
        lengths = [math.hypot(*vector) or 1.0 for vector in vectors]  # Zeros stay zeros.
        if not all(map(math.isfinite, lengths)):
            raise wrong("NaN or infinity")
        return [[x / n for x in vector] for vector, n in zip(vectors, lengths, strict=True)]

    def __repr__(self) -> str:
        return f"Embedder({name_of(self._function)})"


def _encodable(texts: Sequence[str]) -> list[str]:
    if isinstance(texts, str):
        raise ConfigError("An embedder was given one string. Give a list of texts.")
    return [text.encode(errors="replace").decode() for text in texts]
