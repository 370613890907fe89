"""Answers that have been paid for, and can be used again."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from .._core._events import Call, Event, Nested, Recall
from .._core._model_info import ModelInfo
from .._core._record import Record
from ._prompt import Prompt

if TYPE_CHECKING:
    from ._tools._recording import ToolRecording


class ReplayCache:
    """Each answer is given out once. There are two sources.

    A resumed run's own log has the calls of the step that was interrupted. They are on record
    already. The transcript in `replay=` has another run's, which are logged again when used.
    """

    def __init__(self, record: Record, replay: Iterable[Event], outer: ReplayCache | None) -> None:
        self._record, self._outer, self._replay = record, outer, tuple(replay)
        self._interrupted_work = record.step.work
        self._interrupted = [
            call
            for call in record.step.work
            if isinstance(call, Call) and call.reply is not None and not call.parent
        ]
        self._calls: dict[str, list[Call]] = outer._calls if outer else {}
        self._recalls: dict[str, deque[Recall]] = outer._recalls if outer else {}
        for event in self._replay:
            while isinstance(event, Nested):
                event = event.event
            if isinstance(event, Call) and event.reply is not None:
                self._calls.setdefault(event.key, []).append(event)
            elif isinstance(event, Recall):
                self._recalls.setdefault(event.key, deque()).append(event)

    def interrupted_turn(self, speaker: str) -> deque[Call]:
        """The answers that `speaker`'s present turn had, in order, before it was interrupted."""
        picked = self._record.step.picks[speaker].seq
        own = (
            call for call in self._interrupted if (call.agent, call.purpose) == (speaker, "turn")
        )
        return deque(call for call in own if call.seq > picked)

    def interrupted_question(self, prompt: Prompt) -> Call | None:
        """The answer that a strategy had to this prompt, if no turn has been taken since."""
        step = self._record.step
        for call in self._interrupted if step.work is self._interrupted_work else ():
            used_up = call.purpose == "selection" and call.seq < step.skipped_at
            capped = call.truncated and call.max_tokens != prompt.request.max_tokens
            if call.key == prompt.key and call.purpose != "turn" and not (used_up or capped):
                self._interrupted.remove(call)
                return call
        return None

    def recorded_call(self, prompt: Prompt, model: ModelInfo) -> tuple[Call, ModelInfo] | None:
        """`replay=`'s answer to this prompt, and which of `model`'s fallbacks gave it."""
        for call in self._calls.get(prompt.key, ()):
            for one in model.fallbacks or (model,):
                # A recording that names no server is taken on the word of whoever passed it.
                if call.model == one.name and call.server in ("", one.server):
                    return call, one
        return None

    def use_up(self, call: Call) -> None:
        """Give a `recorded_call` out no more."""
        if call in self._calls[call.key]:  # A parallel turn with the same prompt may have taken it.
            self._calls[call.key].remove(call)

    def recorded_recall(self, key: str) -> Recall | None:
        """What an agent in `replay=` remembered for the query with this key."""
        return self._recalls[key].popleft() if self._recalls.get(key) else None

    @cached_property
    def recorded_tools(self) -> ToolRecording:
        """The tool calls of `replay=`, which a run shares with its subagents."""
        from ._tools._recording import ToolRecording

        if self._outer:
            return self._outer.recorded_tools
        return ToolRecording(self._replay, self._record.events if self._replay else ())
