"""The one way to write a file that a user has named: whole or not at all, and over its own kind."""

from __future__ import annotations

import errno
import os
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor

from ._errors import ConfigError

_REMEDIES = {
    errno.ENOSPC: "Free some space, or give a path on another disk",
    errno.EDQUOT: "Free some space, or give a path on another disk",
    errno.EMFILE: "Run fewer chats at once, or raise the limit with `ulimit -n`",
    errno.ENFILE: "Run fewer chats at once, or close other programs",
}


@dataclass(frozen=True)
class FileKind:
    """What such a file is called, and a pattern that is found in its first 4 kB."""

    name: str
    opening: bytes


CHAT = FileKind("a saved chat", rb'\A(\xef\xbb\xbf)?\s*\{"format": ?"groupchat", ?"version": ?\d+}')
PAGE = FileKind("a page that groupchat wrote", rb'(?is)\A<!doctype html>.*<div class="gc ')
ANY_FILE = FileKind("any file", b"")


def write_file(path: str | os.PathLike[str], parts: Iterable[bytes], kind: FileKind | None) -> None:
    """Write beside `path`, then move into its place. Missing folders are made.

    Args:
        kind: What may be replaced, besides an empty file.

    Raises:
        ConfigError: Something else is there, or a run is writing it.
        OSError: As `unwritable` words it. What was there stays whole.
    """
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            with target.open("wb") as file:
                file.writelines(parts)
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        new = target.with_name(f".{os.urandom(6).hex()}.tmp")
        try:
            _write_new(new, parts, like=target)
            check_replaceable(path, kind)
            os.replace(new, target)
        finally:
            new.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None


def _write_new(path: Path, parts: Iterable[bytes], like: Path) -> None:
    with path.open("xb") as file:
        with suppress(FileNotFoundError):
            shutil.copymode(like, path)
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def check_replaceable(path: str | os.PathLike[str], kind: FileKind | None) -> None:
    """Raise `ConfigError` if `write_file` would refuse to replace what is at `path`."""
    target = Path(path).expanduser()
    if not target.is_file():
        return
    with suppress(FileNotFoundError), target.open("r+b") as file:
        if not lock(file):
            raise ConfigError(
                f"{path} is the journal of a chat that is running, and was left as it is. "
                "Give another path."
            )
        opening = file.read(4096)
        if opening.strip() and not (kind and re.search(kind.opening, opening)):
            found = f"is not {kind.name}" if kind else "exists already"
            raise ConfigError(
                f"{path} {found}, and was left as it is. Give another path, or delete it first."
            )


def lock(file: BinaryIO) -> bool:
    """Lock `file` until it is closed. False if a run has it; a mere check is waited for."""
    for _ in range(20):
        if lock_descriptor(file.fileno(), blocking=False):
            return True
        time.sleep(0.01)
    return False


def unwritable(path: object, error: OSError) -> OSError:
    """`error` with its number, and with words that name the file and a way on."""
    remedy = _REMEDIES.get(error.errno or 0, "Give another path")
    cause = error.strerror or str(error)
    if isinstance(error, FileExistsError | NotADirectoryError):
        cause = "a file stands where its folder should be"
    return OSError(error.errno, f"{path} cannot be written: {cause}. {remedy}.")
