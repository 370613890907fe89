"""The keyless model: llama.cpp on this computer."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..._core._checks import require_int
from ..._core._errors import ConfigError
from ..._core._model import Reply, Request
from ..._core._usage import Price
from .._openai_chat import OpenAIChat
from .._settings import extra_fields
from .._wire import Json
from . import _server
from ._source import Source

_EXTRA = ("xllamacpp", "gguf", "numpy", "huggingface_hub", "filelock", "platformdirs")


class Local:
    """A model served by llama.cpp on this computer: no key and no bill. Needs the `local` extra.

    Weights are downloaded on first use, and kept under `GROUPCHAT_CACHE` or else the user's cache
    folder. Objects with the same source, `context_size` and `threads` share one server, which
    answers one request at a time and lives until `close` or the end of the program.

    Args:
        source: A GGUF file; or a folder or Hugging Face repository (`owner/name`) that holds GGUF
            files or the safetensors of a SmolLM2 or SmolLM3 model. Add `:Q8_0` to choose a
            quantization, or `:name.gguf` a file.
        context_size: The tokens that prompt and reply may take together. Memory grows with it.
        max_output_tokens: Where a reply is cut off if its request sets no `max_tokens`.
        threads: By default, the physical cores that this process may use.
        timeout: Seconds to wait for the server, which includes waiting behind other requests.
        max_retries: How often a failed call is tried again. A server that died is restarted.
        extra_body: More fields for every request to llama.cpp, such as a `seed`.
    """

    price = Price(0, 0)

    def __init__(
        self,
        source: str | os.PathLike[str] = "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        *,
        context_size: int = 8192,
        max_output_tokens: int = 4096,
        threads: int | None = None,
        timeout: float = 1800,
        max_retries: int = 1,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(source, str | os.PathLike) or not os.fspath(source).strip():
            raise ConfigError(
                f"Local's source is {source!r}. Give a path or a Hugging Face repository, "
                "or leave it out for the default model."
            )
        require_int("Local's context_size", context_size, 256)
        require_int("Local's max_output_tokens", max_output_tokens)
        require_int("Local's max_retries", max_retries, 0)
        if threads is not None:
            require_int("Local's threads", threads)
        if not (isinstance(timeout, int | float) and timeout > 0):
            raise ConfigError(f"Local's timeout is {timeout!r}. Give seconds, more than 0.")

        self._settings = _server.Settings(Source.parse(source), context_size, threads)
        self._wire: OpenAIChat | None = None
        self._key = ""
        self.name = self._settings.source.name
        self.context_size = context_size
        self.max_output_tokens = max_output_tokens
        self.timeout = timeout
        self.max_retries = max_retries
        self.extra_body = extra_fields(extra_body)

    def __repr__(self) -> str:
        return f"Local({self.name!r})"

    def check(self) -> None:
        """Raise `ConfigError` for a missing file or extra. Uses no network and loads nothing."""
        source = self._settings.source
        if source.on_disk:
            _check_path(Path(source.location))
        if missing := [module for module in _EXTRA if find_spec(module) is None]:
            raise ConfigError(
                f"The local model needs the 'local' extra ({missing[0]} is not installed). "
                'In your clone of groupchat, run: pip install ".[local]"'
            )

    async def prepare(self) -> None:
        """Download, convert and load the weights, as far as that is still to do.

        Progress goes to stderr. Cancelling stops the work and removes its unfinished files.

        Raises:
            ConfigError: The source holds no model that can be served.
            ModelError: The download failed, or llama.cpp could not load the weights.
        """
        wire = await self._connect()
        await wire.prepare()

    async def complete(self, request: Request) -> Reply:
        """Answer `request`, after `prepare` if that is still needed."""
        wire = await self._connect()
        return await wire.complete(request)

    def close(self) -> None:
        """Stop the server and free its memory, for all that share it. The next call restarts it."""
        _server.close(self._settings)

    async def _connect(self) -> OpenAIChat:
        if self._wire is None:
            self.check()
        server = await _server.connect(self._settings)
        if self._wire is None or self._key != server.key:  # Each new server has a new key.
            url = f"{server.address.result()}/v1"
            self._wire = _Unpooled(
                self.name,
                base_url=url,
                api_key=server.key,
                timeout=self.timeout,
                max_output_tokens=self.max_output_tokens,
                extra_body=self.extra_body,
            )
            self._key = server.key
        return self._wire


class _Unpooled(OpenAIChat):
    """llama.cpp may close a kept connection just as the next call is sent on it."""

    async def _authorize(self, url: str) -> tuple[str, Json]:
        key, headers = await super()._authorize(url)
        return key, {**headers, "Connection": "close"}


def _check_path(path: Path) -> None:
    if path.is_dir():
        return
    try:
        with path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
    except OSError as error:
        raise ConfigError(
            f"Local cannot read {path}: {error.strerror}. Give the path of a GGUF file or a "
            "folder, or a Hugging Face repository as 'owner/name' or 'owner/name:file.gguf'."
        ) from error
    if not is_gguf:
        raise ConfigError(
            f"{path} is not a GGUF file. Download it again, or for safetensors give their folder."
        )
