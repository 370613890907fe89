"""What counts as a word. A Chinese or Japanese character is one."""

from __future__ import annotations

import re

_CHARACTERS = "\u3005\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_PUNCTUATION = "\u3001-\u3004\u3008-\u303f\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
_WORD = re.compile(rf"[{_CHARACTERS}]|[^\s{_CHARACTERS}{_PUNCTUATION}]+")
_TERM = re.compile(rf"[{_CHARACTERS}]|[^\W_{_CHARACTERS}]+")


def split_words(text: str) -> list[str]:
    """The words of `text`, with the punctuation that touches them."""
    return _WORD.findall(text)


def count_words(text: str) -> int:
    """How many words `text` has."""
    return len(split_words(text))


def terms(text: str) -> list[str]:
    """The words of `text` without case or punctuation, for comparing two texts."""
    return _TERM.findall(text.casefold())
