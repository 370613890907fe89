"""Markdown and text files, which come back with only the edited lines changed."""

from __future__ import annotations

import codecs
import difflib
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .._core._text_files import decode_with_encoding
from ._align import stretches
from ._source import Comment, Place, Revision, SourceDocument

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=(?:(?:#.*)?\n)*[\w\"'\[-][^\n]*[:=\]])"
    r"(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?:\n+|\Z)"
)
_BOMS = {  # The longer first: UTF-32's begins as UTF-16's does.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True, repr=False)
class TextDocument(SourceDocument):
    """A text file. `encoding` is that of the bytes after `bom`."""

    kind = "text"

    encoding: str = "utf-8"
    bom: bytes = b""

    def revised(self, text: str, author: str = "", comments: Sequence[Comment] = ()) -> Revision:
        """The file with `text`, in its own encoding, line ends, margins and front matter."""
        before = self.data[len(self.bom) :].decode(self.encoding)
        after = _with_line_ends(before, _with_margins(self.text, text))
        if after == before:
            return Revision(self.data)
        try:
            return Revision(self.bom + after.encode(self.encoding))
        except UnicodeEncodeError as error:
            note = (
                f"{self.name} is in {self.encoding}, which has no {after[error.start]!r}. "
                "The revised file is in UTF-8."
            )
            return Revision(after.encode(errors="replace"), (note,))

    def _place_at(self, offset: int) -> Place:
        return Place(self.text.count("\n", 0, offset) + 1, self._heading_at(offset))


def read_plain(data: bytes, name: str) -> TextDocument:
    """The text file in `data`."""
    text, encoding = decode_with_encoding(data, name)
    bom = next((bom for bom in _BOMS if data.startswith(bom)), b"")
    encoding = _BOMS.get(bom, "utf-8" if encoding == "ascii" else encoding)
    return TextDocument(name, data, text, encoding=encoding, bom=bom)


def patch(before: bytes, after: bytes, path: str) -> bytes:
    """A patch that `git apply` takes, for the file at `path`, written with `/`. Empty if equal."""
    old, new = (io.BytesIO(data).readlines() for data in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _label("a", path), _label("b", path))
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )


def _label(side: str, path: str) -> bytes:
    name = f"{side}/{path}".encode(errors="surrogateescape")
    quoted = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % match[0][0], name)
    return b'"%s"' % quoted if quoted != name else name + b"\t" * (b" " in name)


def _with_margins(old: str, new: str) -> str:
    """`new` with what a reply loses: front matter, and the white space at both ends."""
    new = re.sub(r"\r\n?", "\n", new).removeprefix("\ufeff")
    front = _FRONT_MATTER.match(old)
    head = front[0] if front and not _FRONT_MATTER.match(new.lstrip()) else ""
    body = old[len(head) :]
    if not body.strip():
        return head + new
    return head + body[: -len(body.lstrip())] + new.strip() + body[len(body.rstrip()) :]


def _with_line_ends(before: str, text: str) -> str:
    """`text`, in which each line that `before` has too is as it was, with its end and padding."""
    old = _LINE.findall(before)
    if len(old) > 1 and not old[-2][1]:  # The pattern matches once more at the very end.
        old.pop()
    new = text.split("\n")
    usual = next(iter(Counter(end for _, end in old if end).most_common(1)), ("\n",))[0]
    lines: list[tuple[str, str]] = []
    for same, olds, news in stretches([a.rstrip() for a, _ in old], [b.rstrip() for b in new]):
        for step, at in enumerate(news):
            was, end = old[olds[min(step, len(olds) - 1)]] if olds else ("", usual)
            lines.append((was if same and was.startswith(new[at]) else new[at], end or usual))
    return "".join(line + end for line, end in lines[:-1]) + lines[-1][0]
