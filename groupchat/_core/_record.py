"""The log of a chat, and what follows from it.

Everything here is a fold over the events, in constant time for each. A record rebuilt from the
same events is the same record, which is all that resuming, forking and backtesting need.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from ._events import BLOCKED, USER, Answer, Call, Event, Message, Nested, Notice, PhaseStart, Pick, Recall, Start, Stop, Summary, ToolResult, ToolStart, Trim, Verdict, new_pick
from .._frozen import Frozen
from ._usage import Meter

E = TypeVar("E", bound=Event)
_NOBODY = Start("", (), ())


@dataclass(slots=True)
class Scope:
    """A run or a phase so far. Its mappings are replaced, never changed: states share them."""

    first_turn: int = 0
    began: float = 0.0
    name: str | None = None
    start: int = 0  # The number of the event that began it.
    review_first: bool = False
    meter: Meter = field(default_factory=Meter)
    spoken: dict[str, int] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    verdicts: dict[str, Verdict] = field(default_factory=dict)


@dataclass(frozen=True)
class Standing:
    """The current draft, and where it stands with the reviewers and the user."""

    draft: Message | None
    approved_by: frozenset[str]
    rejected_by: frozenset[str]
    followed_up: bool


class Record:
    """An append-only log, with running totals."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.listeners: list[Callable[[Event], object]] = []
        self.broken: Exception | None = None  # What a listener raised.
        self.team = _NOBODY
        self.stop: Stop | None = None
        self.elapsed = 0.0
        self.time = math.inf  # Of the latest event.

        self.messages: list[Message] = []
        self.turns: list[Message] = []
        self.task = ""
        self.opening = 0  # User messages that the latest Start announced and that are missing.
        self.asides: list[int] = []  # Where the user's messages are, drafts apart.
        self.lengths = [0]  # Characters in the turns among the first n messages.

        self.draft: Message | None = None
        self.draft_at = -1
        self.approved_by: frozenset[str] = frozenset()
        self.rejected_by: frozenset[str] = frozenset()
        self.followed_up = False  # In an import, the user has spoken since a drafter did.
        self.tag_users: frozenset[str] = frozenset()  # The drafters who have, in this run.
        self.unfinished: str | None = None  # The drafter whose reply was just cut off.
        self.unfinished_told = False  # A stop has said so, and resuming tries again.
        self.cut_off = False  # The drafter's latest attempt was cut off or blocked.

        self.run = Scope()
        self.phase: Scope | None = None
        self.visits: dict[str, int] = {}
        self.summary: Summary | None = None
        self.summarized_at = 0  # How many messages there were at the last attempt.
        self.trimmed: dict[tuple[str, str], int] = {}

        self.meter = Meter()
        self.tokens = 0
        self.cost = 0.0
        self.metered_at = self.paid_at = -1  # The turn of the last call with tokens; with a cost.
        self.billed: dict[object, Call] = {}  # The last billed call, by model and by caller.

        # The step under way: who is still to speak, and what has been done for them.
        self.picks: dict[str, Pick] = {}
        self.picked: tuple[str, ...] = ()  # All of them, until the next step's are picked.
        self.seen = 0  # How many messages there were when they were picked.
        self._at_pick = Standing(None, frozenset(), frozenset(), False)
        self.work: list[Event] = []
        self.skipped: tuple[str, ...] = ()
        self.skipped_at = -1  # The number of the latest skip's event.
        self.effects: dict[str, list[ToolStart]] = {}  # By agent, since its last finished turn.

        for event in events:
            self.append(event)

    @property
    def output(self) -> str | None:
        """The current draft or, in a discussion, the last reply that says anything."""
        if self.team.drafters:
            return self.draft.text if self.draft else None
        own = reversed(Frozen(self.turns, self.run.first_turn, len(self.turns)))
        # Failing an answer, a tool's result will do, but not a bare verdict.
        others = (turn for turn in reversed(self.turns) if turn.tool_calls or not turn.remark)
        turns = chain((turn for turn in own if not turn.remark), others)
        return next((turn.text for turn in turns if turn.text.strip()), None)

    def standing(self) -> Standing:
        """How things stood when the present speakers were picked, whoever has finished since."""
        if self.picks:
            return self._at_pick
        return Standing(self.draft, self.approved_by, self.rejected_by, self.followed_up)

    def last_speaker(self) -> str | None:
        """Who had the floor last in this phase or run, though their turn may have failed."""
        if self.skipped:
            return self.skipped[-1]
        return self.turns[-1].speaker if (self.phase or self.run).spoken else None

    def add(self, event: E) -> E:
        """Append a copy of `event` with its number and time."""
        event = copy(event)  # Not `replace`: it may be of a user's subclass.
        object.__setattr__(event, "seq", len(self.events))
        object.__setattr__(event, "time", time.time())
        return self.append(event)

    def add_notice(self, notice: Notice) -> None:
        """Add a notice about a turn, unless the turn had logged it before it was interrupted."""
        pick = self.picks.get(notice.agent)
        if pick is None or notice not in self.events[pick.seq :]:
            self.add(notice)

    def add_pick(self, pick: Pick) -> Pick:
        """A quicker `add`, since every turn has a pick."""
        if type(pick) is not Pick:
            return self.add(pick)
        at, now = len(self.events), time.time()
        return self.append(
            new_pick(pick.speaker, pick.reason, pick.fallback, among=pick.among, seq=at, time=now)
        )

    def append(self, event: E) -> E:
        """Fold in an event that already has its number and time, and tell the listeners."""
        kind, at = type(event), event.time
        if at > self.time and kind is not Start:  # The time before a Start is a pause.
            self.elapsed += at - self.time
        self.time = at
        self.stop = None
        self.events.append(event)
        _FOLDS.get(kind, Record._other)(self, event)
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:
                # Raising here would cut a paid turn in half. The run fails at its next gate.
                self.broken = self.broken or error
                self.listeners = [other for other in self.listeners if other is not listener]
        return event

    def _other(self, event: Event) -> None:
        match event:
            case Start():
                self._start(event)
            case Stop():
                self.stop = event
                self.unfinished_told = self.unfinished_told or event.status == "limit"
            case PhaseStart():
                self.phase = Scope(len(self.turns), self.elapsed, event.name)
                self.visits[event.name] = self.visits.get(event.name, 0) + 1
                self.picks, self.picked, self.unfinished = {}, (), None
            case Summary():
                self.summary, self.summarized_at = event, len(self.messages)
            case Trim():
                self.trimmed[event.agent, event.model] = event.through
            case Notice(kind="no_summary"):
                self.summarized_at = len(self.messages)
            case Notice(kind="skip"):
                self._skip(event.agent)
            case ToolStart():  # Whatever its logged risk: today's declaration counts too.
                self.effects.setdefault(event.agent, []).append(event)
                self.work.append(event)
            case Answer() | Nested() | Recall() | ToolResult():
                self.work.append(event)
            case Pick() | Call() | Message():  # A user's subclass.
                next(_FOLDS[kind] for kind in _FOLDS if isinstance(event, kind))(self, event)

    def _pick(self, pick: Pick) -> None:
        if not self.picks:
            self._at_pick, self.unfinished = self.standing(), None
            self.seen, self.picked = len(self.messages), pick.among or (pick.speaker,)
            if pick.among:
                self.picks = dict.fromkeys(pick.among, pick)
        self.picks[pick.speaker] = pick

    def _start(self, start: Start) -> None:
        self.team = start
        if start.opens:
            self.opening = start.opens
            self.run = Scope(len(self.turns), self.elapsed, None, start.seq, start.review_first)
            self.phase, self.visits, self.unfinished = None, {}, None
            self.approved_by = self.rejected_by = self.tag_users = frozenset()
            self.picks, self.picked, self.work, self.skipped = {}, (), [], ()
        elif not self.picks.keys() <= set(start.agents):  # Resumed by another team.
            self.picks = {}

    def _skip(self, name: str) -> None:
        self.skipped, self.skipped_at = (*self.skipped, name), len(self.events) - 1
        self.picks.pop(name, None)
        for scope in self._scopes():
            scope.failures = scope.failures | {name: scope.failures.get(name, 0) + 1}

    def _scopes(self) -> tuple[Scope, ...]:
        return (self.run, self.phase) if self.phase else (self.run,)

    def _call(self, call: Call) -> None:
        usage = call.usage
        self.tokens += usage.input_tokens + usage.output_tokens
        self.metered_at = len(self.turns)
        if usage.cost:
            self.cost, self.paid_at = self.cost + usage.cost, len(self.turns)
        self.meter.calls.append(call)
        self.run.meter.calls.append(call)
        if self.phase:
            self.phase.meter.calls.append(call)
        if not usage.estimated and call.size[0]:
            self.billed[call.model] = self.billed[call.model, call.purpose, call.agent] = call
        self.work.append(call)

    def _message(self, message: Message) -> None:
        speaker, at = message.speaker, len(self.messages)
        self.messages.append(message)
        self.lengths.append(self.lengths[-1] + (speaker != USER and len(message.text)))
        if message.is_draft:
            if self.draft is None or message.text != self.draft.text:
                self.approved_by = self.rejected_by = frozenset()
            self.draft, self.draft_at, self.cut_off = message, at, False
        if speaker == USER:
            if not message.is_draft:
                self.asides.append(at)
                self.followed_up = not self.opening
                self.task = message.text if self.opening else self.task
            self.opening = max(0, self.opening - 1)
            return

        self.turns.append(message)
        self.skipped = ()
        self.picks.pop(speaker, None)
        self.effects.pop(speaker, None)
        if not self.picks:
            self.work = []
        for scope in self._scopes():
            scope.spoken = scope.spoken | {speaker: scope.spoken.get(speaker, 0) + 1}
            if message.verdict:
                scope.verdicts = scope.verdicts | {speaker: message.verdict}

        if speaker in self.team.drafters:
            self.cut_off = message.truncated or message.text.startswith(BLOCKED)
            self.unfinished, self.unfinished_told = speaker if message.truncated else None, False
            self.followed_up = False
            if message.tagged:
                self.tag_users |= {speaker}
        elif message.verdict == "revise":
            self.approved_by -= {speaker}
            self.rejected_by |= {speaker}
        elif message.verdict and (
            0 <= self.draft_at < at - message.siblings or not self.team.drafters
        ):
            # A draft that was written in parallel is not the one that this reviewer read.
            self.approved_by |= {speaker}
            self.rejected_by -= {speaker}


_FOLDS: dict[type, Callable[[Record, Any], None]] = {
    Pick: Record._pick,
    Call: Record._call,
    Message: Record._message,
}
