"""The folder in which an evaluation keeps its runs, so that nothing is paid for twice."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .._core._errors import ConfigError
from .._transcript._transcript import Transcript
from ._keys import Key
from ._pool import Amount

JUDGES, EARLIER = "judges", "earlier"
# By chat and part, such as `tool search`: the digests that the part has had.
Parts = dict[str, dict[str, list[str]]]


class Store:
    """A journal for each run, named by its key. Without a folder nothing is kept.

    The folder itself holds only the latest evaluation's runs, so that it can be backtested.
    """

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self.id = os.urandom(6).hex()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Make the folder and hold it, so that no two evaluations pay for the same run."""
        if self.folder is None:
            yield
            return
        lock, name = FileLock(self.folder / ".lock", blocking=False), self.folder / ".id"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise ConfigError(f"Another evaluation is using {self.folder}. Wait for it.") from None
        except OSError as error:
            raise ConfigError(
                f"Cannot keep the runs in {self.folder}: {error.strerror}. Give a folder."
            ) from error
        try:
            if not name.exists():
                name.write_text(self.id)
            self.id = name.read_text()
            yield
        finally:
            lock.release()

    def arrange(self, wanted: Collection[Key]) -> None:
        """Put these runs in their places, under their teams' new names, and set the rest aside."""
        if self.folder is None:
            return
        journals = self.journals()
        renamed = _renamed(journals, wanted)
        for key, path in journals.items():
            new = replace(key, name=renamed.get(key.run, key.name))
            place = self.path(new) if new.run in wanted else None
            if path != (place := place or self.folder / EARLIER / path.name):
                place.parent.mkdir(exist_ok=True)
                path.replace(place)
            if new != key and (lost := self.folder / f".{key}.lost").exists():
                lost.replace(self.folder / f".{new}.lost")

    def journals(self) -> dict[Key, Path]:
        """Every run that is kept, the newest first. Files that we did not name are left alone."""
        places = [self.folder / name for name in ("", JUDGES, EARLIER)] if self.folder else []
        paths = [path for place in places for path in place.glob("*.jsonl")]
        ours = [(key, path) for path in paths if (key := Key.parse(path.stem))]
        return dict(sorted(ours, key=lambda pair: -pair[1].stat().st_mtime_ns))

    def path(self, key: Key) -> Path | None:
        """Where a run's journal is."""
        if self.folder is None:
            return None
        if key.judge:
            (self.folder / JUDGES).mkdir(exist_ok=True)
        return self.folder / (JUDGES if key.judge else "") / f"{key}.jsonl"

    def load(self, key: Key) -> Transcript | None:
        """A run as far as it got, if it got as far as its task."""
        if (path := self.path(key)) is None or not path.exists():
            return None
        transcript = Transcript.load(path) if path.stat().st_size else Transcript()
        if transcript.messages and not transcript._record.history.awaited:
            return transcript
        path.unlink()
        return None

    def save(self, key: Key, transcript: Transcript | None) -> None:
        """Replace a run's journal."""
        if (path := self.path(key)) and transcript is not None:
            transcript.save(path)
        elif path:
            path.unlink(missing_ok=True)

    def write_off(self, key: Key, amount: Amount) -> None:
        """Note what was paid for a part of a run that is not kept. It still counts as spent."""
        rows = [[one.tokens, one.cost] for one in (*self.written_off(key), amount)]
        self._write(f".{key}.lost", rows)

    def written_off(self, key: Key) -> list[Amount]:
        """What `write_off` has noted for a run."""
        return [Amount(*row) for row in self._read(f".{key}.lost") or ()]

    def keys(self) -> set[Key]:
        """Every run that has left something here."""
        lost = (path.stem[1:] for path in self.folder.glob(".*.lost")) if self.folder else ()
        return {*self.journals(), *filter(None, map(Key.parse, lost))}

    def parts(self) -> Parts:
        """What the chats that ran here were made of."""
        return self._read(".parts") or {}

    def save_parts(self, parts: Parts) -> None:
        """Replace `parts`."""
        self._write(".parts", parts)

    def _read(self, name: str) -> Any:
        if self.folder is None or not (path := self.folder / name).exists():
            return None
        return json.loads(path.read_text())

    def _write(self, name: str, data: object) -> None:
        if self.folder:
            (new := self.folder / f"{name}.new").write_text(json.dumps(data))
            new.replace(self.folder / name)


def _renamed(kept: Collection[Key], wanted: Collection[Key]) -> dict[Key, str]:
    """The runs that are wanted under another name of the same team, with that name."""
    spare: dict[Key, list[Key]] = {}
    for key in kept:
        if not key.judge and key not in wanted:
            spare.setdefault(replace(key, name=""), []).append(key)
    missing = (key for key in wanted if key not in kept)
    return {same.pop(0): key.name for key in missing if (same := spare.get(replace(key, name="")))}
