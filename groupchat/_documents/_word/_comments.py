"""Word's comments: reading those that are there, and adding ours at the passages they quote."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from .._blocks import Span, plain, spans_of, xml_safe
from .._quotes import find_quote
from .._source import Comment
from ._contents import Contents
from ._package import Package
from ._passage import Passage, runs_of
from ._tracking import Tracker, text_run
from ._xml import Element, make, parent, w


def comments_in(package: Package) -> Iterator[Comment]:
    """The comments that people have left, each with the start of its passage."""
    part = package.part("comments")
    if part is None:
        return
    quotes: dict[str | None, list[str]] = {}
    opened: list[str | None] = []
    for one in package.body.iter(w("commentRangeStart"), w("commentRangeEnd"), w("t")):
        if one.tag == w("t"):
            for key in opened:
                quotes[key].append(one.text or "")
            opened = [key for key in opened if len(quotes[key]) < 50]
        elif one.tag == w("commentRangeStart"):
            opened.append(one.get(w("id")))
            quotes[opened[-1]] = []
        else:
            opened = [key for key in opened if key != one.get(w("id"))]
    for comment in part.iterchildren(w("comment")):
        if text := plain(Passage(list(comment.iter(w("p"))), {}).spans()).strip():
            quote = "".join(quotes.get(comment.get(w("id")), []))[:300]
            yield Comment(comment.get(w("author"), ""), text, quote)


class Commenter:
    """Adds comments to the text as it stands in `contents`."""

    def __init__(self, package: Package, contents: Contents, tracker: Tracker) -> None:
        self._package, self._tracker = package, tracker
        self._passages = [passage for entry in contents.entries for passage in entry.passages]
        texts = [plain(cell) for entry in contents.entries for cell in entry.block.cells]
        body = "\n".join(texts)
        for label, note in contents.notes.items():  # Their comments go to their marks.
            body += f"\n\0{label}\0{plain(note.spans())}"
        self._text = body
        self._starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        titles = (e for e in contents.entries if e.block.shape.kind == "heading")
        title = next(titles, None) or next(iter(contents.entries), None)
        self._title = title.passages[0] if title else None

    def add_quoted(self, comments: Sequence[Comment], *, partly: bool) -> list[Comment]:
        """Add those whose quotes are found, and return the rest."""
        return [comment for comment in comments if not self._add(comment, partly)]

    def add_at_title(self, comment: Comment) -> None:
        """Add a comment that belongs to no passage."""
        runs = _runs(self._title, 0, len(self._text)) if self._title else []
        if not runs:
            if (paragraph := next(self._package.body.iter(w("p")), None)) is None:
                self._package.body.insert(0, paragraph := make("p"))
            paragraph.append(empty := make("r"))
            runs = [empty]
        self._attach(comment, runs[0], runs[-1])

    def _add(self, comment: Comment, partly: bool) -> bool:
        quote = plain(spans_of(comment.quote))
        if not (found := find_quote(self._text, quote, partly=partly)):
            return False
        start, end = found
        if start >= self._starts[-1] - 1:
            label = self._text[: start + 1].split("\0")[-2]
            start = self._text.find(mark := f"[^{label}]")
            end = start + len(mark)
        end = min(end, self._starts[-1] - 1)
        runs = [
            run
            for at in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end))
            for run in _runs(self._passages[at], start - self._starts[at], end - self._starts[at])
        ]
        if runs:
            self._attach(comment, runs[0], runs[-1])
        return bool(runs)

    def _attach(self, comment: Comment, first: Element, last: Element) -> None:
        key, author = self._tracker.new_id(), xml_safe(comment.author)
        paragraphs = [
            make("p", text_run(Span(line), make("rPr")))
            for line in xml_safe(comment.text).splitlines() or [""]
        ]
        paragraphs[0].insert(0, make("r", make("annotationRef")))
        initials = "".join(filter(str.isupper, author))[:3] or author[:1]
        self._package.ensure("comments").append(
            make(
                "comment",
                *paragraphs,
                id=key,
                author=author,
                date=self._tracker.date,
                initials=initials,
            )
        )
        _unwrapped(first).addprevious(make("commentRangeStart", id=key))
        _unwrapped(last).addnext(end := make("commentRangeEnd", id=key))
        end.addnext(make("r", make("commentReference", id=key)))


def _runs(passage: Passage, start: int, end: int) -> list[Element]:
    """The runs that hold just these characters."""
    found, at = [], 0
    for piece in passage.cut((start, end)):
        if at < end and at + len(piece.text) > start:
            found.append(piece)
        at += len(piece.text)
    return runs_of(found)


def _unwrapped(run: Element) -> Element:
    """A comment stands outside an insertion, so that rejecting that does not remove it."""
    while parent(run).tag in (w("ins"), w("moveTo"), w("hyperlink")):
        run = parent(run)
    return run
