"""The files that paths stand for."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from .._core._checks import require_type
from .._core._errors import ConfigError

PathLike: TypeAlias = str | os.PathLike[str]
MOST_FILES = 10_000
SUFFIXES = (".md", ".markdown", ".txt", ".rst", ".docx", ".doc", ".pdf")


def listed(given: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path or several, as a list."""
    many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    paths = []
    for one in many:
        require_type("A file to review", one, str | os.PathLike, "a path")
        paths.append(Path(one).expanduser())
    return paths


def documents_in(paths: Sequence[Path], leave_out: Iterable[PathLike] = ()) -> list[Path]:
    """Each file once, with the documents of each folder but for the paths in `leave_out`."""
    skipped = {os.path.realpath(os.path.expanduser(path)) for path in leave_out}
    found: dict[str, Path] = {}
    for path in paths:
        for file in _walk(path, skipped) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.realpath(file), file)
            if len(found) > MOST_FILES:
                raise ConfigError(f"There are over {MOST_FILES:,} files. Give a smaller folder.")
    if not found:
        where = f" in {', '.join(map(str, paths))}" * bool(paths)
        raise ConfigError(
            f"There is no document{where}. Name files, or a folder of {', '.join(SUFFIXES)} files."
        )
    return list(found.values())


def common_folder(paths: Iterable[Path]) -> Path:
    """The deepest folder that is, or holds, each of `paths`."""
    folders = (path if os.path.isdir(path) else path.parent for path in paths)
    return Path(os.path.commonpath([os.path.abspath(folder) for folder in folders]))


def _walk(folder: Path, skipped: set[str]) -> Iterator[Path]:
    """Links are not followed: one in a pull request could lead to any file of the machine."""
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder  # Opening it gives the reason.
        return
    for path in entries:
        hidden = path.name.startswith((".", "~$")) or path.name == "node_modules"
        if hidden or os.path.islink(path) or os.path.realpath(path) in skipped:
            continue
        if os.path.isdir(path):
            yield from _walk(path, skipped)
        elif path.suffix.lower() in SUFFIXES:
            yield path
