"""`groupchat attach`: a chat on Temporal, by its id alone."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .._display._live import Display
from .._errors import ChatError
from .._events import Answer, Event
from .._record import Record
from .._transcript import Transcript
from ._saving import Saver
from ._shared import PATH, Exit, emit, emit_json, result_of, say
from ._temporal import Begin, Settings, attend, temporal_options

if TYPE_CHECKING:
    from ..temporal import Cluster, DurableChat


@click.command("attach")
@click.argument("id")
@click.option("--answer", metavar="TEXT", help="What the person says whom the chat waits for.")
@click.option("--approve/--reject", default=None, help="Their verdict on the draft or tool call.")
@click.option("--by", metavar="NAME", help="Who answers, for the record.")
@click.option("--to", metavar="ID", help="Refuse the answer unless the chat waits for this id.")
@click.option("--resume", is_flag=True, help="Go on with a chat that failed or was cancelled.")
@click.option("--cancel", is_flag=True, help="End the chat.")
@click.option("--save", type=PATH, help="Write the whole chat to this new file.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, as `run` does.")
@click.option("--quiet", "-q", is_flag=True, help="Do not show the chat.")
@temporal_options
def command(
    id: str,
    answer: str | None,
    approve: bool | None,
    by: str | None,
    to: str | None,
    resume: bool,
    cancel: bool,
    save: Path | None,
    as_json: bool,
    quiet: bool,
    temporal: Settings | None,
) -> None:
    """Follow the chat ID on Temporal, after answering, resuming or cancelling it if asked.

    It needs no team file. Output and exit codes are as for `run`.
    """
    answers = answer is not None or approve is not None
    if temporal is None:
        raise click.UsageError("Give the server's address with --temporal HOST:PORT.")
    if answers + resume + cancel > 1:
        raise click.UsageError("Give only one of an answer, --resume and --cancel.")
    if (by or to) and not answers:
        raise click.UsageError("--by and --to go with --answer, --approve or --reject.")

    async def begin(cluster: Cluster) -> DurableChat:
        chat = cluster.chat(id)
        if answers:
            await chat.answer(Answer(answer or "", approve, by, to))
        elif resume:
            await chat.resume()
        elif cancel:
            await chat.cancel()
        return chat

    again = shlex.join(["groupchat", "attach", id, *temporal.arguments()])
    try:
        transcript = _watch(temporal, begin, save, quiet)
    except ChatError as error:
        say(f"To go on:\n  {again} --resume")
        if as_json:
            emit_json(result_of(error.transcript))
        raise
    stop = transcript.stop
    if stop and quiet and stop.status != "done":
        say(f"Stopped ({stop.reason}): {stop.detail}")
    if transcript.pending:
        say(f"To answer:\n  {again} --approve\n  {again} --reject --answer TEXT")
    if as_json:
        emit_json(result_of(transcript))
    elif stop and stop.status in ("done", "limit") and transcript.output is not None:
        emit(transcript.output)
    sys.exit(Exit.of(stop))


def _watch(settings: Settings, begin: Begin, save: Path | None, quiet: bool) -> Transcript:
    record = Record()
    with ExitStack() as stack:
        listeners: list[Callable[[Event], object]] = [stack.enter_context(Saver(save))]
        if not quiet:
            listeners.append(stack.enter_context(Display(record, sys.stderr, document=False)))

        def on_event(event: Event) -> None:
            record.fold(event)
            for listener in listeners:
                listener(event)

        return attend(settings, begin, on_event) or Transcript()
