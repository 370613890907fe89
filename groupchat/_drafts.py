"""Whether a turn is a new draft, a verdict or neither."""

from __future__ import annotations

import re
from itertools import pairwise

from ._events import BLOCKED, Verdict
from ._record import Record
from ._verdicts import Verdicts

_UNCHANGED = re.compile(r"\W{0,12}(?:(?i:unchanged)\W*\Z|UNCHANGED[*_`]*\s*[-–—.:(\n])")
_EXCEPT = re.compile(r"\b(?:except|but|apart from|other than)\b", re.I)
# Scripts without spaces are compared by overlapping pairs of characters.
_DENSE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?=([{_DENSE}]{{2}}))|([^\W{_DENSE}]+)")


def classify(
    record: Record,
    verdicts: Verdicts,
    speaker: str,
    text: str,
    truncated: bool = False,
    given: Verdict | None = None,
    parting: bool = False,
) -> tuple[bool, Verdict | None]:
    """Whether `speaker`'s next turn is a new draft, and its verdict, unless that is `given`.

    `parting` means that the text came with a tool call which ended the turn, such as a handoff.
    """
    if truncated or not text.strip() or text.startswith(BLOCKED):
        return False, None
    if speaker in record.team.drafters:
        return _is_draft(record, speaker, text, parting), None
    verdict = given or verdicts.read(text, speaker=speaker, others=record.team.agents)
    # What the reviewer has just read was cut off, and is not the draft that they would approve.
    return False, None if verdict == "approved" and record.cut_off else verdict


def _is_draft(record: Record, speaker: str, text: str, parting: bool) -> bool:
    draft = record.draft.text if record.draft else ""
    if word := _UNCHANGED.match(text):
        rest = text[word.end() :]  # Mostly a reason, but it may be "except for", and a new text.
        brief = len(rest) <= 160 and not _EXCEPT.search(rest)
        return not (brief or draft in rest or _is_aside(rest, draft))
    if text.startswith('<turn from="'):  # It plays someone else. Its own label is gone by now.
        return False
    if not draft:
        return True
    # Where a new version is due, even one with all new words is that version.
    due = record.disputed or speaker not in (record.phase or record.run).spoken
    if due:
        return not (parting and len(text) < max(50, len(draft) / 3) and _is_aside(text, draft))
    return not ((parting or record.approved_by) and _is_aside(text, draft))


def _is_aside(text: str, current: str) -> bool:
    """Whether `text` is a remark and no version of the `current` draft."""
    said, draft = _words(text), _words(current)
    known = set(draft)
    if not said or sum(word not in known for word in said) * 2 > len(said):
        return True
    # A long draft holds most words of any short thank-you, though not in that order.
    if not 3 <= len(said) <= min(25, len(draft) / 4):
        return False
    pairs = set(pairwise(draft))
    return sum(pair in pairs for pair in pairwise(said)) * 3 < len(said) - 1


def _words(text: str) -> list[str]:
    return [pair or word for pair, word in _WORD.findall(text.casefold())]
