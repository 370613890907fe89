"""The family of stop rules that `tune` tries."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from .._transcript._transcript import Transcript
from ._statistics import percentile

MOST_APPROVALS, MOST_ROUNDS = 4, 8
STALLS = (3, 2, 1)


@dataclass(frozen=True)
class Part:
    """One built-in termination, as Python and as a team file write it."""

    python: str
    team_file: str


Rule = tuple[Part, ...]


def family(chats: Sequence[Transcript]) -> list[Rule]:
    """The rules that suit these chats. Of two that do the same, the earlier is to be preferred.

    So the shorter come first, and then those that cut a chat short least readily. Each has a
    limit. Where there are reviews, each has `Approved`, which is what asks for verdicts.
    """
    reviewers = max(map(_reviewers, chats))
    limits = _limits(chats)
    if not reviewers:
        return [(limit,) for limit in limits]
    longest = max(len(chat.turns) for chat in chats)
    most = max(1, min(max(2, reviewers), MOST_APPROVALS, longest - 1))
    approvals = [Part(f"Approved(times={n})", f"approved: {n}") for n in range(most, 0, -1)]
    stalls = [Part(f"Stalled(rounds={n})", f"stalled: {n}") for n in STALLS]
    return [
        *((one, limit) for limit, one in product(limits, approvals)),
        *((one, stall, limit) for limit, one, stall in product(limits, approvals, stalls)),
    ]


def _reviewers(chat: Transcript) -> int:
    heard = {turn.speaker for turn in chat.turns if turn.verdict}
    return len(heard - set(chat._record.team.checks))


def _limits(chats: Sequence[Transcript]) -> list[Part]:
    longest = max(len(chat.turns) for chat in chats)
    rounds = max(len(chat.turns) // max(1, len(chat._record.team.agents)) for chat in chats)
    used = [chat.usage.total_tokens for chat in chats]
    budgets = {_two_figures(percentile(used, share)) for share in (0.25, 0.5, 0.75, 0.9)}
    return [
        Part(f"MaxTurns({longest})", f"max_turns: {longest}"),
        *(Part(f"Rounds({n})", f"rounds: {n}") for n in _spread(rounds)),
        *(
            Part(f"TokenBudget({n:_})", f"token_budget: {n}")
            for n in sorted(budgets - {0}, reverse=True)
        ),
    ]


def _spread(most: int) -> Iterable[int]:
    """Numbers from `most` down to 1, closer together toward 1 if there is no room for all."""
    if most <= MOST_ROUNDS:
        return range(most, 0, -1)
    steps = range(MOST_ROUNDS)
    return sorted({round(most ** (step / steps[-1])) for step in steps}, reverse=True)


def _two_figures(tokens: float) -> int:
    """Rounded up, so that the chat which used them would still fit."""
    unit: int = 10 ** max(0, len(str(int(tokens))) - 2)
    return math.ceil(tokens / unit) * unit


def in_python(rule: Rule) -> str:
    """What follows `termination=`."""
    return " | ".join(part.python for part in rule)


def in_team_file(rule: Rule) -> str:
    """What follows `termination:`."""
    return f"[{', '.join(part.team_file for part in rule)}]"
