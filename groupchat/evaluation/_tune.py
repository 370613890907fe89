"""`tune`: finding the stop rules that no other beats on both cost and result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from .._config._strategy import AnyOf
from .._core._blocking import Blocking
from .._core._errors import ConfigError
from .._core._events import Stop
from .._teamfile import load_termination
from .._transcript._transcript import Transcript
from ._backtest import Chat, has_calls, load_chats, metered, try_rule
from ._checks import Checks
from ._keys import digest
from ._results import PASS_MARK
from ._scoring import Scorer, is_final
from ._statistics import rate_interval, unbeaten
from ._stop_rules import Part, Rule, family, in_python, in_team_file
from ._tasks import Tasks
from ._tuning import FEWEST_TASKS, Basis, Standing, TunedRule, Tuning


def tune(
    transcripts: Chat | Iterable[Chat], *, checks: Checks = (), tasks: Tasks | None = None
) -> Tuning:
    """Backtest a family of stop rules, and give those that no other beats on cost and result.

    A rule's result is the share of chats whose output at the stop passes the checks. With no
    checks it must be a version that was approved and never rejected or, if the chats have no such
    version, the recorded output. A rule that would go on past the end of a record is not ranked.
    With 20 tasks or more, the rules are chosen on half of them and reported on the rest.

    Args:
        transcripts: One team's chats, as for `backtest`. The longer they ran, the more they tell.
        checks: As for `evaluate`. Only a `Judge` calls a model, once for each different output.
        tasks: The task set that the chats ran, for its own checks, such as `contains`.

    Raises:
        ConfigError: There is no finished chat, the chats are of different agents, or a check fails.

    Examples:
        >>> model = ScriptedModel(["Nightly backups.", "APPROVED"] * 2)
        >>> chat = GroupChat([Agent("Writer"), Agent("QA")], model=model, termination=MaxTurns(4))
        >>> tune([chat.run("Announce it.")]).rules[0].python
        'Approved(times=1) | MaxTurns(4)'
    """
    given = load_chats(transcripts)
    chats = [metered(chat) for chat in given if _is_whole(chat)]
    _check_one_team(chats)
    scorer = Scorer(checks, tasks, chats)
    basis: Basis = "approved" if any(map(_approved_texts, chats)) else "same"
    basis = "checks" if any(map(scorer.has_checks, chats)) else basis
    choosing, held_out = _split(chats)
    with Blocking() as blocking:
        trial = _Trial(scorer, basis)
        return blocking.run(trial.tuning(choosing, held_out, len(given) - len(chats)))


def _is_whole(chat: Transcript) -> bool:
    """Whether it came to its end. An import has no stop, and no calls either."""
    if chat.stop is None:
        return bool(chat.turns) and not has_calls(chat)
    return bool(chat.turns) and is_final(chat) and not chat.pending


def _check_one_team(chats: Sequence[Transcript]) -> None:
    if not chats:
        raise ConfigError("There is no finished chat to tune on. Give saved chats, or a folder.")
    # An import knows only the agents who spoke.
    teams = sorted({tuple(sorted(chat._record.team.agents)) for chat in chats if chat.stop})
    if len(teams) > 1:
        raise ConfigError(
            f"These chats are of different agents: {', '.join(teams[0])} and, in others, "
            f"{', '.join(teams[1])}. Give one team's; in an evaluation's folder, their files "
            "start with its name."
        )


def _approved_texts(chat: Transcript) -> set[str]:
    """Going by all the reviews on record, those after a rule's stop too."""
    latest = {v.text: v for v in chat.versions if v.approvals or v.rejections}
    functions = set(chat._record.team.checks)  # Passing one is no approval.
    return {text for text, v in latest.items() if v.approvals - functions and not v.rejections}


def _split(chats: Sequence[Transcript]) -> tuple[list[Transcript], list[Transcript]]:
    """All chats of a task go to one side, which depends on neither their order nor their ends."""
    tasks = sorted({chat._record.history.task for chat in chats}, key=digest)
    kept_back = set(tasks[::2]) if len(tasks) >= FEWEST_TASKS else set()
    return (
        [chat for chat in chats if chat._record.history.task not in kept_back],
        [chat for chat in chats if chat._record.history.task in kept_back],
    )


@lru_cache(100)
def _termination(part: Part) -> AnyOf:
    """Built from the text that is printed, so that what is pasted is what was tried."""
    return AnyOf(load_termination(part.team_file))


@dataclass
class _End:
    """A chat up to some stop. `is_good` is found when it is first needed."""

    chat: Transcript
    is_good: bool | None = None

    @property
    def order(self) -> tuple[int, bool]:
        """As `|` decides: the earliest and, of two at once, the one that is `done`."""
        return len(self.chat.events), bool(self.chat.stop and self.chat.stop.status != "done")


class _Trial:
    """Backtests each part once on each chat. A rule stops where the first of its parts does."""

    def __init__(self, scorer: Scorer, basis: Basis) -> None:
        self._scorer, self._basis = scorer, basis
        self._ends: dict[tuple[Part, int], _End | None] = {}

    async def tuning(
        self, choosing: Sequence[Transcript], held_out: Sequence[Transcript], left_out: int
    ) -> Tuning:
        """Choose rules on some chats, and report on the others if there are any."""
        rules, chats = family(choosing), [*choosing, *held_out]
        costs = [chat.usage.cost for chat in chats]
        is_priced = None not in costs and any(costs)
        tried = {rule: await self._standing(rule, choosing) for rule in rules}
        told = {rule: standing for rule, standing in tried.items() if not standing.unknown}
        firsts: dict[tuple[float, float], Rule] = {}
        for rule, one in told.items():
            firsts.setdefault(((one.cost or 0) if is_priced else one.tokens, one.result), rule)
        best = [
            TunedRule(
                in_python(rule),
                in_team_file(rule),
                told[rule],
                await self._standing(rule, held_out) if held_out else None,
            )
            for rule in unbeaten({rule: point for point, rule in firsts.items()})
        ]
        return Tuning(
            tuple(best),
            recorded=await self._summed([(chat, _End(chat)) for chat in held_out or choosing]),
            basis=self._basis,
            chats=len(chats),
            tasks=len({chat._record.history.task for chat in chats}),
            held_out=len(held_out),
            unfinished=left_out,
            tried=len(rules),
            unranked=len(rules) - len(told),
            estimated=any(chat.usage.estimated for chat in chats),
            judge_tokens=self._scorer.judge_tokens,
        )

    async def _standing(self, rule: Rule, chats: Sequence[Transcript]) -> Standing:
        pairs = []
        for chat in chats:
            ends = [end for part in rule if (end := await self._end(part, chat))]
            pairs.append((chat, min(ends, key=lambda end: end.order, default=None)))
        return await self._summed(pairs)

    async def _end(self, part: Part, chat: Transcript) -> _End | None:
        if (key := (part, id(chat))) not in self._ends:
            cut = (await try_rule(_termination(part), chat)).transcript
            self._ends[key] = _End(cut) if cut else None
        return self._ends[key]

    async def _summed(self, pairs: Sequence[tuple[Transcript, _End | None]]) -> Standing:
        by_task: dict[str, list[bool]] = {}
        for chat, end in pairs:
            if end and end.is_good is None:
                end.is_good = await self._is_good(end.chat, chat)
            by_task.setdefault(chat._record.history.task, []).append(bool(end and end.is_good))
        shares = [fmean(goods) for goods in by_task.values()]
        used = [(end.chat if end else chat).usage for chat, end in pairs]
        costs = [usage.cost for usage in used if usage.cost is not None]
        return Standing(
            fmean(shares),
            *rate_interval(shares),
            fmean(usage.total_tokens for usage in used),
            fmean(costs) if len(costs) == len(used) else None,
            sum(end is None for _, end in pairs),
        )

    async def _is_good(self, cut: Transcript, whole: Transcript) -> bool:
        if not cut.output:
            return False
        if self._basis == "approved":
            return cut.output in _approved_texts(whole)
        if self._basis == "same":
            return cut.output == whole.output
        ended = cut if cut.stop else Transcript([*cut.events, Stop("imported")])
        marks = await self._scorer.mark(ended)
        for name, why in marks.problems.items():  # A 0 for it would rank the rules by accident.
            raise ConfigError(f"The check {name!r} gave no score. {why}")
        return all(score >= PASS_MARK for score in marks.scores.values())
