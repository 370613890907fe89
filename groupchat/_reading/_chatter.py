"""Separating an untagged document from what a model says around it."""

from __future__ import annotations

import re

from ._code import Fence, fences
from ._draft_tags import trim
from ._markdown import split_lines
from ._outline import Outline
from ._words import count_words

_NEARLY_ALL = 0.7
_ANNOUNCES = re.compile(r"(?i)\b(?:here(?: is|['’]s| you go)|below is)\b|以下是|下面是|如下")
_OF_THE_WORK = re.compile(
    r"(?i)^\W*+(?:sure|certainly|of course|okay|好的)\b"
    r"|\b(?:revised|updated|rewritten|corrected|draft)\b|修[改订]后|更新后|[草初]稿"
)
_RULE = r"(?:(?:---+|\*\*\*+)[ \t\r]*+\n\s*+)?"
_LEAD_IN = re.compile(rf"([^\n]{{1,300}}[:：])\**[ \t\r]*+\n\s*+({_RULE})")
_REPORT = re.compile(
    rf"(?i)\n[ \t\r]*+\n{_RULE}[#*_ ]*+(?:(?:key |main )?changes (?:i )?made|summary of (?:the )?"
    r"(?:changes|revisions)|i(?: have|['’]ve)? made the following|修改说明|修改要点)"
)
_OFFER = re.compile(
    rf"(?i)\n[ \t\r]*+\n{_RULE}(?:(?:please )?let me know|i hope this|hope this|feel free to"
    r"|this (?:revised|updated) |如需)[^\n]*+\Z"
)
_PROSE_END = (*".:!", *"。：！", "---", ":**")


def split_chatter(text: str, old: Outline) -> tuple[str, str]:
    """The document in `text`, and the note around it. `old` is the current draft."""
    if fence := _wrapping_fence(text, old):
        return trim(fence.content), _joined(text[: fence.start], text[fence.end :])
    start = _title_at(text, old) or _after_lead_in(text, old)
    end = _report_at(text, start, old)
    return trim(text[start:end]), _joined(text[:start], text[end:])


def without_fence(body: str, old: Outline) -> str:
    """A tagged document, out of the fence that holds all of it."""
    fence = _wrapping_fence(body, old)
    return trim(fence.content) if fence and fence.end - fence.start == len(body) else body


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, (part.strip().strip("-").strip() for part in parts)))


def _wrapping_fence(text: str, old: Outline) -> Fence | None:
    """The one fenced block that is the document, if there is such a block."""
    fence = _only_fence(text)
    if fence is None or not fence.content.strip():
        return None
    before, after, inside = text[: fence.start], text[fence.end :], Outline(fence.content)
    if old.has_fence and not inside.has_fence:  # A document that has such a block of its own.
        return None
    if old.text and inside.is_rewrite_of(old):
        return fence
    if Outline(before).headings or Outline(before + after).share_from(old) > 0.5:
        return None
    announced = not old.text and _ANNOUNCES.search(before) and count_words(before + after) <= 60
    return fence if announced or fence.end - fence.start >= _NEARLY_ALL * len(text) else None


def _only_fence(text: str) -> Fence | None:
    found = [fence for fence in fences(text) if not fence.nested]
    if found and found[0].language in ("markdown", "md"):
        # Models nest a document's own blocks without making the outer fence longer.
        first = found[0]
        opening = re.compile(r" *(`+|~+).*\n").match(text, first.start)
        assert opening
        *_, last = re.compile(rf"^ *{opening[1]}[`~]*[ \t\r]*$", re.M).finditer(text, opening.end())
        content = text[opening.end() : last.start()]
        if last.start() < first.end or "markdown" not in (one.language for one in found[1:]):
            return Fence(first.start, last.end(), first.language, content, False)
    return found[0] if len(found) == 1 else None


def _title_at(text: str, old: Outline) -> int:
    """Where the draft's title stands in `text`, if only remarks come before it."""
    title, _, rest = old.text.lstrip().partition("\n")
    title = title.strip()
    is_title = title.startswith("#") or (rest[:1] in ("\r", "\n") and count_words(title) <= 12)
    if not is_title or old.is_code or text.startswith((title, "---")):
        return 0
    at = 0
    for line in split_lines(text):
        if line.strip() == title:
            return at if text[:at].rstrip().endswith(_PROSE_END) or _is_list(text[:at]) else 0
        at += len(line)
    return 0


def _is_list(text: str) -> bool:
    return bool(re.search(r"[:：]\**\s*\n\s*(?:[-*]|\d+\.) ", text[:1000]))


def _after_lead_in(text: str, old: Outline) -> int:
    """Where the document begins after a line such as "Here is the revised policy:"."""
    lead = _LEAD_IN.match(text)
    if not lead or lead[1] in old.text or not _ANNOUNCES.search(lead[1]):
        return 0
    set_apart = lead[2] or text.startswith("#", lead.end())
    return (
        lead.end() if lead.end() < len(text) and (set_apart or _OF_THE_WORK.search(lead[1])) else 0
    )


def _report_at(text: str, start: int, old: Outline) -> int:
    """Where a list of the changes or an offer of more help begins; or else the end of `text`."""
    report = _REPORT.search(text, start)
    is_new = report and old.text and not _REPORT.search(old.text)
    if report and is_new and Outline(text[start : report.start()]).is_rewrite_of(old):
        return report.start()
    offer = _OFFER.search(text, start) if start else None
    return offer.start() if offer and offer[0].strip() not in old.text else len(text)
