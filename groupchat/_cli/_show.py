"""`groupchat show` and `groupchat chats`: reading saved chats."""

import shlex
import sys
from pathlib import Path

import click

from .._core._errors import ConfigError, counted
from .._render._live import replay_to
from .._render._standing import which_output
from .._render._wording import brief, ending, recap
from .._transcript._transcript import Transcript
from . import _state
from ._inputs import saved_chat
from ._out import Out, original_option, out_options
from ._shared import PATH, emit, emit_json, result_of, say


@click.command("show")
@click.argument("saved", metavar="CHAT", type=PATH, required=False)
@click.option(
    "--html",
    "page",
    type=PATH,
    is_flag=False,
    flag_value="-",
    metavar="[PATH]",
    help="Write a self-contained page, to PATH or else to standard output.",
)
@click.option("--document", is_flag=True, help="Print the document alone.")
@click.option("--json", "as_json", is_flag=True, help="Print what `run --json` does.")
@out_options
@original_option
def show(
    saved: Path | None,
    page: Path | None,
    document: bool,
    as_json: bool,
    out: Path | None,
    overwrite: bool,
    original: Path | None,
) -> None:
    """Show the saved CHAT: its turns, its document, why it stopped and what it cost."""
    if saved is None:  # In `show --html CHAT`, the option has taken it for its own value.
        if page is None or str(page) == "-":
            raise click.UsageError("Missing argument 'CHAT'.")
        saved, page = page, Path("-")
    if (page is not None) + document + as_json + (out is not None) > 1:
        raise ConfigError("--html, --document, --out and --json are alternatives. Give one.")
    transcript = saved_chat(saved)
    if target := Out.checked(out, overwrite, original, saved):
        target.write(transcript)
    elif as_json:
        emit_json(result_of(transcript))
    elif document:
        if transcript.output is None:
            raise ConfigError(f"{saved} has no document yet. Leave out --document to see why.")
        for warning in recap(transcript.events):
            say(f"Warning: {warning}")
        if which := which_output(transcript._record):
            say(f"The document is {which}.")
        emit(transcript.output)
    elif page is None:
        replay_to(transcript.events, sys.stdout)
    elif str(page) == "-":
        emit(transcript.to_html())
    else:
        transcript.to_html(page)
        say(f"Wrote {page}.")


@click.command("chats")
@click.option("--last", type=click.IntRange(1), default=10, show_default=True, help="How many.")
def chats(last: int) -> None:
    """List the latest chats that were run without --save, the newest first."""
    paths = _state.kept_chats()[:last]
    if not paths:
        say(f"There are no chats in {_state.folder()}.")
        return
    for path in paths:
        try:
            chat = Transcript.load(path)
        except (ConfigError, OSError):
            about = "Empty or damaged"
        else:
            status = ending(chat.stop)[0] if chat.stop else "Running, or broken off"
            turns, task = counted(len(chat.turns), "turn"), chat._record.history.task
            about = f"{status}, {turns}: {brief(task, 60)}"
        emit(f"{shlex.quote(str(path))}\n  {about}")
    say("\nTo read one: groupchat show CHAT\nTo go on:    groupchat resume TEAM CHAT")
