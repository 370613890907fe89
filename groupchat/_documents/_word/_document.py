"""A Word file as a source document."""

from __future__ import annotations

from dataclasses import dataclass

from .._source import SourceDocument
from ._contents import Contents
from ._omitted import omitted_from
from ._package import Package


@dataclass(frozen=True, repr=False)
class WordDocument(SourceDocument):
    """A .docx file."""

    kind = "word"


def read_word(data: bytes, name: str) -> WordDocument:
    """The Word file in `data`."""
    package = Package(data, name)
    package.check_members()
    return WordDocument(name, data, Contents(package).markdown(), omitted_from(package))
