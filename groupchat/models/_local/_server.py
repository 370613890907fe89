"""Start, share and stop the child processes that serve local models.

A process rather than a thread, because a download, a conversion and llama.cpp's loader cannot be
interrupted from Python, and llama.cpp aborts on some damaged files.
"""

from __future__ import annotations

import asyncio
import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, dataclass

from ..._core._errors import ConfigError
from ..._core._model import ModelError
from ._source import Source


@dataclass(frozen=True)
class Settings:
    """All that a server depends on: models with equal settings share one."""

    source: Source
    context_size: int
    threads: int | None


class Server:
    """One worker process, used from any thread and event loop.

    Attributes:
        key: The API key that it demands.
        address: Its root URL, once the weights are loaded.
        waiting: How many callers are waiting for that.
        ended: It has stopped, failed or been told to stop.
    """

    def __init__(self, settings: Settings) -> None:
        self.key = secrets.token_urlsafe(24)
        self.address: Future[str] = Future()
        self.address.set_running_or_notify_cancel()  # One caller cannot cancel it for the others.
        self.waiting = 0
        self.ended = False
        self._has_weights = False
        self._name = settings.source.name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `_follow`)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}._worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_environment(),
            # Ctrl-C ends a run. The loaded model stays, for the next cell of a notebook.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        # Through the pipe, since any user can read a command line.
        self._send(json.dumps({**asdict(settings), "key": self.key}) + "\n")
        self._follower = threading.Thread(target=self._follow, name="groupchat-local", daemon=True)
        self._follower.start()

    def stop(self) -> None:
        """Tell the process to clear up and exit, without waiting for it."""
        self.ended = True
        self._send("\n")
        if self._has_weights:  # It has nothing to clear up, and is deaf while llama.cpp loads.
            self._process.kill()

    def join(self) -> None:
        """After `stop`, wait until the process is gone."""
        self._follower.join(2)
        if self._follower.is_alive():
            self._process.kill()
            self._follower.join(2)

    def _send(self, text: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # It has exited already.
            os.write(self._process.stdin.fileno(), text.encode())

    def _follow(self) -> None:
        assert self._process.stdout
        failure: Exception | None = None
        in_a_bar = False
        with self._log:
            with self._process:
                for line in self._process.stdout:
                    try:
                        kind, text = json.loads(line)
                    except (TypeError, ValueError):  # Printed as Python started, or cut short.
                        continue
                    if kind == "ready":
                        self.address.set_result(text)
                    elif kind == "loading":
                        self._has_weights = True
                    elif kind == "say":
                        _show(text)
                        in_a_bar = text.startswith("\r")
                    else:
                        failure = ConfigError(text) if kind == "config_error" else ModelError(text)
            failure = failure or self._explain_exit()
        if in_a_bar:
            _show("\n")
        self.ended = True
        if not self.address.done():
            self.address.set_exception(failure)

    def _explain_exit(self) -> ModelError:
        if self.ended:
            return ModelError(f"{self._name} was closed while it was loading. Run again.")
        self._log.seek(0)
        log = self._log.read().decode(errors="replace").strip()
        return ModelError(
            f"llama.cpp could not load {self._name} (exit code {self._process.returncode}). "
            "Check that it is a complete GGUF chat model and that it fits in memory; a smaller "
            f"context_size needs less.\n{log[-1500:]}".strip()
        )


def _show(text: str) -> None:
    with suppress(OSError, ValueError):  # A closed stderr must not fail the download.
        print(text, end="", file=sys.stderr, flush=True)


def _environment() -> dict[str, str]:
    terminal = sys.stderr is not None and sys.stderr.isatty()
    return {
        # Threads that spin while they wait are somewhat faster on an idle computer, and tens of
        # times slower as soon as another program wants a core.
        "OMP_WAIT_POLICY": "PASSIVE",
        "TQDM_NCOLS": "79",
        # Without the label, which for a download is a URL that leaves no room for the bar.
        "TQDM_BAR_FORMAT": "{percentage:3.0f}%|{bar}{r_bar}",
        "TQDM_MININTERVAL": "0.1" if terminal else "5",  # A log file keeps every frame.
        **os.environ,
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),
    }


_servers: dict[Settings, Server] = {}
_lock = threading.Lock()


async def connect(settings: Settings) -> Server:
    """The ready server for `settings`, started if need be.

    If every caller is cancelled before it is ready, it is stopped.
    """
    with _lock:
        server = _servers.get(settings)
        if server is None or server.ended:
            server = _servers[settings] = Server(settings)
        server.waiting += 1
    try:
        await asyncio.wrap_future(server.address)
    finally:
        with _lock:
            server.waiting -= 1
            if not server.waiting and not server.address.done():
                server.stop()
    return server


def close(settings: Settings) -> None:
    """Stop the server for `settings`, if there is one, and wait until it is gone."""
    with _lock:
        server = _servers.pop(settings, None)
    if server:
        server.stop()
        server.join()


@atexit.register
def _close_all() -> None:
    for settings in list(_servers):
        close(settings)
