"""Writing a text to the file that a user has named. Its suffix chooses the format."""

import os
from collections.abc import Sequence
from pathlib import Path

from .._core._errors import ConfigError
from .._core._output_files import ANY_FILE, check_replaceable, write_file
from ._open import new_docx, require_word
from ._source import Comment, Revision, SourceDocument

_NOT_WRITTEN = (".pdf", ".doc", ".odt", ".rtf", ".docm", ".dotx", ".pages", ".xlsx", ".pptx")


def check_target(path: str | os.PathLike[str], overwrite: bool, how: str) -> None:
    """Raise `ConfigError` if `path` will not do. `how` is the way to ask for `overwrite`."""
    target = Path(path).expanduser()
    if target.suffix.lower() in _NOT_WRITTEN:
        raise ConfigError(f"{path} cannot be written as {target.suffix}. Give a .docx or .md file.")
    if _is_word(path):
        require_word(f"Writing {path}")
    if os.path.isdir(target):
        raise ConfigError(f"{path} is a folder. Give the name of a file.")
    if not overwrite and os.path.isfile(target) and target.stat().st_size:
        raise ConfigError(
            f"{path} exists already, and was left as it is. Give another path, or {how}."
        )
    folder = next(one for one in target.absolute().parents if os.path.exists(one))
    if not folder.is_dir() or not (os.access(folder, os.W_OK) or os.path.exists(target)):
        raise ConfigError(f"{path} cannot be written in {folder}. Give another path.")
    check_replaceable(path, ANY_FILE)


def rendered(
    path: str | os.PathLike[str],
    text: str,
    original: SourceDocument | None,
    author: str,
    comments: Sequence[Comment],
) -> Revision:
    """What a file at `path` should hold: `original` revised, if that is of the same format."""
    if original and original.kind == ("word" if _is_word(path) else "text"):
        return original.revised(text, author, comments)
    if _is_word(path):
        return Revision(new_docx(text))
    return Revision(f"{text.rstrip()}\n".encode(errors="replace"))


def save(
    path: str | os.PathLike[str], data: bytes, original: SourceDocument | None, overwrite: bool
) -> None:
    """Write `data`, whole or not at all. An original that someone has edited since stays."""
    target = Path(path).expanduser()
    read_from = original and Path(os.path.expanduser(original.name)).resolve()
    if original and target.is_file() and target.resolve() == read_from:
        if (now := target.read_bytes()) == data:
            return
        if now != original.data:
            raise ConfigError(
                f"{path} has changed since it was read, and was left as it is. Give another path."
            )
    write_file(path, [data], ANY_FILE if overwrite else None)


def _is_word(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".docx"
