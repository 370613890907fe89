"""Telling edits and tags that a model has left in a document from the document's own."""

from __future__ import annotations

import re

from ._code import outside_code
from ._outline import Outline
from ._words import count_words

# An edit that is meant opens a line or has lines to itself. One that is mentioned is in a sentence.
EDIT_LINE = re.compile(
    r"(?im)^ {0,3}(?:<edits?>[ \t\r]*+(?:<|$)|<old>[^<]*+</old>\s*+<new)"
    r"|<edit>[ \t\r]*+\n[^<]*+^</edit>"
)
_TURN_LINE = re.compile(r'(?m)^<turn from="[^"\n]{1,200}">')
_QUOTE = re.compile(r"(?i)<old>([^<]++)</old>")
_CLOSING = re.compile(r"(?i)</(draft|edit|turn)>")
_CONTEXT = 15  # Characters before an edit, which show that it stands in place of its old text.
_MAX_QUOTES = 20  # Each is looked for in all of the draft.


def without_last_closings(document: str) -> str:
    """`document` without the tags on its last lines that close nothing in it."""
    opened = {name.lower() for name in re.findall(r"(?i)<(draft|edit|turn)\b", document)}
    end = len(document)
    while (start := document.rfind("\n", 0, end)) > 0:
        line = document[start:end].strip()
        closing = _CLOSING.fullmatch(line)
        if line and (not closing or closing[1].lower() in opened):
            break
        end = start
    return document[:end].rstrip() if document[end:].strip() else document


def has_stray_markup(document: str, draft: Outline, tagged: bool) -> bool:
    """Whether `document` uses markup that the current `draft` does not."""
    old = draft.text
    if "<" not in document:
        return False
    if tagged and draft.is_code:  # Its strings may hold anything.
        return document.rstrip().lower().endswith(("</edit>", "</edits>", "</new>"))
    if outside_code(_TURN_LINE, document) and not _TURN_LINE.search(old):
        return True
    if not old or old.lstrip().startswith("<") or outside_code(EDIT_LINE, old):
        return False  # There is nothing to edit yet, or such elements may be the document's own.
    return bool(outside_code(EDIT_LINE, document)) or _quotes_the_draft(document, old, tagged)


def _quotes_the_draft(document: str, old: str, tagged: bool) -> bool:
    """Whether an edit names text of `old`. Within the tags, one in code is an example."""
    quotes = outside_code(_QUOTE, document) if tagged else list(_QUOTE.finditer(document))
    for quote in quotes[:_MAX_QUOTES]:
        before = document[max(0, quote.start() - _CONTEXT) : quote.start()].removesuffix("<edit>")
        sought = quote[1] if count_words(quote[1]) > 1 else before + quote[1]
        if sought in old and quote[0] not in old:
            return True
    return False
