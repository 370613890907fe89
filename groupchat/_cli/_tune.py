"""`groupchat tune`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ..evaluation._backtest import expand_folder
from ..evaluation._tune import tune
from ._check_options import check_options, tasks_option
from ._inputs import saved_chat
from ._shared import PATH, emit, emit_json


@click.command("tune")
@click.argument("chats", metavar="CHAT...", nargs=-1, required=True, type=PATH)
@tasks_option
@check_options
@click.option("--json", "as_json", is_flag=True, help="Print the rules and figures as JSON.")
def command(chats: tuple[Path, ...], tasks: Path | None, checks: list[Any], as_json: bool) -> None:
    """Find the stop rules that no other beats on both cost and result, from one team's saved CHATs.

    A CHAT may be a folder of .jsonl files. A good result passes the checks or, with none, is a
    version that the reviewers approved. Only a --judge calls a model.
    """
    saved = [saved_chat(path) for given in chats for path in expand_folder(given)]
    with redirect_stdout(sys.stderr):  # What a check prints is no part of the result.
        tuning = tune(saved, checks=checks, tasks=tasks)
    if as_json:
        emit_json(tuning.to_dict())
    else:
        emit(repr(tuning))
