"""What changed between two versions, cut down to the passages that a reader needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .._core._errors import counted
from .._core._events import Message
from .._reading._diff import count_changed, word_diff
from .._reading._words import count_words

Kind = Literal["same", "old", "new"]
Passage = Sequence[tuple[Kind, str]]

LONG = 300  # Words. A shorter version is shown whole.
_CONTEXT = 60  # The characters shown on each side of a change.
_MARKS = {"same": "{}", "old": "[-{}-]", "new": "{{+{}+}}"}


@dataclass(frozen=True)
class Comparison:
    """The words added and removed, and each changed passage with a little of what is around it."""

    added: int
    removed: int
    passages: tuple[Passage, ...]
    identical: bool

    @property
    def counts(self) -> str:
        """The size of the change, in words."""
        if not self.passages:
            return "no change" if self.identical else "only the spacing changed"
        return f"{counted(self.added, 'word')} added, {self.removed:,} removed"

    def stands_for(self, revision: Message) -> bool:
        """Whether to show this in place of the text. A rewrite is easier to read whole."""
        words = count_words(revision.text)
        return bool(revision.edits) or (words >= LONG and self.added + self.removed < words)


def compare(before: str, after: str) -> Comparison:
    """Compare two texts, word by word."""
    diff = word_diff(before, after)
    passages: list[Passage] = []
    pieces: list[tuple[Kind, str]] = []
    same = ""
    for change in diff:
        if change.same:
            same = change.new
            continue
        if pieces and len(same) > 3 * _CONTEXT:
            passages.append(_closed(pieces, same))
            pieces = []
        # Where the new text ends and the old went on, no space stands before the deletion.
        gap = " " * (change is diff[-1] and not change.new and bool(same[-1:].strip()))
        pieces.append(("same", (same if pieces else _end(same)) + gap))
        pieces += _swap(change.old, change.new)
        same = ""
    if pieces:
        passages.append(_closed(pieces, same))
    return Comparison(*count_changed(diff), tuple(passages), before == after)


def marked(passage: Passage) -> str:
    """A passage as plain text, with `[-removed-]` and `{+added+}` words."""
    return "".join(_MARKS[kind].format(text) for kind, text in passage).rstrip()


def _swap(old: str, new: str) -> list[tuple[Kind, str]]:
    """The space after the last word stays outside the marks."""
    last = new or old
    pieces: list[tuple[Kind, str]] = [("old", old.rstrip()), ("new", new.rstrip())]
    pieces.append(("same", last[len(last.rstrip()) :]))
    return [piece for piece in pieces if piece[1]]


def _closed(pieces: Passage, after: str) -> Passage:
    """`pieces`, and the first words that follow them on their line."""
    line = "" if "\n" in pieces[-1][1] and pieces[-1][0] == "same" else after.partition("\n")[0]
    if len(line) > _CONTEXT:
        line = f"{line[:_CONTEXT].rsplit(' ', 1)[0]} …"
    return (*pieces, ("same", line))


def _end(text: str) -> str:
    """The last words of `text`, within its last line that has any."""
    line = text[text.rstrip().rfind("\n") + 1 :]
    return line if len(line) <= _CONTEXT else f"… {line[-_CONTEXT:].split(' ', 1)[-1]}"
