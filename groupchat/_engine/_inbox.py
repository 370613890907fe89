"""Messages that the user adds while a chat runs."""

from collections import deque

from .._core._checks import require_text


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
