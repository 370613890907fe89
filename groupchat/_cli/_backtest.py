"""`groupchat backtest` and `groupchat tune`: stop rules, tried on saved chats."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .._core._errors import ConfigError
from .._teamfile import load_termination
from ..evaluation._backtest import backtest, expand_folder
from ..evaluation._tune import tune
from ._check_options import check_options
from ._inputs import saved_chat
from ._shared import PATH, emit, emit_json, load, options

_chats_and_checks = options(
    click.argument("chats", metavar="CHAT...", nargs=-1, required=True, type=PATH),
    click.option(
        "--tasks",
        type=PATH,
        metavar="FILE",
        help="The task set that the chats ran, for its checks.",
    ),
    check_options,
)


@click.command("backtest")
@click.argument("rule")
@_chats_and_checks
@click.option("--json", "as_json", is_flag=True, help="Print the rows and the summary as JSON.")
def command(
    rule: str, chats: tuple[Path, ...], tasks: Path | None, checks: list[Any], as_json: bool
) -> None:
    """Find where RULE would have stopped each saved CHAT. Only a --judge calls a model.

    RULE is a team file, whose termination is tried, or a termination as a team file would write
    it, such as "[consensus, max_turns: 6]". A CHAT may be a folder of .jsonl files.
    """
    if rule.lower().endswith(".jsonl"):
        raise ConfigError(f"{rule} is a chat. Give the rule or the team file first.")
    is_team = rule.lower().endswith((".yaml", ".yml", ".json"))
    termination = load(rule).termination if is_team else load_termination(rule)
    if termination is None:
        raise ConfigError(f"{rule} has no termination for the whole chat, so none can be tried.")
    paths = [path for given in chats for path in expand_folder(given)]
    with redirect_stdout(sys.stderr):  # What a check prints is no part of the result.
        result = backtest(termination, map(saved_chat, paths), checks=checks, tasks=tasks)
    if as_json:
        rows = [{"chat": str(p)} | row for p, row in zip(paths, result.to_rows(), strict=True)]
        emit_json({"rows": rows, "summary": asdict(result.summary)})
    else:
        emit(repr(result))


@click.command("tune")
@_chats_and_checks
@click.option("--json", "as_json", is_flag=True, help="Print the rules and figures as JSON.")
def tune_command(
    chats: tuple[Path, ...], tasks: Path | None, checks: list[Any], as_json: bool
) -> None:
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
