"""A chat's output as a file: whose changes they are, and its points as comments."""

import os
from dataclasses import replace

from .._core._errors import ConfigError
from .._core._events import USER
from .._core._record import Record
from .._core._versions import Point
from .._documents._open import Openable, open_document
from .._documents._saving import check_target, rendered, save
from .._documents._source import Comment, Revision, SourceDocument


def save_document(
    record: Record, path: str | os.PathLike[str], original: Openable | None, overwrite: bool
) -> tuple[str, ...]:
    """See `Transcript.save_document`."""
    check_target(path, overwrite, "overwrite=True")
    source = None if original is None else open_document(original)
    revision = revision_of(record, path, source)
    save(path, revision.data, source, overwrite)
    return revision.unplaced


def revision_of(
    record: Record, path: str | os.PathLike[str], original: SourceDocument | None
) -> Revision:
    """The output as the bytes of a file that is named like `path`."""
    if record.output is None:
        raise ConfigError("This chat has no document to save yet. Resume it first.")
    versions = record.document.versions
    given = [version for version in versions if version.author == USER]
    same = [one for one in given if original and one.text.strip() == original.text.strip()]
    since = (same or given)[-1].number if given else 0
    authors = dict.fromkeys(one.author for one in versions[since:] if one.author != USER)
    comments = [_comment(point) for point in record.document.points if point.version >= since]
    revision = rendered(path, record.output, original, ", ".join(authors), comments)
    if original is None or same:
        return revision
    note = (
        f"{original.name} is not the text that this chat was given. "
        "Where they differ, the saved file follows the chat."
    )
    return replace(revision, unplaced=(note, *revision.unplaced))


def _comment(point: Point) -> Comment:
    weight = "Must fix" if point.must_fix else "Suggestion"
    return Comment(point.author, f"{weight} ({point.status}): {point.text}", point.quote or "")
