"""What a strategy sees."""

import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from numbers import Real
from types import MappingProxyType
from typing import Any, Protocol, TypeVar, overload

from .._core._blocking import off_loop
from .._core._checks import require_text, require_type
from .._core._errors import ConfigError, Failure
from .._core._events import Answer, Memo, Message, Pick, Purpose, Score, ToolResult, Verdict
from .._core._model import Model
from .._core._record import Record
from .._core._totals import Scope
from .._core._usage import Usage
from .._core._versions import Point, Version
from ._agent import Agent

T = TypeVar("T")


class Asker(Protocol):
    """What lets a state call a model. A backtest's answers from the recording."""

    async def ask(
        self,
        purpose: Purpose,
        prompt: str,
        model: Model | str | None,
        output_type: type[Any] | None,
        max_tokens: int | None,
        allow_truncated: bool,
        fresh: bool,
    ) -> Any: ...

    def log(self, event: Score | Memo) -> None: ...

    async def ask_person(self, question: str) -> Answer: ...

    def room(self, model: Model | str | None, max_tokens: int | None) -> int | None: ...


class ChatState:
    """A read-only snapshot of a chat. In a test, build one with `testing.make_state`.

    Members marked "in scope" cover this run or, for a phase's strategy, this phase.

    Examples:
        >>> state = make_state([("Writer", "Nightly backups."), ("Reviewer", "APPROVED")])
        >>> state.draft, state.last.verdict
        ('Nightly backups.', 'approved')
    """

    def __init__(
        self,
        record: Record,
        scope: Scope,
        agents: Sequence[Agent],
        asker: Asker | None = None,
        purpose: Purpose = "termination",
        through: int | None = None,
        live: bool = True,
        deps: Any = None,
    ) -> None:
        self._deps = deps
        self._unmet: list[str] = []  # The conditions under `&` that hold up an approved draft.
        self._record = record
        self._scope = scope
        self._agents = agents
        self._asker = asker
        self._purpose = purpose
        self._through = through
        # The record moves on. Its lists only grow, and the rest is replaced and never changed.
        self._count = len(record.history.turns)
        self._length = len(record.history.messages)
        self._calls = len(scope.meter.calls)
        self._results = len(scope.tool_results)
        self._memos = len(scope.memos)
        self._spoken = scope.spoken
        self._verdicts = scope.verdicts
        self._failures = scope.failures
        self._task = record.history.task
        self._phase = record.phase
        self._summary = record.history.summary
        self._document = record.document
        self._skipped = record.step.skipped
        self._picked = record.step.picked
        self._elapsed = record.elapsed - scope.began
        if live and asker and record.events:
            self._elapsed += max(0.0, time.time() - record.events[-1].time)

    @property
    def task(self) -> str:
        """The message that opened this run."""
        return self._task

    @property
    def deps(self) -> Any:
        """The run's `deps=`."""
        return self._deps

    @property
    def phase(self) -> str | None:
        """The current phase's name, if the chat has phases."""
        return self._phase.name if self._phase else None

    @property
    def agents(self) -> Sequence[Agent]:
        """The participants in scope, in order."""
        return self._agents

    @property
    def drafters(self) -> tuple[str, ...]:
        """The names of those among them who write the draft."""
        return tuple(a.name for a in self._agents if a.name in self._record.team.drafters)

    @property
    def turns(self) -> Sequence[Message]:
        """The agents' messages in scope."""
        return self._record.history.turns[self._scope.first_turn : self._count]

    @property
    def last(self) -> Message | None:
        """The latest turn in scope. A termination always has one; a selection may not."""
        has_turns = self._count > self._scope.first_turn
        return self._record.history.turns[self._count - 1] if has_turns else None

    @property
    def latest(self) -> Sequence[Message]:
        """`last` together with the turns that were taken in parallel with it."""
        if not (last := self.last):
            return ()
        first = max(self._scope.first_turn, self._count - 1 - last.siblings)
        return self._record.history.turns[first : self._count]

    @property
    def tool_results(self) -> Sequence[ToolResult]:
        """What the tools that were called in scope gave back, failures too."""
        return self._scope.tool_results[: self._results]

    def tool_results_of(self, turn: Message) -> Sequence[ToolResult]:
        """Those of one turn."""
        own = (t.seq for t in reversed(self.turns) if t.speaker == turn.speaker)
        since = next((seq for seq in own if seq < turn.seq), -1)
        return [
            r for r in self.tool_results if r.agent == turn.speaker and since < r.seq < turn.seq
        ]

    @property
    def sent_back(self) -> Pick | None:
        """The pick of the drafter, if the draft has just failed a `Check`."""
        checks, drafters = self._record.team.checks, self.drafters
        if not (checks and drafters):
            return None
        failed = [t.speaker for t in self.latest if t.speaker in checks and t.verdict != "approved"]
        author = self.versions[-1].author if self.versions else None
        name = author if author and author in drafters else drafters[0]
        return Pick(name, f"the draft fails {' and '.join(failed)}") if failed else None

    @property
    def review_first(self) -> bool:
        """Whether the run is to open with a review, and nobody has spoken yet."""
        run = self._record.run
        return run.review_first and self._count == run.first_turn

    @property
    def picked(self) -> tuple[str, ...]:
        """Who was picked last. Any of them who is not in `latest` has failed and been skipped."""
        return self._picked

    @property
    def failures(self) -> Mapping[str, int]:
        """How many turns in scope each agent has failed, for those who have failed any."""
        return MappingProxyType(self._failures)

    @property
    def skipped(self) -> tuple[str, ...]:
        """Whose turns have failed and been skipped since the last turn."""
        return self._skipped

    @property
    def spoken(self) -> Mapping[str, int]:
        """How many turns in scope each agent has taken, for those who have taken any."""
        return MappingProxyType(self._spoken)

    @property
    def verdicts(self) -> Mapping[str, Verdict]:
        """Each reviewer's latest verdict in scope, on whichever draft."""
        return MappingProxyType(self._verdicts)

    @property
    def usage(self) -> Usage:
        """Every model call in scope, the strategies' too."""
        return self._scope.meter.total(self._calls)

    @property
    def elapsed(self) -> float:
        """Seconds in scope, without those spent stopped or waiting."""
        return self._elapsed

    @property
    def messages(self) -> Sequence[Message]:
        """The whole history, with the user's messages and earlier runs."""
        return self._record.history.messages[: self._length]

    @property
    def summary(self) -> str | None:
        """The latest summary."""
        return self._summary.text if self._summary else None

    @property
    def unsummarized(self) -> Sequence[Message]:
        """The messages since `summary`; for a summarizer, those that it is to replace."""
        stop = self._length if self._through is None else self._through
        return self._record.history.messages[self._summary.through if self._summary else 0 : stop]

    @property
    def draft(self) -> str | None:
        """The current draft's text."""
        return self._document.text

    @property
    def versions(self) -> Sequence[Version]:
        """Every version of the document so far, with its approvals and open points."""
        return self._versions

    @cached_property
    def _versions(self) -> tuple[Version, ...]:
        return tuple(self._document.versions)

    @property
    def points(self) -> Sequence[Point]:
        """Every point that reviewers have raised, with what became of it."""
        return self._document.points

    @property
    def approved_by(self) -> frozenset[str]:
        """Who has approved the current draft in this run, and not taken it back."""
        return self._document.approved_by

    @property
    def scores(self) -> Sequence[Score]:
        """Every score that `score` had logged when this snapshot was taken."""
        return self._document.scores

    async def score(self, by: str, version: Version, measure: Callable[[str], Any]) -> float | None:
        """`measure(version.text)`, sync or async, which is logged under the name `by`.

        Each text is measured once, in a resumed chat too.
        """
        document = self._record.document
        for score in document.scores:
            if score.by == by and document.versions[score.version - 1].text == version.text:
                return score.value
        value = await off_loop(measure)(version.text)
        if not isinstance(value, Real | None):
            raise Failure(f"{by} returned {value!r:.80}. A score is a number, or None.")
        number = float(value) if value is not None and math.isfinite(value) else None
        self._live().log(Score(by, version.number, number))
        return number

    @property
    def memos(self) -> Sequence[Memo]:
        """What `memo` had logged in scope when this snapshot was taken."""
        return self._scope.memos[: self._memos]

    def memo(self, by: str, text: str = "", data: Any = None) -> None:
        """Log `text` for people to see, and JSON `data` to read back from `memos` later.

        The same memo is logged once between two turns, so a resumed chat does not repeat it.
        """
        require_text("A memo's by", by)
        require_type("A memo's text", text, str, "a string")
        memo = Memo(by, text, json.loads(json.dumps(data, allow_nan=False)))  # As from a file.
        since = self.last.seq if self.last else -1
        if memo not in takewhile(lambda one: one.seq > since, reversed(self._scope.memos)):
            self._live().log(memo)

    async def ask_person(self, question: str) -> Answer:
        """A person's answer. Until there is one, the run ends as `waiting`.

        When it is resumed with `answer=`, the strategy is called again and must ask the same.
        """
        require_text("ask_person's question", question)
        return await self._live().ask_person(question)

    @overload
    async def ask(
        self,
        prompt: str,
        model: Model | str | None = None,
        output_type: None = None,
        max_tokens: int | None = None,
        *,
        allow_truncated: bool = True,
        fresh: bool = False,
    ) -> str: ...
    @overload
    async def ask(
        self,
        prompt: str,
        model: Model | str | None = None,
        *,
        output_type: type[T],
        max_tokens: int | None = None,
        fresh: bool = False,
    ) -> T: ...
    async def ask(
        self,
        prompt: str,
        model: Model | str | None = None,
        output_type: type[Any] | None = None,
        max_tokens: int | None = None,
        *,
        allow_truncated: bool = True,
        fresh: bool = False,
    ) -> Any:
        """Ask a model, by default the chat's. The call is metered and budgeted like a turn.

        The same question to the same model within a run is answered from the log, unless it is
        asked `fresh`. A prompt that is too long for the model loses its middle, with a mark in
        the prompt and a notice in the log.

        Returns:
            The reply's text or, with `output_type`, the reply parsed as that type.
        """
        return await self._live().ask(
            self._purpose, prompt, model, output_type, max_tokens, allow_truncated, fresh
        )

    def room(self, model: Model | str | None = None, max_tokens: int | None = None) -> int | None:
        """About how many characters of prose `ask` can send whole; `None` if it is unknown."""
        return self._live().room(model, max_tokens)

    def _live(self) -> Asker:
        if self._asker is None:
            raise ConfigError("This state is not part of a run, so it cannot ask a model.")
        return self._asker

    def __repr__(self) -> str:
        return f"<ChatState: {len(self.turns)} turns, approved by {sorted(self.approved_by)}>"
