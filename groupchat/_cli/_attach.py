"""`groupchat attach`: a chat on Temporal, by its id alone."""

from __future__ import annotations

import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .._core._events import Event
from .._transcript._transcript import ChatError
from ._inputs import answer_of, answer_options
from ._run import displayed, report
from ._saving import Saver
from ._shared import PATH, Exit, output_options
from ._temporal import follow_remote
from ._temporal_options import Settings, required, temporal_options

if TYPE_CHECKING:
    from ..temporal import Cluster, DurableChat


@click.command("attach")
@click.argument("id")
@answer_options
@click.option("--resume", is_flag=True, help="Go on with a chat that failed or was cancelled.")
@click.option("--cancel", is_flag=True, help="End the chat.")
@click.option("--save", type=PATH, help="Write the chat to this file, or bring it up to date.")
@output_options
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
    settings, given = required(temporal), answer_of(answer, approve, by, to)
    if (given is not None) + resume + cancel > 1:
        raise click.UsageError("Give only one of an answer, --resume and --cancel.")

    async def begin(cluster: Cluster) -> DurableChat:
        chat = cluster.chat(id)
        if given is not None:
            await chat.answer(given)
        elif resume:
            await chat.resume()
        elif cancel:
            await chat.cancel()
        return chat

    def on_event(event: Event) -> None:
        if saver:
            saver(event)
        show(event)

    again = shlex.join(["groupchat", "attach", id, *settings.arguments()])
    try:
        saving = Saver(save, follows=id) if save else nullcontext()  # The server has the chat.
        with saving as saver, displayed((), quiet) as show:
            transcript = follow_remote(settings, begin, on_event)
    except ChatError as error:
        report(error.transcript, f"To go on:\n  {again} --resume", as_json, quiet)
        raise
    assert transcript is not None  # There is no --detach here.
    advice = f"To answer:\n  {again} --approve\n  {again} --reject --answer TEXT"
    report(transcript, advice if transcript.pending else "", as_json, quiet)
    sys.exit(Exit.of(transcript.stop))
