"""What an agent is told just before its turn: the open points, and that it may send edits."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._config._plan import Role
from .._core._record import Record
from .._core._versions import Point
from .._reading._words import count_words
from ._turn_text import escape_draft_tags, escape_turn_tags

EDITS_FROM = 300  # Words. A shorter draft is simply sent again.
_MAX_EDIT_FAILURES = 2  # A drafter with this many, and no success, is no longer invited.
_LONGEST_JOB = 200  # Characters of instructions that are worth repeating after a long draft.
_OPENING = 48  # Characters. They are enough to tell a point whose review is still in view.

# A small model copies out whatever ends its prompt, unless that tells it what to do now.
_INVITATION = (
    "Now reply with your changes as edits. Unless most of the draft changes, do not copy it out. "
    "Write one line for each change, in this form:\n"
    "<edit><old>exact words that occur once in the draft</old><new>new words</new></edit>"
)


def reminder_for(
    role: Role, record: Record, is_long: bool, in_view: Callable[[Point], bool]
) -> str:
    """The lines for `role`. A point whose review is `in_view` need not be given in full."""
    document, name, lines = record.document_as_read(), role.agent.name, []
    draft_is_last = is_long and role.view is None
    points = [
        point
        for point in document.open_points
        if (role.drafts or point.author == name)
        # A rejection in prose is the whole review, just shown unless the draft has followed it.
        and (draft_is_last or point.id not in document.prose_points or not in_view(point))
    ]
    if points and role.drafts and role.briefed:
        lines += ["Open points:", *_listed(points, in_view, with_author=True)]
    elif points and role.lists_points:
        lines.append("Your open points. Repeat those that still stand, each with its id:")
        lines += _listed(points, in_view, with_author=False)
    can_edit = name in document.editors or document.edit_failures.count(name) < _MAX_EDIT_FAILURES
    if is_long and role.briefed and can_edit and count_words(document.text or "") >= EDITS_FROM:
        lines.append(_INVITATION)
    elif draft_is_last and role.lists_points:
        # Without its job in front of it, a small model copies the review before its own.
        job = role.agent.instructions if len(role.agent.instructions) <= _LONGEST_JOB else ""
        lines.append(f"Now give your own review, as {name}. {job}".strip())
    return escape_draft_tags(escape_turn_tags("\n".join(lines)))


def _listed(
    points: Sequence[Point], in_view: Callable[[Point], bool], with_author: bool
) -> list[str]:
    lines = []
    for point in points:
        text = " ".join(point.text.split())
        text = f"{text[:_OPENING]}…" if len(text) > 2 * _OPENING and in_view(point) else text
        author = f" ({point.author})" * with_author
        lines.append(f"{'MUST' if point.must_fix else 'NICE'} {point.id}{author}: {text}")
    return lines
