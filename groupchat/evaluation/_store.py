"""The folder in which an evaluation keeps its runs, so that it can be resumed."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from .._core._errors import ConfigError
from .._transcript._transcript import Transcript
from ._pool import Amount


class Store:
    """A journal for each run, named by its key. Without a folder nothing is kept."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self._folder = None if folder is None else Path(folder).expanduser()
        self.id = os.urandom(6).hex()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Make the folder and hold it, so that no two evaluations pay for the same run."""
        if self._folder is None:
            yield
            return
        lock, name = FileLock(self._folder / ".lock", blocking=False), self._folder / ".id"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise ConfigError(f"Another evaluation is using {self._folder}. Wait for it.") from None
        except OSError as error:
            raise ConfigError(
                f"Cannot keep the runs in {self._folder}: {error.strerror}. Give a folder."
            ) from error
        try:
            if not name.exists():
                name.write_text(self.id)
            self.id = name.read_text()
            yield
        finally:
            lock.release()

    def path(self, key: str) -> Path | None:
        """Where a run's journal is."""
        return self._folder / f"{key}.jsonl" if self._folder else None

    def load(self, key: str) -> Transcript | None:
        """A run as far as it got, if it got as far as its task."""
        if (path := self.path(key)) is None or not path.exists():
            return None
        transcript = Transcript.load(path) if path.stat().st_size else Transcript()
        if transcript.messages and not transcript._record.history.awaited:
            return transcript
        path.unlink()
        return None

    def save(self, key: str, transcript: Transcript | None) -> None:
        """Replace a run's journal."""
        if (path := self.path(key)) and transcript is not None:
            transcript.save(path)
        elif path:
            path.unlink(missing_ok=True)

    def write_off(self, key: str, amount: Amount) -> None:
        """Note what was paid for a part of a run that is not kept. It still counts as spent."""
        if self._folder:
            path, new = self._folder / f".{key}.lost", self._folder / f".{key}.new"
            rows = [[one.tokens, one.cost] for one in (*self.written_off(key), amount)]
            new.write_text(json.dumps(rows))
            new.replace(path)

    def written_off(self, key: str) -> list[Amount]:
        """What `write_off` has noted for a run."""
        if self._folder is None or not (path := self._folder / f".{key}.lost").exists():
            return []
        return [Amount(*row) for row in json.loads(path.read_text())]

    def keys(self) -> set[str]:
        """Every run that has left something here."""
        names = os.listdir(self._folder) if self._folder else ()
        return {m[1] for name in names if (m := re.fullmatch(r"\.?(.+)\.(jsonl|lost)", name))}


def slug(name: str) -> str:
    """The readable start of a key, safe as a file's name."""
    return re.sub(r"\W+", "_", name, flags=re.A)[:30]
