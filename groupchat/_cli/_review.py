"""`groupchat review`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ..reviewing import Reviews
from ..reviewing._review import Batch
from ._review_outputs import Outputs, print_patch
from ._shared import PATH, Exit, UserPath, emit, emit_json, load, say
from ._state import review_folder


@click.command("review")
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=UserPath(path_type=Path, readable=False),
)
@click.option("--model", metavar="MODEL", help="Such as openai:NAME; by default GROUPCHAT_MODEL.")
@click.option("--ask", metavar="TEXT", help="What to look for.")
@click.option("--source", "sources", multiple=True, type=PATH, help="Claims must agree with this.")
@click.option("--team", type=PATH, help="A team file, in place of the built-in team.")
@click.option("--fix", is_flag=True, help="Revise until approval or a limit.")
@click.option(
    "--out",
    metavar="PATH",
    help="Write the result here; a folder for several files. A .docx gets tracked changes, "
    "and the points as comments.",
)
@click.option("--overwrite", is_flag=True, help="Let --out replace files, but never an input.")
@click.option("--in-place", is_flag=True, help="Write the result over each input.")
@click.option("--diff", is_flag=True, help="Print the fixes as a patch for `git apply`.")
@click.option("--report", type=PATH, help="Write a sign-off report to this .html file.")
@click.option("--github", is_flag=True, help="Also print annotations for GitHub Actions.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the points.")
@click.option("--concurrency", type=int, help="Files at once: 4, or fewer if a model takes fewer.")
@click.option("--token-budget", type=int, help="For all files together.")
@click.option("--cost-budget", type=float, metavar="USD", help="Likewise.")
@click.option("--save", type=PATH, metavar="FOLDER", help="Keep the chats here, as for a CI cache.")
@click.option("--fresh", is_flag=True, help="Review unchanged files again too.")
def command(
    paths: tuple[Path, ...],
    team: Path | None,
    out: str | None,
    overwrite: bool,
    in_place: bool,
    diff: bool,
    report: Path | None,
    github: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Review Word, PDF, Markdown and text files, or folders of them.

    Run again, it pays only for what has changed. The exit code is 0 if every file is approved, 1 if
    one failed, 2 for a mistake in set-up, and 3 if one is not approved or the budget ran out.
    """
    if diff + github + as_json > 1:
        raise click.UsageError("Give only one of --diff, --github and --json.")
    if diff and not settings["fix"]:
        raise click.UsageError("--diff prints what --fix changes. Add --fix.")
    if team:
        settings["team"] = load(team, settings.pop("model"))
    settings["save"] = settings["save"] or review_folder()
    batch = Batch(paths, settings, leave_out=[out] if out else [])  # type: ignore[arg-type]
    outputs = Outputs(out, overwrite, in_place, report, settings["fix"])
    outputs.plan(paths, batch.files, [*settings["sources"], *filter(None, [team])])
    try:
        with redirect_stdout(sys.stderr):  # What a tool prints is no part of the result.
            reviews = batch.block()
    except KeyboardInterrupt:
        say(f"{batch.result()}\nRun the same command to go on. Nothing is paid for twice.")
        raise
    _print(reviews, diff, github, as_json)
    written = outputs.write(reviews)
    if any(file.changed for file in reviews.files) and not (out or in_place or diff or as_json):
        say("No file was changed. Run it again with --out, --in-place or --diff, at no cost.")
    sys.exit(_outcome(reviews) if written else Exit.FAILURE)


def _print(reviews: Reviews, diff: bool, github: bool, as_json: bool) -> None:
    if as_json:
        emit_json(reviews.to_dict())
    elif diff:
        say(str(reviews))
        print_patch(reviews.files)
    else:
        emit(str(reviews))
    if github and (annotations := reviews.to_github()):
        emit(annotations)


def _outcome(reviews: Reviews) -> Exit:
    statuses = {file.status for file in reviews.files}
    if "unfinished" in statuses:
        say("The budget ran out. Run it again with a larger one. What is done is kept.")
    if "failed" in statuses:
        return Exit.FAILURE
    return Exit.DONE if reviews.approved else Exit.LIMIT
