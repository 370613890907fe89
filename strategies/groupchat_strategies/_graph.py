"""Following rules as a graph. Where it stands is in the log, as a memo before each pick."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field

from groupchat import ChatState, Pick, Stop

from ._graph_checks import starts_with_first
from ._rule import USER, Rule, Said, conditions, holds, reason
from ._shared import among, is_named, present

_BY = "graph"


@dataclass
class Place:
    """Where a graph stands.

    Attributes:
        turns: How many turns there were then. `failures`: how many each agent had failed.
        due: Who is to speak, and why.
        waiting: By speaker, the turns that wait at a join: their place, or `None` if they failed.
        followed: How often each rule has been, by its number.
        unfinished: By speaker: why their branch's end is a limit, unless they speak again.
    """

    turns: int = 0
    failures: dict[str, int] = field(default_factory=dict)
    due: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, int | None] = field(default_factory=dict)
    followed: dict[str, int] = field(default_factory=dict)
    unfinished: dict[str, str] = field(default_factory=dict)


async def advance(rules: Sequence[Rule], state: ChatState) -> list[Pick] | Stop:
    """Those who are due, or the stop if every branch has ended."""
    memo = next((memo for memo in reversed(state.memos) if memo.by == _BY), None)
    step = _Step(rules, state, Place(**memo.data) if memo else Place())
    if memo is None:
        await step.start()
    await step.follow()
    place = step.place
    state.memo(_BY, data=asdict(place))
    if place.due:
        return [Pick(name, why) for name, why in place.due.items()]
    if place.waiting:
        waiting = " and ".join(place.waiting)
        return Stop("graph_stuck", f"the join after {waiting} waits for a branch in vain", "limit")
    if place.unfinished:
        return Stop("graph_stuck", "; ".join(place.unfinished.values()), "limit")
    return Stop("graph_end", "every branch has reached its end")


class _Step:
    """Moves a `Place` past the turns that have been taken since."""

    def __init__(self, rules: Sequence[Rule], state: ChatState, place: Place) -> None:
        self._rules, self._state, self._turns = rules, state, state.turns
        team = {agent.name for agent in state.agents}  # A chat may go on with another team.
        self.place = deepcopy(place)  # Its dicts are the memo's, which must not change.
        self.place.due = {name: why for name, why in place.due.items() if name in team}
        self._open: dict[str, Said] = {}  # The turns that no rule has taken yet.
        self._used_up: dict[str, int] = {}  # By speaker: a rule that only its bound held back.

    async def start(self) -> None:
        """Follow the task or, if the run opens with a review, the draft."""
        state = self._state
        if state.review_first and state.drafters:
            first = Said(state.drafters[0], state.draft or "")
        else:
            first = Said(USER, state.task)
        self._open = {first.speaker: first}
        await self._take_all()
        if self._open and starts_with_first(self._rules):
            self.place.due = {state.agents[0].name: "first in order"}
        elif self._open:
            self.place.unfinished[USER] = "no rule follows the task"

    async def follow(self) -> None:
        """Follow the turns of those who were due. Anyone else's is outside the graph."""
        place, failures = self.place, self._state.failures
        taken = {
            turn.speaker: at for at, turn in enumerate(self._turns[place.turns :], place.turns)
        }
        failed = [name for name in failures if failures[name] > place.failures.get(name, 0)]
        arrived = {name: taken.get(name) for name in place.due if name in taken or name in failed}
        place.turns, place.failures = len(self._turns), dict(failures)
        if not arrived:
            return
        place.due = {name: why for name, why in place.due.items() if name not in arrived}
        place.unfinished = {n: why for n, why in place.unfinished.items() if n not in arrived}
        arrived = place.waiting | arrived
        self._open = {name: self._said(name, at) for name, at in arrived.items()}
        place.waiting = {name: arrived[name] for name in await self._take_all()}
        for name, said in self._open.items():
            if why := self._dead_end(said, arrived[name] is None):
                place.unfinished[name] = why

    def _said(self, name: str, at: int | None) -> Said:
        if at is None:
            return Said(name)
        return Said(name, self._turns[at].text, self._turns[at].verdict)

    async def _take_all(self) -> list[str]:
        """Offer the open turns to each rule in order. Returns those that wait at a join."""
        held: list[str] = []
        for number, rule in enumerate(self._rules, 1):
            members = [agent.name for agent in among(self._state.agents, rule.after_all or ())]
            if rule.after_all is None:
                await self._take(number, rule, [[name] for name in self._open])
            elif members and all(self._has_arrived(name, rule) for name in members):
                await self._take(number, rule, [members])
            else:
                held += [name for name in members if self._open.pop(name, None)]
        return held

    def _has_arrived(self, name: str, rule: Rule) -> bool:
        """An approval that has waited while the draft changed must be given again."""
        said, state = self._open.get(name), self._state
        if said and said.verdict == rule.verdict == "approved" and state.draft is not None:
            return name in state.approved_by
        return said is not None

    async def _take(self, number: int, rule: Rule, groups: list[list[str]]) -> None:
        """Follow `rule` once, for all the groups of turns that it holds for."""
        then = present(self._state, rule.then)
        taken: list[str] = []
        for names in groups if then or is_named(USER, rule.then) else ():
            answer = holds(rule, [self._open[name] for name in names], self._state)
            if await answer if inspect.isawaitable(answer) else answer:
                taken += names
        count = self.place.followed.get(str(number), 0)
        if count == rule.times:
            self._used_up |= dict.fromkeys(taken if conditions(rule) else (), number)
        elif taken:
            self.place.followed[str(number)] = count + 1
            self._open = {name: said for name, said in self._open.items() if name not in taken}
            for name in then:
                self.place.due.setdefault(name, reason(rule, number))

    def _dead_end(self, said: Said, failed: bool) -> str:
        """Why it is no success that this turn's branch ends here, if it is none."""
        if number := self._used_up.get(said.speaker):
            return (
                f"rule {number} still holds, but has used up times={self._rules[number - 1].times}"
            )
        if failed:
            return f"{said.speaker}'s turn failed, and no rule follows"
        return f"{said.speaker} objects, and no rule follows" * (said.verdict == "revise")
