"""The facts about a new version that reviewers and the user are told."""

from __future__ import annotations

from dataclasses import dataclass

from ._diff import words_changed
from ._outline import Outline

NO_CHANGE = "The draft did not change."
_LONGEST_NAME = 80  # Characters of a heading or a row.


@dataclass(frozen=True)
class Changes:
    """How one version differs from the one before."""

    added: int
    removed: int
    gone: tuple[str, ...]  # Headings and table rows, in words.

    def __str__(self) -> str:
        counts = f"Words: {self.added:,} added, {self.removed:,} removed."
        return f"{counts} Gone: {'; '.join(self.gone)}." if self.gone else counts


def changes_between(before: str, after: str) -> Changes:
    """Compare two versions."""
    old, new = Outline(before), Outline(after)
    gone = [f'the heading "{clip(text)}"' for text in new.headings_gone_from(old)]
    gone += [f'the table row "{clip(text)}"' for text in new.rows_gone_from(old)]
    return Changes(*words_changed(before, after), tuple(gone))


def clip(text: str, most: int = _LONGEST_NAME) -> str:
    """`text` on one line of at most `most` characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
