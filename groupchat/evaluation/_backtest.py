"""Trying a termination on recorded chats, with no model call."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, overload

from .._chat import GroupChat
from .._config._agent import Agent, Human
from .._config._external import Check
from .._config._state import ChatState
from .._config._strategy import AnyOf, TerminationLike
from .._core._blocking import Blocking
from .._core._checks import did_you_mean
from .._core._errors import ConfigError, Failure, counted
from .._core._events import USER, Call, Event, Halt, Message, PhaseStart, Start, Stop
from .._core._record import Record
from .._core._tokens import estimate_tokens, measure
from .._core._usage import Usage
from .._engine._budget import Budget
from .._engine._endings import with_best_version
from .._reading._typed import with_typed_data
from .._render._escape import escape_controls
from .._render._html._parts import styled, table
from .._render._wording import aligned, brief
from .._transcript._transcript import Transcript
from ._checks import Checks
from ._recorded import RecordedAsker, with_fields
from ._results import PASS_MARK
from ._scoring import Scorer
from ._tasks import Tasks

T = TypeVar("T")
Chat: TypeAlias = Transcript | str | os.PathLike[str]
_NESTED = ("scores", "problems", "transcript")


@dataclass(frozen=True)
class BacktestRow:
    """What a rule would have done in one chat.

    Attributes:
        turns: How many turns the chat took.
        turn: How many the rule would have allowed; `None` if the record ends before it fires.
        same_output: Whether the output would have been the same; `None` if `turn` is.
        estimated: The tokens were counted by us. An import has no usage, so it is taken to have
            sent its whole history on every turn.
        output: What the chat would have given; `None` if `turn` is.
        scores: By check, for that output. `problems` says why a check gave none.
        transcript: The chat as it would have ended.
    """

    task: str
    turns: int
    turn: int | None = None
    stop: Stop | None = None
    turns_saved: int = 0
    tokens_saved: int = 0
    same_output: bool | None = None
    estimated: bool = False
    output: str | None = field(default=None, repr=False)
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    problems: Mapping[str, str] = field(default_factory=dict, hash=False)
    transcript: Transcript | None = field(default=None, repr=False, compare=False)

    @property
    def passed(self) -> bool | None:
        """Whether the output passes every check; `None` if nothing was scored."""
        return min(self.scores.values()) >= PASS_MARK if self.scores else None


@dataclass(frozen=True)
class BacktestSummary:
    """Totals. The rule `fired` in that many chats, and `same_output` counts among those."""

    chats: int
    fired: int
    turns_saved: int
    tokens_saved: int
    same_output: int
    scored: int = 0
    passed: int = 0

    def __str__(self) -> str:
        fires = f"The rule fires in {self.fired} of {counted(self.chats, 'chat')}"
        if not self.fired:
            return f"{fires}."
        return (
            f"{fires} and saves {counted(self.turns_saved, 'turn')} and {self.tokens_saved:,} "
            f"tokens. The output is the same in {self.same_output} of those {self.fired}."
        ) + f" It passes the checks in {self.passed} of {self.scored}." * bool(self.scored)


class Backtest(Sequence[BacktestRow]):
    """A row for each chat. It prints as a table, in a terminal or a notebook."""

    def __init__(self, rows: Iterable[BacktestRow]) -> None:
        self._rows = tuple(rows)

    @overload
    def __getitem__(self, index: int) -> BacktestRow: ...
    @overload
    def __getitem__(self, index: slice) -> Backtest: ...
    def __getitem__(self, index: int | slice) -> BacktestRow | Backtest:
        return Backtest(self._rows[index]) if isinstance(index, slice) else self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def summary(self) -> BacktestSummary:
        """How often the rule fires, what it saves, and how often the output is the same."""
        return BacktestSummary(
            len(self),
            sum(row.turn is not None for row in self),
            sum(row.turns_saved for row in self),
            sum(row.tokens_saved for row in self),
            sum(bool(row.same_output) for row in self),
            sum(row.passed is not None for row in self),
            sum(bool(row.passed) for row in self),
        )

    def to_rows(self) -> list[dict[str, Any]]:
        """Flat dicts, for `pandas.DataFrame`. `stop` is the reason."""
        checks = dict.fromkeys(name for row in self for name in row.scores)
        return [
            {name: value for name, value in vars(row).items() if name not in _NESTED}
            | {"stop": row.stop and row.stop.reason, "passed": row.passed}
            | {f"check: {name}": row.scores.get(name) for name in checks}
            | {"problems": "; ".join(f"{name}: {why}" for name, why in row.problems.items())}
            for row in self
        ]

    def _table(self) -> tuple[list[str], list[list[str]]]:
        heads = ["Task", "Turns", "Stops after", "Reason", "Tokens saved", "Same output"]
        cells = []
        for row in self:
            task = " ".join(row.task[:200].split())
            line = [task if len(task) <= 32 else f"{task[:31]}…", str(row.turns)]
            if row.stop is None:
                cells.append([*line, "inconclusive", "", "", ""])
            else:
                saved = f"{'~' * row.estimated}{row.tokens_saved:,}"
                same = "yes" if row.same_output else "no"
                cells.append([*line, str(row.turn), row.stop.reason, saved, same])
        if self.summary.scored:
            heads.append("Checks")
            cells = [[*line, _verdict(row)] for line, row in zip(cells, self, strict=True)]
        return heads, cells

    def __repr__(self) -> str:
        heads, cells = self._table()
        rows = [heads, *([escape_controls(cell) for cell in row] for row in cells)]
        return "\n".join([*aligned(rows, figures=False), str(self.summary)])

    def _repr_html_(self) -> str:
        return styled(f"{table(*self._table())}<p>{self.summary}</p>")


def _verdict(row: BacktestRow) -> str:
    missed = [
        brief(name, 30) + (f" ({brief(row.problems[name], 80)})" if name in row.problems else "")
        for name, score in row.scores.items()
        if score < PASS_MARK
    ]
    return f"failed: {', '.join(missed)}" if missed else "passed" * bool(row.scores)


def backtest(
    termination: TerminationLike,
    transcripts: Chat | Iterable[Chat],
    *,
    checks: Checks = (),
    tasks: Tasks | None = None,
    phase: str | None = None,
    team: GroupChat | None = None,
    deps: Any = None,
) -> Backtest:
    """Where `termination` would have stopped each recorded chat. `state.ask` gets recorded answers.

    The rule is tried as the chat's termination, on each transcript's latest run. A budget stops
    before the first recorded call that would have passed it. A path may be a folder.

    Args:
        checks: As for `evaluate`: they score the output at the stop. A `Judge` is paid for.
        tasks: The task set that the chats ran, for its own checks, such as `contains`.
        phase: Try the rule as the termination of the phase of this name instead.
        team: The chat that ran. `turn.data` from a file then has its own class again.
        deps: What the rule finds in `state.deps`.

    Raises:
        ConfigError: The rule asks what was not recorded, fails, or fits none of the teams.

    Examples:
        >>> model = ScriptedModel(["Nightly backups.", "APPROVED", "Backups."])
        >>> chat = GroupChat([Agent("Writer"), Agent("QA")], model=model, termination=MaxTurns(3))
        >>> backtest(Approved(times=1), [chat.run("Announce it.")])[0].turn
        2
    """
    rule = AnyOf(termination)
    setting = _Setting(phase, team._output_types if team else {}, deps)
    chats = load_chats(transcripts)
    scorer = Scorer(checks, tasks, chats)
    _check(rule, {replace(one._record.team, chat_id="", opens=0) for one in chats if one.events})
    if phase is not None:
        _check_phase(phase, chats)
    rows: list[BacktestRow] = []
    with Blocking() as blocking:
        for number, chat in enumerate(chats, 1):
            try:
                rows.append(blocking.run(_scored(rule, chat, scorer, setting)))
            except Failure as error:
                raise ConfigError(f"In chat {number}: {error}") from error.__cause__
    return Backtest(rows)


@dataclass(frozen=True)
class _Setting:
    """Where a rule is tried, and what it is given that no recording holds."""

    phase: str | None = None
    output_types: Mapping[tuple[str | None, str], Any] = field(default_factory=dict)
    deps: Any = None


_PLAIN = _Setting()


def _check_phase(phase: str, chats: Sequence[Transcript]) -> None:
    names = {e.name for chat in chats for e in chat.events if isinstance(e, PhaseStart)}
    if phase not in names:
        raise ConfigError(f"No chat has a phase {phase!r}. {did_you_mean(phase, sorted(names))}")


async def _scored(rule: AnyOf, chat: Transcript, scorer: Scorer, setting: _Setting) -> BacktestRow:
    row = await try_rule(rule, chat, setting)
    if row.transcript is None:
        return row
    marks = await scorer.mark(row.transcript)
    return replace(row, scores=marks.scores, problems=marks.problems)


def load_chats(given: Chat | Iterable[Chat]) -> list[Transcript]:
    """The chats that these transcripts, files and folders hold."""
    listed = [given] if isinstance(given, Transcript | str | os.PathLike) else given
    return [_loaded(one) for source in listed for one in expand_folder(source)]


def expand_folder(given: T) -> Sequence[T | Path]:
    """The saved chats in `given`, if it is a folder, and otherwise itself."""
    if not isinstance(given, str | os.PathLike):
        return [given]
    folder = Path(given).expanduser()
    if not os.path.isdir(folder):
        return [given]
    # An evaluation keeps its judges' answers beside its runs.
    files = sorted(path for path in folder.glob("*.jsonl") if ".judge-" not in path.name)
    if not files:
        raise ConfigError(f"{given} holds no .jsonl file. Give a folder of saved chats.")
    return files


def _loaded(one: object) -> Transcript:
    if isinstance(one, str | os.PathLike):
        return Transcript.load(one)
    if not isinstance(one, Transcript):
        raise ConfigError(
            f"backtest was given a {type(one).__name__}. Give Transcripts or their paths; "
            "Transcript.from_messages imports other logs."
        )
    return one


def _agents(team: Start) -> tuple[Agent, ...]:
    known: dict[str, Agent] = {name: Human(name) for name in team.humans}
    # A check is never called: its turns are on record.
    known |= {name: Check(name, lambda draft: None) for name in team.checks}
    return tuple(known.get(name) or Agent(name) for name in team.agents)


def _check(rule: AnyOf, teams: set[Start]) -> None:
    """A name that no team has is a mistake. One that only some have is not."""
    mistake = None
    for team in teams:
        try:
            GroupChat(_agents(team), drafter=team.drafters, termination=rule)
        except ConfigError as error:
            mistake = error
        else:
            return
    if mistake:
        raise mistake


async def try_rule(rule: AnyOf, chat: Transcript, setting: _Setting = _PLAIN) -> BacktestRow:
    """What `rule` would have done in `chat`, not yet scored."""
    events = list(with_fields(with_typed_data(metered(chat).events, setting.output_types)))
    last_run = max(
        (at for at, e in enumerate(events) if isinstance(e, Start) and e.opens), default=0
    )
    record = Record(events[:last_run])
    estimated = chat.usage.estimated or not has_calls(chat)
    row = BacktestRow(chat._record.history.task, len(chat.turns), estimated=estimated)
    try:
        await _play(rule, record, events[last_run:], setting)
    except Halt as halt:
        scope = record.scope if setting.phase else record.run
        stop = rule.with_best(
            halt.stop, ChatState(record, scope, _agents(record.team), deps=setting.deps)
        )
        stop = record.add(with_best_version(stop, record.document))
        tokens = sum(event.usage.total_tokens for event in events if isinstance(event, Call))
        return replace(
            row,
            turn=len(record.history.turns),
            stop=stop,
            turns_saved=row.turns - len(record.history.turns),
            tokens_saved=tokens - record.totals.tokens,
            same_output=record.output == chat.output,
            output=record.output,
            transcript=Transcript(record.events),
        )
    return row


async def _play(rule: AnyOf, record: Record, events: Sequence[Event], setting: _Setting) -> None:
    """Fold `events` into `record` until the rule halts it."""
    agents: tuple[Agent, ...] = ()
    budget, turns, began = Budget(record), 0, 0.0
    asker = RecordedAsker(record, events)
    for event in filter(asker.is_due, events):
        if isinstance(event, Call | Message):
            budget.admit(event.usage if isinstance(event, Call) else Usage())
            seconds = record.elapsed + event.time - record.events[-1].time - began
            if budget.seconds and seconds > budget.seconds.left:
                raise Halt(budget.seconds.stop)
            if len(record.history.turns) - turns >= budget.turns:
                raise Halt(budget.out_of_turns[0])
        asker.play(event)
        begins_phase = isinstance(event, PhaseStart) and setting.phase is not None
        if isinstance(event, Start):
            agents = _agents(event)
        elif setting.phase not in (None, record.scope.name):
            budget.renew([], [])
        elif begins_phase or (isinstance(event, Message) and not record.step.picks):
            state = _state(record, agents, asker, setting)
            if isinstance(event, Message) and event.speaker != USER:
                if stop := await rule.decide(state):
                    raise Halt(stop)
                state = _state(record, agents, asker, setting)  # With what the rule has spent.
            budget.renew(rule.allowances(state), [])
            turns, began = len(record.history.turns), record.elapsed


def _state(
    record: Record, agents: Sequence[Agent], asker: RecordedAsker, setting: _Setting
) -> ChatState:
    scope = record.scope if setting.phase else record.run
    if isinstance(start := record.events[scope.start], PhaseStart):
        agents = [agent for name in start.agents for agent in agents if agent.name == name]
    return ChatState(record, scope, agents, asker, live=False, deps=setting.deps)


def has_calls(chat: Transcript) -> bool:
    """Whether any call is on record. An import has none."""
    return any(isinstance(event, Call) for event in chat.events)


def metered(chat: Transcript) -> Transcript:
    """`chat`; if it is an import, with a call for each turn that sends the whole history."""
    if has_calls(chat):
        return chat
    events, history = list[Event](), 0
    for event in chat.events:
        if isinstance(event, Message):
            size = estimate_tokens(measure(event.text))
            if event.speaker != USER:
                usage = Usage(history, size, estimated=True)
                events.append(Call("turn", event.speaker, "", usage, time=event.time))
            history += size
        events.append(event)
    return Transcript(events)
