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
_TELLS_OF_CHANGES = re.compile(
    r"(?i)\bI(?:['’]ve| have)?(?: also| now)? (?:changed|fixed|revised|updated|corrected|added"
    r"|removed|replaced|rewr\w+|shortened|addressed|made (?:the|these|a few))\b"
    r"|(?-i:UNCHANGED)"
    r"|\bhere(?: is|['’]s) (?:the|my|an?) (?:revised|updated|corrected|new)\b"
    r"|\b(?:let me know (?:if|wh)|hope this helps|would you like me|good (?:catch|point))"
    r"|\bas (?:requested|you (?:asked|suggested))\b|^\W*+(?:sure|certainly|of course|done)[!,.]"
    r"|我?已(?:经|按.{0,8})?(?:修改|更正|调整)|修[改订]后的|如需.{0,6}(?:修改|调整)|^好的"
)
_NEW_VERSION = re.compile(r"(?i)\b(?:revised|updated|corrected|rewritten) (?:draft|version|text)\b")
_CHANGES_LABEL = re.compile(
    r"(?i)(?:[\W_]*+(?:\w+ ){0,2}?(?:change[sd]|revisions|edits|fixes|change(?=:))(?: \w+){0,2}"
    r"|\W*+\w{0,4}(?:修改|改动|修订|变更)\w{0,2})[*_]*+(?:[:：]|[ \r]*+(?:\n|\Z))"
)
_I = re.compile(r"\bI\b|我(?!们)")
_THE_WORK = re.compile(
    r"(?i)\b(?:chang|revis|edit|rewrit|draft|word(?:ing|s)?\b|approval|feedback|comments?\b"
    r"|clarif|request)|[改稿]|意见"
)
_DECLINES = re.compile(
    r"(?i)\bI(?: can(?:not|['’]t)| won['’]t|(?: am|['’]m) (?:unable|not able) to)"
    r" (?:help|assist|comply|do th|write|provide|fulfil|make th|translate|create)|\bas an AI\b"
    r"|我(?:无法|不能)(?:帮|协助|提供|完成|满足)"
)
_NEEDS_NOTHING = re.compile(
    r"(?i)\bno (?:\w+ )?(?:changes?|edits?|revisions?) (?:\w+ )?(?:necessary|needed|required)"
    r"|\bnothing (?:needs )?(?:to )?(?:chang|fix)"
    r"|\b(?:correct|fine|accurate|good) as (?:written|it)"
    r"|(?:不需要|无需|不用)修?改"
)
_STATEMENT_END = re.compile(r"[.!](?<!\b[a-z]\.[a-z]\.)(?<!\d\.)\s|[。！]|[^?？\s:：,][ \t\r]*+\n")
_FILLER = frozenset(
    terms(
        "verdict final my i we it this that is not looks sounds good great fine to me all agree "
        "agreed yes too also thanks thank you lgtm no issues objections "
        "nice work job well done excellent perfect have has nothing add more else further from "
        "here and so a very lovely solid concerns comments with ship 很好没有问题意见同意我的 "
        "结论审核予以通过不暂需修改"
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


def tells_of_changes(text: str, draft: str) -> bool:
    """Whether `text` speaks of having revised something, in words that `draft` lacks."""
    return any(said[0] not in draft for said in _TELLS_OF_CHANGES.finditer(text))


def names_changes(text: str, draft: str) -> bool:
    """Whether `text` has a label such as "What changed" or "Revised draft" that `draft` lacks."""
    label = _CHANGES_LABEL.match(text) or _NEW_VERSION.search(text)
    return label is not None and label[0].strip() not in draft


def declines(reply: Outline) -> bool:
    """Whether `reply` is a short refusal of the task."""
    return len(reply.text) < 600 and bool(_DECLINES.search(reply.text))


def may_be_remark(reply: Outline, draft: Outline) -> bool:
    """Whether a short `reply` speaks to the chat, in a voice or a form that `draft` has not."""
    text = reply.text
    if not reply.is_short or reply.is_code or reply.share_from(draft) > 0.5:
        return False
    if draft.is_code and text.endswith((".", "。")) and not reply.has_fence:
        return True
    if _NEEDS_NOTHING.search(text) or declines(reply) or tells_of_changes(text, draft.text):
        return True
    personal = _I.search(text) and not (draft.is_short and _I.search(draft.text))
    return bool(personal and (_THE_WORK.search(text) or not draft.is_short))


def is_bare_verdict(text: str, words: Iterable[str | None]) -> bool:
    """Whether `text` says nothing but one of `words`, with a label or a word of praise."""
    if len(text) > 80:
        return False
    said = set(terms(text))
    verdict = {term for word in words if word for term in terms(word)}
    verdict |= {"approve"} if "approved" in verdict else set()
    given = said & verdict or ("approved" in verdict and re.search("通过|需修改", text))
    return bool(given) and said <= verdict | _FILLER
