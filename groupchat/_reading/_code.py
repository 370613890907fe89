"""Where a text holds code, in which tags are only mentioned."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from ._markdown import code_ranges, parse, split_lines

_OPENS = re.compile(r"(?<![^\r\n]) {0,3}(?:```[^`\r\n]*+[\r\n]|~~~)")


@dataclass(frozen=True)
class Fence:
    """A closed fenced block: `text[start:end]`, with the fence lines."""

    start: int
    end: int
    language: str
    content: str
    nested: bool


def fences(text: str) -> list[Fence]:
    """The fenced blocks of `text`. One that is never closed is left out."""
    if "```" not in text and "~~~" not in text:
        return []
    lines = split_lines(text)
    offsets = [0, *accumulate(map(len, lines))]
    found = []
    for token in parse(text):
        if token.type == "fence" and token.map:
            first, end = token.map
            closer = lines[end - 1].strip(" \t\r\n>")
            if end - first > 1 and closer.startswith(token.markup) and not closer.strip("`~"):
                content = text[offsets[first + 1] : offsets[end - 1]]
                language = token.info.strip().lower()
                found.append(
                    Fence(offsets[first], offsets[end], language, content, token.level > 0)
                )
    return found


def outside_code(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The matches of `pattern` that are in no block or span of code."""
    matches = list(pattern.finditer(text))
    ranges = code_ranges(text) if matches else []
    if ranges and _OPENS.match(text, ranges[-1][0]):  # A fence that is left open hides nothing.
        ranges = ranges if ranges[-1][1] in (one.end for one in fences(text)) else ranges[:-1]
    edges = [edge for span in ranges for edge in span]
    return [match for match in matches if bisect_right(edges, match.start()) % 2 == 0]
