"""The options that score outputs, which `eval`, `backtest` and `tune` share."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import wraps
from pathlib import Path
from typing import Any

import click

from .._teamfile._code import imported
from .._teamfile._nodes import Context, Node
from ..evaluation import Judge, Sections
from ._shared import Command, options

_options = options(
    click.option(
        "--section", multiple=True, metavar="HEADING", help="A heading that outputs need."
    ),
    click.option("--judge", multiple=True, metavar="QUESTION", help="Ask a model; yes is a pass."),
    click.option("--judge-model", metavar="MODEL", help="For eval, by default the first team's."),
    click.option(
        "--check", multiple=True, metavar="FILE.py:NAME", help="A function of the result."
    ),
)


def check_options(command: Command) -> Command:
    """Add the options, and give `command` the `checks` that they name."""

    @wraps(command)
    def with_checks(
        section: Sequence[str],
        judge: Sequence[str],
        judge_model: str | None,
        check: Sequence[str],
        **rest: Any,
    ) -> Any:
        if judge_model and not judge:
            raise click.UsageError("--judge-model needs --judge QUESTION.")
        checks = [*import_functions("--check", check), *(Judge(q, judge_model) for q in judge)]
        return command(checks=[*checks, Sections(*section)] if section else checks, **rest)

    return _options(with_checks)


def import_functions(option: str, names: Sequence[str]) -> list[Any]:
    """The functions that an option names as FILE.py:NAME."""
    with redirect_stdout(sys.stderr):
        return [imported(Node(name, Path(option), Context({}, {}))) for name in names]
