"""`groupchat chats`."""

import shlex

import click

from .._core._errors import ConfigError
from .._render import _wording as words
from .._transcript._transcript import Transcript
from . import _state
from ._shared import emit, say


@click.command("chats")
@click.option("--last", type=click.IntRange(1), default=10, show_default=True, help="How many.")
def command(last: int) -> None:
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
            ending = words.ending(chat.stop)[0] if chat.stop else "Running, or broken off"
            turns, task = words.counted(len(chat.turns), "turn"), chat._record.history.task
            about = f"{ending}, {turns}: {words.brief(task, 60)}"
        emit(f"{shlex.quote(str(path))}\n  {about}")
    say("\nTo read one: groupchat show CHAT\nTo go on:    groupchat resume TEAM CHAT")
