"""Replies that speak about the work and are not the work: thanks, questions, bare verdicts."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ._outline import Outline
from ._words import terms

_KEPT = r"(?i:unchanged|no changes?(?: needed| made)?)|(?:保持|维持)?不变|无需?修改|未作?修改"
_FIRST = re.compile(
    rf"\W{{0,12}}(?:(?:{_KEPT})[^\w\n]*+(?:\n|\Z)|(?:UNCHANGED|Unchanged)[*_`]*+ *+[-–—.:(,。，：]"
    r"|UNCHANGED\b)"
)
_LAST = re.compile(rf"(?:\n[^\w\n]{{0,12}}(?:{_KEPT})|[.!?。！？] *+[*_`]*+UNCHANGED)\W*+\Z")
_EXCEPT = re.compile(r"(?i)\W*+(?:except|apart from|other than|save for|but for|除了)")
_THANKS = re.compile(
    r"(?i)\b(?:thanks|thank you|glad|appreciated?|grateful|pleased to hear|merci|danke|gracias)\b"
    r"|^\W*+(?:great|perfect|excellent|wonderful|noted|understood|cheers|done|ok(?:ay)?)[.,!]"
    r"|\bno (?:further|more) (?:changes|edits)|谢谢|感谢|多谢|謝謝|ありがとう"
)
_ARGUES = re.compile(
    r"(?i)\bI(?:['’]d|['’]ve|['’]ll| would| have| will)? (?:respectfully |still )?(?:disagree"
    r"|stand by|kept|(?:prefer to |rather )?keep (?:it|the|this)|see no (?:need|reason))"
    r"|\bthe (?:current )?draft (?:is|should|stands|stays|already)|\b(?:the|both|to) reviewers?\b"
    r"|\byour (?:objection|point)s?\b|我不同意|审稿(?:人|意见)|[保维][留持]原[稿文]"
)
_STATEMENT_END = re.compile(r"[.!](?<!\b[a-z]\.[a-z]\.)(?<!\d\.)\s|[。！]|[^?？\s:：,][ \t\r]*+\n")
_FILLER = frozenset(
    terms(
        "verdict final my i we it this that is not looks sounds good great fine to me all agree "
        "agreed yes too also thanks thank you lgtm no issues objections 结论审核予以通过不暂需修改"
    )
)
_LONGEST_THANKS = 40  # Words.


def without_unchanged(text: str) -> str | None:
    """The rest of `text`, if `UNCHANGED` opens or closes it."""
    if first := _FIRST.match(text):
        return text[first.end() :].strip()
    if last := _LAST.search(text, max(0, len(text) - 60)):
        return text[: last.start() + 1].strip()
    return None


def makes_exception(rest: str) -> bool:
    """Whether `rest` goes on from `UNCHANGED` to say that something did change."""
    return bool(_EXCEPT.match(rest))


def is_thanks(reply: Outline, draft: Outline) -> bool:
    """Whether `reply` is a short thank-you, and no version of `draft`."""
    text = reply.text
    if len(text) >= len(draft.text) or len(reply.words) > _LONGEST_THANKS:
        return False
    if reply.has_fence or reply.is_code or "`" in text or re.search(r"[:：]\s*\S", text):
        return False
    return bool(_THANKS.search(text)) and reply.share_from(draft) < 0.5


def is_handover(reply: Outline, draft: Outline) -> bool:
    """Whether what came with a tool call that ended the turn is only a parting word."""
    short = len(reply.text) < max(50, len(draft.text) / 3)
    return short and not reply.is_rewrite_of(draft) and reply.share_from(draft) < 0.5


def is_only_questions(text: str) -> bool:
    """Whether every sentence of `text` asks something."""
    return text.rstrip('*_)"” ').endswith(("?", "？")) and not _STATEMENT_END.search(text)


def argues(text: str, draft: str) -> bool:
    """Whether `text` talks about the draft or its reviewers, as `draft` itself does not."""
    return bool(_ARGUES.search(text)) and not _ARGUES.search(draft)


def is_bare_verdict(text: str, words: Iterable[str | None]) -> bool:
    """Whether `text` says nothing but one of `words`, with a label or a word of praise."""
    if len(text) > 80:
        return False
    said = set(terms(text))
    verdict = {term for word in words if word for term in terms(word)}
    verdict |= {"approve"} if "approved" in verdict else set()
    given = said & verdict or ("approved" in verdict and re.search("通过|需修改", text))
    return bool(given) and said <= verdict | _FILLER
