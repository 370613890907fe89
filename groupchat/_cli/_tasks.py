"""`groupchat tasks`."""

import shlex
from pathlib import Path

import click

from .._core._errors import ConfigError
from .._core._output_files import write_file
from .._render._wording import counted
from ._serve import folder_option
from ._shared import PATH, say


@click.command("tasks")
@click.argument("out", metavar="TASKS.jsonl", type=PATH)
@folder_option
@click.option("--team", metavar="NAME", help="Only this team's chats.")
def command(out: Path, folder: Path, team: str | None) -> None:
    """Write a task set for `groupchat eval` from the chats that `groupchat serve` has kept.

    It has those that were marked bad, stalled or went to a person. The server may be running.
    """
    from ..serve._task_set import task_set, troubled_chats

    if out.suffix.lower() != ".jsonl" or out.exists():
        raise ConfigError(f"{out} will not do. Give a new file whose name ends in .jsonl.")
    if not (folder / ".serve").is_dir():
        raise ConfigError(f"{folder} holds no served chats. Give their folder with --chats.")
    if out.resolve().parent == folder.resolve():
        raise ConfigError(f"{out} would be taken for a chat. Give a path outside {folder}.")
    files = task_set(troubled_chats(folder, team), out.name)
    for name, data in files.items():
        if not (path := out.parent / name).exists():  # The others are named after their content.
            write_file(path, [data], None)
    count = counted(files[out.name].count(b"\n"), "task")
    say(f"Wrote {count}. To compare teams on them:")
    say(f"  groupchat eval TEAM... {shlex.quote(str(out))}")
