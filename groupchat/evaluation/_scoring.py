"""Giving one run its scores, in an evaluation or a backtest."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from .._core._errors import ConfigError, describe
from .._engine._models import check_models
from .._render._wording import brief
from .._transcript._transcript import ChatError, Transcript
from . import _checks
from ._checks import FROM_TASK, Check, Checks, Judge, Measure
from ._tasks import Task, Tasks, read_tasks

# Gives the answer of the judge with this name to a question, or `None` if it cannot be paid for.
Ask = Callable[[str, Task], Awaitable[Transcript | None]]


@dataclass
class Marks:
    """By name: each check's score, each measure's value, and why one is missing."""

    scores: dict[str, float] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)


async def mark(checks: Mapping[str, Check], run: Transcript, task: Task, ask: Ask) -> Marks | None:
    """Apply the task's own checks and `checks`. `None` if a judge cannot be paid."""
    marks = Marks()
    asked = {name: check for name, check in FROM_TASK.items() if getattr(task, name)}
    for name, check in (asked | dict(checks)).items():
        marks.scores[name] = 0.0
        if not run.output or not is_final(run):
            continue
        answer: Transcript | None = run
        if isinstance(check, Judge):
            answer = await ask(name, _checks.judge_task(check, task, run.output))
        if answer is None:
            return None
        try:
            if isinstance(check, Judge):
                marks.scores[name] = _checks.judgement(answer)
            else:
                marks.scores[name] = await _checks.score(check, run, task)
        except Exception as error:
            marks.problems[name] = describe(error)
    return marks


async def add_measures(
    marks: Marks, measures: Mapping[str, Measure], run: Transcript, task: Task
) -> None:
    """Measure a run that has an output."""
    for name, measure in measures.items() if run.output and is_final(run) else ():
        try:
            marks.measures[name] = await _checks.measure(measure, run, task)
        except Exception as error:
            marks.problems[name] = describe(error)


def is_final(transcript: Transcript | None) -> bool:
    """Whether a run stands. One that failed or was interrupted is taken up again."""
    stop = transcript.stop if transcript else None
    return stop is not None and stop.status in ("done", "limit", "waiting")


class Scorer:
    """Scores recorded chats, cut where a rule would have stopped them.

    A judge is asked about an output once, however many rules stop at it.
    """

    def __init__(self, checks: Checks, tasks: Tasks | None, chats: Iterable[Transcript]) -> None:
        self._checks = _checks.named(checks)
        self._judges = {}
        for name, check in self._checks.items():
            if isinstance(check, Judge):
                if check.model is None:
                    raise ConfigError(f"The Judge {name!r} has no team's model here. Give it one.")
                self._judges[name] = _checks.judge_chat(check, check.model)
                check_models(self._judges[name])
        self._tasks: dict[str, list[Task]] = {}
        for task in () if tasks is None else read_tasks(tasks):
            self._tasks.setdefault(task.text.strip(), []).append(task)
        self._answers: dict[tuple[str, str, str], Transcript] = {}
        for chat in chats:
            self.task_of(chat)  # A task that is missing is found before a judge is paid.

    @property
    def judge_tokens(self) -> int:
        """What the judges have used so far."""
        return sum(answer.usage.total_tokens for answer in self._answers.values())

    def task_of(self, chat: Transcript) -> Task:
        """The task that `chat` was given, with its checks if there is a task set."""
        text = chat._record.history.task.strip()
        if not self._tasks:
            return Task(text or "No task is recorded.")
        found = self._tasks.get(text, [])
        if len(found) > 1:
            found = [task for task in found if task.draft in chat.drafts[:1]] or found
        asks = {repr((t.contains, t.sections, t.max_words, t.reference, t.data)) for t in found}
        if len(asks) != 1:
            raise ConfigError(
                f"The task set has {'several tasks' if found else 'no task'} with the text "
                f"{brief(text, 60)!r}. Give the set that these chats ran, with each text once."
            )
        return found[0]

    def has_checks(self, chat: Transcript) -> bool:
        """Whether there is anything to score `chat` by."""
        task = self.task_of(chat)
        return bool(self._checks) or any(getattr(task, name) for name in FROM_TASK)

    async def mark(self, run: Transcript) -> Marks:
        """The scores of `run`."""
        task = self.task_of(run)
        return await mark(self._checks, run, task, partial(self._ask, task.id)) or Marks()

    async def _ask(self, task: str, name: str, question: Task) -> Transcript:
        if (key := (task, name, question.text)) not in self._answers:
            try:
                answer = await self._judges[name].arun(question.text, files=question.files)
            except ChatError as error:  # The other scores stand, and this one has a problem.
                answer = error.transcript
            self._answers[key] = answer
        return self._answers[key]
