"""A Word file as a source document, and a new one from Markdown."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from .._blocks import NOTE, Block, Shape, Span, parse
from .._quotes import find_quote
from .._source import Comment, Revision, SourceDocument
from ._checking import unplaced
from ._comments import Commenter, comments_in
from ._contents import Contents
from ._omitted import omitted_from
from ._package import Package
from ._revising import revise
from ._tracking import Tracker


@dataclass(frozen=True, repr=False)
class WordDocument(SourceDocument):
    """A .docx file."""

    kind = "word"

    def revised(self, text: str, author: str, comments: Sequence[Comment] = ()) -> Revision:
        """The file with tracked changes and comments. What is unplaced is a comment in it too."""
        edited, author = text.strip() != self.text.strip(), author or "groupchat"
        if not edited and not comments:
            return Revision(self.data)
        package = Package(self.data, self.name)
        contents, tracker = Contents(package), Tracker(package, author)
        # A quote is looked for in the old text and then in the new, whole and then in part.
        commenter = Commenter(package, contents, tracker)
        left, missed = commenter.add_quoted(comments, partly=False), []
        if edited:
            later = [one for one in left if find_quote(text, one.quote, partly=False)]
            left = commenter.add_quoted([c for c in left if c not in later], partly=True)
            blocks, notes = parse(text)
            revise(package, contents, tracker, blocks, notes)
            contents = Contents(package)
            missed = list(unplaced(contents, blocks, notes, author))
            left, commenter = [*later, *left, *missed], Commenter(package, contents, tracker)
        for comment in commenter.add_quoted(left, partly=True):
            commenter.add_at_title(comment)
        return Revision(package.saved(), tuple(comment.text for comment in missed))


def read_word(data: bytes, name: str) -> WordDocument:
    """The Word file in `data`."""
    package = Package(data, name)
    package.check_members()
    text = Contents(package).markdown()
    return WordDocument(name, data, text, omitted_from(package), tuple(comments_in(package)))


def new_word(markdown: str) -> bytes:
    """A file with python-docx's styles, and `markdown` as its text."""
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import RGBColor

    blank, file = docx.Document(), io.BytesIO()
    about = blank.core_properties
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    link = blank.styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER, builtin=True).font
    link.underline, link.color.rgb = True, RGBColor(0x05, 0x63, 0xC1)
    blank.save(file)
    package = Package(file.getvalue(), "The new file")
    blocks, notes = parse(markdown)
    cited = {label for block in blocks for label in NOTE.findall(block.text)}
    blocks += [  # A note that nothing cites has no page to stand on, and so ends the text.
        Block(Shape(), [[Span(f"[{label}] "), *spans]])
        for label, spans in notes.items()
        if label not in cited
    ]
    revise(package, Contents(package), Tracker(package, None), blocks, notes)
    return package.saved()
