"""What became of one file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from .._core._errors import ConfigError
from .._core._events import USER, Call
from .._core._totals import Meter
from .._core._usage import Usage
from .._core._versions import Point, Version
from .._documents._open import new_docx, read_document
from .._documents._quotes import find_quote
from .._documents._saving import check_target, rendered, save
from .._documents._source import Comment, Place, SourceDocument
from .._documents._text import patch
from .._render._standing import output_version
from .._transcript._document_files import _comment
from .._transcript._transcript import Transcript

Status = Literal["approved", "not approved", "unfinished", "failed"]


@dataclass(frozen=True)
class Finding(Point):
    """A point, with its place in the file as it was given, if its quotation is there.

    Attributes:
        id: Such as `P3` or, in the second section of several, `2.P3`.
        line: In a text file. Like `page`, in a PDF, it counts from 1.
    """

    line: int | None = None
    heading: str | None = None
    page: int | None = None

    @property
    def place(self) -> str:
        """Such as `line 12`, `page 3` or `under "Fees"`. Blank if it is unknown."""
        known = self.line or self.heading or self.page
        return str(Place(self.line, self.heading, self.page)) if known else ""


@dataclass(frozen=True)
class Section:
    """A part of a document that had a chat of its own. Most documents are one section.

    Attributes:
        original: Its text in the file, from the character at `start`.
        approved: The team approved `text`.
    """

    start: int
    original: str = field(repr=False)
    transcript: Transcript
    approved: bool

    @property
    def version(self) -> Version | None:
        """The version that stands: the chat's output, or the original if it wrote none."""
        versions = self.transcript.versions
        if self.transcript._record.team.drafters and len(versions) > 1:
            return output_version(self.transcript._record) or versions[0]
        return versions[0] if versions else None

    @property
    def text(self) -> str:
        """The text of `version`, with the white space that was around the original."""
        old, version = self.original, self.version
        if version is None or version.text == self.transcript.versions[0].text:
            return old
        return old[: -len(old.lstrip())] + version.text.strip() + old[len(old.rstrip()) :]

    def _points(self) -> Iterator[Point]:
        """As they stand for `version`. What only a discarded version fixed is still open."""
        if version := self.version:
            still = {point.id: point for point in version.open_points}
            for point in self.transcript.points:
                if point.version <= version.number:
                    yield still.get(point.id, point)


@dataclass(frozen=True)
class FileReview:
    """The review of one file.

    Attributes:
        status: `approved` if every section is, as it now stands; `unfinished` if the budget ran
            out or the review was interrupted.
        problem: Why it failed or is unfinished.
        warnings: Such as what the agents were not shown, and which limit ended a revision.
        reused: All of it came from the `save` folder, and nothing was paid.
    """

    path: Path
    status: Status
    problem: str = ""
    sections: tuple[Section, ...] = field(default=(), repr=False)
    warnings: tuple[str, ...] = ()
    reused: bool = False
    _document: SourceDocument | None = field(default=None, repr=False)
    _abandoned: tuple[Transcript, ...] = field(default=(), repr=False)  # They did not fit.

    @property
    def finished(self) -> bool:
        """Whether all of it was reviewed."""
        return self.status in ("approved", "not approved")

    @cached_property
    def text(self) -> str:
        """The document as Markdown: revised, if that was asked for and the review finished."""
        if self.finished:
            return "".join(section.text for section in self.sections)
        return self._document.text if self._document else ""

    @property
    def changed(self) -> bool:
        """Whether `text` is a revision."""
        return self._document is not None and self.text != self._document.text

    @cached_property
    def points(self) -> tuple[Finding, ...]:
        """Every point, in the order of the document. Those with no place end their section."""
        return tuple(finding for _, finding in self._placed)

    @cached_property
    def _placed(self) -> list[tuple[int, Finding]]:
        found = []
        for number, section in enumerate(self.sections, 1):
            prefix = f"{number}." * (len(section.original) < len(self._source.text))
            for point in section._points():
                span = find_quote(section.original, point.quote or "")
                at = section.start + (span[0] if span else len(section.original))
                place = self._source._place_at(at) if span else Place()
                finding = Finding(**asdict(replace(point, id=prefix + point.id)), **asdict(place))
                # The text of a review that did not finish has none of its fixes.
                unsaved = finding.status == "fixed" and not self.finished
                found.append((at, replace(finding, status="open") if unsaved else finding))
        return sorted(found, key=lambda pair: pair[0])

    @property
    def usage(self) -> Usage:
        """Every model call for this file, those that were paid for earlier too."""
        return Meter(self._calls()).total()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> tuple[str, ...]:
        """Write `text`. A `.docx` gets tracked changes, and the points as comments.

        Args:
            overwrite: Replace a file that is at `path`, even the one that was reviewed.

        Returns:
            A sentence for each change that could not be placed. Usually there is none.

        Raises:
            ConfigError: The review did not finish, it is of a PDF, or `path` is taken.
        """
        source = original = self._revisable()
        check_target(path, overwrite, "overwrite=True")
        if source.kind == "text" and Path(path).suffix.lower() == ".docx":
            original = read_document(new_docx(source.text), source.name)
        versions = (v for section in self.sections for v in section.transcript.versions)
        authors = ", ".join(dict.fromkeys(v.author for v in versions if v.author != USER))
        text = self.text if self.changed else original.text
        revision = rendered(path, text, original, authors, list(self._comments()))
        save(path, revision.data, source, overwrite)
        return revision.unplaced

    def patch(self, folder: str | os.PathLike[str] = ".") -> bytes:
        """The changes to a text file, for `git apply` in `folder`. Empty if there are none."""
        source = self._revisable()
        if source.kind != "text":
            raise ConfigError(f"{self.path} is no text file, so it has no patch. Save it instead.")
        name = Path(os.path.relpath(self.path, folder)).as_posix()
        return patch(source.data, source.revised(self.text, "").data, name)

    @property
    def _source(self) -> SourceDocument:
        assert self._document is not None  # A file that could not be opened has no sections.
        return self._document

    def _revisable(self) -> SourceDocument:
        if not self.finished:
            raise ConfigError(f"The review of {self.path} did not finish. Run it again.")
        if not self._source.can_revise:
            raise ConfigError(f"{self.path} is a PDF, which is reviewed but never written.")
        return self._source

    def _comments(self) -> Iterator[Comment]:
        """A quotation that an earlier section has too is told apart by the rest of its line."""
        text = self._source.text
        for at, point in self._placed:
            comment = _comment(point)
            if point.place and (first := find_quote(text, comment.quote)) and first[0] < at:
                before, after = text[max(0, at - 200) : at], text[at : at + 200]
                line = before.rpartition("\n")[2] + after.partition("\n")[0]
                comment = replace(comment, quote=line)
            yield comment

    def _calls(self) -> Iterable[Call]:
        chats = (*self._abandoned, *(section.transcript for section in self.sections))
        return (call for chat in chats for call in chat._record.totals.meter.calls)
