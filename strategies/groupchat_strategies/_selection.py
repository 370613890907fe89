"""Selections that need no model."""

import inspect
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from groupchat import ChatState, ConfigError, GroupChat, Pick, Selection, Stop
from groupchat.checks import name_key

from . import _graph
from ._graph_checks import check_graph, graph_routes, rule_routes
from ._rule import USER, Route, Rule, Said, holds, reason
from ._shared import Names, checks_of, judges, listed, name_keys, present, reviewers

Picked = Pick | list[Pick] | Stop | None


@dataclass(frozen=True)
class RoundRobin(Selection):
    """The next in order.

    Attributes:
        order: The names to go round, which may repeat or leave someone out; by default everyone.
    """

    order: Names | None = None

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names."""
        if self.order is not None and not chat.names(self.order, "RoundRobin's order"):
            raise ConfigError("RoundRobin's order is empty. Name some agents, or leave it out.")

    def routes(self, chat: GroupChat) -> list[Route]:
        """The ring."""
        return _ring(chat.names(chat.agents if self.order is None else self.order))

    def __call__(self, state: ChatState) -> Pick | None:
        order = present(state, state.agents if self.order is None else self.order)
        if not order:
            return None
        if (drafter := state.sent_back) and drafter.speaker in order:
            return drafter
        # Where in the order are we? Look back until only one place fits who has spoken.
        recent = [*(turn.speaker for turn in state.turns[-len(order) :]), *state.skipped]
        recent = [name for name in recent if name in order]
        if state.review_first and not recent:
            recent = [name for name in order if name in state.drafters][:1]
        if not recent:
            return Pick(order[0], "first in order")
        places = [at for at, name in enumerate(order) if name == recent[-1]]
        for back in range(1, len(recent)):
            fitting = [at for at in places if order[(at - back) % len(order)] == recent[-1 - back]]
            places = fitting or places
        return Pick(order[(places[0] + 1) % len(order)], "next in order")


@dataclass(frozen=True)
class ParallelReview(Selection):
    """The drafter, then all reviewers at once, and round again. Any `Check`s go before the others.

    Attributes:
        by: The reviewers; by default everyone but the drafters.
    """

    by: Names | None = None

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names, and a chat with nobody to review."""
        chat.names(self.by or (), "ParallelReview's by")
        if not reviewers(chat, self.by):
            raise ConfigError("ParallelReview has no reviewer. Add an agent who is not a drafter.")

    def routes(self, chat: GroupChat) -> list[Route]:
        """The drafter, the checks together, the other reviewers together, and back."""
        groups = (checks_of(chat), judges(chat, self.by))
        return _ring([step for step in (chat.drafters[:1], *map(chat.names, groups)) if step])

    def __call__(self, state: ChatState) -> list[Pick]:
        last = state.last
        before = state.skipped[-1] if state.skipped else last and last.speaker
        handed_in = state.review_first or before in state.drafters
        checks, others = checks_of(state), judges(state, self.by)
        checked = bool(others) and any(before == check.name for check in checks)
        if state.sent_back:
            return [state.sent_back]
        if state.drafters and (state.draft is None or not (handed_in or checked)):
            return [Pick(state.drafters[0], "the drafter's turn")]
        if checks and not checked:
            return [Pick(check.name, "checks go first") for check in checks]
        return [Pick(agent.name, "all reviewers at once") for agent in others]


@dataclass(frozen=True, init=False)
class Rules(Selection):
    """By the first `Rule` whose conditions all hold. If none does, it has no opinion.

    Attributes:
        graph: The rules are the only transitions. Each turn follows its own first rule, a turn
            that has none ends its branch, and the chat ends with its last branch.

    Examples:
        >>> selection = Rules(Rule(then="Writer", verdict="revise"))
        >>> flow = Rules(
        ...     Rule(then=["Legal", "Finance"], after="Writer"),
        ...     Rule(then="Writer", after_all=["Legal", "Finance"], verdict="revise", times=2),
        ...     graph=True,
        ... )
    """

    rules: tuple[Rule, ...]
    graph: bool = False

    def __init__(self, *rules: Rule, graph: bool = False) -> None:
        given: Any = rules[0] if len(rules) == 1 and isinstance(rules[0], list | tuple) else rules
        if not given or not all(isinstance(rule, Rule) for rule in given):
            raise ConfigError(
                "Rules takes one Rule or more: Rules(Rule(then='Writer', verdict='revise'))."
            )
        for number, rule in enumerate(() if graph else given, 1):
            if rule.after_all or rule.times or USER in name_keys(rule.then):
                raise ConfigError(
                    f"Rule {number} has after_all, times or then='user', which only a graph "
                    "follows. Give Rules graph=True."
                )
        object.__setattr__(self, "rules", tuple(given))
        object.__setattr__(self, "graph", graph)

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names and, in a graph, unreachable agents and loops with no way out."""
        for number, rule in enumerate(self.rules, 1):
            if not listed(rule.then):
                raise ConfigError(f"Rule {number}'s then is empty. Name an agent.")
            for part, names in (("then", rule.then), ("after", rule.after or ())):
                named = [name for name in listed(names) if name_key(name) != USER]
                chat.names(named, f"Rule {number}'s {part}")
            chat.names(rule.after_all or (), f"Rule {number}'s after_all")
        if self.graph:
            is_alone = chat.selection in (self, (self,)) and not chat.phases
            check_graph(self.rules, chat, is_alone)

    def routes(self, chat: GroupChat) -> list[Route]:
        """Each rule that can be followed."""
        return (graph_routes if self.graph else rule_routes)(self.rules, chat)

    def __call__(self, state: ChatState) -> Picked | Awaitable[Picked]:
        return _graph.advance(self.rules, state) if self.graph else self._first(state, 0)

    def _first(self, state: ChatState, start: int) -> Picked | Awaitable[Picked]:
        said = [Said(turn.speaker, turn.text, turn.verdict) for turn in state.latest]
        said = said or [Said(USER, state.task)]
        for number, rule in enumerate(self.rules[start:], start + 1):
            if rule.verdict == "approved" and len(said) < len(state.picked):  # One was skipped.
                continue
            if (then := present(state, rule.then)) and (answer := holds(rule, said, state)):
                picks = [Pick(name, reason(rule, number)) for name in then]
                picked = picks if len(picks) > 1 else picks[0]
                waits = inspect.isawaitable(answer)
                return self._after_async_rule(answer, picked, state, number) if waits else picked
        return None

    async def _after_async_rule(
        self, answer: Awaitable[object], picked: Picked, state: ChatState, number: int
    ) -> Picked:
        """Go on from rule `number`, whose `when` is async."""
        later = picked if await answer else self._first(state, number)
        return await later if inspect.isawaitable(later) else later


def _ring(steps: Sequence[str | Sequence[str]]) -> list[Route]:
    """From the user through `steps`, and back to the first of them."""
    return [(after, then, "") for after, then in pairwise((USER, *steps, steps[0]))]
