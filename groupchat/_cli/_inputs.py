"""What commands read: tasks, drafts and saved chats."""

import json
import re
import sys
from pathlib import Path

import click

from .._core._errors import ConfigError
from .._core._events import Answer
from .._core._text_files import read_stream, read_text, stream_bytes
from .._documents._open import LARGEST_FILE, open_document, read_document
from .._documents._source import SourceDocument
from .._engine._input import LONGEST_TEXT, Options
from .._transcript._journal import LONGEST_LINE
from .._transcript._transcript import Transcript
from ._shared import PATH, options

_STDIN = Path("-")

task_options = options(
    click.option("--task-file", type=PATH, help="Read the task from a file; - is stdin."),
    click.option("--draft", type=PATH, help="Start from this Word, PDF, Markdown or text file."),
    click.option(
        "--file",
        "files",
        type=PATH,
        multiple=True,
        help="An image, Word, PDF or text file that belongs to the task. May be repeated.",
    ),
)
answer_options = options(
    click.option("--answer", metavar="TEXT", help="What the person says whom the chat waits for."),
    click.option(
        "--approve/--reject", default=None, help="Their verdict on the draft or tool call."
    ),
    click.option("--by", metavar="NAME", help="Who answers, for the record."),
    click.option("--to", metavar="ID", help="Refuse the answer unless the chat waits for this id."),
)


def answer_of(
    text: str | None, approve: bool | None, by: str | None, to: str | None
) -> Answer | None:
    """The answer that `answer_options` give, if they give one."""
    if text is not None or approve is not None:
        return Answer(text or "", approve, by, to)
    if by or to:
        raise ConfigError("--by and --to go with an answer. Add --answer, --approve or --reject.")
    return None


def opening(
    task: str | None, task_file: Path | None, draft: Path | None, files: tuple[Path, ...]
) -> tuple[str | None, Options]:
    """The task, if one is given, and the options of a run that go with it."""
    if task is not None and task_file:
        raise ConfigError("There are both a task and --task-file. Give one.")
    if task == "-":
        task, task_file = None, _STDIN
    if task and re.fullmatch(r"\S{1,200}\.\w+", task) and Path(task).is_file():
        raise ConfigError(f"The task is the name of a file. To read it, write --task-file {task}")
    if task_file == draft == _STDIN:
        raise ConfigError("The task and --draft cannot both come from standard input.")
    given: Options = {}
    if draft:
        given["draft"] = _document(draft)
    if files:
        given["files"] = files
    return _task(task_file) if task_file else task, given


def _document(path: Path) -> SourceDocument:
    if path != _STDIN:
        return open_document(path)
    name = "Standard input"
    return read_document(stream_bytes(sys.stdin.buffer, name, LARGEST_FILE), name)


def _task(path: Path) -> str:
    if path == _STDIN:
        name, text = "Standard input", read_stream(sys.stdin.buffer, "Standard input", LONGEST_TEXT)
    else:
        name, text = str(path), read_text(path, LONGEST_TEXT)
    if not text.strip():
        raise ConfigError(f"{name} is empty, but should hold the task. Or give it as an argument.")
    return text


def saved_chat(path: Path) -> Transcript:
    """The chat that `--save` wrote, or that `--json` printed."""
    try:
        with path.open("rb") as file:
            printed = file.readline(16).strip(b"\xef\xbb\xbf \r\n") == b"{"
        if not printed:
            return Transcript.load(path)
        try:
            return Transcript.from_dict(json.loads(read_text(path, LONGEST_LINE)))
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{path} is no saved chat: {error}") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Give a saved chat.") from None
