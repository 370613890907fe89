"""The base classes of strategies, their operators, and how their answers are read."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._core._checks import did_you_mean, is_async, name_key, require_type
from .._core._errors import ConfigError, Failure, describe, name_of
from .._core._events import Halt, Pick, Stop
from .._core._versions import Version
from ._agent import Agent
from ._external import condition_of
from ._state import ChatState

Chat: TypeAlias = Any  # A `GroupChat`, which is defined above this layer.
Choice: TypeAlias = str | Agent | Pick | Sequence[str | Agent | Pick] | Stop | None
Route: TypeAlias = tuple[str | Sequence[str], str | Sequence[str], str]
Decision: TypeAlias = Stop | str | bool | None
SelectionLike: TypeAlias = "Callable[[ChatState], Any] | Sequence[SelectionLike]"
TerminationLike: TypeAlias = "Callable[[ChatState], Any] | Sequence[TerminationLike]"


@dataclass(frozen=True)
class Allowance:
    """What is left before `stop`. The loop enforces it, in the middle of a turn too.

    An allowance whose stop has the reason `turn_cap` bounds nothing by itself: it moves the
    safety cap, which applies only where no other allowance does.
    """

    stop: Stop
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    turns: int | None = None

    @property
    def _is_cap(self) -> bool:
        return self.stop.reason == "turn_cap"

    @property
    def _counts_replays(self) -> bool:
        """A chat's own budget does, so that a replay stops where the first run did."""
        return True


class Strategy:
    """The optional hooks. A strategy keeps no state between calls."""

    def check(self, chat: Chat) -> None:
        """Raise `ConfigError` if this strategy cannot work in `chat`, which is being built."""

    def brief(self, agent: Agent, chat: Chat) -> str | None:
        """A line for `agent`'s system prompt."""
        return None

    def tools(self, agent: Agent, chat: Chat) -> Sequence[Any]:
        """Tools to lend to `agent`."""
        return ()


class Selection(Strategy):
    """Picks the next speaker. Define `__call__`, sync or async.

    `a | b` asks `b` when `a` has no opinion.
    """

    def __call__(self, state: ChatState) -> Choice | Awaitable[Choice]:
        """A name, an `Agent`, a `Pick`, a list of them to answer in parallel, or `None`.

        A `Stop` ends the run, or the phase, as a termination's would.
        """
        raise NotImplementedError(f"{name_of(self)} must define __call__(self, state).")

    def routes(self, chat: Chat) -> Sequence[Route] | None:
        """For diagrams: each `(after, then, condition)`; `None` if anyone may follow anyone.

        `"user"` is the start and the end. Several names in `after` are a join, and in `then`
        they speak in parallel. The condition is `""` for the route that is otherwise taken.
        """
        return None

    def __or__(self, other: SelectionLike) -> Selection:
        return FirstOf(self, other)

    def __ror__(self, other: SelectionLike) -> Selection:
        return FirstOf(other, self)


class Termination(Strategy):
    """Decides after each turn whether to stop. Define `__call__`, sync or async.

    `a | b` stops on either, and `a & b` on both at once.
    """

    def __call__(self, state: ChatState) -> Decision | Awaitable[Decision]:
        """A `Stop`, a reason, `True`, or something false to go on."""
        raise NotImplementedError(f"{name_of(self)} must define __call__(self, state).")

    def needs_verdict(self, agent: Agent, chat: Chat) -> bool:
        """Whether this rule waits for `agent`'s verdicts. A missing one is then asked for."""
        return False

    def reviews_needed(self, state: ChatState) -> int:
        """The fewest reviews after which it could accept a new version; 0 if it waits for none.

        A revision is not begun when a budget cannot pay for it and for these.
        """
        return 0

    def allowance(self, state: ChatState) -> Allowance | None:
        """What is left of a limit. Asked before each turn, so `state.last` may be `None`."""
        return None

    def best(self, state: ChatState) -> Version | None:
        """The version to hand over if a limit or `Rounds` ends the run, or the phase."""
        return None

    def __or__(self, other: TerminationLike) -> Termination:
        return AnyOf(self, other)

    def __ror__(self, other: TerminationLike) -> Termination:
        return AnyOf(other, self)

    def __and__(self, other: TerminationLike) -> Termination:
        return AllOf(self, other)

    def __rand__(self, other: TerminationLike) -> Termination:
        return AllOf(other, self)


class Group:
    """Strategies joined by an operator. Lists, and groups of the same kind, are flattened."""

    sign = "|"

    def __init__(self, *parts: Any) -> None:
        selects = isinstance(self, Selection)
        kind, other = ("selection", Termination) if selects else ("termination", Selection)
        self.parts: list[Any] = []
        for part in parts:
            if isinstance(part, list | tuple):
                part = (FirstOf if selects else AnyOf)(*part)
            if type(part) is type(self):
                self.parts += part.parts
            elif isinstance(part, other):
                raise ConfigError(
                    f"{name_of(part)} is no {kind}. Pass it as {other.__name__.lower()}= instead."
                )
            elif part is not None:
                require_type(
                    f"The {kind}", part, Callable, "a strategy, or a function of the state"
                )
                self.parts.append(part)

    def __call__(self, state: ChatState) -> Any:
        """The answer, as any strategy gives it: to be awaited only if some part is async."""
        work = self.decide(state)
        if any(map(is_async, self.leaves())):
            return work
        with closing(work):
            try:
                work.send(None)
            except StopIteration as done:
                return done.value
        raise ConfigError(f"A part of {self!r} waits for something. Define it with async def.")

    async def decide(self, state: ChatState) -> Any:
        """The answer, whether the parts are sync or async."""
        raise NotImplementedError

    def leaves(self) -> Iterator[Any]:
        """Every strategy in the group, however deep."""
        for part in self.parts:
            yield from part.leaves() if isinstance(part, Group) else (part,)

    def __repr__(self) -> str:
        names = (repr(p) if isinstance(p, Strategy) else name_of(p) for p in self.parts)
        return f"({f' {self.sign} '.join(names)})"


class FirstOf(Group, Selection):
    """`a | b` for selections."""

    async def decide(self, state: ChatState) -> Choice:
        return await self.picks(state) or None

    async def picks(self, state: ChatState, absent: Sequence[str] = ()) -> list[Pick] | Stop:
        """The first opinion. Choices among `absent`, who sit out this phase, are passed over."""
        for part in self.parts:
            choice = await call_hook(part, state)
            if isinstance(choice, Stop):
                return choice
            picks: dict[str, Pick] = {}
            for one in choice if isinstance(choice, list | tuple) else (choice,):
                if pick := one is not None and _pick(part, one, state, absent):
                    picks.setdefault(pick.speaker, pick)
            if picks:
                return [*picks.values()]
        return []


def _pick(part: object, choice: object, state: ChatState, absent: Sequence[str]) -> Pick | None:
    if not isinstance(choice, Pick):
        if not isinstance(choice, str | Agent):
            raise Failure(
                f"{name_of(part)} returned {choice!r:.80} for turn {len(state.turns) + 1}. A "
                "selection returns a name, an Agent, a Pick, a list of those, a Stop or None."
            )
        name = choice if isinstance(choice, str) else choice.name
        choice = Pick(name, f"chosen by {name_of(part)}")
    names = [agent.name for agent in state.agents]
    if choice.speaker in names:
        return choice
    if choice.speaker in absent:
        return None
    for name in names:
        if name_key(name) == name_key(choice.speaker):
            return Pick(name, choice.reason, choice.fallback, instruction=choice.instruction)
    raise Failure(
        f"{name_of(part)} chose {choice.speaker!r:.80} for turn {len(state.turns) + 1}, but "
        f"there is no such agent{' in this phase' if state.phase else ''}. "
        + did_you_mean(choice.speaker, names)
    )


class AnyOf(Group, Termination):
    """`a | b` for terminations: the first `done`, else the first of any other status."""

    async def decide(self, state: ChatState) -> Stop | None:
        found: Stop | Halt | None = None
        for part in self.parts:
            try:
                answer = await call_hook(part.decide if isinstance(part, Group) else part, state)
            except Halt as halt:  # It could not afford its model call; a later part may be done.
                found = found or halt
                continue
            if answer:
                if (stop := _stop(part, answer, state)).status == "done":
                    return stop
                found = found or stop
        if isinstance(found, Halt):
            raise found
        return found

    def allowances(self, state: ChatState) -> list[Allowance]:
        """Those of every part."""
        return [left for part in self.parts for left in _allowances(part, state)]

    def with_best(self, stop: Stop, state: ChatState) -> Stop:
        """`stop` with the version that a part prefers as its output, if none was accepted."""
        if stop.output is not None or not (stop.status == "limit" or stop.reason == "rounds"):
            return stop
        for part in self.leaves():
            if isinstance(part, Termination) and (best := part.best(state)):
                note = f"the output is version {best.number}, the best by {name_of(part)}"
                return stop._with_note(note, output=best.text)
        return stop


class AllOf(Group, Termination):
    """`a & b`. It is `done` if any part is, so `MaxTurns(4) & Approved()` is an approval.

    A part that only says `True` is a condition on the others, and leaves the status to them.
    A part that chooses the output also gives the reason and the status.
    """

    sign = "&"

    async def decide(self, state: ChatState) -> Stop | None:
        stops: list[Stop] = []
        for part in self.parts:
            answer = await call_hook(part.decide if isinstance(part, Group) else part, state)
            if not answer:
                await self._note_unmet(part, stops, state)
                return None
            stops.append(_stop(part, answer, state))
        told = [s for s, p in zip(stops, self.parts, strict=True) if s != Stop(name_of(p))] or stops
        lead = next((stop for stop in told if stop.status == "done"), told[0])
        lead = next((stop for stop in stops if stop.output is not None), lead)
        detail = "; ".join(stop.detail or stop.reason for stop in stops)
        goto = next((stop.goto for stop in stops if stop.goto), None)
        return Stop(lead.reason, detail, lead.status, goto=goto, output=lead.output)

    async def _note_unmet(self, part: Any, earlier: Sequence[Stop], state: ChatState) -> None:
        """Note in `state` if `part` is a condition that holds up an approved draft."""
        if isinstance(part, Strategy) or not state.approved_by:
            return
        # Of the later parts, only rules about reviews are asked: others may cost, or rely on it.
        later = self.parts[len(earlier) + 1 :]
        answers = [await call_hook(one, state) for one in later if _reads_reviews(one)]
        if any(isinstance(one, Stop) and one.reason == "approved" for one in (*earlier, *answers)):
            state._unmet.append(condition_of(part))

    def allowances(self, state: ChatState) -> list[Allowance]:
        """The longest turn limit, if every part has one."""
        found = [_allowances(part, state) for part in self.parts]
        for left in (left for part in found for left in part):
            if (left.tokens, left.cost, left.seconds) != (None, None, None):
                raise ConfigError(
                    f"{self!r} puts a budget or timeout ({left.stop.reason}) under &, where it "
                    "could not be enforced. Join it with | instead."
                )
        limits = [min(part, key=lambda left: left.turns or 0) for part in found if part]
        if len(limits) < len(found) or any(left._is_cap for left in limits):
            return [left for left in limits if left._is_cap]
        return [max(limits, key=lambda left: left.turns or 0)]


def _reads_reviews(part: object) -> bool:
    hook = getattr(type(part), "needs_verdict", Termination.needs_verdict)
    return hook is not Termination.needs_verdict and not is_async(part)


def _allowances(part: Any, state: ChatState) -> list[Allowance]:
    if isinstance(part, AnyOf | AllOf):
        return part.allowances(state)
    hook = getattr(part, "allowance", None)
    try:
        left = hook(state) if hook else None
    except Exception as error:
        raise Failure(f"{name_of(part)}.allowance raised {describe(error)}.") from error
    if left is None:
        return []
    if not isinstance(left, Allowance) or not isinstance(left.stop, Stop):
        raise Failure(
            f"{name_of(part)}.allowance returned {left!r:.80}. Return Allowance(Stop(...), ...)."
        )
    return [left]


def _stop(part: object, answer: object, state: ChatState) -> Stop:
    """What `part` means by an `answer` that is not false."""
    if isinstance(answer, Stop):
        return answer
    if isinstance(answer, str):
        return Stop(answer)
    if answer is True or type(answer).__name__ in ("bool", "bool_"):  # NumPy has its own.
        return Stop(name_of(part))
    raise Failure(
        f"{name_of(part)} returned {answer!r:.80} after turn {len(state.turns)}. A termination "
        "returns a Stop, a reason, True, or something false to go on."
    )


async def call_hook(function: Any, *arguments: object) -> Any:
    """Call a user's function, sync or async. If it raises, say whose fault that is."""
    try:
        answer = function(*arguments)
        return await answer if hasattr(answer, "__await__") else answer
    except (Halt, Failure):
        raise
    except Exception as error:
        raise Failure(f"{name_of(function)} raised {describe(error)}.") from error
