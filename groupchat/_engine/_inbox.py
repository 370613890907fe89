"""Messages that the user adds while a chat runs."""

from collections import deque
from collections.abc import Iterable

from .._core._checks import require_text
from .._core._events import USER, Event, Message, Notice, Start


class Inbox:
    """Takes the user's messages for a running chat, from any thread.

    Each enters the log before the next turn and clears the approvals, and the drafter answers it.

    Example:
        >>> inbox = Inbox()  # For chat.run(task, inbox=inbox).
        >>> inbox.send("Mention the price too.")
        >>> inbox.unread
        ('Mention the price too.',)
    """

    def __init__(self) -> None:
        self._texts: deque[str] = deque()

    def send(self, text: str) -> None:
        """Add a message. If the run has just ended, it stays in `unread`."""
        require_text("A message to a running chat", text)
        self._texts.append(text)

    @property
    def unread(self) -> tuple[str, ...]:
        """The messages that are not in a log yet. The next run with this inbox takes them."""
        return tuple(self._texts)


def count_heard(events: Iterable[Event]) -> int:
    """How many messages from an inbox are among `events`, those that a guard blocked included."""
    heard = opening = 0
    for event in events:
        if isinstance(event, Start):
            opening = event.opens
        elif isinstance(event, Message) and event.speaker == USER:
            heard, opening = heard + (not opening), max(0, opening - 1)
        elif isinstance(event, Notice) and event.kind == "blocked":
            heard += event.detail.startswith("Not passed on")
    return heard
