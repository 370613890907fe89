"""What a model's raw text says: no reasoning, and no label for itself. Whole, or piece by piece."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from ._reasoning import END, OPEN, after_blocks, unopened_end, without_later_blocks

_OPEN_NEXT = re.compile(r"\s*<(think|thinking)>", re.I)
_TAGS = ("</turn>", "<thinking>", "</thinking>")


def spoken(text: str, name: str = "") -> str:
    """`text` without its reasoning, and without `name`'s label for itself."""
    tagged = "<" in text
    text = after_blocks(text[unopened_end(text) :]) if tagged else text.strip()
    head = text[: len(name) + 8]  # A label's colon is within this, and the pattern is slow.
    if name and (tagged or ":" in head or "：" in head) and (label := _label(name).match(text)):
        text = after_blocks(text[label.end() :])
        text = text.removesuffix("</turn>") if label[0][0] == "<" else text
    return (without_later_blocks(text) if tagged else text).strip()


@lru_cache(256)
def _label(name: str) -> re.Pattern[str]:
    name = re.escape(name)
    return re.compile(
        rf'<turn from="{name}">|(\*\*|__)?\[?{name}\]?(?(1)(?:[:：]\1|\1 ?[:：])| ?[:：])', re.I
    )


class Streamer:
    """Passes on pieces of a reply so that they add up to `spoken(reply)`.

    Reasoning with no opening tag is known for what it is only at its end. What has been passed on
    by then is followed by a blank line, and the whole of `spoken(reply)`.
    """

    def __init__(self, name: str, send: Callable[[str], None]) -> None:
        self.raw: list[str] = []
        self._name, self._send = name, send
        self._held: list[str] = []
        self._sent: list[str] = []
        self._closing: re.Pattern[str] | None = None  # What ends the reasoning that is under way.
        self._labelled = self._speaking = self._mute = self._ended = False

    def __call__(self, piece: str) -> None:
        self.raw.append(piece)
        self._held.append(piece)
        if self._mute or not piece.strip():
            return
        text = "".join(self._held)
        if not self._speaking:
            text = self._open(text)
        if self._speaking and not self._ended and (end := END.search(text)):
            if len(text[end.end() :].strip()) < 8:  # What follows may show it to be a mention.
                self._held = [text]
                return
            text = self._after_unopened(text)
        ready = self._ready(text) if self._speaking and not self._mute else ""
        self._held = [text[len(ready) :]]
        if ready:
            self._sent.append(ready)
            self._send(ready)

    def _ready(self, text: str) -> str:
        """As much of `text` as is sure to be spoken."""
        # Trailing space, and what may become a tag, wait for the next piece. After a tag
        # that may open more reasoning, all waits for the end.
        tag = text.rfind("<", -16)
        begun = text[tag:].rstrip().lower()
        if later := OPEN.search(text):
            self._mute, tag = True, later.start()
        elif tag < 0 or not any(name.startswith(begun) for name in _TAGS):
            tag = len(text)
        return text[:tag].rstrip()

    def _after_unopened(self, text: str) -> str:
        """Start afresh if the closing tag in `text` ends reasoning. If unsure, wait for the end."""
        raw, self._ended = "".join(self.raw), True
        end = unopened_end(raw)
        # A draft or a span of code that is still open would make the tag its subject.
        if not end or end != unopened_end(f"{raw} ` `` \n</draft>"):
            self._mute = True
            return text
        self._break()
        self._speaking = self._labelled = False
        return self._open(raw[end:])

    def _break(self) -> None:
        if self._sent:
            self._sent = []
            self._send("\n\n")

    def _open(self, text: str) -> str:
        """Drop the reasoning and the label that open `text`, as far as that can be told yet."""
        at = 0  # Not a slice, which would copy the rest once for each block.
        while True:
            if self._closing:
                if not (end := self._closing.search(text, at)):
                    return text[at:][-16:]
                at, self._closing = end.end(), None
            if tag := _OPEN_NEXT.match(text, at):
                at, self._closing = tag.end(), re.compile(f"</{tag[1]}>", re.I)
                continue
            text, at = text[at:].lstrip(), 0
            if self._undecided(text):
                return text
            if self._labelled or not (label := _label(self._name).match(text)):
                self._speaking = True
                return text
            at, self._labelled = label.end(), True

    def _undecided(self, text: str) -> bool:
        bare, name = text.lstrip("*_[").casefold(), self._name.casefold()
        might = text.startswith("<") or name.startswith(bare[: len(name)])
        return might and len(text) < len(name) + 16

    def close(self, text: str) -> None:
        """Send what is left of the final `text`: all of it, if the model did not stream."""
        sent = "".join(self._sent)
        if not text.startswith(sent):
            if not END.search("".join(self.raw)):
                return
            self._break()
            sent = ""
        if text != sent:
            self._send(text[len(sent) :])
