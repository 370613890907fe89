"""The files of a task: reading them, and how many tokens they may take."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from ._errors import ConfigError
from ._model import File
from ._text_files import decode

MAX_FILES = 100
MAX_BYTES = 50 * 2**20  # Together. No provider takes more in one request.
_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}
_IMAGE, _PAGE = 5000, 3500  # Tokens, at most: providers scale larger images down.


def read_files(
    given: Sequence[str | os.PathLike[str] | File], convert: Callable[[str, bytes], File | None]
) -> tuple[File, ...]:
    """Read `files=`. The content says what a file is, whatever its name.

    Args:
        convert: Given a name and bytes, returns what to send in their place, if anything.
    """
    many = [given] if isinstance(given, str | os.PathLike | File) else list(given)
    if len(many) > MAX_FILES:
        raise ConfigError(f"files= has {len(many):,} files; {MAX_FILES} is the most.")
    files, left = [], MAX_BYTES
    for one in many:
        name, data = (one.name, one.data) if isinstance(one, File) else _read(one, left + 1)
        if (left := left - len(data)) < 0:
            raise ConfigError(f"With {name}, files= passes {MAX_BYTES >> 20} MB. Send less.")
        files.append(convert(name, data) or _typed(name, data))
    return tuple(files)


def _read(path: str | os.PathLike[str], most: int) -> tuple[str, bytes]:
    try:
        with Path(path).expanduser().open("rb") as file:
            return Path(path).name, file.read(most)
    except (OSError, TypeError, ValueError) as error:
        raise ConfigError(
            f"files= cannot read {path!s:.200}: {error}. Give a file's path."
        ) from None


def _typed(name: str, data: bytes) -> File:
    if not data.strip():
        raise ConfigError(f"The file {name} is empty. Leave it out.")
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data, re.S):
            return File(name, media_type, data)
    return File(name, "text/plain", decode(data, f"The file {name}").encode())


@lru_cache(MAX_FILES)
def _size(data: bytes, pdf: bool) -> int:
    try:
        if pdf:
            from pypdf import PdfReader

            return len(PdfReader(io.BytesIO(data)).pages) * _PAGE
        import imagesize  # type: ignore[import-untyped]

        width, height = imagesize.get(io.BytesIO(data))
    except Exception:  # Whether it is too damaged to use is for the provider to say.
        return _PAGE * (1 + len(data) // 50_000)
    return min(_IMAGE, 400 + width * height // 500) if width > 0 and height > 0 else _IMAGE


def most_tokens(file: File) -> int:
    """A cautious count for an image, by its pixels, or a PDF, by its pages."""
    return _size(file.data, file.media_type == "application/pdf")
