"""Finding the passage that a reviewer quotes, which is seldom to the letter."""

from __future__ import annotations

import re

from .._reading._words import terms

_ENOUGH = 6  # So many words in a row place a quote whose rest is misremembered.
_LONGEST = 200  # Words of a quote that are looked for.


def find_quote(text: str, quote: str, *, partly: bool = True) -> tuple[int, int] | None:
    """Where `quote` starts and ends in `text` or, if `partly`, where a telling part of it does."""
    quote = quote.strip()
    if not (words := terms(quote)[:_LONGEST]):
        return None
    if (start := text.find(quote)) >= 0:
        return start, start + len(quote)
    tries = [words]
    if partly:
        parts = [terms(part)[:_LONGEST] for part in re.split(r"\.{3}|…", quote)]
        tries += [max(parts, key=len), words[:_ENOUGH], words[-_ENOUGH:]]
    for wanted in dict.fromkeys(map(tuple, tries)):
        if match := re.search(r"[\W_]{0,40}".join(map(re.escape, wanted)), text, re.I):
            return match.span()
    return None
