"""Dividing a text that does not fit a model's window. Every character is in exactly one part."""

import re
from collections.abc import Sequence

from .._chat import GroupChat
from .._config._agent import has_model
from .._core._files import most_tokens
from .._core._model import File
from .._core._model_info import ModelInfo
from .._core._tokens import estimate_tokens, measure

_SHORTEST = 300  # Characters. Less than this could not be judged.
_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)
_NOT_SPACE = re.compile(r"\S")
_HEADING = re.compile(r"^(#{1,6})[ \t]+\S.*", re.M)
# Where a part may end, the best first: outside code, and then anywhere.
_BETWEEN_BLOCKS = (r"\n(?=#{1,2} )", r"\n(?=#{1,6} |\[Page \d+\]\n)", r"\n[ \t]*\n(?=\S)")
_ANYWHERE = (r"\n", r"[.!?] +|[。！？]", r" ")


def room_for(text: str, team: GroupChat, task: str, files: Sequence[File], fix: bool) -> int:
    """How many characters of `text` leave every agent room to answer, by the known windows."""
    fixed, least = _tokens(task) + _tokens_of(files), shortest(files)
    share = 0.4 if fix else 0.65  # A drafter reads the reviews too, and may send the whole again.
    most, rate = len(text), len(text) / max(1, _tokens(text))
    for role in (role for stage in team._stages.values() for role in stage.roles.values()):
        agent = role.agent
        if not has_model(agent) or (role.drafts and not fix):
            continue
        if window := ModelInfo.of(team._model(agent.model, agent.name)).context_size:
            left = window - fixed - _tokens(role.request.system)
            most = min(most, max(least, int(left * share * rate)))
    return most


def shortest(files: Sequence[File]) -> int:
    """The lowest limit on a part. Each pays for all of `files`, so it is a twentieth of them."""
    return max(_SHORTEST, _tokens_of(files) * 4 // 20)


def split(text: str, span: range, most: int) -> list[range]:
    """`span` of `text` in parts of at most `most` characters, cut at headings where possible."""
    part, ends = text[span.start : span.stop], [0]
    masked, length = _without_code(part), len(part.rstrip())
    # White space at either end is not counted, so that no part is blank.
    while (first := _NOT_SPACE.search(part, ends[-1])) and length - first.start() > most:
        ends.append(_best_cut(part, masked, first.start() + most // 3, first.start() + most))
    return [
        range(span.start + start, span.start + stop)
        for start, stop in zip(ends, [*ends[1:], len(part)], strict=True)
    ]


def outline(text: str, most: int) -> str:
    """The headings in about `most` characters. The lowest levels make way first."""
    found = [(len(match[1]), match[0][:100]) for match in _HEADING.finditer(_without_code(text))]
    levels = sorted({level for level, _ in found}, reverse=True)
    lines = ""
    for deepest in levels:
        shown = [line for level, line in found if level <= deepest]
        if lines and len(shown) < 2:  # The title alone says less than the first of the rest.
            break
        if len(lines := "\n".join(shown)) <= most:
            return lines
    return lines and lines[:most].rpartition("\n")[0] + "\n[More headings follow.]"


def _best_cut(text: str, masked: str, least: int, most: int) -> int:
    for source, patterns in ((masked, _BETWEEN_BLOCKS), (text, _ANYWHERE)):
        for pattern in patterns:
            if ends := [match.end() for match in re.compile(pattern).finditer(source, least, most)]:
                return ends[-1]
    return most


def _without_code(text: str) -> str:
    return _FENCED.sub(lambda match: "`" * len(match[0]), text)


def _tokens_of(files: Sequence[File]) -> int:
    return sum(
        _tokens(file.data.decode()) if file.media_type == "text/plain" else most_tokens(file)
        for file in files
    )


def _tokens(text: str) -> int:
    return estimate_tokens(measure(text))
