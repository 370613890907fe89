"""`groupchat eval`."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from .._core._errors import ConfigError
from .._core._output_files import check_replaceable
from ..evaluation import Report
from ..evaluation._evaluate import CONCURRENCY, Evaluation
from ..evaluation._report import FORMATS, check_threshold, format_of
from ._check_options import check_options, import_functions
from ._shared import PATH, Exit, emit, emit_json, load, model_option, say
from ._state import evaluation_folder
from ._temporal import on_workers
from ._temporal_options import Settings, temporal_options


@click.command("eval")
@click.argument("inputs", metavar="TEAM... TASKS", nargs=-1, type=PATH)
@model_option
@check_options
@click.option("--measure", multiple=True, metavar="FILE.py:NAME", help="One that gives any number.")
@click.option("--repeats", default=1, show_default=True, help="Runs of each team on a task.")
@click.option("--concurrency", type=int, help="Runs at once: 4, or fewer if a model takes fewer.")
@click.option("--token-budget", type=int, help="For all runs and judges together.")
@click.option("--cost-budget", type=float, metavar="USD", help="Likewise.")
@click.option("--save", type=PATH, metavar="FOLDER", help="Keep the runs; pay for no call twice.")
@click.option("--report", "files", multiple=True, type=PATH, help="Write .html, .json or .csv.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the tables.")
@click.option(
    "--fail-under",
    multiple=True,
    metavar="[MEASURE=]SHARE",
    help="Exit with 1 if a team's share of passed runs, or another rate or check, is lower: "
    "0.8, 80% or approved=0.5.",
)
@temporal_options
def command(
    inputs: tuple[Path, ...],
    model: str | None,
    checks: list[Any],
    measure: tuple[str, ...],
    files: tuple[Path, ...],
    as_json: bool,
    fail_under: tuple[str, ...],
    temporal: Settings | None,
    **settings: Any,
) -> None:
    """Run each TEAM on the TASKS in a JSON Lines, YAML or CSV file, and compare with the first.

    Exits with 1 below a threshold or if a run or a check failed, and with 3 if the budget ran out.
    """
    if len(inputs) < 2:
        raise click.UsageError("Give one or more team files, and then the task set.")
    *teams, tasks = inputs
    for file in files:
        kind = FORMATS[format_of(file)]
        folder = next(one for one in file.resolve().parents if one.exists())
        if file.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ConfigError(f"Cannot write the report {file}. Give a file in another folder.")
        if file.resolve() in {path.resolve() for path in inputs}:
            raise ConfigError(f"--report {file} would overwrite an input. Give another name.")
        check_replaceable(file, kind)
    paths = _named(teams)
    settings["measures"] = import_functions("--measure", measure)
    chats = {name: load(path, model) for name, path in paths.items()}
    folder = settings["save"]
    settings["save"] = kept = folder or evaluation_folder()
    again = "Run the same command" + ("" if folder else f" with --save {shlex.quote(str(kept))}")
    if temporal and settings["concurrency"] is None:  # Each worker has models of its own.
        settings["concurrency"] = CONCURRENCY
    evaluation = Evaluation(chats, tasks, {"checks": checks, **settings})  # type: ignore[typeddict-item]
    thresholds = [_threshold(text) for text in fail_under]
    for least, name in thresholds:
        check_threshold(least, name, evaluation.check_names)

    elsewhere = on_workers(temporal, paths, folder is not None) if temporal else None
    try:
        with redirect_stdout(sys.stderr):  # What a tool or a check prints is no part of the report.
            report = evaluation.block(elsewhere)
    except KeyboardInterrupt:
        _print_and_save(evaluation.report(), (), as_json)
        say(f"{again} to resume.")
        raise
    if not folder:
        say(f"The runs are kept in {kept}.")
    _print_and_save(report, files, as_json)
    sys.exit(_outcome(report, thresholds))


def _named(teams: Sequence[Path]) -> dict[str, Path]:
    """Each team by its file's name, or by its whole path where two have the same."""
    stems = [path.stem for path in teams]
    found = {path.stem if stems.count(path.stem) == 1 else str(path): path for path in teams}
    if len(found) < len(teams):
        raise ConfigError("A team is given twice. To run it more often, use --repeats.")
    return found


def _threshold(text: str) -> tuple[float, str]:
    measure, _, share = (part.strip() for part in text.rpartition("="))
    try:
        return float(share.removesuffix("%")) / (100 if "%" in share else 1), measure or "passed"
    except ValueError:
        raise ConfigError(f"--fail-under is {text!r}. Write 0.8, 80% or approved=0.5.") from None


def _print_and_save(report: Report, files: Sequence[Path], as_json: bool) -> None:
    """Print first: a file that cannot be written must not lose what was paid for."""
    if as_json:
        emit_json(report.to_dict())
    else:
        emit(str(report))
    for file in files:
        report.save(file)


def _outcome(report: Report, thresholds: Sequence[tuple[float, str]]) -> Exit:
    if report.out_of_budget:
        say("The budget ran out. To go on, give a larger one, and --save with the runs' folder.")
        return Exit.LIMIT
    # With a threshold, failed runs count against it and do not decide by themselves.
    broken = any(row.status == "error" or row.problems for row in report.results)
    code = Exit.FAILURE if broken and not thresholds else Exit.DONE
    for least, measure in thresholds:
        try:
            report.require(least, measure)
        except AssertionError as error:
            say(str(error))
            code = Exit.FAILURE
    return code
