"""Edits, tags and lines of its prompt that a model has left in a document."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ._code import fences, outside_code
from ._outline import Outline
from ._passages import Passages
from ._words import count_words

_EDIT = re.compile(r"(?i)<edit>\s*+<old>([^<]++)</old>")
# A tag that is used opens or ends its line. One that is mentioned stands in a sentence.
_USED_TAG = re.compile(
    r'(?im)^ {0,3}(?:[-*] |\d++\. )?</?(?:edits?|old|new|turn)(?: from="[^"\n]*+")?>'
    r"(?![ \t]++[a-z]|[,.;:，。、])|(?<! )</(?:edit|old|new)>[ \t\r]*+$|(?<! )</(?:draft|turn)>\Z"
)
_ECHO = re.compile(
    r"(?m)^(?:(?:MUST|NICE) P\d++ \(|The current draft:[ \t\r]*+$|Now reply with your changes as)"
)
_CLOSING = re.compile(r"(?i)(?<! )</(draft|edits?|new|turn)>\Z")
_ENDINGS = (*".!?|>", *"。！？", "```")  # After these, a tag is no part of a sentence.
_CONTEXT = 15  # Characters before an edit, which show that it stands in place of its old text.
_MAX_EDITS = 20  # Each is looked for in all of the draft.
_MAX_CLOSINGS = 4


def without_last_closings(document: str, draft: str) -> str:
    """`document` without the tags at its end that close nothing, and that `draft` lacks."""
    for _ in range(_MAX_CLOSINGS):
        if not (closing := _CLOSING.search(document, max(0, len(document) - 10))):
            break
        rest = document[: closing.start()].rstrip()
        is_opened = f"<{closing[1]}".lower() in rest.lower()
        if is_opened or closing[0] in draft or not rest.endswith(_ENDINGS):
            break
        document = rest
    return document


def holds_edits(document: str, draft: Outline, tagged: bool) -> bool:
    """Whether `document` has an edit that quotes `draft`. Within tags, one in a fence is a sample.

    One word could be quoted by chance, so it counts only in its place: "for <edit><old>90</old>".
    """
    has_samples = tagged and not draft.is_code
    edits = outside_code(_EDIT, document) if has_samples else list(_EDIT.finditer(document))
    passages = Passages(draft.text)
    for edit in edits[:_MAX_EDITS]:
        before = document[max(0, edit.start() - _CONTEXT) : edit.start()]
        sought = edit[1] if count_words(edit[1]) > 1 else before + edit[1]
        if edit[0] not in draft.text and passages.find(sought):
            return True
    return False


def stray_line(document: str, draft: str, tagged: bool) -> str:
    """A line that looks like part of the chat, of a kind that `draft` lacks; empty if none."""
    for pattern in (_USED_TAG, _ECHO) if "<" in document else (_ECHO,):
        if pattern.search(document) and not outside_code(pattern, draft):
            text = _where_stray(document, draft, tagged)
            if found := outside_code(pattern, text):
                start = text.rfind("\n", 0, found[0].start()) + 1
                return text[start:].partition("\n")[0].strip()
    return ""


def stray_in_edits(new_texts: Sequence[str], document: str, draft: str) -> str:
    """The markup that edits of `draft` would bring into `document`, outside code; or nothing."""
    for pattern in (_USED_TAG, _ECHO):
        found = dict.fromkeys(match[0].strip() for match in map(pattern.search, new_texts) if match)
        if not found or outside_code(pattern, draft):
            continue
        has_elements = _is_xml_or_code(document)
        for markup in [*found][:_MAX_EDITS]:
            if has_elements and _is_paired(markup, document):
                continue
            literal = re.compile(re.escape(markup))
            if outside_code(literal, document) and not outside_code(literal, draft):
                return markup
    return ""


def _is_paired(markup: str, document: str) -> bool:
    """Whether `markup` is a tag that `document` both opens and closes."""
    tag = re.search(r"</?(\w+)", markup)
    return bool(tag and re.search(f"<{tag[1]}[ >]", document) and f"</{tag[1]}>" in document)


def _is_xml_or_code(document: str) -> bool:
    return document.startswith("<") or Outline(document).is_code


def _where_stray(document: str, draft: str, tagged: bool) -> str:
    """The text in which such a line would be out of place."""
    if _is_xml_or_code(document):  # XML and strings may hold anything.
        return "\n".join([document.partition("\n")[0], document.rpartition("\n")[2]])
    last = fences(document)[-1:] if draft and not tagged else []
    if last and last[0].end >= len(document) and last[0].content not in draft:
        return f"{document}\n\n{last[0].content}"  # Models put edits in a fence, as any markup.
    return document
