"""The part of the record that says who is to speak, and what has been done for them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ._document import Document
from ._events import (
    USER,
    Answer,
    Call,
    Event,
    Message,
    Nested,
    Notice,
    PhaseStart,
    Pick,
    Recall,
    Start,
    ToolResult,
    ToolStart,
)
from ._history import History


@dataclass
class Step:
    """The turn under way, or the turns that are being taken in parallel.

    Attributes:
        picks: Who is still to speak.
        picked: All who were picked, until the next step's are.
        seen: How many messages there were when they were picked.
        document: The document then. It is what they read, whoever has finished since.
        work: The calls, answers and tool events since the last step ended.
        skipped: Whose turns have failed since the last turn.
        skipped_at: The number of the latest such event.
        tools_started: By agent: the tools that it has started since its last finished turn.
    """

    picks: dict[str, Pick] = field(default_factory=dict)
    picked: tuple[str, ...] = ()
    seen: int = 0
    document: Document = field(default_factory=Document)
    work: list[Event] = field(default_factory=list)
    skipped: tuple[str, ...] = ()
    skipped_at: int = -1
    tools_started: dict[str, list[ToolStart]] = field(default_factory=dict)

    def work_for(self, speaker: str) -> list[Event]:
        """The work since `speaker` was picked."""
        since = self.picks[speaker].seq
        return [event for event in self.work if event.seq > since]

    def fold(self, event: Event, history: History, document: Document) -> None:
        """Take the next event into account."""
        match event:
            case Pick():
                self._pick(event, len(history.messages), document)
            case Call() | Answer() | Nested() | Recall() | ToolResult():
                self.work.append(event)
            case Message() if event.speaker != USER:
                self._finish(event.speaker)
            case ToolStart():
                self.tools_started.setdefault(event.agent, []).append(event)
                self.work.append(event)
            case Notice(kind="skip"):
                self.skipped, self.skipped_at = (*self.skipped, event.agent), event.seq
                self.picks.pop(event.agent, None)
            case PhaseStart():
                self.picks, self.picked = {}, ()
            case Start() if event.opens:
                self.picks, self.picked, self.work, self.skipped = {}, (), [], ()
            case Start() if "picks" in event.drops or not self.picks.keys() <= set(event.agents):
                self.picks = {}

    def _pick(self, pick: Pick, seen: int, document: Document) -> None:
        if not self.picks:
            self.seen, self.document, self.picked = seen, document, pick.among or (pick.speaker,)
            self.picks = dict.fromkeys(pick.among, pick)
        self.picks[pick.speaker] = pick

    def _finish(self, speaker: str) -> None:
        self.skipped = ()
        self.picks.pop(speaker, None)
        self.tools_started.pop(speaker, None)
        if not self.picks:
            self.work = []
