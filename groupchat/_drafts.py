"""From a model's raw text to a turn: what it says, and whether it is a draft or a verdict."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from ._events import BLOCKED, Verdict
from ._record import Record
from ._verdicts import Verdicts

_THINK = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.I | re.S)
_THOUGHT = re.compile(r"^</think(?:ing)?>[ \t]*$", re.I | re.M)
_UNCHANGED = re.compile(r"\W{0,12}(?:(?i:unchanged)\W*\Z|UNCHANGED[*_`]*\s*[-–—.:(\n])")
# Scripts without spaces are compared by overlapping pairs of characters.
_DENSE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?=([{_DENSE}]{{2}}))|([^\W{_DENSE}]+)")


def spoken(text: str, name: str = "") -> str:
    """`text` without the reasoning that opens it, and without `name`'s label for itself."""
    if "<" in text:
        end = 0
        while block := _THINK.match(text, end):
            end = block.end()
        # Some chat templates open the block themselves, so only its end is in the reply.
        if not end and (block := _THOUGHT.search(text)) and "<think" not in text[: block.start()]:
            end = block.end()
        text = text[end:]
    text = text.strip()
    if name and (label := _label(name).match(text)):
        text = text[label.end() :]
        text = (text.removesuffix("</turn>") if label[0][0] == "<" else text).strip()
    return text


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
        self._held = ""
        self._state = "opening"
        self._sent: list[str] = []

    def __call__(self, piece: str) -> None:
        self.raw.append(piece)
        self._held += piece
        if self._state == "thinking" and ">" not in piece:
            return
        if self._state != "speaking":
            self._held = self._held.lstrip()
            while (block := _THINK.match(self._held)) and "</think" in block[0][-11:].lower():
                if not block[0].endswith(">"):
                    break
                self._held = self._held[block.end() :].lstrip()
            self._state = "thinking" if _THINK.match(self._held) else "opening"
            if self._state == "thinking" or self._undecided(self._held):
                return
            label = _label(self._name).match(self._held)
            self._held = self._held[label.end() if label else 0 :]
            self._state = "speaking"
        if not self._sent:
            self._held = self._held.lstrip()
        # Trailing space, and what may become a closing tag, wait for the next piece.
        tag = self._held.rfind("<", -16)
        closing = tag >= 0 and "</turn>".startswith(self._held[tag:].rstrip())
        ready = (self._held[:tag] if closing else self._held).rstrip()
        if ready:
            self._held = self._held[len(ready) :]
            self._sent.append(ready)
            self._send(ready)

    def _undecided(self, text: str) -> bool:
        bare, name = text.lstrip("*_[").casefold(), self._name.casefold()
        might = text.startswith("<") or name.startswith(bare[: len(name)])
        return might and len(text) < len(name) + 16

    def close(self, text: str) -> None:
        """Send what is left of the final `text`: all of it, if the model did not stream."""
        sent = "".join(self._sent)
        if text.startswith(sent) and text != sent:
            self._send(text[len(sent) :])


def classify(
    record: Record,
    verdicts: Verdicts,
    speaker: str,
    text: str,
    truncated: bool = False,
    given: Verdict | None = None,
) -> tuple[bool, Verdict | None]:
    """Whether `speaker`'s next turn is a new draft, and its verdict, unless that is `given`."""
    if truncated or not text.strip() or text.startswith(BLOCKED):
        return False, None
    if speaker in record.team.drafters:
        scope = record.phase or record.run
        praised = bool(record.approved_by) and not record.disputed and speaker in scope.spoken
        return not (_UNCHANGED.match(text) or (praised and is_aside(record, text))), None
    others = [name for name in record.team.agents if name != speaker]
    verdict = given or verdicts.read(text, speaker=speaker, others=others)
    # What the reviewer has just read was cut off, and is not the draft that they would approve.
    return False, None if verdict == "approved" and record.cut_off else verdict


def is_aside(record: Record, text: str) -> bool:
    """Whether `text` is a remark and no version of the current draft."""
    if record.draft is None:
        return False
    said, draft = _words(text), _words(record.draft.text)
    known = set(draft)
    if not said or sum(word not in known for word in said) * 2 > len(said):
        return True
    # A long draft holds most words of any short thank-you, though not in that order.
    if not 3 <= len(said) <= min(25, len(draft) / 4):
        return False
    pairs = set(pairwise(draft))
    return sum(pair in pairs for pair in pairwise(said)) * 3 < len(said) - 1


def _words(text: str) -> list[str]:
    return [pair or word for pair, word in _WORD.findall(text.casefold())]
