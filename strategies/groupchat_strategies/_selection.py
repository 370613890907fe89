"""Selections that need no model."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from groupchat import ChatState, ConfigError, GroupChat, Pick, Selection
from groupchat.checks import name_key

from ._shared import Names, among, checks_of, is_named, judges, listed, name_keys, reviewers

Picked = Pick | list[Pick] | None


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

    def __call__(self, state: ChatState) -> Pick | None:
        order = [agent.name for agent in state.agents]
        if self.order is not None:
            present = {name_key(name): name for name in order}
            order = [present[name] for name in name_keys(self.order) if name in present]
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


@dataclass(frozen=True)
class Rule:
    """Give `then` the floor if every stated condition holds. With none, it always does.

    After parallel turns, `after`, `matches` and `verdict="revise"` need one member to match, and
    `verdict="approved"` needs all.

    Attributes:
        then: A name, or several to answer in parallel.
        after: The last speaker, or any of several. `"user"` is the start of a run or phase.
        verdict: The last turn's.
        matches: A regular expression to find in the last message: at the start, the task.
        when: A function of the state, sync or async.
    """

    then: Names
    after: Names | None = None
    verdict: Literal["approved", "revise"] | None = None
    matches: str | re.Pattern[str] | None = None
    when: Callable[[ChatState], Any] | None = None

    def __post_init__(self) -> None:
        if self.verdict is not None:
            if str(self.verdict).lower() not in ("approved", "revise"):
                raise ConfigError(
                    f"A Rule's verdict is {self.verdict!r}. Give 'approved' or 'revise'."
                )
            object.__setattr__(self, "verdict", self.verdict.lower())
        if self.when is not None and not callable(self.when):
            raise ConfigError(f"A Rule's when is {self.when!r}. Give a function of the state.")
        try:
            re.compile("" if self.matches is None else self.matches)
        except (re.error, TypeError) as error:
            raise ConfigError(
                f"A Rule's matches, {self.matches!r}, is no regular expression: {error}. "
                "Use re.escape() for plain text."
            ) from None

    def _holds(self, state: ChatState) -> Any:
        said = [(turn.speaker, turn.text, turn.verdict) for turn in state.latest]
        said = said or [("user", state.task, None)]
        if not any(is_named(who, self.after) for who, _, _ in said):
            return False
        enough = all if self.verdict == "approved" else any
        if self.verdict and not enough(verdict == self.verdict for _, _, verdict in said):
            return False
        if self.verdict == "approved" and len(said) < len(state.picked):  # Someone was skipped.
            return False
        if self.matches is not None and not any(re.search(self.matches, t) for _, t, _ in said):
            return False
        return self.when is None or self.when(state)

    def _reason(self) -> str:
        parts = {
            "after": " or ".join(listed(self.after or ())),
            "verdict": self.verdict,
            "matches": getattr(self.matches, "pattern", self.matches),
            "when": str(getattr(self.when, "__name__", "a function")) if self.when else None,
        }
        return ", ".join(f"{name} {value}" for name, value in parts.items() if value) or "always"


@dataclass(frozen=True, init=False)
class Rules(Selection):
    """By the first `Rule` whose conditions all hold. If none does, it has no opinion.

    Examples:
        >>> selection = Rules(Rule(then="Writer", verdict="revise"))
    """

    rules: tuple[Rule, ...]

    def __init__(self, *rules: Rule) -> None:
        given: Any = rules[0] if len(rules) == 1 and isinstance(rules[0], list | tuple) else rules
        if not given or not all(isinstance(rule, Rule) for rule in given):
            raise ConfigError(
                "Rules takes one Rule or more: Rules(Rule(then='Writer', verdict='revise'))."
            )
        object.__setattr__(self, "rules", tuple(given))

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names."""
        for number, rule in enumerate(self.rules, 1):
            if not chat.names(rule.then, f"Rule {number}'s then"):
                raise ConfigError(f"Rule {number}'s then is empty. Name an agent.")
            named = [name for name in listed(rule.after or ()) if name_key(name) != "user"]
            chat.names(named, f"Rule {number}'s after")

    def __call__(self, state: ChatState) -> Picked | Awaitable[Picked]:
        return self._first(state, 0)

    def _first(self, state: ChatState, start: int) -> Picked | Awaitable[Picked]:
        for number, rule in enumerate(self.rules[start:], start + 1):
            present = [
                agent for name in name_keys(rule.then) for agent in among(state.agents, name)
            ]
            if present and (holds := rule._holds(state)):
                picks = [Pick(agent.name, f"rule {number}: {rule._reason()}") for agent in present]
                picked = picks if len(picks) > 1 else picks[0]
                waits = inspect.isawaitable(holds)
                return self._after_async_rule(holds, picked, state, number) if waits else picked
        return None

    async def _after_async_rule(
        self, holds: Awaitable[object], picked: Picked, state: ChatState, number: int
    ) -> Picked:
        """Go on from rule `number`, whose `when` is async."""
        later = picked if await holds else self._first(state, number)
        return await later if inspect.isawaitable(later) else later
