"""Ctrl-C, `kill` and a closed terminal, as a request to wind a run up."""

import signal
import threading
import time
from typing import Any, Self

_REPEAT_WINDOW = 1.0  # Seconds in which a second signal only repeats the first.


class Signals:
    """A `cancel=` flag that the first signal sets. A later one does not wait for the run."""

    def __init__(self) -> None:
        self._first: float | None = None
        self._before: dict[int, Any] = {}

    def is_set(self) -> bool:
        """Whether a signal has come."""
        return self._first is not None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                    self._before[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _: object) -> None:
        if self._first is None:
            self._first = time.monotonic()
        elif time.monotonic() - self._first > _REPEAT_WINDOW:
            signal.signal(number, signal.SIG_DFL)
            raise KeyboardInterrupt
