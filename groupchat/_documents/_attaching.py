"""What a run gets from the files that it is given: texts to attach, and notices."""

import os
from dataclasses import dataclass, field

from .._core._model import File
from ._open import is_office, read_document
from ._source import SourceDocument


@dataclass
class Intake:
    """Gathers what goes with the documents of one run.

    Attributes:
        comments: For each document in which people have left comments, a text file of them.
    """

    notices: list[str] = field(default_factory=list)
    comments: list[File] = field(default_factory=list)

    def take(self, document: SourceDocument) -> str:
        """The text of `document`."""
        document.require_text()
        if document.notice:
            self.notices.append(document.notice)
        if document.comments:
            text = "\n".join(
                f"- {one.author}" + f', on "{one.quote}"' * bool(one.quote) + f": {one.text}"
                for one in document.comments
            )
            name = f"Comments left in {os.path.basename(document.name)}"
            self.comments.append(File(name, "text/plain", text.encode()))
        return document.text

    def convert(self, name: str, data: bytes) -> File | None:
        """A Word file as a text file. `None` for any other."""
        if not is_office(data):
            return None
        return File(name, "text/plain", self.take(read_document(data, name)).encode())
