"""Terminations that read reviews."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import cycle, islice
from typing import Any

from groupchat import Agent, ChatState, ConfigError, GroupChat, Human, Message, Stop, Termination
from groupchat.checks import require_int, require_positive

from ._selection import RoundRobin
from ._shared import Names, among, checks_of, judges, reviewers


class _Reviewed(Termination):
    """What `Approved` and `Consensus` share: their set-up checks and their briefs."""

    by: Names | None
    instruct: bool

    def _needs(self, team: Sequence[Agent]) -> tuple[int, int]:
        """How many approvals in a row, and from how many different reviewers."""
        raise NotImplementedError

    def check(self, chat: GroupChat) -> None:
        """Refuse reviewers who cannot review, and warn of a turn limit that comes too soon."""
        what = type(self).__name__
        _check_reviewers(what, chat, self.by)
        team, limit = judges(chat, self.by), chat.max_turns
        # Where only checks review, there are no approvals to count.
        if team and limit is not None and (fewest := self._fewest(chat, team)) > limit:
            warnings.warn(
                f"{what} needs at least {fewest} turns in this chat, but the limit is {limit}, so "
                "a run that begins by drafting can never end as approved. Raise the limit or ask "
                "for fewer approvals.",
                stacklevel=7,  # The line that builds the chat.
            )

    def _fewest(self, chat: GroupChat, team: Sequence[Agent]) -> int:
        streak, different = self._needs(team)
        order: Sequence[str] = ()
        if not chat.phases and (chat.selection is None or type(chat.selection) is RoundRobin):
            order = chat.names(getattr(chat.selection, "order", None) or chat.agents)
        names = [agent.name for agent in team]
        if len(set(order) & set(names)) < different:  # Who speaks when is not known.
            return max(streak, different) + bool(chat.drafters)
        heard: list[str] = []
        for turn, name in enumerate(cycle(order), 1):
            heard += [name] * (name in names)
            if len(heard) >= streak and len(set(heard)) >= different:
                return turn
        raise AssertionError

    def needs_verdict(self, agent: Agent, chat: GroupChat) -> bool:
        """Whether `agent` is one of the reviewers."""
        return any(agent.name == one.name for one in reviewers(chat, self.by))

    def reviews_needed(self, state: ChatState) -> int:
        """Enough different reviewers, and at least as many as now ask for changes."""
        team = judges(state, self.by)
        objectors = sum(state.verdicts.get(agent.name) == "revise" for agent in team)
        return max(self._needs(team)[1], objectors)

    def brief(self, agent: Agent, chat: GroupChat) -> str | None:
        """Tell the reviewers to list their points and give a verdict."""
        if not self.instruct or agent.output_type or not self.needs_verdict(agent, chat):
            return None
        approved = chat.verdicts.approved
        revise = chat.verdicts.revise or f"NOT {approved}"
        return (
            "Review the latest draft for what you were asked to check. Someone else carries out "
            "the task, so never copy or rewrite the draft. Reply only with a few short points in "
            "the language of the task, the worst first, one a line. Begin each with MUST: if it "
            "must be fixed or NICE: if it is a suggestion, and quote the words at fault. Always "
            f'end with a line that says "Verdict: {revise}" or, if nothing must be fixed, '
            f'"Verdict: {approved}".'
        )


@dataclass(frozen=True)
class Approved(_Reviewed):
    """Stop when the current draft is approved.

    The last `times` reviews are approvals, `times` different reviewers (all, if there are fewer)
    have approved the current draft, and no reviewer's latest verdict is `revise`. A `Human`
    reviewer must always approve, and if they are the only one, once is enough. Every `Check` must
    pass the draft too, and does not count toward `times`.

    Attributes:
        by: The reviewers; by default everyone but the drafters.
        instruct: Tell the drafter and the reviewers what form their replies must take.

    Examples:
        >>> termination = Approved(times=2) | MaxTurns(12)
    """

    times: int = 2
    by: Names | None = None
    _: KW_ONLY
    instruct: bool = True

    def __post_init__(self) -> None:
        require_int("Approved's times", self.times)

    def _needs(self, team: Sequence[Agent]) -> tuple[int, int]:
        alone = len(team) == 1 and isinstance(team[0], Human)
        return len(team) if alone or not team else self.times, min(self.times, len(team))

    def __call__(self, state: ChatState) -> Stop | None:
        team, checks = judges(state, self.by), checks_of(state)
        streak, different = self._needs(team)
        approvers, passed = _approvers(state, team), _approvers(state, checks)
        if (
            not (approvers or passed)
            or len(approvers) < different
            or len(passed) < len(checks)
            or any(state.verdicts.get(agent.name) == "revise" for agent in team)
            or any(isinstance(agent, Human) and agent.name not in approvers for agent in team)
        ):
            return None
        latest = [review.verdict for review in islice(_reviews(state, team), streak)]
        return _approval(approvers + passed) if latest == ["approved"] * streak else None


@dataclass(frozen=True)
class Consensus(_Reviewed):
    """Stop when every reviewer has approved the current draft. See `Approved`."""

    by: Names | None = None
    _: KW_ONLY
    instruct: bool = True

    def _needs(self, team: Sequence[Agent]) -> tuple[int, int]:
        return 1, len(team)

    def __call__(self, state: ChatState) -> Stop | None:
        team = [*judges(state, self.by), *checks_of(state)]
        approvers = _approvers(state, team)
        return _approval(approvers) if team and len(approvers) == len(team) else None


@dataclass(frozen=True)
class Converged(Termination):
    """Stop, as a `limit`, when a reviewer makes the same objection twice running.

    Attributes:
        threshold: The share of character triples that the two reviews have in common, ignoring
            case, spaces and punctuation. It needs no word breaks, so it works in any script.
    """

    threshold: float = 0.9
    by: Names | None = None

    def __post_init__(self) -> None:
        require_positive("Converged's threshold", self.threshold, most=1)

    def check(self, chat: GroupChat) -> None:
        """Refuse reviewers who cannot review."""
        _check_reviewers("Converged", chat, self.by)

    def __call__(self, state: ChatState) -> Stop | None:
        just_spoke = [turn.speaker for turn in state.latest]
        for agent in among(judges(state, self.by), just_spoke):
            if state.spoken[agent.name] < 2:
                continue
            new, old = islice(_reviews(state, [agent]), 2)
            if "approved" in (new.verdict, old.verdict):
                continue
            if (alike := _similarity(new.text, old.text)) >= self.threshold:
                detail = f"{agent.name}'s last two reviews are {alike:.0%} alike"
                return Stop("converged", detail, "limit")
        return None


def _check_reviewers(what: str, chat: GroupChat, by: Any) -> None:
    for name in () if by is None else chat.names(by, f"{what}'s by"):
        if name in chat.drafters:
            raise ConfigError(
                f"{what}'s by names {name!r}, who drafts and so gives no verdict. Name a "
                "reviewer, or set the chat's drafter= to someone else."
            )
    if not reviewers(chat, by):
        raise ConfigError(f"{what} has no reviewer. Add an agent who is not a drafter.")


def _approvers(state: ChatState, team: Sequence[Agent]) -> list[str]:
    """Who has approved the draft in scope. What they said in an earlier phase does not count."""
    return [a.name for a in team if a.name in state.approved_by and a.name in state.verdicts]


def _approval(approvers: Sequence[str]) -> Stop:
    return Stop("approved", f"approved by {' and '.join(approvers)}")


def _reviews(state: ChatState, team: Sequence[Agent]) -> Iterator[Message]:
    """The reviews, latest first."""
    names = {agent.name for agent in team}
    return (turn for turn in reversed(state.turns) if turn.speaker in names)


def _similarity(one: str, other: str) -> float:
    def triples(text: str) -> set[str]:
        bare = "".join(filter(str.isalnum, text.casefold()))
        return {bare[at : at + 3] for at in range(max(1, len(bare) - 2))} if bare else set()

    a, b = triples(one), triples(other)
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0
