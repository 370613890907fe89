"""A run that a user has asked for: who watches it, and how it ends."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

from .._config._chat_config import ChatConfig
from .._core._errors import ConfigError, Failure, TooLong, describe
from .._core._events import Call, Halt, Stop
from .._core._model_info import prepare
from .._core._record import Record
from .._core._secrets import hide_in
from .._render._logging import log_events
from .._transcript._transcript import ChatError, Transcript
from ._controls import CANCELLED
from ._endings import end_run
from ._inbox import Inbox
from ._input import Options, RunInput
from ._loop import drive
from ._models import check_models
from ._opening import check_resumable
from ._run import Run
from ._servers import with_server_tools
from ._subagents import run_subagent

# Each is called with the chat and the record of every new run, and may add listeners.
observers: list[Callable[[ChatConfig, Record], object]] = []


class Session:
    """A run from its arguments to its transcript. Building one finds every mistake that it can."""

    def __init__(self, chat: ChatConfig, task: str | None, options: Options) -> None:
        self._given, self._options = RunInput.of(task, options), options
        resume, replay = options.get("resume"), options.get("replay")
        record = _record_for(chat, resume)
        if task is None:
            check_resumable(chat, record)
        self.run = Run(
            chat,
            record,
            delegate=run_subagent,
            deps=options.get("deps"),
            cancel=options.get("cancel"),
            replay=replay.events if replay else (),
        )
        self.inbox = options.get("inbox") or Inbox()
        # A replay may need no model at all, so it needs no key or weights until it does.
        self._models = check_models(chat, keys=replay is None)

    def transcript(self) -> Transcript:
        """The record so far."""
        return Transcript(self.run.record.events)

    async def finish(self, before_step: Callable[[], Awaitable[object]] | None = None) -> None:
        """Drive the run until it stops. However it ends, the record ends with a `Stop`."""
        run = self.run
        async with AsyncExitStack() as stack:
            stack.callback(self._detach)
            try:
                async with run.controls.cancellable():
                    for model in self._models:
                        await prepare(model)
                    run.stages = await with_server_tools(run.chat, run.stages, stack)
                    self._attach(stack)
                    await drive(run, self._given, self.inbox, before_step)
                if run.record.listener_error:
                    await run.controls.gate()
            except Halt as halt:
                self._cut_short(halt.stop)
            except Exception as error:
                cause = error.__cause__ if isinstance(error, Failure) else error
                raise self._failed(error, cause) from cause
            except BaseException as error:
                self._cut_short(CANCELLED)
                error.transcript = self.transcript()  # type: ignore[attr-defined]
                raise

    def _cut_short(self, stop: Stop) -> None:
        """A cancel that comes while the run winds up does not replace the stop that it has."""
        record = self.run.record
        if record.stop is None or len(record.events) == self.run.first_seq:
            end_run(self.run, stop)

    def _attach(self, stack: AsyncExitStack) -> None:
        record, journal = self.run.record, self._options.get("journal")
        if callable(journal):
            record.listeners.append(journal)
        elif journal is not None:
            from .._transcript._journal import Journal

            record.listeners.append(stack.enter_context(Journal(journal, record.events)))
        if self._options.get("show"):
            from .._render._live import Display

            display = stack.enter_context(Display(record))
            record.listeners.append(display)
            self.run.deltas.listeners.append(display)
        log_events(record)
        for observe in observers:
            observe(self.run.chat, record)

    def _detach(self) -> None:
        """Drop the listeners. Some hold the run, and the cycle would keep it in memory."""
        self.run.record.listeners, self.run.deltas.listeners = [], []

    def _failed(self, error: Exception, cause: BaseException | None) -> Exception:
        record, message = self.run.record, describe(error)
        new = record.events[self.run.first_seq :]
        mistake = isinstance(cause, ConfigError) or (type(error) is TooLong and cause is None)
        hide_in(error)
        if new:
            end_run(self.run, Stop("error", message, "error"))
        failure: Any
        if mistake and not any(isinstance(event, Call) for event in new):
            failure = ConfigError(message)
        else:
            count = len(record.history.turns)
            few = {0: "The chat so far is", 1: "The 1 finished turn is"}
            kept = few.get(count, f"The {count} finished turns are")
            failure = ChatError(
                f"{message}\n{kept} in error.transcript; pass it as resume= to go on."
            )
        failure.transcript = self.transcript()
        return failure  # type: ignore[no-any-return]


def _record_for(chat: ChatConfig, resume: Transcript | None) -> Record:
    """The record in which `chat` goes on from `resume`."""
    if resume and (types := chat._output_types):
        from .._reading._typed import with_typed_data

        return Record(with_typed_data(resume.events, types))
    return Record(resume.events if resume else ())
