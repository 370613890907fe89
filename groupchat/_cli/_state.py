"""The user's state folder, which keeps the latest chats and evaluations that had no `--save`."""

import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, lock_descriptor
from platformdirs import user_state_path

# Of finished chats, and again of unfinished ones, so that a batch of runs pushes out none of those.
MAX_CHATS = 100
MAX_BYTES = 500 * 10**6
MAX_EVALUATIONS = 10
REVIEW_DAYS = 30

_NAME = "????????-??????-????????"


def folder() -> Path:
    """Where the chats are. It may not exist yet."""
    given = os.environ.get("GROUPCHAT_STATE_DIR")
    state = Path(given).expanduser() if given else user_state_path("groupchat", appauthor=False)
    return state / "chats"


def new_file(where: Path) -> Path:
    """Make an empty file that only this user can read."""
    where.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = where / f"{_new_name()}.jsonl"
    path.touch(mode=0o600, exist_ok=False)
    return path


def evaluation_folder() -> Path:
    """A path for a new evaluation's runs. The oldest evaluations make way, unless they run."""
    where = folder().with_name("evaluations")
    try:
        where.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="groupchat-"))
    for old in sorted(where.glob(_NAME), reverse=True)[MAX_EVALUATIONS - 1 :]:
        with suppress(OSError):  # A lock's Timeout is one.
            with FileLock(old / ".lock", blocking=False):
                pass
            shutil.rmtree(old)
    return where / _new_name()


def review_folder() -> Path:
    """Where reviews keep their chats. Those that no review has used for long make way."""
    where = folder().with_name("reviews")
    try:
        where.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="groupchat-"))
    for path in where.glob("*review-*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > REVIEW_DAYS * 86_400:
                path.unlink()
    return where


def _new_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"


def kept_chats() -> list[Path]:
    """The chats in the folder, the latest first."""
    times = {}
    for path in folder().glob(f"{_NAME}.jsonl"):
        with suppress(OSError):  # Another run may be pruning.
            times[path] = path.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)


def prune() -> None:
    """Delete the chats that are past the bounds, except any that is running."""
    sizes: dict[bool, list[int]] = {True: [], False: []}
    for path in kept_chats():
        with suppress(OSError):
            alike = sizes[_is_finished(path)]
            alike.append(path.stat().st_size)
            past = len(alike) > MAX_CHATS or (len(alike) > 1 and sum(alike) > MAX_BYTES)
            if past and not _is_running(path):
                path.unlink()


def _is_finished(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 16_384))
        try:
            return json.loads(file.readlines()[-1])["status"] in ("done", "limit")
        except (ValueError, LookupError, TypeError):
            return False


def _is_running(path: Path) -> bool:
    with path.open("r+b") as file:
        return not lock_descriptor(file.fileno(), blocking=False)
