"""The folder of chats: ordinary journals, and under `.serve` what else the service keeps."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from .._core._errors import ConfigError
from .._core._events import Answer, Event
from .._core._model import File
from .._core._output_files import ANY_FILE, write_file
from .._transcript._journal import load
from ._errors import NotFound

_ID = re.compile(r"\w[\w.-]{0,99}")


@dataclass(frozen=True)
class Upload:
    """A file that a client sent. It is stored by its `digest`, never by its `name`."""

    name: str
    digest: str


@dataclass
class Order:
    """A run that was asked for and has not ended. It is stored before the client hears yes.

    Attributes:
        at: How many events the journal had then.
        error: Why it ended with nothing in the journal to say so.
    """

    at: int
    task: str | None = None
    draft: Upload | None = None
    files: tuple[Upload, ...] = ()
    review_first: bool = False
    answer: Answer | None = None
    cancelled: bool = False
    error: str = ""


@dataclass(frozen=True)
class Feedback:
    """What a person thought of a result."""

    good: bool
    comment: str = ""


@dataclass
class Notes:
    """What the service knows of a chat that its journal does not.

    Attributes:
        said: The user's messages, less those that were logged before the present order.
        original: The document that the chat began with.
        keys: Of the latest requests, so that one which is sent twice is done once.
    """

    team: str = ""
    version: str = ""
    created: float = 0.0
    order: Order | None = None
    said: list[str] = field(default_factory=list)
    original: Upload | None = None
    feedback: Feedback | None = None
    keys: list[str] = field(default_factory=list)


_NOTES = TypeAdapter(Notes)


class Folder:
    """Reads and writes the files of chats, by id."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.own = self.path / ".serve"
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.own.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"The chats cannot be kept in {path}: {error.strerror}. Give another folder."
            ) from None

    def journal(self, id: str) -> Path:
        """Where a chat's journal is, or would be."""
        if not _ID.fullmatch(id):
            raise NotFound(f"There is no chat {id!r:.80}.")
        return self.path / f"{id}.jsonl"

    def stamps(self) -> dict[str, str]:
        """The `stamp` of every chat."""
        ids = (path.stem for path in self.path.glob("*.jsonl"))
        return {id: self.stamp(id) for id in ids if _ID.fullmatch(id)}

    def stamp(self, id: str) -> str:
        """A text that changes whenever the chat's files do."""
        paths = (f"{self.path}/{id}.jsonl", f"{self.own}/notes/{id}.json")
        found = (os.stat(path) for path in paths if os.path.exists(path))
        return " ".join(f"{about.st_size}:{about.st_mtime_ns}" for about in found)

    def events(self, id: str) -> list[Event]:
        """A chat's journal."""
        if not (path := self.journal(id)).is_file():
            raise NotFound(f"There is no chat {id!r:.80}.")
        return load(path) if path.stat().st_size else []

    def notes(self, id: str) -> Notes:
        """A chat's notes. A journal that was put here by hand has blank ones."""
        path = self.own / "notes" / f"{id}.json"
        try:
            return _NOTES.validate_json(path.read_bytes())
        except FileNotFoundError:
            return Notes()
        except ValidationError:
            raise ConfigError(f"{path} is damaged. Delete it; the chat stays.") from None

    def write(self, id: str, notes: Notes) -> None:
        """Store the notes, whole or not at all."""
        write_private(self.own / "notes" / f"{id}.json", _NOTES.dump_json(notes))

    def keep(self, file: File) -> Upload:
        """Store a client's file."""
        upload = Upload(file.name, hashlib.sha256(file.data).hexdigest())
        write_private(self.own / "uploads" / upload.digest, file.data)
        return upload

    def file(self, upload: Upload) -> File:
        """A file that was stored. Its content, not its type, says what it is."""
        data = (self.own / "uploads" / upload.digest).read_bytes()
        return File(upload.name, "application/octet-stream", data)


def write_private(path: Path, data: bytes) -> None:
    """Write one of the service's own files, whole or not at all."""
    write_file(path, [data], ANY_FILE)
