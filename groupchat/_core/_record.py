"""The log of a chat, and what follows from it.

Everything here changes only by folding in the next event, in constant time. A record rebuilt from
the same events is the same record, which is all that resuming, forking and backtesting need.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import TypeVar

from ._document import Document
from ._events import USER, Call, Event, Message, Notice, PhaseStart, Start, Stop
from ._history import History
from ._step import Step
from ._totals import Scope, Totals

E = TypeVar("E", bound=Event)


class Record:
    """An append-only log, with four running summaries of it.

    Attributes:
        history: What was said.
        document: What the draft is, and where it stands.
        step: Who is to speak, and what has been done for them.
        totals: What it has cost. `run` and `phase` count within the present run and phase.
        team: The latest `Start`.
        stop: The last event, if that is a `Stop`.
        elapsed: Seconds, without the pauses between runs.
        visits: How often this run has entered each phase.
        listeners: Each is called with every new event.
        listener_error: What one of them raised.
        unbilled_listeners: Each is called with every attempt that failed at no charge. Those
            are in no log.
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.history, self.document, self.step, self.totals = (
            History(),
            Document(),
            Step(),
            Totals(),
        )
        self.run = Scope()
        self.phase: Scope | None = None
        self.visits: dict[str, int] = {}
        self.team = Start("", (), ())
        self.stop: Stop | None = None
        self.elapsed = 0.0
        self.listeners: list[Callable[[Event], object]] = []
        self.listener_error: Exception | None = None
        self.unbilled_listeners: list[Callable[[Call], object]] = []
        for event in events:
            self.append(event)

    @property
    def scope(self) -> Scope:
        """The present phase or, in a chat with none, the run."""
        return self.phase or self.run

    @property
    def output(self) -> str | None:
        """What the stop chose, or else the draft or, in a discussion, the last real reply."""
        if self.stop and self.stop.output is not None:
            return self.stop.output
        if self.team.drafters:
            return self.document.text
        said = [turn for turn in self.history.turns if turn.text.strip()]
        answers = [turn for turn in said if not turn.remark and turn.seq > self.run.start]
        # Failing an answer in this run, a tool's result will do, but not a bare verdict.
        answers = answers or [turn for turn in said if turn.tool_calls or not turn.remark]
        return answers[-1].text if answers else None

    def document_as_read(self) -> Document:
        """The document as the present speakers read it, whoever has finished since."""
        return self.step.document if self.step.picks else self.document

    def last_speaker(self) -> str | None:
        """Who had the floor last in this phase or run, though their turn may have failed."""
        if self.step.skipped:
            return self.step.skipped[-1]
        return self.history.turns[-1].speaker if self.scope.spoken else None

    def add(self, event: E) -> E:
        """Append a copy of `event` with its number and time."""
        event = copy(event)  # Not `replace`: it may be of a user's subclass.
        object.__setattr__(event, "seq", len(self.events))
        object.__setattr__(event, "time", time.time())
        return self.append(event)

    def add_notice(self, notice: Notice) -> None:
        """Add a notice about a turn, unless the turn had logged it before it was interrupted."""
        pick = self.step.picks.get(notice.agent)
        if pick is None or notice not in self.events[pick.seq :]:
            self.add(notice)

    def tell_unbilled(self, call: Call) -> None:
        """Pass on an attempt that has just failed at no charge."""
        for listener in self.unbilled_listeners:
            listener(replace(call, time=time.time()))

    def append(self, event: E) -> E:
        """Fold in an event that already has its number and time, and tell the listeners."""
        if self.events and not isinstance(event, Start):  # The time before a Start is a pause.
            self.elapsed += max(0.0, event.time - self.events[-1].time)
        self.events.append(event)
        self._fold(event)
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:
                # Raising here would cut a paid turn in half. The run fails at its next gate.
                self.listener_error = self.listener_error or error
                self.listeners = [other for other in self.listeners if other is not listener]
        return event

    def _fold(self, event: Event) -> None:
        turns = len(self.history.turns)
        self.stop = event if isinstance(event, Stop) else None
        match event:
            case Call():
                self.totals.add(event, turns)
            case Start():
                self._start(event, turns)
            case PhaseStart():
                self.phase = Scope(turns, self.elapsed, event.name, event.seq)
                self.visits[event.name] = self.visits.get(event.name, 0) + 1
        self.run.fold(event)
        if self.phase:
            self.phase.fold(event)
        self.document = self.document.after(event, self.history, self.team)
        self.step.fold(event, self.history, self.document)
        self.history.fold(event)
        if isinstance(event, PhaseStart) and event.output not in (None, self.document.text):
            self._carry_over(event)

    def _carry_over(self, start: PhaseStart) -> None:
        """Put the result of the phase before in front of the agents."""
        is_version = any(version.text == start.output for version in self.document.versions)
        text = str(start.output) if is_version else f"The result so far: {start.output}"
        message = Message(USER, text, is_draft=is_version, seq=start.seq, time=start.time)
        if is_version:
            self.document = self.document.restored(message, len(self.history.messages))
        self.history.fold(message)

    def _start(self, start: Start, turns: int) -> None:
        self.team = start
        if start.opens:
            self.run = Scope(turns, self.elapsed, None, start.seq, start.review_first)
            self.phase, self.visits = None, {}
        elif "phase" in start.drops:
            self.phase = None
