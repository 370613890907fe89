"""`show=True` in a notebook: one output that is redrawn, and that ends as the HTML view."""

import asyncio
import contextvars
import threading

from .._core._events import Delta, Event
from .._core._record import Record
from . import _wording as words
from ._html._page import CELL_FOLDS, view
from ._html._parts import dim, styled
from ._html._turns import Conversation
from ._streams import Streams

LATEST = 30  # The blocks that are shown during a run, so that a redraw takes constant time.
PAUSE = 0.2  # Seconds between redraws.


class Cell:
    """The output of a running chat. A thread of its own redraws it, so the run never waits."""

    def __init__(self, record: Record, document: bool) -> None:
        from IPython.display import DisplayHandle

        self._record, self._document = record, document
        self._streams, self._conversation = Streams(record), Conversation(record.events)
        self._loop = asyncio._get_running_loop()
        self._drawn: dict[int, str] = {}
        self._changed, self._closed = threading.Event(), threading.Event()
        self._handle = DisplayHandle()  # type: ignore[no-untyped-call]
        self._handle.display(self._running(), raw=True)  # type: ignore[no-untyped-call]
        self._painter = threading.Thread(
            target=contextvars.copy_context().run, args=(self._paint,), daemon=True
        )
        self._painter.start()

    def take(self, item: Event | Delta) -> None:
        """Follow one more event or piece of a reply."""
        self._streams.take(item)
        if not isinstance(item, Delta):
            self._conversation.take(item)
        self._changed.set()

    def close(self) -> None:
        """Replace the running view by the finished one."""
        self._closed.set()
        self._painter.join()
        body = view(self._record, CELL_FOLDS, self._document)
        self._update(_bundle(body, words.one_line(self._record)))

    def _paint(self) -> None:
        while not self._closed.wait(PAUSE):
            if self._loop:  # A kernel acts on an interrupt of `await` only once its loop wakes.
                self._loop.call_soon_threadsafe(lambda: None)
            if self._changed.is_set():
                self._changed.clear()
                self._update(self._running())

    def _update(self, bundle: dict[str, str]) -> None:
        self._handle.update(bundle, raw=True)  # type: ignore[no-untyped-call]

    def _running(self) -> dict[str, str]:
        blocks, humans = self._conversation.blocks, self._record.team.humans
        shown = range(len(blocks))[-LATEST:]
        self._drawn = {at: self._drawn.get(at) or blocks[at].draw() for at in shown}
        parts = [dim("Earlier turns appear when the run ends.")] if shown.start else []
        parts += self._drawn.values()
        texts = self._streams.texts
        parts += [self._conversation.unfinished(n, t) for n, t in texts.items() if n not in humans]
        status = "".join(f"Waiting for {name}. " for name in texts if name in humans)
        status += words.spent(self._record)
        return _bundle("".join(parts) + dim(status), "Running.")


def _bundle(body: str, text: str) -> dict[str, str]:
    return {"text/html": styled(body), "text/plain": text}
