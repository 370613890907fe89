"""The one loop: check for a stop, pick a speaker, take the turn.

`Run.step` reads where the chat stands from the record alone, so a run that is resumed, streamed
or moved to another machine is the same run.
"""

from __future__ import annotations

import asyncio
import time
import weakref
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from .._config._agent import Agent
from ._asker import Asker
from ._budget import Budget, timed
from ._caller import Door
from ._endings import cut_off_halt, explained
from .._core._errors import Failure, ModelFailure, describe
from .._core._events import Answer, Call, Delta, Event, Halt, Pick, Purpose, Stop
from .._reading._messages import Said, log_turn
from .._core._model import Model
from ._phases import leave_phase
from .._config._plan import Stage, stages
from ._prompter import Prompter
from .._reading._draft_tags import TagFilter
from .._core._record import Record
from ._recovery import overrule, skip
from .._config._state import ChatState
from ._summaries import summarize_if_due
from ._turn import take_turn

if TYPE_CHECKING:
    from .._chat import GroupChat

T = TypeVar("T")
Work = Callable[[ChatState], Awaitable[T]]
CANCELLED = Stop("cancelled", "the run was cancelled", "cancelled")


class Run:
    """One chat working on one record."""

    def __init__(
        self,
        chat: GroupChat,
        record: Record,
        *,
        deps: object = None,
        cancel: Any = None,
        replay: Iterable[Event] = (),
        outer: Run | None = None,
    ) -> None:
        self.chat, self.record, self.deps = chat, record, deps
        self.cancel, self.outer = cancel, outer
        lone_subagent = outer is not None and len(chat.agents) == 1 and bool(chat.drafters)
        self.stages = stages(chat, trusted=True) if lone_subagent else chat._stages
        self.first_seq = len(record.events)
        self.budget: Budget = Budget(record, outer.budget if outer else None)
        me = weakref.proxy(self)  # A cycle would keep a finished run in memory.
        self.replay = tuple(replay)
        self.door: Door = Door(me, self.replay)
        self.asker = Asker(me)
        self.prompter = Prompter(record)
        self.summarizing = asyncio.Lock()
        self.on_delta: list[Callable[[Delta], None]] = []
        self.pace: Callable[[], Awaitable[object]] | None = None  # Awaited at each gate.
        self._models: dict[str, Model] = {}
        self._tag_filters = {name: TagFilter() for name in chat.drafters}
        self._checked = -1
        self._yielded = time.monotonic()

    async def step(self) -> None:
        """Take the chat one turn or one phase further, or record why it stops."""
        try:
            try:
                if self.record.phase:  # Its limits must not silence the chat's termination.
                    await self.within_limits(self._check, in_phase=False)
                await self.within_limits(self._advance)
            except Halt as halt:
                if not halt.in_phase or halt.depth not in (None, self.budget.depth):
                    raise
                stop = halt.stop
                await self.within_limits(lambda _: leave_phase(self, stop), in_phase=False)
        except Halt as halt:
            if halt.depth not in (None, self.budget.depth):
                raise
            self.stop(halt.stop)

    async def _advance(self, state: ChatState) -> None:
        record, stage = self.record, self.stage()
        await self._check(state)
        if self.budget.turns <= 0:
            raise Halt(*self.budget.out_of_turns)
        if not record.picks:
            picks = await self._select(stage)
            for pick in picks if len(picks) == 1 else _together(picks[: self.budget.turns]):
                record.add_pick(pick)
        if len(record.picks) > 1:
            return await self._speak_together(stage, [*record.picks][: self.budget.turns])
        (name,) = record.picks
        try:
            self._log(await take_turn(self, stage.roles[name]))
        except ModelFailure as error:
            skip(self, name, error)

    async def _select(self, stage: Stage) -> list[Pick]:
        record = self.record
        if record.unfinished and record.unfinished in stage.roles:
            return [Pick(record.unfinished, "its draft was cut off")]
        if self.chat.summarizer:
            await summarize_if_due(self)
        state = self.state("selection")
        picks = await stage.selection.picks(state, stage.absent)
        picks = picks or [stage.after(record.last_speaker())]
        if record.skipped:
            picks = overrule(self, picks)
        return stage.reviewers_among(picks) if state.review_first else picks

    def _log(self, said: Said) -> None:
        log_turn(self.record, said, self.chat._stop_words)

    async def _check(self, state: ChatState) -> None:
        """Ask the terminations, once after each turn or parallel list of turns."""
        record = self.record
        count = len(record.turns)
        if count in (self._checked, record.run.first_turn) or (record.picks and self._under_way()):
            return
        self._checked = count
        if record.unfinished and not record.unfinished_told:
            raise cut_off_halt(self)
        whole = own = None
        try:
            whole = await self.chat._termination.decide(state)
        except Halt as halt:
            if not record.phase or halt.stop.status != "limit":
                raise
            whole = halt.stop
        if not whole and not record.phase:
            return
        if whole and whole.goto:
            raise Failure(f"The chat's termination said goto={whole.goto!r}. Only a phase's can.")
        # At the chat's limit, the last phase is still asked: its `done` beats the limit.
        open_yet = not whole or (
            whole.status == "limit" and self.stage() is [*self.stages.values()][-1]
        )
        if open_yet and record.phase and count > record.phase.first_turn:
            own = await self.within_limits(
                lambda _: self.stage().termination.decide(self.state("termination"))
            )
        if own and (not whole or (own.status == "done" and not own.goto)):
            raise Halt(own, in_phase=True)
        if whole:
            raise Halt(whole)

    def _under_way(self) -> bool:
        """Whether a turn was begun and paid for before this run was resumed."""
        record = self.record
        return len(record.messages) > record.seen or any(
            isinstance(event, Answer) or (isinstance(event, Call) and event.reply is not None)
            for event in self.work_for(next(iter(record.picks)))
        )

    async def _speak_together(self, stage: Stage, names: list[str]) -> None:
        """Take turns at once and log them in order. One failure does not cancel the others."""

        async def speak(name: str) -> Said | None:
            try:
                return await take_turn(self, stage.roles[name])
            except ModelFailure as error:
                skip(self, name, error)
                return None

        failure: Exception | None = None
        held: list[Said] = []
        with self.budget.branch(len(names)):
            tasks = [asyncio.ensure_future(speak(name)) for name in names]
            try:
                for task in tasks:
                    try:
                        said = await task
                    except Exception as error:
                        failure = failure or error
                        continue
                    if said and failure:
                        held.append(said)
                    elif said:
                        self._log(said)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        # After an error or a wait, the held replies are in the log and become turns on resuming.
        if isinstance(failure, Halt) and failure.stop.status == "limit":
            for said in held:
                self._log(said)
        if failure:
            raise failure

    def within_limits(self, work: Work[T], in_phase: bool = True) -> Awaitable[T]:
        """Do `work` on the whole run's state, under the present allowances."""
        state = self.whole_state()
        whole, own = self.chat._termination.allowances(state), []
        if in_phase and self.record.phase:
            own = self.stage().termination.allowances(self.state("termination"))
        self.budget.renew(whole, own)
        return timed(work(state), self.budget.seconds) if self.budget.seconds else work(state)

    async def gate(self) -> None:
        """Passed before anything is paid for or done: is the run still wanted, and on record?"""
        if self.outer:
            await self.outer.gate()
        if self.pace:
            await self.pace()
        now = time.monotonic()
        if self.budget.seconds or now - self._yielded > 0.005:
            await asyncio.sleep(0)  # Instant models never yield, and timers need their chance.
            self._yielded = now
        if self.cancel is not None and self.cancel.is_set():
            raise Halt(CANCELLED, depth=0)
        if (seconds := self.budget.seconds) and seconds.left <= 0:
            raise Halt(seconds.stop, seconds.in_phase, self.budget.depth)
        if error := self.record.broken:
            raise Failure(f"The journal or display failed: {describe(error)}.") from error

    def stop(self, stop: Stop) -> None:
        """End the run, saying what the user must know about its result."""
        self.record.add(explained(stop, self))

    def stage(self) -> Stage:
        """The current phase, or the whole chat."""
        return self.stages[self.record.phase.name if self.record.phase else None]

    def whole_state(self) -> ChatState:
        """What the chat's own termination sees now."""
        return ChatState(self.record, self.record.run, self.chat.agents, self)

    def state(self, purpose: Purpose) -> ChatState:
        """What a strategy of the present phase, or of a chat with none, sees now."""
        record = self.record
        if record.phase:
            return ChatState(record, record.phase, self.stage().agents, self, purpose)
        return ChatState(record, record.run, self.chat.agents, self, purpose)

    def model(self, agent: Agent) -> Model:
        """The model that plays `agent`."""
        if agent.name not in self._models:
            self._models[agent.name] = self.chat._model(agent.model, agent.name)
        return self._models[agent.name]

    def delta(self, speaker: str, text: str) -> None:
        """Pass on a piece of a reply."""
        tags = self._tag_filters.get(speaker)
        self._send_delta(speaker, tags.feed(text) if tags else text)

    def end_delta(self, speaker: str) -> None:
        """Pass on what was held back from a reply that has ended."""
        if tags := self._tag_filters.get(speaker):
            self._send_delta(speaker, tags.flush())

    def _send_delta(self, speaker: str, text: str) -> None:
        for listener in self.on_delta if text else ():
            listener(Delta(speaker, text))

    def work_for(self, speaker: str) -> list[Event]:
        """What has been logged since `speaker` was picked."""
        since = self.record.picks[speaker].seq
        return [event for event in self.record.work if event.seq > since]


def _together(picks: list[Pick]) -> list[Pick]:
    """A parallel list, with each pick naming them all."""
    among = tuple(pick.speaker for pick in picks)
    return [replace(pick, among=among) for pick in picks]
