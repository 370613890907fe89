"""A clock that runs only while something hangs, for tests of short timeouts.

On a busy machine 0.1 s can pass anywhere, such as before a request is sent. With the fixture
`still_clock`, a timeout can end only the wait that the test means it to end.
"""

import itertools
import threading
import time
from contextlib import contextmanager

_monotonic, _lock = time.monotonic, threading.Lock()
_hanging, _since, _passed = 0, 0.0, 0.0


def _seconds_hung():
    with _lock:
        return _passed + (_monotonic() - _since if _hanging else 0)


def stop(monkeypatch):
    ticks = itertools.count(step=1e-6)  # So that events keep their order.
    deadline = _monotonic() + 120  # Then it runs again, so that a stuck test fails.

    def seconds():
        return _seconds_hung() + next(ticks) + max(0, _monotonic() - deadline)

    for name in ("monotonic", "time"):
        start = getattr(time, name)() - seconds()
        monkeypatch.setattr(time, name, lambda start=start: start + seconds())


@contextmanager
def running():
    global _hanging, _since, _passed
    with _lock:
        _since = _since if _hanging else _monotonic()
        _hanging += 1
    try:
        yield
    finally:
        with _lock:
            _hanging -= 1
            _passed += 0 if _hanging else _monotonic() - _since
