"""Reading the text files that people bring: teams, prompts, tasks, drafts and sources."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import IO

from ._errors import ConfigError

# What editors and spreadsheets save as. Among every encoding there is, one `é` is too little to
# go by.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("gb18030", "big5", "cp932", "cp949", "mac-roman"),
)
_DOCUMENTS = {
    "an RTF file": rb"\s*\{\\rtf",
    "a PDF": rb"%PDF-\d",
    "a Word, Excel or other zipped file": rb"PK\x03\x04",
    "a Word or Excel file": rb"\xd0\xcf\x11\xe0",
}
_REMEDY = "Save it as plain text in UTF-8: .txt or .md, or CSV UTF-8 for a table."


def read_text(path: Path, most: int) -> str:
    """A text file of at most `most` bytes, with no BOM and with `\\n` for every line end."""
    return decode(read_bytes(path, most), str(path))


def read_bytes(path: Path, most: int) -> bytes:
    """A file of at most `most` bytes."""
    try:
        with path.expanduser().open("rb") as file:
            return stream_bytes(file, str(path), most)
    except FileNotFoundError:
        raise ConfigError(f"There is no file {path}.{_nearest(path)}") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def read_stream(file: IO[bytes], name: str, most: int) -> str:
    """`read_text` for a stream, which errors call `name`."""
    return decode(stream_bytes(file, name, most), name)


def stream_bytes(file: IO[bytes], name: str, most: int) -> bytes:
    """`read_bytes` for a stream."""
    data = file.read(most + 1)
    if len(data) > most:
        raise ConfigError(f"{name} is too large: {most:,} bytes is the most.")
    return data


def decode(data: bytes, name: str) -> str:
    """`read_text` for a file's bytes."""
    return decode_with_encoding(data, name)[0]


def decode_with_encoding(data: bytes, name: str) -> tuple[str, str]:
    """`decode`, and the encoding that it found."""
    import chardet

    for kind, signature in _DOCUMENTS.items():
        if re.match(signature, data):
            raise ConfigError(f"{name} is {kind}, not plain text. {_REMEDY}")
    encoding = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
    )["encoding"]
    try:
        text = encoding and io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError:
        raise ConfigError(f"{name} is cut short, or mixes encodings. {_REMEDY}") from None
    if text is None or "\0" in text:
        raise ConfigError(f"{name} holds binary data or control codes. {_REMEDY}")
    return text, str(encoding)


def refuse_fence(text: str, path: Path) -> None:
    """Refuse data that was pasted from a chat or a page with its code fence."""
    if text.lstrip().startswith("```"):
        raise ConfigError(f"{path}: The file opens with a Markdown fence. Remove the ``` lines.")


def _nearest(path: Path) -> str:
    from difflib import get_close_matches

    names = {other.name.casefold(): other for other in path.parent.glob("*")}
    near = get_close_matches(path.name.casefold(), names, n=1)
    return f" Did you mean {names[near[0]]}?" if near else ""
