"""What the commands share: exit codes, errors without tracebacks, output, and loading a team."""

from __future__ import annotations

import errno
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from enum import IntEnum
from functools import reduce
from pathlib import Path
from typing import Any, TextIO

import click

from .._chat import GroupChat
from .._core._errors import ConfigError, describe
from .._core._events import Stop, plain
from .._render._escape import escape_controls
from .._render._standing import output_version
from .._transcript._transcript import ChatError, Transcript


class Exit(IntEnum):
    """The exit codes. `MISTAKE` is also click's, for a bad option."""

    DONE = 0
    FAILURE = 1
    MISTAKE = 2
    LIMIT = 3
    WAITING = 4
    CANCELLED = 130

    @classmethod
    def of(cls, stop: Stop | None) -> Exit:
        """The code of a run that ended so."""
        return cls.FAILURE if stop is None or stop.status == "error" else cls[stop.status.upper()]


class UserPath(click.Path):
    """A path with its `~` expanded, which a shell leaves as it is in `--out=~/a.md`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)


Command = Callable[..., Any]
PATH = UserPath(path_type=Path)

model_option = click.option(
    "--model",
    metavar="MODEL",
    help="Use this model in place of every model in the team file: local, openai:NAME, "
    "anthropic:NAME, azure:DEPLOYMENT, ollama:NAME, google:NAME, bedrock:NAME and so on.",
)


def options(*parts: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, in the order in which --help lists them."""
    return lambda command: reduce(lambda inner, part: part(inner), reversed(parts), command)


output_options = options(
    click.option(
        "--json", "as_json", is_flag=True, help="Print the output, stop, usage and events as JSON."
    ),
    click.option("--quiet", "-q", is_flag=True, help="Do not show the chat as it happens."),
)


def load(path: str | os.PathLike[str], model: str | None = None) -> GroupChat:
    """The team in a file. `model` replaces every model that it names, so none of those bills."""
    from .._teamfile import load_team

    if Path(path).suffix.lower() in (".jsonl", ".csv", ".tsv"):
        raise ConfigError(f"{path} is no team file. Give the team's YAML or JSON file first.")
    with redirect_stdout(sys.stderr):  # The code that it imports may print.
        return load_team(GroupChat, path, {}, {}, model=model)


def say(text: str) -> None:
    """Write a line for people to standard error. It may hold a model's text."""
    with suppress(OSError):  # Nobody is listening, and the result must still go out.
        _write(text, sys.stderr)


def emit(text: str) -> None:
    """Write the command's result to standard output. It may hold a model's text."""
    try:
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            # In the system's own encoding, a redirected document could lose its letters.
            sys.stdout.reconfigure(encoding="utf-8")
        _write(text, sys.stdout)
    except OSError as error:
        words = f"Standard output cannot be written: {error.strerror}. Send it elsewhere."
        raise OSError(error.errno, words) from None


def emit_json(data: Any) -> None:
    """Write JSON to standard output, in ASCII: its text is exact, and inert in a terminal."""
    emit(json.dumps(data, indent=2).replace("\x7f", "\\u007f"))


def result_of(transcript: Transcript) -> dict[str, Any]:
    """What `--json` prints: what a script wants first, then `Transcript.to_dict()`."""
    usage, version = transcript.usage, output_version(transcript._record)
    notes = [message.note for message in transcript.messages if message.is_draft]
    return {
        "output": transcript.output,
        "output_version": version.number if version else None,
        "note": notes[version.number - 1] if version else "",
        "versions": transcript.to_rows("versions"),
        "points": transcript.to_rows("points"),
        "warnings": [warning.to_dict() for warning in transcript.warnings],
        "stop": plain(transcript.stop),
        "turns": len(transcript.turns),
        "usage": plain(usage) | {"total_tokens": usage.total_tokens},
    } | transcript.to_dict()


def _write(text: str, file: TextIO | None) -> None:
    if file is None:
        raise OSError(errno.EBADF, "it is closed")
    pages = [text] if file.isatty() else text.split("\f")  # A page break belongs to a document.
    safe = "\f".join(escape_controls(page, file.encoding) for page in pages)
    try:
        print(safe, end="" if safe.endswith("\n") else "\n", file=file, flush=True)
    except OSError:
        # Or Python would try the rest again as it exits, and change the exit code.
        with open(os.devnull, "wb") as nowhere, suppress(OSError):
            os.dup2(nowhere.fileno(), file.fileno())
        raise


@contextmanager
def reported() -> Iterator[None]:
    """Turn an exception into a message and an exit code. Every command runs inside this.

    With `GROUPCHAT_DEBUG` set, the exception goes on to give its traceback.
    """
    try:
        yield
    except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise  # Click's to handle.
    except KeyboardInterrupt:
        say("Interrupted.")
        sys.exit(Exit.CANCELLED)
    except Exception as error:
        if os.environ.get("GROUPCHAT_DEBUG"):
            raise
        if isinstance(error, ChatError):
            # Its last line says how to go on from Python.
            lines = [line for line in str(error).split("\n") if "error.transcript" not in line]
            say("Error: " + "\n".join(lines))
        elif isinstance(error, OSError) and error.strerror and not error.filename:
            say(f"Error: {error.strerror}")
        elif isinstance(error, ConfigError | OSError):
            say(f"Error: {error}")
        else:
            say(f"Error: {describe(error)}\nSet GROUPCHAT_DEBUG=1 for the traceback.")
        sys.exit(Exit.MISTAKE if isinstance(error, ConfigError) else Exit.FAILURE)
