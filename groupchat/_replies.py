"""What a model's raw text says: no reasoning, and no label for itself. Whole, or piece by piece."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

_OPEN = re.compile(r"<(think|thinking)>", re.I)
_OPEN_NEXT = re.compile(r"\s*<(think|thinking)>", re.I)
_BLOCK = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.I | re.S)
_LONE_END = re.compile(r"^</think(?:ing)?>[ \t]*$", re.I | re.M)
# Later in a reply, the tag may be its subject. A block there opens a line, outside code, and ends.
_LATER = re.compile(
    r"^```.*?(?:^```|\Z)|^<(think|thinking)>.*?(?:(</\1>\s*)|\Z)", re.I | re.M | re.S
)


def spoken(text: str, name: str = "") -> str:
    """`text` without its reasoning, and without `name`'s label for itself."""
    tagged = "<" in text
    # Some chat templates open the block themselves, so only its end is in the reply.
    if tagged and (end := _LONE_END.search(text)) and not _OPEN.search(text, 0, end.start()):
        text = text[end.end() :]
    text = _after_thinking(text) if tagged else text.strip()
    head = text[: len(name) + 8]  # A label's colon is within this, and the pattern is slow.
    if name and (tagged or ":" in head or "：" in head) and (label := _label(name).match(text)):
        text = _after_thinking(text[label.end() :])
        text = text.removesuffix("</turn>") if label[0][0] == "<" else text
    if tagged:
        text = _LATER.sub(lambda found: "" if found[2] else found[0], text)
    return text.strip()


def _after_thinking(text: str) -> str:
    end = 0
    while block := _BLOCK.match(text, end):
        end = block.end()
    return text[end:].strip()


@lru_cache(256)
def _label(name: str) -> re.Pattern[str]:
    name = re.escape(name)
    return re.compile(
        rf'<turn from="{name}">|(\*\*|__)?\[?{name}\]?(?(1)(?:[:：]\1|\1 ?[:：])| ?[:：])', re.I
    )


class Streamer:
    """Passes on pieces of a reply so that they add up to `spoken(reply)`."""

    def __init__(self, name: str, send: Callable[[str], None]) -> None:
        self.raw: list[str] = []
        self._name, self._send = name, send
        self._held: list[str] = []
        self._sent: list[str] = []
        self._closing: re.Pattern[str] | None = None  # What ends the reasoning that is under way.
        self._labelled = self._speaking = self._mute = False

    def __call__(self, piece: str) -> None:
        self.raw.append(piece)
        self._held.append(piece)
        if self._mute or not piece.strip():
            return
        text = "".join(self._held)
        if not self._speaking:
            text = self._open(text)
        ready = ""
        if self._speaking:
            # Trailing space, and what may become a tag, wait for the next piece. After a tag
            # that may open more reasoning, all waits for the end.
            tag = text.rfind("<", -16)
            begun = text[tag:].rstrip().lower()
            if later := _OPEN.search(text):
                self._mute, tag = True, later.start()
            elif tag < 0 or not ("</turn>".startswith(begun) or "<thinking>".startswith(begun)):
                tag = len(text)
            ready = text[:tag].rstrip()
        self._held = [text[len(ready) :]]
        if ready:
            self._sent.append(ready)
            self._send(ready)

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
        if text.startswith(sent) and text != sent:
            self._send(text[len(sent) :])
