"""Telling a model's reasoning from a reply that only mentions the tags."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable, Iterator

from ._markdown import code_ranges

OPEN = re.compile(r"<(think|thinking)>", re.I)
END = re.compile(r"</think(?:ing)?>", re.I)
_BLOCK = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.I | re.S)
_TAG = re.compile(r"</?think(?:ing)?>", re.I)
_SPACE = re.compile(r"\s*")
_DOCUMENT_TAG = re.compile(r"</?(?:draft|edit)>", re.I)
_NAMED_BEFORE = (
    r"(?i)(?:\b(?:the|an?|with|and|or|by|at|of|to|in|as|is|before|after|until|tags?|tokens?|uses?"
    r"|emits?|closing|stray) |(?:^|\s)[\"'*_]+|[“‘「(（]|[以用在到和与是为的把将] ?|^[#|].*"
    r"|^ *[-*] )\Z"
)
_NAMED_AFTER = r"[.,;:)”’」，。、；）]| ?(?:tags?\b|tokens?\b|标[签记]|標[籤記])"


def without_reasoning(text: str) -> str:
    """`text` without its blocks of reasoning, whole or with only a closing tag."""
    return without_later_blocks(after_blocks(text[unopened_end(text) :]))


def unopened_end(text: str) -> int:
    """Where reasoning that has no opening tag ends, or 0 if there is none.

    Some chat templates open the block themselves, so only its end is in the reply.
    """
    if not END.search(text) or _BLOCK.match(text):
        return 0
    literal = _literal(text)
    for tag in _TAG.finditer(text):
        if literal(tag.start()):
            continue
        if tag[0][1] != "/":
            return 0
        if not _is_mention(tag):
            return tag.end()
    return 0


def after_blocks(text: str) -> str:
    """`text` after the blocks that open it. One that is not closed runs to the end."""
    end = 0
    while block := _BLOCK.match(text, end):
        end = block.end()
    return text[end:].strip()


def without_later_blocks(text: str) -> str:
    """`text` without the blocks that open a line and are closed. Other tags are its subject."""
    if not OPEN.search(text):
        return text
    literal, kept, start = _literal(text), [], 0
    opened: re.Match[str] | None = None
    for tag in _TAG.finditer(text):
        at = tag.start()
        if not opened:
            opens = tag[0][1] != "/" and (at == start or text[at - 1] == "\n")
            opened = tag if opens and not literal(at) else None
        elif tag[0][2:].lower() == opened[0][1:].lower():
            if not _is_mention(tag) and not _is_mention(opened):
                kept.append(text[start : opened.start()])
                space = _SPACE.match(text, tag.end())
                start = space.end() if space else tag.end()
            opened = None
    return "".join([*kept, text[start:]])


def _is_mention(tag: re.Match[str]) -> bool:
    """Whether the words around `tag` make it part of a sentence."""
    before = tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2]
    after = tag.string[tag.end() : tag.end() + 8]
    if re.search(_NAMED_BEFORE, before) or re.match(_NAMED_AFTER, after):
        return True
    return before[-1:] in ("", " ") and bool(re.match(r" [a-z]", after))


def _literal(text: str) -> Callable[[int], bool]:
    """Tells whether a position is in code, or in a draft or an edit that is marked as such."""
    in_code = _within(code_ranges(text))
    in_document = _within(list(_documents(text, in_code)))
    return lambda at: in_code(at) or in_document(at)


def _documents(text: str, in_code: Callable[[int], bool]) -> Iterator[tuple[int, int]]:
    opened: list[int] = []
    for tag in _DOCUMENT_TAG.finditer(text):
        if tag[0][1] != "/":
            starts_line = text[tag.start() - 1 : tag.start()] in ("", "\n")
            if not in_code(tag.start()) and (starts_line or not _is_mention(tag)):
                opened.append(tag.start())
        elif opened and re.match(r"[ \t\r]*(?:\n|<|$)| [A-Z]", text[tag.end() : tag.end() + 8]):
            yield opened.pop(), tag.end()


def _within(ranges: list[tuple[int, int]]) -> Callable[[int], bool]:
    starts, ends = sorted(start for start, _ in ranges), sorted(end for _, end in ranges)
    return lambda at: bisect(starts, at) > bisect(ends, at)
