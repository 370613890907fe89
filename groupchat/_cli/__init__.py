"""The `groupchat` command. It may import any layer, and none imports it."""

import warnings
from importlib import import_module
from typing import Any

import click

from .._core._checks import did_you_mean
from ._shared import reported, say

# A command's module is imported when it runs. The summaries are here so that --help needs none.
_COMMANDS = {
    "init": ("_init:command", "Write a starter team file."),
    "check": ("_check:command", "Validate a team and print its prompts, with no model call."),
    "run": ("_run:run", "Run a team on a task."),
    "resume": ("_run:resume", "Go on with a saved chat."),
    "review": ("_review:command", "Review Word, PDF and Markdown files, with no team file."),
    "show": ("_show:show", "Show a saved chat, in the terminal or as a page."),
    "chats": ("_show:chats", "List the latest chats that were run without --save."),
    "backtest": ("_backtest:command", "Try a stop rule on saved chats, with no model call."),
    "tune": ("_backtest:tune_command", "Find the best stop rules for saved chats."),
    "eval": ("_eval:command", "Run a task set on teams, and compare them."),
    "serve": ("_serve:command", "Serve teams as a web page, and to other programs."),
    "tasks": ("_serve:tasks", "Make a task set of the served chats that went badly."),
    "worker": ("_temporal:worker", "Serve a team's chats on Temporal."),
    "attach": ("_attach:command", "Follow, answer or cancel a chat on Temporal, by its id."),
    "schema": ("_check:schema", "Print the JSON Schema of team files, for editors."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:  # The shell is completing a word.
                return None
            ctx.fail(f"There is no command {cmd_name!r}. {did_you_mean(cmd_name, _COMMANDS)}")
        module, _, name = _COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(import_module(f".{module}", __name__), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings(), reported():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            return super().invoke(ctx)


@click.group(
    "groupchat",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 1 failure, 2 mistake in set-up, 3 limit, 4 waiting, 130 cancelled.",
)
@click.version_option(package_name="groupchat")
def main() -> None:
    """Run a group chat of LLM agents from a team file. Start with `groupchat init`."""
