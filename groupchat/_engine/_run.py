"""The parts of one run, wired together. `_loop` puts them to work."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from .._config._chat_config import ChatConfig
from .._config._plan import Stage, build_stages
from .._config._state import ChatState
from .._config._tool import Subagent
from .._core._events import Event, Purpose
from .._core._record import Record
from ._asker import StrategyAsker
from ._budget import Budget, timed
from ._caller import ModelCaller
from ._controls import Controls, Deltas, Flag
from ._embeddings import with_embeddings
from ._models import Models
from ._prompter import Prompter
from ._replay import ReplayCache
from ._sizer import PromptSizer

T = TypeVar("T")

# Runs a subagent for a run, given the caller's name, the tool call's id and the task.
Delegate = Callable[["Run", Subagent, str, str, str], Awaitable[str]]


class Run:
    """One chat working on one record.

    Attributes:
        outer: For a subagent's run: the run that called it.
        chat_id: For a new chat, if it is not to get a random one.
        first_seq: The number of the first event that this run adds.
        checked_at: How many turns there were when the terminations were last asked.
    """

    def __init__(
        self,
        chat: ChatConfig,
        record: Record,
        *,
        delegate: Delegate | None = None,
        deps: object = None,
        cancel: Flag | None = None,
        replay: Iterable[Event] = (),
        outer: Run | None = None,
    ) -> None:
        self.chat, self.record, self.deps = chat, record, deps
        self.outer, self.delegate = outer, delegate
        lone_subagent = outer is not None and len(chat.agents) == 1 and bool(chat.drafters)
        self.stages = build_stages(chat, trusted=True) if lone_subagent else chat._stages
        self.chat_id = ""
        self.first_seq, self.checked_at = len(record.events), -1
        self._renewed_at = (-1, False)
        self.budget: Budget = Budget(record, outer.budget if outer else None)
        self.controls: Controls = Controls(
            record, self.budget, cancel, outer.controls if outer else None
        )
        self.replay: ReplayCache = ReplayCache(record, replay, outer.replay if outer else None)
        self.deltas = Deltas(chat.drafters)
        self.models = Models(chat)
        self.prompter = Prompter(record)
        self.sizer = PromptSizer(record.totals)
        self.caller: ModelCaller = ModelCaller(
            record,
            self.budget,
            self.controls,
            self.sizer,
            self.replay,
            outer.caller if outer else None,
        )
        self.asker = StrategyAsker(self.caller, self.models)
        self.summarizing = asyncio.Lock()

    def stage(self) -> Stage:
        """The current phase, or the whole chat."""
        return self.stages[self.record.phase.name if self.record.phase else None]

    def whole_state(self) -> ChatState:
        """What the chat's own termination sees now."""
        return ChatState(self.record, self.record.run, self.chat.agents, self.asker, deps=self.deps)

    def state(self, purpose: Purpose) -> ChatState:
        """What a strategy of the present phase, or of a chat with none, sees now."""
        agents = self.stage().agents if self.record.phase else self.chat.agents
        return ChatState(
            self.record, self.record.scope, agents, self.asker, purpose, deps=self.deps
        )

    async def within_limits(self, work: Callable[[], Awaitable[T]], in_phase: bool = True) -> T:
        """Do `work` under the chat's present allowances and, if `in_phase`, the phase's."""
        self._renew_budget(in_phase and self.record.phase is not None)
        metered = with_embeddings(self.caller, "", work)
        return await (timed(metered, self.budget.seconds) if self.budget.seconds else metered)

    def _renew_budget(self, in_phase: bool) -> None:
        moment = (len(self.record.events), in_phase)
        if moment == self._renewed_at and not self.budget.seconds:
            return  # An allowance follows from the log and the clock.
        whole = self.chat._termination.allowances(self.whole_state())
        own = self.stage().termination.allowances(self.state("termination")) if in_phase else []
        self.budget.renew(whole, own)
        self.budget.apply_safety_cap(whole, own)
        self._renewed_at = moment
