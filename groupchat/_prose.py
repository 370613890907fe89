"""What the author of a reply says in their own voice: no reasoning, code or quotation.

Text here is case-folded, which leaves capitals free to be markers: `A` is the approving word,
`R` the revising word and `Q` something that was quoted.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

# Patterns are strings, compiled on first use, so that importing costs nothing. Each must stay
# linear: an unclosed block runs to the end, and a quotation stops at the next opening mark.
regex = cache(re.compile)

REPORTED = (
    r"\b(?:sa(?:id|ys?|ying)|wr(?:ote|ites?)|repl(?:y|ied|ies)|respond\w*|ended|ends? with|reads"
    r"|previous\w*|earlier|prior|last (?:round|time|review)|example|sample|template|format|schema"
    r"|e\.g|returns?|prints?|outputs?|expected|would|will|should|told|gave|according|hypothetical"
    r"|exemple|précédent\w*|dit|écrit|beispiel\w*|schrieb|sagte|ejemplo|dijo)\b"
    r"|例如|示例|格式|说|写道|回复|上一?[轮次]|之前"
)

_REASONING = r"think|thinking|thought|reasoning|reflection|scratchpad|analysis"
_HIDDEN = rf"(?s)<(?:!--.*?(?:-->|\Z)|({_REASONING})(?: [^<>]*+)?>.*?(?:</\1>|\Z))"
_QUOTING_TAG = r"(?s)<(code|pre|blockquote|q|del|s|strike)(?: [^<>]*+)?>.*?(?:</\1>|\Z)"
_PLAIN_TAG = r"</?(?:b|i|u|p|em|strong|span|div|br|h\d|verdict|answer)(?: [^<>]*+)?/?>"
_FENCE = r"(?ms)(```++|~~~++)[^`\n]*+\n(.*?)(?:^[ \t>]*+\1[`~]*+[ \t]*+$|\Z)"
_JSON = r'\{\s*+(?=")(?:"(?:[^"\\]|\\.)*+"|[\s\d{}\[\],:.+-]|true|false|null)*+'
_VERDICT_KEYS = ("verdict", "final_verdict", "final verdict", "finalverdict", "decision")
_QUOTATION = (
    r'"(?<![a-z0-9]")[^"]*+"|“[^“”]*+”|„[^„“”]*+[“”]|«[^«»]*+»|»[^«»\n]*+«|「[^「」]*+」'
    r"|『[^『』]*+』|‘[^‘’\n]*+’|``[^`\n]++``|`[^`\n]++`|~~[^~]++~~"
)
_QUOTED_LINE = r"(?:\s*+(?:[-*] )?>|(?: {4}|\t)\s*+(?![-*+•] |\d+[.)] ))"
_NAME_TAG = r"([\s#*_>|\[(@+•\d.-]*+)([^:：*\]|(—–]{1,60}+)(?:\([^()]*+\))?[*\]_ ]*+(.?)"


def own_lines(text: str, speaker: str | None, others: frozenset[str]) -> list[str]:
    """The non-blank lines of `text`, with `Q` in place of all that the author only cites."""
    if "<" in text:
        text = regex(_HIDDEN).sub("", text)
        # Some chat templates open the reasoning block themselves, so only its end is in the reply.
        text = regex(rf"</(?:{_REASONING})>").split(text)[-1]
        text = regex(_PLAIN_TAG).sub(" ", regex(_QUOTING_TAG).sub("Q", text))
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "```" in text or "~~~" in text:
        text = regex(_FENCE).sub(_unfence, text)
    if "{" in text:
        text = regex(_JSON).sub(_json_fields, text)
    text = regex(_QUOTATION).sub(_unquote, text)
    lines = [
        "Q." if line[0] in " \t>-*" and regex(_QUOTED_LINE).match(line) else line
        for line in text.split("\n")
        if line.strip()
    ]
    if others and any(name in text for name in others):
        return list(_without_others(lines, speaker, others))
    return lines


def _unfence(block: re.Match[str]) -> str:
    body = block[2].strip()
    return body if body.endswith("}") and regex(_JSON).fullmatch(body) else "Q."


def _json_fields(run: re.Match[str]) -> str:
    """Rewrite JSON objects as labelled lines, keeping only top-level fields that judge."""
    import json

    before = run.string[max(0, run.start() - 200) : run.start()].rstrip().rpartition("\n")[2]
    after = run.string[run.end() : run.end() + 200].partition("\n")[0]
    is_sample = regex(REPORTED).search(f"{before} {after}") or (
        before.endswith(":") and not regex(r"\b(?:my|review|verdict|assessment)\b").search(before)
    )
    source, end, lines = run[0], 0, []
    decoder = json.JSONDecoder(object_pairs_hook=list, strict=False)  # Keeps duplicate keys.
    try:
        while not is_sample and source.startswith("{", end):
            fields, end = decoder.raw_decode(source, end)
            for key, value in fields:
                if key in _VERDICT_KEYS and isinstance(value, str):
                    lines.append("verdict: " + " ".join(value.split()))
                elif key == "A" and value is False:
                    lines.append("not A")
            end = regex(r"\s*").match(source, end).end()  # type: ignore[union-attr]
    except (ValueError, RecursionError):
        lines = []
    return "\n".join(["", *(lines or ["Q."]), ""])


def _unquote(quotation: re.Match[str]) -> str:
    inner, start = quotation[0][1:-1].strip(), quotation.start()
    before = quotation.string[max(0, start - 5) : start].rstrip("* ")
    if inner in ("A", "R", "not A") and before.endswith((":", "：")):
        return inner  # The value of a label, and the label decides whether it counts.
    return "Q." if inner.endswith((".", "!", "。")) else "Q"


def _without_others(lines: list[str], speaker: str | None, others: frozenset[str]) -> Iterator[str]:
    """Drop what stands under another participant's name.

    A heading's section lasts until the next heading of its rank. After `Name:` it lasts until
    that participant's verdict. Either ends where the author's name or `My ...` labels a line.
    """
    theirs, rank = False, 0
    for line in lines:
        tag = regex(_NAME_TAG).match(line.replace(" - ", ":"))
        name, mark = (tag[2].strip(" _"), tag[3]) if tag else ("", "")
        name = regex(r"['’]s \w+$").sub("", name)
        level = len(line) - len(line.lstrip("#"))
        if name in others:
            theirs, rank = True, 0 if mark else level
        elif name == speaker or name.startswith("my ") or 0 < level <= rank:
            theirs = False
        yield "Q." if theirs else line
        if not rank and regex(r"\b[AR]\b").search(line):
            theirs = False
