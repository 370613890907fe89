"""`groupchat run` and `groupchat resume`."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from .._chat import GroupChat
from .._core._errors import ConfigError, Failure, describe
from .._core._events import Delta, Event
from .._core._record import Record
from .._engine._input import Options
from .._render._live import Display
from .._render._wording import recap
from .._transcript._transcript import Transcript
from ._inputs import answer_of, answer_options, opening, saved_chat, task_options
from ._out import Out, original_option, out_options
from ._saving import Saver
from ._shared import PATH, Exit, emit, emit_json, load, model_option, output_options, result_of, say
from ._signals import Signals
from ._temporal import run_remote
from ._temporal_options import Settings, temporal_chat_options

_review_first = click.option(
    "--review-first", is_flag=True, help="Have the draft reviewed before the drafter speaks."
)


@click.command("run")
@click.argument("team", type=PATH)
@click.argument("task", required=False)
@task_options
@_review_first
@model_option
@click.option("--save", type=PATH, help="Keep the chat in this new file, not the state folder.")
@click.option("--replay", type=PATH, help="Answer unchanged calls from this saved chat, for free.")
@out_options
@output_options
@temporal_chat_options
def run(
    task: str | None,
    task_file: Path | None,
    draft: Path | None,
    files: tuple[Path, ...],
    review_first: bool,
    replay: Path | None,
    out: Path | None,
    overwrite: bool,
    **job: Any,
) -> None:
    """Run the team in the file TEAM on TASK, which may also come from standard input.

    The chat is shown on standard error, and the document alone goes to standard output. The exit
    code is 0 when done, 1 for a failure, 2 for a mistake in set-up, 3 at a limit, 4 when waiting
    for a person, and 130 when cancelled.
    """
    chat = load(job["team"], job["model"])
    if task is None and task_file is None:
        if sys.stdin is None or sys.stdin.isatty():
            raise ConfigError("There is no task. Give it after the team, or with --task-file.")
        task = "-"
    task, options = opening(task, task_file, draft, files)
    if review_first:
        if not draft:
            raise ConfigError("--review-first needs a document to review. Give it with --draft.")
        options["review_first"] = True
    if replay:
        options["replay"] = saved_chat(replay)
    target = Out.checked(out, overwrite, options.get("draft"), job["save"], replay)
    Job(**job, out=target).run_and_exit(chat, task, options)


@click.command("resume")
@click.argument("team", type=PATH)
@click.argument("saved", metavar="CHAT", type=PATH)
@click.argument("task", required=False)
@answer_options
@task_options
@_review_first
@model_option
@click.option("--save", type=PATH, help="Write to this new file, and leave CHAT as it is.")
@out_options
@original_option
@output_options
@temporal_chat_options
def resume(
    saved: Path,
    task: str | None,
    answer: str | None,
    approve: bool | None,
    by: str | None,
    to: str | None,
    task_file: Path | None,
    draft: Path | None,
    files: tuple[Path, ...],
    review_first: bool,
    out: Path | None,
    overwrite: bool,
    original: Path | None,
    **job: Any,
) -> None:
    """Go on with the saved CHAT where it ended, with the team in the file TEAM.

    What happens is appended to CHAT. A TASK, such as "Shorter.", starts a new run on the same
    history and draft. Output and exit codes are as for `run`.
    """
    chat, earlier = load(job["team"], job["model"]), saved_chat(saved)
    task, options = opening(task, task_file, draft, files)
    if review_first:
        options["review_first"] = True
    if task is None and options:
        raise ConfigError(
            "--draft, --file and --review-first open a new run. Give a task with them."
        )
    options["resume"] = earlier
    if given := answer_of(answer, approve, by, to):
        if earlier.pending is None:
            raise ConfigError(f"{saved} is not waiting for an answer. Give a message as the task.")
        if task is not None:
            raise ConfigError("A task starts a new run, and an answer continues one. Give one.")
        options["answer"] = given
    target = Out.checked(out, overwrite, original or options.get("draft"), job["save"], saved)
    Job(**job, out=target).run_and_exit(chat, task, options, saved)


@dataclass(frozen=True)
class Job:
    """The arguments that `run` and `resume` share."""

    team: Path
    model: str | None
    save: Path | None
    as_json: bool
    quiet: bool
    temporal: Settings | None
    out: Out | None

    def run_and_exit(
        self, chat: GroupChat, task: str | None, options: Options, saved: Path | None = None
    ) -> None:
        """Run the chat, print its result, and exit with its code. `saved` is the file resumed."""
        if self.temporal and self.temporal.detach and (self.save or self.as_json):
            raise ConfigError(
                "--detach prints only the id. Give --save or --json to `groupchat attach` later."
            )
        if self.temporal and self.temporal.detach and self.out:
            raise ConfigError("--detach prints only the id. Give --out to `groupchat show` later.")
        earlier = options.get("resume")
        so_far = earlier.events if earlier else ()
        follows = self.temporal.id if self.temporal else None
        signals = Signals()  # On Temporal, a signal ends only this command, and the chat goes on.
        with (
            nullcontext() if self.temporal else signals,
            Saver(self.save or saved, so_far, follows) as saver,
        ):
            try:
                with displayed(so_far, self.quiet) as show:
                    transcript = self._run(chat, task, options, saver, show, signals)
            except ConfigError:
                raise
            except BaseException as error:
                transcript = getattr(error, "transcript", None) or saver.transcript
                with suppress(OSError):  # The first error is the one to tell.
                    self._report(transcript, saver, named=False)
                if signals.is_set() and isinstance(error, OSError):  # The terminal has gone.
                    raise KeyboardInterrupt from None
                raise
            if transcript is not None:
                self._report(transcript, saver, named=bool(self.save or saved))
        sys.exit(Exit.DONE if transcript is None else Exit.of(transcript.stop))

    def _run(
        self,
        chat: GroupChat,
        task: str | None,
        options: Options,
        saver: Saver,
        show: Callable[[Event | Delta], None],
        cancel: Signals,
    ) -> Transcript | None:
        def on_event(event: Event) -> None:
            saver(event)
            show(event)

        if self.temporal:
            return run_remote(chat, self.team, task, options, self.temporal, on_event)
        # What a tool prints is no part of the document.
        with redirect_stdout(sys.stderr):
            options = options | Options(cancel=cancel, journal=saver)
            if self.quiet:
                return chat.run(task, **options)
            with chat.stream(task, **options) as stream:
                for item in stream:
                    show(item)
            return stream.transcript

    def _report(self, transcript: Transcript, saver: Saver, named: bool) -> None:
        """`named`: the user chose the file, and need not be told where a finished chat is."""
        path, advice = saver.keep(transcript), ""
        if path and not _ended(transcript):
            advice = self._advice(transcript, path)
        elif path and not named and not self.quiet:
            advice = f"The chat is saved in {path}."
        try:
            report(transcript, advice, self.as_json, self.quiet, document=not self.out)
        except OSError:
            if path:
                how = "--json" if self.as_json else "--document"
                say(f"To print the result again:\n  groupchat show {shlex.quote(str(path))} {how}")
            raise
        if self.out and _ended(transcript):
            try:
                self.out.write(transcript, self.quiet)
            except Exception as error:  # The run is paid for, so this is no mistake in set-up.
                again = shlex.join(["groupchat", "show", str(path), *self.out.arguments()])
                say(f"To write it again, perhaps elsewhere:\n  {again}" * bool(path))
                raise Failure(describe(error)) from error

    def _advice(self, transcript: Transcript, path: Path) -> str:
        words = ["groupchat", "resume", str(self.team), str(path)]
        words += ["--model", self.model] if self.model else []
        words += self.out.arguments() if self.out else []
        if self.temporal:
            words += self.temporal.arguments()
            words += ["--id", self.temporal.id] if self.temporal.id else []
        command = shlex.join(words)
        if self.temporal and transcript.stop is None:  # It goes on without us.
            return f"The chat so far is saved in {path}."
        if transcript.pending is None:
            return f"The chat is saved in {path}. To go on:\n  {command}"
        other = "--reject" if transcript.pending.tool else '--reject --answer "What to change."'
        return (
            f"The chat is saved in {path}. To answer:\n  {command} --approve\n  {command} {other}"
        )


@contextmanager
def displayed(so_far: Sequence[Event], quiet: bool) -> Iterator[Callable[[Event | Delta], None]]:
    """A function that shows on standard error what follows `so_far`."""
    if quiet or sys.stderr is None:
        yield lambda item: None
        return
    record = Record(so_far)
    with Display(record, sys.stderr, document=False) as display:

        def show(item: Event | Delta) -> None:
            if isinstance(item, Event):
                record.append(item)
            display(item)

        yield show


def report(
    transcript: Transcript, advice: str, as_json: bool, quiet: bool, document: bool = True
) -> None:
    """Say how to go on, and print the result, unless that is a `document` that goes elsewhere."""
    stop = transcript.stop
    if stop and quiet and stop.status in ("limit", "waiting", "cancelled"):
        say(f"Stopped ({stop.reason}): {stop.detail}")
    if quiet:
        for warning in recap(transcript.events):
            say(f"Warning: {warning}")
    if advice:
        say(advice)
    if as_json:
        emit_json(result_of(transcript))
    elif document and _ended(transcript) and transcript.output is not None:
        if sys.stdout and sys.stdout.isatty() and not quiet:
            say("")
        emit(transcript.output)


def _ended(transcript: Transcript) -> bool:
    return transcript.stop is not None and transcript.stop.status in ("done", "limit")
