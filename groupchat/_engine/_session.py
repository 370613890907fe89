"""A run from its arguments to its transcript: opening it, watching it, and how it ends."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypedDict

from .._config._agent import Human, expect, refuse_async
from ._budget import price_of
from .._core._errors import ChatError, ConfigError, Failure, TooLong, choices, describe
from .._core._events import USER, Answer, Call, Event, Halt, Message, Stop
from ._loop import CANCELLED, Run
from .._core._model import File, Model
from ._people import log_answer
from ._phases import enter_phase
from .._config._plan import team_of
from .._core._record import Record
from .._core._secrets import hide_in
from .._transcript._transcript import Transcript

if TYPE_CHECKING:
    from .._chat import GroupChat

LONGEST_TEXT = 20_000_000  # Characters of a task or a draft: several times the largest window.
_FILE_NAME = re.compile(r"[\w./\\:~-]{1,250}\.(?:md|markdown|txt|rst|docx?|pdf)", re.I)

# Each is called with every new run, and may add listeners to it.
observers: list[Callable[[Run], object]] = []


class Flag(Protocol):
    """A `threading.Event`, an `asyncio.Event`, or the like."""

    def is_set(self) -> bool:
        """Whether it has been set."""
        ...


class Options(TypedDict, total=False):
    """What `run`, `arun` and `stream` take. `GroupChat.run` describes them."""

    draft: str | os.PathLike[str] | None
    review_first: bool
    files: Sequence[str | os.PathLike[str] | File]
    show: bool
    cancel: Flag | None
    journal: str | os.PathLike[str] | Callable[[Event], object] | None
    replay: Transcript | None
    resume: Transcript | None
    answer: str | Answer | None
    deps: object


@dataclass
class Opening:
    """What the user brings to a run, checked."""

    task: str | None = None
    draft: str | None = None
    files: tuple[File, ...] = ()
    answer: Answer | None = None
    review_first: bool = False

    @classmethod
    def of(cls, task: str | None, options: Options) -> Opening:
        """Check a run's arguments against each other."""
        for name in options.keys() - Options.__annotations__.keys():
            raise ConfigError(
                f"A run has no option {name!r}. {choices(name, Options.__annotations__)}"
            )
        resume, draft, answer = options.get("resume"), options.get("draft"), options.get("answer")
        for name, given in (("resume=", resume), ("replay=", options.get("replay"))):
            if given is not None:
                expect(name, given, Transcript, "a Transcript; see Transcript.load")
        if (cancel := options.get("cancel")) is not None and not hasattr(cancel, "is_set"):
            raise ConfigError(
                f"cancel= is {cancel!r:.80}. Give a threading.Event or asyncio.Event."
            )
        refuse_async("journal=", options.get("journal"))
        if task is not None or resume is None:
            _text("The task", task, "Say what the agents are to do.")
        elif draft is not None or options.get("files"):
            raise ConfigError("draft= and files= open a new run. Give a task with them.")
        elif resume._record.opening or not resume.messages:
            raise ConfigError(
                "This transcript ends before its task was logged. Give the task again."
            )
        review_first = bool(options.get("review_first"))
        if review_first and task is not None and draft is None and not (resume and resume.drafts):
            raise ConfigError("Reviewing first needs a document to review. Give a draft.")
        files: tuple[File, ...] = ()
        if options.get("files"):
            from .._core._files import read_files

            files = read_files(options["files"])
        given = None if answer is None else _answer(answer, task, resume)
        return cls(task, None if draft is None else _draft(draft), files, given, review_first)

    async def log(self, run: Run, chat_id: str = "") -> None:
        """Write the opening of the run, or of its resumption, to the record."""
        record, chat = run.record, run.chat
        opens = 0 if self.task is None else 1 + (self.draft is not None)
        chat_id = record.team.chat_id or chat_id or os.urandom(8).hex()
        whole = chat._allowances
        tokens = min((left.tokens for left in whole if left.tokens is not None), default=None)
        cost = min((left.cost for left in whole if left.cost is not None), default=None)
        start = team_of(chat, chat_id, opens=opens, token_budget=tokens, cost_budget=cost)
        record.add(replace(start, review_first=self.review_first))
        if self.task is not None:
            messages = [Message(USER, self.task, files=self.files)]
            if self.draft is not None:
                messages.append(Message(USER, self.draft, is_draft=True))
            if guards := (*chat.guards, *(g for agent in chat.agents for g in agent.guards)):
                from ._guarding import admit

                await run.within_limits(lambda _: admit(run, guards, messages), in_phase=False)
            for message in messages:
                record.add(message)
        if chat.phases and record.phase is None:
            enter_phase(run, chat.phases[0].name)
        if self.answer is not None:
            answer, speaker = self.answer, next(iter(record.picks), "")
            role = run.stage().roles.get(speaker)

            async def log(_: object) -> None:
                human = role if role and isinstance(role.agent, Human) else None
                await log_answer(run, answer, str(answer.to), human)

            await run.within_limits(log, in_phase=False)


def _text(what: str, text: object, remedy: str) -> None:
    if not isinstance(text, str) or not text.strip("\ufeff \t\r\n").strip():
        found = "blank" if isinstance(text, str | None) else f"a {type(text).__name__}"
        raise ConfigError(f"{what} is {found}. {remedy}")
    if len(text) > LONGEST_TEXT:
        raise ConfigError(f"{what} has {len(text):,} characters; {LONGEST_TEXT:,} is the most.")


def _draft(draft: str | os.PathLike[str]) -> str:
    if isinstance(draft, os.PathLike):
        from .._core._text_files import read_text

        text = read_text(Path(draft), LONGEST_TEXT)
        _text(f"The draft {os.fspath(draft)}", text, "Give a file that holds the document.")
        return text
    _text("draft=", draft, "Give the document's text, or its Path.")
    name = draft.strip()
    if "\n" not in name and (
        os.path.isfile(os.path.expanduser(name)) or _FILE_NAME.fullmatch(name)
    ):
        raise ConfigError(
            f"draft= is {name!r}, which names a file, but a string is taken as the document "
            f"itself. Write draft=Path({name!r})."
        )
    return draft


def _answer(answer: object, task: str | None, resume: Transcript | None) -> Answer:
    expect("answer=", answer, str | Answer, "a string or Answer(approve=True)")
    if resume is None or resume.pending is None:
        raise ConfigError(
            "answer= needs resume= with a transcript that is waiting, and this one is not. "
            "To add a message, give it as the task."
        )
    if task is not None:
        raise ConfigError("A task starts a new run, and answer= continues one. Give only one.")
    given = answer if isinstance(answer, Answer) else Answer(str(answer))
    pending = resume.pending
    if given.to not in (None, pending.id):
        raise ConfigError(
            f"The answer is to {given.to!r}, but the chat is waiting for {pending.id!r}. "
            "Show the person the present question, and ask again."
        )
    return Answer(given.text, given.approve, given.by, pending.id)


class Session:
    """A run that a user has asked for. Building one finds every mistake that it can."""

    def __init__(self, chat: GroupChat, task: str | None, options: Options) -> None:
        self._opening, self._options = Opening.of(task, options), options
        resume, replay = options.get("resume"), options.get("replay")
        record = record_for(chat, resume.events if resume else ())
        if task is None:
            check_resumable(chat, record)
        self.run = Run(
            chat,
            record,
            deps=options.get("deps"),
            cancel=options.get("cancel"),
            replay=replay.events if replay else (),
        )
        # A replay may need no model at all, so it needs no key or weights until it does.
        self._models = check_models(chat, keys=replay is None)

    def transcript(self) -> Transcript:
        """The record so far."""
        return Transcript(self.run.record.events)

    async def finish(self) -> None:
        """Drive the run until it stops. However it ends, the record ends with a `Stop`."""
        run, record = self.run, self.run.record
        async with AsyncExitStack() as stack:
            stack.callback(self._detach)
            try:
                async with nullcontext() if run.cancel is None else _cancellable(run.cancel):
                    await prepare(self._models)
                    await self._attach(stack)
                    await self._drive()
                if record.broken:
                    await run.gate()
            except Halt as halt:
                self._cut_short(halt.stop)
            except Exception as error:
                raise self._failed(error) from (
                    error.__cause__ if isinstance(error, Failure) else error
                )
            except BaseException as error:
                self._cut_short(CANCELLED)
                error.transcript = self.transcript()  # type: ignore[attr-defined]
                raise

    def _cut_short(self, stop: Stop) -> None:
        """A cancel that comes while the run winds up does not replace the stop that it has."""
        record = self.run.record
        if record.stop is None or len(record.events) == self.run.first_seq:
            self.run.stop(stop)

    async def _drive(self) -> None:
        await self._opening.log(self.run)
        while self.run.record.stop is None:
            await self.run.step()

    async def _attach(self, stack: AsyncExitStack) -> None:
        run, journal = self.run, self._options.get("journal")
        if run.chat._servers:
            from .._config._mcp import connect

            await connect(run, stack)
        if callable(journal):
            run.record.listeners.append(journal)
        elif journal is not None:
            from .._transcript._journal import Journal

            run.record.listeners.append(stack.enter_context(Journal(journal, run.record.events)))
        if self._options.get("show"):
            from .._render._live import Display

            display = stack.enter_context(Display(run.record))
            run.record.listeners.append(display)
            run.on_delta.append(display)
        from .._render import _logging

        for observe in (_logging.observe, *observers):
            observe(run)

    def _detach(self) -> None:
        """Drop the listeners. Some hold the run, and the cycle would keep it in memory."""
        self.run.record.listeners, self.run.on_delta = [], []

    def _failed(self, error: Exception) -> Exception:
        run, record = self.run, self.run.record
        new = record.events[run.first_seq :]
        cause = error.__cause__ if isinstance(error, Failure) else error
        mistake = isinstance(cause, ConfigError) or (type(error) is TooLong and cause is None)
        message = describe(error)
        hide_in(error)
        if new:
            run.stop(Stop("error", message, "error"))
        failure: Any
        if mistake and not any(isinstance(event, Call) for event in new):
            failure = ConfigError(message)
        else:
            count = len(record.turns)
            few = {0: "The chat so far is", 1: "The 1 finished turn is"}
            kept = few.get(count, f"The {count} finished turns are")
            failure = ChatError(
                f"{message}\n{kept} in error.transcript; pass it as resume= to go on."
            )
        failure.transcript = self.transcript()
        return failure  # type: ignore[no-any-return]


def record_for(chat: GroupChat, events: Iterable[Event]) -> Record:
    """The record in which `chat` goes on from `events`."""
    if any(agent.output_type for agent in chat.agents):
        from .._reading._typed import revived

        events = revived(events, chat)
    return Record(events)


def check_resumable(chat: GroupChat, record: Record) -> None:
    """Refuse to go on in a phase that `chat` does not have."""
    if record.phase and not chat.phases:
        record.phase = None
    if record.phase and record.phase.name not in chat._stages:
        raise ConfigError(
            f"The transcript is in phase {record.phase.name!r}, which this chat does not have. "
            + choices(record.phase.name, map(str, chat._stages))
        )
    stage = chat._stages.get(record.phase.name if record.phase else None)
    if stage is None or not record.picks.keys() <= stage.roles.keys():
        record.picks = {}


def check_models(chat: GroupChat, keys: bool = True, priced: bool = False) -> list[Model]:
    """Refuse a missing model, key, extra or price. Returns the models to prepare."""
    users = [(agent.model, agent.name) for agent in chat.agents if not isinstance(agent, Human)]
    users += [(part.model, type(part).__name__) for part in chat._parts if hasattr(part, "model")]
    models = list({id(model): model for model in (chat._model(*user) for user in users)}.values())
    priced = priced or chat._priced
    for model in models:
        if keys and hasattr(model, "check"):
            model.check()
        if priced:
            for one in getattr(model, "models", (model,)):
                price_of(one)
    for tool in (tool for agent in chat.agents for tool in agent.tools):
        if inner := getattr(tool, "_chat", None):
            from ._subagents import within

            models += check_models(within(inner, chat), keys, priced)
    return models if keys else []


async def prepare(models: Sequence[Model]) -> None:
    """Let models download and load their weights."""
    for model in models:
        if hasattr(model, "prepare"):
            await model.prepare()


@asynccontextmanager
async def _cancellable(flag: Flag) -> AsyncIterator[None]:
    async def watch() -> None:
        while not flag.is_set():  # Polled, so that any thread may set any kind of event.
            await asyncio.sleep(0.02)
        scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
                await asyncio.wait([watcher])
    except TimeoutError:
        if not scope.expired():
            raise
        raise Halt(CANCELLED) from None
