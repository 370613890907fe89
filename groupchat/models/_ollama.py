"""Ollama, through its Chat Completions endpoint."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from urllib.parse import urlsplit

from .._core._model_info import is_on_this_computer
from .._core._usage import Price, Usage
from . import _settings
from ._ollama_window import is_ollama_cloud
from ._openai_chat import CHAT
from ._provider import Provider


class Ollama(Provider):
    """A model served by Ollama; free if it runs on this computer.

    Without `base_url` it reads `OLLAMA_HOST` and `OLLAMA_API_KEY`. The window is learnt from the
    server, and a reply to a prompt that Ollama has cut is never used.
    """

    _wire = CHAT
    _is_ollama = True
    _vendor = "ollama"
    _url_variable = "OLLAMA_HOST"
    _key_variables = ("OLLAMA_API_KEY",)

    @property
    def base_url(self) -> str:
        """The address that calls go to."""
        url = self._url or self._host_from_environment()
        return url if url.endswith("/v1") else f"{url}/v1"

    @cached_property
    def price(self) -> Callable[[Usage], float] | None:
        """Zero on this computer, and otherwise unknown unless it was given."""
        url = self.base_url
        free = is_on_this_computer(url) and not is_ollama_cloud(self.name, url)
        return self._price or (Price(0, 0) if free else None)

    def _host_from_environment(self) -> str:
        # The variable also tells the server where to listen, so it has forms that no URL has.
        given = os.environ.get(self._url_variable, "").strip()
        scheme, _, host = given.rpartition("://")
        if not host or host.startswith((":", "0.0.0.0")):
            host = "127.0.0.1" + host.removeprefix("0.0.0.0")
        parts = urlsplit(_settings.clean_url(self._url_variable, f"{scheme or 'http'}://{host}"))
        if not scheme and parts.port is None:
            parts = parts._replace(netloc=f"{parts.netloc}:11434")
        return parts.geturl()

    def _listing(self) -> None:
        return None
