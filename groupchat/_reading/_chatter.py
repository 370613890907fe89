"""Separating an untagged document from what a model says around it."""

from __future__ import annotations

import re
from itertools import accumulate, takewhile

from ._code import Fence, fences
from ._draft_tags import trim
from ._markdown import split_lines
from ._outline import Outline
from ._remarks import names_changes, tells_of_changes
from ._words import count_words

_NEARLY_ALL = 0.7
_ANNOUNCES = re.compile(r"(?i)\b(?:here(?: is|['’]s| you go)|below is)\b|以下是|下面是|如下")
_OF_THE_WORK = re.compile(
    r"(?i)^\W*+(?:sure|certainly|of course|okay|好的)\b"
    r"|\b(?:revised|updated|rewritten|corrected|draft)\b|修[改订]后|更新后|[草初]稿"
)
_OF_CODE = re.compile(
    r"(?i)\b(?:file|code|module|script|function|class|implementation|solution|program|\w+\.\w{1,3})"
    r"\b|代码|文件"
)
_RULE = r"(?:(?:---+|\*\*\*+)[ \t\r]*+\n\s*+)?"
_LEAD_IN = re.compile(rf"([^\n]{{1,300}}[:：.!。！])\**[ \t\r]*+\n\s*+({_RULE})")
_ONLY_A_LEAD_IN = re.compile(
    r"(?i)\W*+(?:(?:sure|certainly|of course)[!,.] here\b.*"
    r"|(?:revised|updated|corrected) (?:draft|version)\W*:|here are the (?:revised|updated) .*:)"
)
_REPORT = re.compile(
    rf"(?i)\n[ \t\r]*+\n{_RULE}[*_ ]*+(?:(?:key |main )?changes (?:i )?made|summary of (?:the )?"
    r"(?:changes|revisions)|i(?: have|['’]ve)? made the following|修改说明|修改要点)"
)
_OFFER = re.compile(
    rf"(?i)\n[ \t\r]*+\n{_RULE}(?:(?:please )?let me know|i hope this|hope this|feel free to"
    r"|this (?:revised|updated) |如需)[^\n]*+\Z"
)
_OF_CHANGES = re.compile(r"(?i)\b(?:change|edit|revis|adjust|tweak|this helps)|修改|调整")
# What a document may have above its title: markup, or else a banner, a field or an address.
_MARKUP = re.compile(r"\s*+(?:---\s*\n\w+:|\[?!\[|<)")
_BANNER = re.compile(
    r"[>|]|\W*+(?:[A-Z]{4}|(?!Note)[\w ]{1,20}[:：][*_ ]*+\S|.{0,10}(?:[机保秘]密|内部))"
    r"|\w.{0,40}(?<![:：])\n\w.{0,40}(?:\n|\Z)"
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*+\n\s*+")


def split_chatter(text: str, old: Outline) -> tuple[str, str]:
    """The document in `text`, and what is surely a note around it. `old` is the current draft."""
    if fence := _wrapping_fence(text, old):
        return trim(fence.content), _joined(text[: fence.start], text[fence.end :])
    start = _title_at(text, old)
    if not start or _may_belong(text[:start], old):
        start = _after_lead_in(text, old)
    end = _report_at(text, start, old)
    return trim(text[start:end]), _joined(text[:start], text[end:])


def may_hold_chatter(new: Outline, old: Outline) -> bool:
    """Whether what `new` has before or after the text of `old` may be a note."""
    if not old.text:
        return False
    if not old.has_fence and any(
        Outline(fence.content).is_rewrite_of(old) for fence in fences(new.text)
    ):
        return True
    if (title := _title_at(new.text, old)) and not _MARKUP.match(new.text):
        return new.text[:title].strip() not in old.text
    paragraphs = _PARAGRAPH_BREAK.split(new.text)
    if len(paragraphs) < 2 or old.is_code:
        return False
    head, tail = _added(paragraphs[:1], old), _added(paragraphs[:0:-1], old)
    # Chatter ends a reply, so it is not above the last heading.
    section = next((at for at, part in enumerate(tail) if part.startswith("#")), len(tail))
    return any(
        tells_of_changes(part, old.text) or names_changes(part, old.text)
        for part in head + tail[: section + 1]
    )


def _added(paragraphs: list[str], old: Outline) -> list[str]:
    """The first of `paragraphs`, up to one that comes from `old`."""
    return list(takewhile(lambda part: Outline(part).share_from(old) <= 0.5, paragraphs))


def _may_belong(above: str, old: Outline) -> bool:
    """Whether what stands above the title may be part of the document."""
    if _MARKUP.match(above) or above.strip() in old.text:
        return True
    return any(
        part.startswith("#")
        or (_BANNER.match(part) and not (tells_of_changes(part, "") or names_changes(part, "")))
        for part in _PARAGRAPH_BREAK.split(above)
    )


def unwrapped(body: str, old: Outline) -> tuple[str, str]:
    """A tagged document without a fence around all of it, and a lead-in above its title."""
    fence = _wrapping_fence(body, old)
    if fence and fence.end - fence.start == len(body):
        return trim(fence.content), ""
    if fence and _is_the_code(fence, body, old):
        return trim(fence.content), _joined(body[: fence.start], body[fence.end :])
    start = _after_lead_in(body, old)
    if start and tells_of_changes(body[:start], old.text) and start == _title_at(body, old):
        return body[start:], _joined(body[:start])
    return body, ""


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
    if _is_the_code(fence, text, old):
        return fence
    announced = not old.text and _ANNOUNCES.search(before) and count_words(before + after) <= 60
    return fence if announced or fence.end - fence.start >= _NEARLY_ALL * len(text) else None


def _is_the_code(fence: Fence, text: str, old: Outline) -> bool:
    """Whether `fence` holds a source file, so that all around it is talk about that file."""
    if old.text:
        return old.is_code and Outline(fence.content).is_code
    lead = text[: fence.start]
    presents = count_words(lead) <= 40 and _ANNOUNCES.search(lead) and _OF_CODE.search(lead)
    return bool(presents) and Outline(fence.content).is_code


def _only_fence(text: str) -> Fence | None:
    found = [fence for fence in fences(text) if not fence.nested]
    languages = [fence.language.replace("md", "markdown") for fence in found]
    if languages[:1] == ["markdown"] and languages.count("markdown") == 1:
        return _with_inner_blocks(found[0], text)
    return found[0] if len(found) == 1 else None


def _with_inner_blocks(fence: Fence, text: str) -> Fence:
    """Models nest a document's own blocks without making the outer fence longer.

    To Markdown the first inner block then ends the outer one, so the pairs are counted here.
    """
    lines = split_lines(text[fence.start :])
    starts = list(accumulate(map(len, lines), initial=fence.start))
    mark = lines[0].strip().lower().removesuffix(fence.language).strip()
    marked = [(at, line.strip()) for at, line in enumerate(lines) if line.lstrip().startswith(mark)]
    for index in range(1, len(marked), 2):
        (at, line), following = marked[index], marked[index + 1 : index + 2]
        if not line.strip("`~") and (not following or following[0][1].strip("`~")):
            content = text[starts[1] : starts[at]]
            return Fence(fence.start, starts[at + 1], fence.language, content, False)
    return fence


def _title_at(text: str, old: Outline) -> int:
    """Where the draft's title stands in `text`; 0 if it has none, or `text` lacks it."""
    title, _, rest = old.text.lstrip().partition("\n")
    title = title.strip()
    stands_alone = rest[:1] in ("\r", "\n") and not title.endswith((*".,:!", *"。，：！"))
    is_title = title.startswith("#") or (stands_alone and count_words(title) <= 12)
    if not is_title or text.startswith(title) or old.is_code:
        return 0
    at = 0
    for line in split_lines(text):
        if line.strip() == title:
            # What has moved above the title is no chatter.
            return at if Outline(text[:at]).share_from(old) <= 0.5 else 0
        at += len(line)
    return 0


def _after_lead_in(text: str, old: Outline) -> int:
    """Where the document begins after a line such as "Here is the revised policy:"."""
    lead = _LEAD_IN.match(text)
    if not lead or lead[1] in old.text or lead.end() == len(text):
        return 0
    set_apart = lead[2] or text.startswith("#", lead.end())
    announces = lead[1].endswith((":", "：")) and _ANNOUNCES.search(lead[1])
    sure = announces and (set_apart or _OF_THE_WORK.search(lead[1]))
    return lead.end() if sure or _ONLY_A_LEAD_IN.fullmatch(lead[1]) else 0


def _report_at(text: str, start: int, old: Outline) -> int:
    """Where a list of the changes or an offer of more begins; or else the end of `text`.

    A document may end with either, so it takes a lead-in as well to be sure.
    """
    if not start:
        return len(text)
    report = _REPORT.search(text, start) if old.text else None
    if report and not _REPORT.search(old.text) and not Outline(text[report.end() :]).headings:
        document, rest = Outline(text[start : report.start()]), Outline(text[report.start() :])
        if document.is_rewrite_of(old) and rest.share_from(old) <= 0.5:
            return report.start()
    offer = _OFFER.search(text, start)
    if not offer or offer[0].strip() in old.text:
        return len(text)
    sure = offer[0].lstrip().startswith(("---", "***")) or _OF_CHANGES.search(offer[0])
    return offer.start() if sure else len(text)
