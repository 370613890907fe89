"""`evaluate`: every team on every task, scored."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict, Unpack

from .._chat import GroupChat
from .._config._agent import Human
from .._core._blocking import Blocking
from .._core._checks import did_you_mean, require_int, require_positive, require_type
from .._core._errors import ConfigError
from .._core._model_info import members_of
from .._engine._input import RunInput
from .._engine._models import check_models
from .._transcript._transcript import Transcript
from ..models import Local
from . import _checks as checks
from ._checks import FROM_TASK, Checks, Judge, Measures
from ._earlier import Earlier
from ._figures import Paid
from ._keys import Key, digest, slug
from ._pool import Amount, Pool
from ._progress import progress_bar
from ._report import Report
from ._results import Label, Result, with_run
from ._runs import Runner, Runs, run_here
from ._scoring import add_measures, is_final, mark
from ._store import Store
from ._tasks import Task, Tasks, read_tasks, refuse_unread_columns

CONCURRENCY = 4
Teams = Mapping[str, GroupChat] | GroupChat


class Settings(TypedDict, total=False):
    """The options of `evaluate`, which describes them."""

    checks: Checks
    measures: Measures
    repeats: int
    concurrency: int | None
    token_budget: int | None
    cost_budget: float | None
    save: str | os.PathLike[str] | None
    progress: bool


def evaluate(teams: Teams, tasks: Tasks, **settings: Unpack[Settings]) -> Report:
    """Run every team on every task, score the outputs, and compare the teams with the first.

    Blocks, in scripts and notebooks alike. A run or a check that fails is reported, and the rest
    go on.

    Args:
        teams: Chats by name, such as `grid` gives, or one chat.
        tasks: A JSON Lines, YAML or CSV file, or a list of strings, rows or `Task`s.
        **settings:
            `checks`: functions `(result)` or `(result, task)` that return a bool or a score from
                0 to 1, `Sections` and `Judge`s; in a list, or by name.
            `measures`: such functions that return any number, which is reported and not judged.
            `repeats`: how often each team runs each task; by default once.
            `concurrency`: how many runs go on at once. By default 4, or as many as the
                models answer at once if that is fewer, so that no wait counts as a run's time.
            `token_budget`, `cost_budget`: hard limits for all runs and judges together, saved
                ones included. Runs that they cannot pay for are reported as unfinished.
            `save`: a folder for the transcripts. Given again, it answers every call that it
                has for the same task and repeat, so only what has changed is paid for.
            `progress`: whether to show a progress bar; by default yes.

    Raises:
        ConfigError: A mistake in set-up.
        KeyboardInterrupt: On Ctrl-C. Its `report` has the finished runs.

    Examples:
        >>> team = GroupChat([Agent("Writer")], model=ScriptedModel(["$4"]), termination=Rounds(1))
        >>> tasks = [{"task": "Give the price.", "contains": ["$4"]}]
        >>> evaluate({"solo": team}, tasks, progress=False).teams["solo"].measures["passed"].mean
        1.0
    """
    return Evaluation(teams, tasks, settings).block()


async def aevaluate(teams: Teams, tasks: Tasks, **settings: Unpack[Settings]) -> Report:
    """`evaluate`, for async code."""
    evaluation = Evaluation(teams, tasks, settings)
    with progress_bar(len(evaluation.jobs), settings.get("progress", True)) as advance:
        await evaluation.run(advance)
    return evaluation.report()


@dataclass(frozen=True)
class Job:
    """One team on one task, once. `key` changes with whatever could change the run."""

    team: str
    task: Task
    key: Key
    variant: Mapping[str, Label]

    def row(self) -> Result:
        """Its row in the report, while it is unfinished."""
        return Result(self.team, self.task.id, self.key.repeat, variant=self.variant)


class Evaluation:
    """An evaluation from its arguments to its report. Building one finds what mistakes it can."""

    def __init__(self, teams: Teams, tasks: Tasks, settings: Settings) -> None:
        check_settings("evaluate", settings, Settings.__annotations__)
        require_int("repeats", settings.get("repeats", 1))
        self._settings, self._teams = settings, _teams(teams)
        self._checks = checks.named(settings.get("checks") or ())
        axes = [axis for name in self._teams for axis in getattr(name, "variant", ())]
        taken = [*self._checks, *axes]
        self._measures = checks.named_measures(settings.get("measures") or (), taken)
        first = next(iter(self._teams.values()))
        self._judges = {
            name: checks.judge_chat(check, first.model or first.agents[0].model)
            for name, check in self._checks.items()
            if isinstance(check, Judge)
        }
        read = read_tasks(tasks)
        if not any(map(checks.reads_task, [*self._checks.values(), *self._measures.values()])):
            refuse_unread_columns(read, has_checks=bool(self._checks))
        self._store = Store(settings.get("save"))
        self._team_marks = {name: self._mark(name, chat) for name, chat in self._teams.items()}
        self._judge_marks = {name: self._mark(name, chat) for name, chat in self._judges.items()}
        self.jobs = list(self._jobs(read))
        chats = [*self._teams.values(), *self._judges.values()]
        slots = min(settings.get("concurrency") or _concurrency(chats), len(self.jobs))
        self._pool = Pool(settings.get("token_budget"), settings.get("cost_budget"), slots)
        self._runs = Runs(self._store, self._pool)
        self._results: dict[Key, Result] = {}
        self._spent_before = Amount()

    def _jobs(self, tasks: list[Task]) -> Iterator[Job]:
        """Teams take turns, so that an early end leaves pairs, and load falls on all alike."""
        seen, opened = Counter[str](), []
        for task in tasks:
            try:
                given = RunInput.of(task.text, {"draft": task.draft, "files": task.files})
            except ConfigError as error:
                raise ConfigError(f"Task {task.id!r}: {error}") from None
            mark = self._mark(task.text, (task.text, given.draft, given.files))
            seen[mark] += 1  # Two tasks with one text are two runs.
            # With notices, each run reads the files itself, so that its log has them too.
            read = task if given.notices else replace(task, draft=given.draft, files=given.files)
            opened.append((read, f"{mark}_{seen[mark]}"))
        for repeat in range(1, self._settings.get("repeats", 1) + 1):
            for task, mark in opened:
                for team, made_of in self._team_marks.items():
                    key = Key(slug(str(team)), made_of, mark, repeat)
                    yield Job(str(team), task, key, getattr(team, "variant", {}))

    def _mark(self, name: str, thing: object) -> str:
        """Without a folder there is nothing to recognise, and a team need not be looked into."""
        return digest(thing if self._store.folder else name)

    @property
    def check_names(self) -> list[str]:
        """The checks that the report will have."""
        asked = [n for n in FROM_TASK if any(getattr(job.task, n) for job in self.jobs)]
        return [*asked, *self._checks]

    def block(self, elsewhere: AbstractAsyncContextManager[Runner] | None = None) -> Report:
        """`run` and `report`, with a progress bar. `elsewhere` gives another runner."""

        async def run(advance: Callable[[], object]) -> None:
            async with elsewhere or nullcontext(run_here) as runner:
                await self.run(advance, runner)

        shown = self._settings.get("progress", True)
        try:
            with progress_bar(len(self.jobs), shown) as advance, Blocking() as blocking:
                blocking.run(run(advance))
        except KeyboardInterrupt as error:
            error.report = self.report()  # type: ignore[attr-defined]
            raise
        return self.report()

    async def run(self, advance: Callable[[], object], runner: Runner = run_here) -> None:
        """Do the jobs. `runner` makes the teams' runs; checks and judges always work here."""
        with self._store.opened():
            self._store.arrange(dict.fromkeys(job.key for job in self.jobs))
            self._count_saved_runs(runner is run_here)
            chats = {self._team_marks[name]: chat for name, chat in self._teams.items()}
            chats |= {self._judge_marks[name]: chat for name, chat in self._judges.items()}
            earlier, jobs = Earlier(self._store, chats), iter(self.jobs)
            earlier.note_parts()

            async def work() -> None:
                for job in jobs:
                    self._results[job.key] = await self._do(job, runner, earlier)
                    advance()

            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(self._pool.slots):
                        group.create_task(work())
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from errors.exceptions[0].__cause__
            finally:
                earlier.note_parts()

    def _count_saved_runs(self, here: bool) -> None:
        """Count what these jobs have cost so far, and check the models that are still needed."""
        jobs = {job.key: job for job in self.jobs}
        waiting = dict(jobs)
        for key in self._store.keys():  # noqa: SIM118
            if key.run in jobs:
                saved = self._store.load(key)
                self._pool.spent += sum(self._store.written_off(key), Amount.of(saved))
                if is_final(saved):
                    waiting.pop(key, None)
        self._spent_before = self._pool.spent
        names = {job.team for job in waiting.values()} if here else set()
        chats = {f"Team {name!r}": chat for name, chat in self._teams.items() if name in names}
        for who, chat in (chats | {f"Check {n!r}": c for n, c in self._judges.items()}).items():
            try:
                check_models(chat, priced=self._settings.get("cost_budget") is not None)
            except ConfigError as error:
                raise ConfigError(f"{who}: {error}") from None

    async def _do(self, job: Job, runner: Runner, earlier: Earlier) -> Result:
        async def finish(
            key: Key, chat: GroupChat, task: Task, runner: Runner
        ) -> Transcript | None:
            find_replay = partial(earlier.replay_for, key, job.task.text)
            return await self._runs.finish(key, job.team, chat, task, runner, find_replay)

        async def ask(name: str, question: Task) -> Transcript | None:
            key = replace(job.key, judge=self._judge_marks[name], question=digest(question.text))
            return await finish(key, self._judges[name], question, run_here)

        run = await finish(job.key, self._teams[job.team], job.task, runner)
        if (
            run is None
            or run.stop is None
            or (marks := await mark(self._checks, run, job.task, ask)) is None
        ):
            return job.row()
        await add_measures(marks, self._measures, run, job.task)
        path = self._store.path(job.key)
        file = str(path) if path and path.exists() else None
        return with_run(replace(job.row(), file=file, **vars(marks)), run)

    def report(self) -> Report:
        """The report so far. A job that has no result yet is unfinished."""
        results = [self._results.get(job.key) or job.row() for job in self.jobs]
        spent, new = self._pool.spent, self._pool.spent - self._spent_before
        paid = Paid(new.calls, round(new.tokens), new.cost, self._runs.reused)
        return Report(results, round(spent.tokens), spent.cost, self._pool.fell_short, paid)


def _concurrency(chats: Iterable[GroupChat]) -> int:
    """How many runs can go on at once with none waiting for a model."""
    limits = [CONCURRENCY]
    for chat in chats:
        for agent in (agent for agent in chat.agents if not isinstance(agent, Human)):
            with suppress(ConfigError):  # A missing model is reported if a run needs it.
                model = chat._model(agent.model, agent.name)
                first = members_of(model)[0]
                limit = 1 if isinstance(first, Local) else getattr(first, "max_concurrency", None)
                limits += [limit] if isinstance(limit, int) and limit > 0 else []
    return min(limits)


def _teams(teams: Teams) -> dict[str, GroupChat]:
    if isinstance(teams, GroupChat):
        return {"team": teams}
    if not isinstance(teams, Mapping) or not teams:
        raise ConfigError("evaluate needs teams by name. Write evaluate({'name': chat}, tasks).")
    for name, chat in teams.items():
        require_type("A team's name", name, str, "a string")
        require_type(
            f"Team {name!r}", chat, GroupChat, "a GroupChat; for one agent, GroupChat([agent])"
        )
    return dict(teams)


def check_settings(function: str, settings: Mapping[str, Any], known: Collection[str]) -> None:
    """Refuse an unknown option, and a bad value for one that `evaluate` and `review` share."""
    for name in settings.keys() - known:
        raise ConfigError(f"{function} has no option {name!r}. {did_you_mean(name, known)}")
    for name in ("concurrency", "token_budget"):
        if (count := settings.get(name)) is not None:
            require_int(name, count)
    if (cost := settings.get("cost_budget")) is not None:
        require_positive("cost_budget", cost)
    require_type("save", settings.get("save"), str | os.PathLike | None, "a folder's path")
