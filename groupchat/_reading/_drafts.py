"""Whether a drafter's reply is a new draft, a note, or unclear."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal

from . import _remarks as remarks
from ._chatter import may_hold_chatter, split_chatter, unwrapped
from ._code import outside_code
from ._draft_tags import TAG, Tagged, find_draft
from ._outline import Outline
from ._placeholders import find_placeholder
from ._stray_markup import holds_edits, stray_line, without_last_closings
from ._words import heading_key

Doubt = Literal["unsure", "part", "placeholder", "empty", "unclosed", "several", "edits", "markup"]
_CHOICE = re.compile(
    r"\W*+(?:(?i:(?:it is |it's )?(?:an? |the )?(document|note))\W*+\Z|(DOCUMENT|NOTE)\b)"
)


@dataclass(frozen=True)
class Situation:
    """What a drafter's reply is read against.

    Attributes:
        draft: The current draft; empty if there is none.
        approved: Someone has approved it.
        rejected: Someone's objection to it stands.
        used_tags: This drafter has used tags in this run.
        new_job: It is their first reply in a new phase, or after a follow-up from the user.
        ended_by_tool: The reply came with a tool call that ended the turn.
        trusted: Whatever they send is the draft, since they get no brief and no question.
        verdict_words: With which reviewers approve and object.
    """

    draft: Outline
    approved: bool = False
    rejected: bool = False
    used_tags: bool = False
    new_job: bool = False
    ended_by_tool: bool = False
    trusted: bool = False
    verdict_words: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class Reading:
    """A reply, taken apart. With a `doubt`, `document` is only what it would be if confirmed."""

    document: str = ""
    note: str = ""
    tagged: bool = False
    doubt: Doubt | None = None
    detail: str = ""  # For a placeholder or markup: its line.

    @property
    def is_draft(self) -> bool:
        """Whether `document` replaces the draft."""
        return bool(self.document) and self.doubt is None

    @property
    def words(self) -> str:
        """All that was said, without tags."""
        return "\n\n".join(filter(None, (self.note, self.document)))


def read_reply(text: str, situation: Situation) -> Reading:
    """Take a drafter's reply apart."""
    if not text.strip() or text.startswith('<turn from="'):  # The latter plays someone else.
        return Reading(note=text)
    tagged = find_draft(text, situation.draft.text)
    if tagged and not _only_mentions(tagged, situation.draft):
        reading = _read_tagged(tagged, situation)
    else:
        reading = _read_untagged(text, situation)
    if reading.document and not situation.trusted:
        reading = _check_markup(reading, situation)
    if found := reading.document and find_placeholder(reading.document, situation.draft):
        if not found.sentence:
            return replace(reading, doubt="placeholder", detail=found.line)
        reading = replace(reading, doubt=reading.doubt or "part")
    if situation.trusted and reading.doubt:
        return Reading(reading.document or text, reading.note if reading.document else "")
    return reading


def read_answer(text: str, unclear: Reading, situation: Situation) -> Reading | None:
    """What an `unclear` reply was, by the drafter's answer to our question; `None` if unsaid."""
    if (choice := _CHOICE.match(text)) and not find_draft(text):
        if (choice[1] or choice[2]).lower() == "note":
            return Reading(note=unclear.words, tagged=unclear.tagged)
        confirmable = unclear.document and unclear.doubt not in ("placeholder", "edits")
        return replace(unclear, doubt=None) if confirmable else None
    answer = read_reply(text, replace(situation, used_tags=False, new_job=False))
    new, old = Outline(answer.document), situation.draft
    if answer.tagged and answer.doubt == "part" and not _is_section(new, old):
        answer = replace(answer, doubt=None)  # Sent twice: the document is meant to be this short.
    if answer.is_draft and (answer.tagged or new.is_rewrite_of(old)):
        was_remark = unclear.doubt == "unsure" and Outline(unclear.document).share_from(new) < 0.5
        return replace(answer, note=answer.note or (unclear.words if was_remark else unclear.note))
    if not answer.document and remarks.without_unchanged(answer.note) is not None:
        return Reading(note=unclear.words, tagged=unclear.tagged)
    return None


def _check_markup(reading: Reading, situation: Situation) -> Reading:
    old = situation.draft
    document = without_last_closings(reading.document, old.text)
    reading = replace(reading, document=document)
    if reading.doubt == "edits" or holds_edits(document, old, reading.tagged):
        return replace(reading, doubt="edits")
    last = document.rpartition("\n")[2].strip(" *.")
    ends_with_verdict = last in situation.verdict_words and not (old.is_short or last in old.text)
    if line := last if ends_with_verdict else stray_line(document, old.text, reading.tagged):
        return replace(reading, doubt="markup", detail=line)
    return reading


def _only_mentions(tagged: Tagged, old: Outline) -> bool:
    """Whether the document is what stands around the tags, which are part of its text."""
    around = Outline(tagged.note)
    if old.text and tagged.body in old.text and "draft>" in old.text.lower():
        return around.is_rewrite_of(old) and not Outline(tagged.body).is_rewrite_of(old)
    return tagged.inline and len(tagged.body) * 4 < len(tagged.note) and bool(around.headings)


def _read_tagged(tagged: Tagged, situation: Situation) -> Reading:
    old = situation.draft
    body, lead_in = unwrapped(tagged.body, old)
    reading = Reading(body, f"{tagged.note}\n\n{lead_in}".strip(), True, tagged.fault)
    new = Outline(reading.document)
    if tagged.fault:
        return reading
    if remarks.is_bare_verdict(new.text, situation.verdict_words):
        return Reading(note=reading.words, tagged=True)
    if old.is_short or len(new.words) * 2 >= len(old.words):
        kept = _only_says_unchanged(new, old)
        reading = replace(reading, doubt="part") if _lacks_the_start(new, old) else reading
    else:
        kept = remarks.without_unchanged(new.text) is not None
        if _is_section(new, old) or new.share_from(old) > 0.5:
            reading = replace(reading, doubt="part")
        elif remarks.argues(new.text, old.text) or remarks.is_only_questions(new.text):
            reading = replace(reading, doubt="unsure")
    return Reading(note=reading.words, tagged=True) if kept else reading


def _only_says_unchanged(new: Outline, old: Outline) -> bool:
    rest = remarks.without_unchanged(new.text)
    with_reason = rest and "UNCHANGED" in new.text and new.is_short and not new.is_rewrite_of(old)
    return rest == "" or bool(with_reason)


def _lacks_the_start(new: Outline, old: Outline) -> bool:
    """Whether `new` opens at a later heading of `old`, and lacks its title and a section too."""
    if not new.headings:
        return False
    later = [heading_key(heading.text) for heading in old.headings[1:]]
    if heading_key(new.headings[0].text) not in later:
        return False
    gone = new.headings_gone_from(old)
    return len(gone) > 1 and gone[0] == old.headings[0].text


def _is_section(new: Outline, old: Outline) -> bool:
    """Whether `new` opens at a heading that is not `old`'s first, nor a title in its place."""
    if not new.headings or len(old.headings) < 2 or not new.headings_gone_from(old):
        return False
    first, title = new.headings[0], old.headings[0]
    if heading_key(first.text) == heading_key(title.text):
        return title.level == old.headings[1].level
    return first.level >= old.headings[1].level


def _read_untagged(text: str, situation: Situation) -> Reading:
    old, reply = situation.draft, Outline(text)
    rest = remarks.without_unchanged(text)
    if rest is not None and not _has_the_word_itself(reply, rest, old):
        return _read_unchanged(text, rest, old)
    if _is_remark(reply, situation):
        return Reading(note=text)
    reading = Reading(text) if situation.trusted else Reading(*split_chatter(text, old))
    new = reply if reading.document == text else Outline(reading.document)
    if situation.trusted:
        return reading
    if remarks.is_only_questions(new.text):
        return replace(reading, doubt="unsure")
    if situation.used_tags:
        resembles = situation.new_job or reading.note or _resembles_document(reply, old)
        return replace(reading, doubt="unsure") if resembles else Reading(note=text)
    if not _is_draft(new, situation) or may_hold_chatter(new, old) or _has_stray_tags(new, old):
        return replace(reading, doubt="unsure")
    return replace(reading, doubt="part") if _lacks_the_start(new, old) else reading


def _has_stray_tags(new: Outline, old: Outline) -> bool:
    """Whether `new` has tags that may be meant, though they stand as a mention of them would."""
    return bool(outside_code(TAG, new.text)) and not TAG.search(old.text) and new.is_short


def _has_the_word_itself(reply: Outline, rest: str, old: Outline) -> bool:
    """Whether "unchanged" is a document's own first or last word, and no answer to reviewers."""
    if not old.text:
        return bool(reply.headings)
    is_value = rest.endswith((":", "：")) and reply.text.startswith(rest)
    as_before = remarks.without_unchanged(old.text) is not None
    return (is_value or as_before) and reply.is_rewrite_of(old) and reply.share_from(old) > 0.5


def _read_unchanged(text: str, rest: str, old: Outline) -> Reading:
    """A reply that says `UNCHANGED`, and `rest` besides."""
    document, note = split_chatter(rest, old)
    first, _, others = document.partition("\n")
    if remarks.makes_exception(first) and first.rstrip().endswith((":", "：")):
        document, note = others.strip(), first.strip()
    new = Outline(document)
    # Reasons may quote all of a short draft, but they are not mostly made of it.
    rewrite = old.text and new.is_rewrite_of(old) and new.share_from(old) >= 0.5
    if rewrite and old.text in document:
        return (
            Reading(note=text) if old.is_short or document == old.text else Reading(document, note)
        )
    if remarks.makes_exception(rest):
        return Reading(document, note, doubt=None if rewrite and note else "unsure")
    if rewrite and "UNCHANGED" not in text:  # In lower case it may be a line of the document.
        return Reading(text, doubt="unsure")
    return Reading(document, note) if rewrite else Reading(note=text)


def _is_remark(reply: Outline, situation: Situation) -> bool:
    old = situation.draft
    if situation.approved and remarks.is_thanks(reply, old):
        return True
    if situation.ended_by_tool and old.text and remarks.is_handover(reply, old):
        return True
    return remarks.is_bare_verdict(reply.text, situation.verdict_words)


def _resembles_document(reply: Outline, old: Outline) -> bool:
    structured = reply.headings or reply.rows or reply.has_fence or reply.is_code
    if old.is_short:
        talks = remarks.argues(reply.text, old.text) or remarks.may_be_remark(reply, old)
        fits = not talks or len(old.words) <= 2 * len(reply.words) <= 4 * len(old.words)
    else:
        fits = len(old.words) <= 2 * len(reply.words)
    return bool(structured or fits or not old.text or reply.share_from(old) > 0.5)


def _is_draft(new: Outline, situation: Situation) -> bool:
    """Whether a reply with no tags is the document, plainly enough to need no question."""
    old = situation.draft
    if not old.text:
        return not remarks.declines(new)
    is_rewrite = new.is_rewrite_of(old)
    if is_rewrite and new.share_from(old) > 0.5:
        return True
    if remarks.argues(new.text, old.text) or "UNCHANGED" in new.text.replace(old.text, ""):
        return False
    if is_rewrite:
        return True
    if remarks.may_be_remark(new, old):
        return False
    if situation.new_job and not old.is_short and len(new.words) * 2 < len(old.words):
        return not situation.rejected and not _is_section(new, old)
    return situation.new_job or old.is_short
