"""The child process behind `Local`: it fetches the weights and serves them with llama.cpp.

It reads one JSON line of settings from stdin, and exits at the next byte or the end of stdin, so
it cannot outlive its parent. It writes JSON lines `[kind, text]` to stdout: any number of `say`,
`loading` and `ready` (the address), or at any point `config_error` or `model_error`. Its stderr is
llama.cpp's log.
"""

from __future__ import annotations

import io
import json
import os
import sys
import threading
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any, TextIO

from ..._core._errors import ConfigError
from ..._core._model import ModelError
from ._cores import usable_cores
from ._source import Source
from ._weights import discard_unfinished, resolve


class _Parent(io.TextIOBase):
    """The line to the parent. As a file, it writes to the parent's stderr, a notebook's too."""

    encoding = "utf-8"

    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe

    def send(self, kind: str, text: str) -> None:
        with suppress(OSError):  # If the parent is gone, so is stdin, and that ends us.
            self._pipe.write(json.dumps([kind, text]) + "\n")

    def write(self, text: str) -> int:
        self.send("say", text)
        return len(text)

    def isatty(self) -> bool:
        return True  # Or the hub would hide its progress bar.


def _serve(weights: Path, settings: dict[str, Any]) -> Any:
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [settings["key"]]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = 1  # Errors only.
    params.n_ctx = settings["context_size"]
    # Keeps each agent's prompt while the others speak; the default would take 8 GiB for it.
    params.cache_ram_mib = 1024
    if threads := settings["threads"] or usable_cores():
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    return xllamacpp.Server(params)


def _exit_with_parent() -> None:
    os.read(0, 1)
    discard_unfinished()
    os._exit(0)


def main() -> None:
    """Serve until the parent says otherwise."""
    # Nothing that a library prints may reach the pipe.
    parent = _Parent(os.fdopen(os.dup(1), "w", buffering=1))
    os.dup2(2, 1)
    # Unbuffered, to leave the byte that says "exit" in the pipe.
    settings = json.loads(io.FileIO(0, closefd=False).readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()

    try:
        with redirect_stderr(parent):
            weights = resolve(Source(**settings["source"]))
    except (ConfigError, ModelError) as error:
        parent.send("config_error" if isinstance(error, ConfigError) else "model_error", str(error))
        return
    parent.send("loading", "")
    try:
        server = _serve(weights, settings)
    except ImportError as error:
        remedy = "On Linux it needs OpenMP, which on Debian and Ubuntu is: apt install libgomp1"
        parent.send("config_error", f"llama.cpp cannot start here: {error}. {remedy}")
        return
    except RuntimeError:
        sys.exit(1)  # The reason is in llama.cpp's log, where a traceback would bury it.
    parent.send("ready", server.listening_address)
    watcher.join()


if __name__ == "__main__":
    main()
