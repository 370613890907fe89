"""Where a text holds code, in which tags are only mentioned."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from ._markdown import parse, split_lines

_SPAN = re.compile(r"(?<!`)(`{1,2})(?!`)[^\n]{1,500}?(?<!`)\1(?!`)")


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
    """The matches of `pattern` that are in no fenced block and no code span."""
    matches = list(pattern.finditer(text))
    if matches and ("`" in text or "~~~" in text):
        matches = _outside(matches, [(fence.start, fence.end) for fence in fences(text)])
        matches = _outside(matches, [span.span() for span in _SPAN.finditer(text)])
    return matches


def _outside(matches: list[re.Match[str]], spans: list[tuple[int, int]]) -> list[re.Match[str]]:
    edges = [edge for span in spans for edge in span]
    return [match for match in matches if bisect_right(edges, match.start()) % 2 == 0]
