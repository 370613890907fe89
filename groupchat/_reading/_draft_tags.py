"""Finding the `<draft>` tags of a reply, and telling them from a document's mention of them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from ._code import fences, outside_code

TAG = re.compile(r"<(/?)draft(?: [^<>\n]{0,80})?>", re.I)
_EDIT = re.compile(r"<edit>\s*+<old>", re.I)
_SENTENCE_GOES_ON = re.compile(r"[ \t]++[a-z(<]|[,.;:)'\"，。、]|[ \t]*+(?:标签|标记|和|与)")
_NEAR = 200  # Characters. This much of a tag's line is enough to tell how the tag is used.


@dataclass(frozen=True)
class Tagged:
    """What stands inside a reply's tags, what stands outside, and what is wrong with them."""

    body: str
    note: str
    fault: Literal["empty", "unclosed", "several", "edits"] | None = None
    inline: bool = False  # The opening tag stands within a line of other text.


def find_draft(text: str, current: str = "") -> Tagged | None:
    """The tagged document in `text`, if any. `current` is the draft that it may replace."""
    if not TAG.search(text):
        return None
    opening = next((tag for tag in outside_code(TAG, text) if _opens(tag)), None)
    if opening is None:
        return _in_fence(text, current) or _unopened(text, current)
    before, rest = text[: opening.start()], text[opening.end() :]
    inline = bool(_line_before(opening))
    tags = outside_code(TAG, rest)
    closings = [tag for tag in tags if tag[1]]
    if not closings:
        mentioned = inline and (_line_after(opening) or "<draft" in current)
        return None if mentioned else Tagged(trim(rest), _note(before), "unclosed")
    if any(map(_is_alone, closings)):
        closings = [tag for tag in closings if not _follows_a_word(tag)]
    closing = next((tag for tag in reversed(closings) if _at_edge(tag)), closings[-1])
    body, note = trim(rest[: closing.start()]), _note(before, rest[closing.end() :])
    if not body:
        return Tagged(body, note, "empty")
    if _reopens(tags) and TAG.findall(body) != TAG.findall(current):
        return Tagged("", without_tags(text), "several")
    return Tagged(body, note, "edits" if outside_code(_EDIT, note) else None, inline)


def trim(body: str) -> str:
    """`body` without the blank lines around it. An indented first line stays indented."""
    body = body.rstrip()
    start = len(body) - len(body.lstrip())
    newline = body.rfind("\n", 0, start)
    return body[newline + 1 :] if newline >= 0 else body[start:]


def without_tags(text: str) -> str:
    """`text` without the tags, except in code."""
    pieces, at = [], 0
    for tag in outside_code(TAG, text):
        pieces.append(text[at : tag.start()])
        at = tag.end()
    return "".join([*pieces, text[at:]]).strip()


def _note(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip(" \t\r\n*_"))


def _line_before(tag: re.Match[str]) -> str:
    near = tag.string[max(0, tag.start() - _NEAR) : tag.start()]
    return near.rpartition("\n")[2].strip(" \t*_")


def _line_after(tag: re.Match[str]) -> str:
    return tag.string[tag.end() : tag.end() + _NEAR].partition("\n")[0].strip(" \t\r*_")


def _at_edge(tag: re.Match[str]) -> bool:
    return not _line_before(tag) or not _line_after(tag)


def _is_alone(tag: re.Match[str]) -> bool:
    return not _line_before(tag) and not _line_after(tag)


def _follows_a_word(tag: re.Match[str]) -> bool:
    return _line_before(tag)[-1:].isalnum() and tag.string[tag.start() - 1] == " "


def _opens(tag: re.Match[str]) -> bool:
    """Whether `tag` opens a document, and is not a word in a sentence."""
    text = tag.string
    if tag[1]:
        return False
    introduced = _line_before(tag).endswith((*":.!?", *"：。！？"))
    if (introduced or tag.start() == 0) and text[-20:].rstrip().lower().endswith("</draft>"):
        return True
    if _SENTENCE_GOES_ON.match(text, tag.end()) and not text.startswith('"', tag.end()):
        return False
    return introduced or _at_edge(tag)


def _reopens(tags: list[re.Match[str]]) -> bool:
    """Whether the document ends among these tags, and another begins."""
    depth = 1
    for tag in tags:
        if not tag[1]:
            if depth == 0 and _opens(tag):
                return True
            depth += depth > 0
        elif depth > 1 or _at_edge(tag):
            depth = max(0, depth - 1)
    return False


def _in_fence(text: str, current: str) -> Tagged | None:
    """Tags that a model has put in a code fence, as it would any markup."""
    for fence in fences(text):
        content = fence.content.strip()
        around = _note(text[: fence.start], text[fence.end :])
        if TAG.match(content) and len(content) > len(around) and content not in current:
            if not (inner := find_draft(content, current)):
                return None
            return Tagged(inner.body, _note(around, inner.note), inner.fault)
    return None


def _unopened(text: str, current: str) -> Tagged | None:
    """A document that has only its closing tag."""
    tags = outside_code(TAG, text)
    if len(tags) != 1 or not tags[0][1] or "</draft" in current:
        return None
    if _line_after(tag := tags[0]) or _follows_a_word(tag):
        return None
    return Tagged(trim(text[: tag.start()]), _note(text[tag.end() :]), "unclosed")


class TagFilter:
    """Takes the tags out of a reply that arrives in pieces."""

    def __init__(self) -> None:
        self._held, self._last = "", "\n"

    def feed(self, piece: str) -> str:
        """What can be shown now. What may become a tag waits for the next piece."""
        text = self._held + piece
        start = text.rfind("<", -90)
        begun = text[start:].lower().replace("</", "<")
        waits = start >= 0 and ">" not in begun and "\n" not in begun
        waits = waits and ("<draft".startswith(begun) or begun.startswith("<draft "))
        ready, self._held = (text[:start], text[start:]) if waits else (text, "")
        return self._shown(ready)

    def flush(self) -> str:
        """What was still waiting at the reply's end."""
        held, self._held, self._last = self._held, "", "\n"
        return held

    def _shown(self, ready: str) -> str:
        text = self._last + ready
        shown = TAG.sub(lambda tag: tag[0] * (text[tag.start() - 1] == "`"), text)[1:]
        self._last = shown[-1:].replace("<", " ") or self._last
        return shown
