"""Opening a document. Its content says what it is, whatever its name."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from .._core._errors import ConfigError
from .._core._model import File
from .._core._text_files import read_bytes
from ._source import SourceDocument
from ._text import read_plain

Openable: TypeAlias = str | os.PathLike[str] | File | SourceDocument
LARGEST_FILE = 50 * 2**20
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_document(given: Openable) -> SourceDocument:
    """The Word, PDF, Markdown or text file at a path or in a `File`, unless it is open already.

    Raises:
        ConfigError: It is missing, too large, encrypted, damaged or of another kind.
    """
    if isinstance(given, SourceDocument):
        return given
    if isinstance(given, File):
        return read_document(given.data, given.name)
    return read_document(read_bytes(Path(given), LARGEST_FILE), os.fspath(given))


def read_document(data: bytes, name: str) -> SourceDocument:
    """`open_document` for a file's bytes. Errors and notices call it `name`."""
    if len(data) > LARGEST_FILE:
        raise ConfigError(f"{name} is too large: {LARGEST_FILE:,} bytes is the most.")
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise ConfigError(f"{name} is encrypted. Save a copy without its password.")
        raise ConfigError(f"{name} is an old Word or Excel file. Save it as .docx, or as CSV.")
    if data.startswith(_ZIP):
        require_word(f"Reading {name}")
        from ._word._document import read_word

        return read_word(data, name)
    if data.startswith(b"%PDF-"):
        from ._pdf import read_pdf

        return read_pdf(data, name)
    return read_plain(data, name)


def is_office(data: bytes) -> bool:
    """Whether `data` begins as Word's files do, old or new."""
    return data.startswith((_ZIP, _OLD_OFFICE))


def new_docx(markdown: str) -> bytes:
    """A clean Word file with this text."""
    require_word("Writing a Word file")
    from ._word._document import new_word

    return new_word(markdown)


def require_word(doing: str) -> None:
    """Raise `ConfigError` unless the extra `docx` is installed."""
    if not find_spec("docx"):
        raise ConfigError(f'{doing} needs Word support. In a clone: pip install ".[docx]"')
