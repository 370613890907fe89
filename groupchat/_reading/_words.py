"""What counts as a word. A Chinese or Japanese character is one."""

from __future__ import annotations

import re
import unicodedata

_CHARACTERS = "\u3005\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_PUNCTUATION = "\u3001-\u3004\u3008-\u303f\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
_WORD = re.compile(rf"[{_CHARACTERS}]|[^\s{_CHARACTERS}{_PUNCTUATION}]+")
_TERM = re.compile(rf"[{_CHARACTERS}]|[^\W_{_CHARACTERS}]+")
_MARKS = {code: " " for code in range(128) if not chr(code).isalnum()}
_NUMERAL = r"[\d〇零一二三四五六七八九十百两]{1,8}"
_LABEL = rf"(?:{_NUMERAL}|[a-z]|[ivx]{{1,6}})"
_NUMBERING = re.compile(
    rf"""[\W_]*?(?:
        第\s?{_NUMERAL}\s?(?:部分|[章节節条條款篇部编編项項步])    # 第二章
      | (?:section|chapter|part|article|step|appendix)\s{_LABEL}(?:\.\d+)*(?![^\W_])
      | [(\[【〔]{_LABEL}[)\]】〕]                                 # (二), (a)
      | \d{{1,3}}(?:\.\d{{1,3}})+(?![\d%])                        # 2.1
      | {_LABEL}(?:[、)]|\.(?![a-z\d]))                           # 二、, IV.
      | (?:\d{{1,3}}|(?!\d){_NUMERAL})(?=[\s:,])                  # 2, but no year
      | \d{{1,3}}\.
    )""",
    re.VERBOSE,
)


def split_words(text: str) -> list[str]:
    """The words of `text`, with the punctuation that touches them."""
    return text.split() if text.isascii() else _WORD.findall(text)


def count_words(text: str) -> int:
    """How many words `text` has. A Chinese or Japanese character is one."""
    return len(split_words(text))


def terms(text: str) -> list[str]:
    """The words of `text` without case or punctuation, for comparing two texts."""
    folded = text.casefold()
    return folded.translate(_MARKS).split() if folded.isascii() else _TERM.findall(folded)


def heading_key(text: str) -> str:
    """A heading without its numbering, case, emphasis and punctuation, for comparing two."""
    circled = re.sub("[\u2460-\u2473]", "1. ", text)
    plain = unicodedata.normalize("NFKC", circled).casefold()
    number = _NUMBERING.match(plain)
    # A heading that is only a number, such as "Chapter 2", keeps it.
    return " ".join(terms(plain[number.end() if number else 0 :]) or terms(plain))
