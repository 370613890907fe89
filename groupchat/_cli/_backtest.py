"""`groupchat backtest`."""

from dataclasses import asdict
from pathlib import Path

import click

from .._core._errors import ConfigError
from .._teamfile import load_termination
from ..evaluation._backtest import backtest, expand_folder
from ._inputs import saved_chat
from ._shared import PATH, emit, emit_json, load


@click.command("backtest")
@click.argument("rule")
@click.argument("chats", metavar="CHAT...", nargs=-1, required=True, type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print the rows and the summary as JSON.")
def command(rule: str, chats: tuple[Path, ...], as_json: bool) -> None:
    """Find where RULE would have stopped each saved CHAT, with no model call.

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
    result = backtest(termination, map(saved_chat, paths))
    if as_json:
        rows = [{"chat": str(p)} | row for p, row in zip(paths, result.to_rows(), strict=True)]
        emit_json({"rows": rows, "summary": asdict(result.summary)})
    else:
        emit(repr(result))
