"""The part of the record that says what was said, and how much of it agents still see."""

from __future__ import annotations

from dataclasses import dataclass, field

from ._events import USER, Event, Message, Notice, Start, Summary, Trim


@dataclass
class History:
    """The messages of a chat.

    Attributes:
        turns: The agents' messages.
        task: The message that opened the latest run.
        awaited: How many of the user's messages the latest `Start` announced that have not come.
        from_user: Where in `messages` the user's are, drafts apart.
        lengths: For each n, the characters in the turns among the first n messages.
        summarized_at: How many messages there were at the last attempt at a summary.
        trimmed: By agent and model: how many messages it has lost to the context window.
    """

    messages: list[Message] = field(default_factory=list)
    turns: list[Message] = field(default_factory=list)
    task: str = ""
    awaited: int = 0
    from_user: list[int] = field(default_factory=list)
    lengths: list[int] = field(default_factory=lambda: [0])
    summary: Summary | None = None
    summarized_at: int = 0
    trimmed: dict[tuple[str, str], int] = field(default_factory=dict)

    def fold(self, event: Event) -> None:
        """Take the next event into account."""
        match event:
            case Message():
                self._add(event)
            case Start() if event.opens:
                self.awaited = event.opens
            case Summary():
                self.summary, self.summarized_at = event, len(self.messages)
            case Notice(kind="no_summary"):
                self.summarized_at = len(self.messages)
            case Trim():
                self.trimmed[event.agent, event.model] = event.through

    def _add(self, message: Message) -> None:
        if message.speaker != USER:
            self.turns.append(message)
        elif not message.is_draft:
            self.from_user.append(len(self.messages))
            self.task = message.text if self.awaited else self.task
        self.awaited = max(0, self.awaited - 1)
        self.messages.append(message)
        self.lengths.append(self.lengths[-1] + (message.speaker != USER and len(message.text)))
