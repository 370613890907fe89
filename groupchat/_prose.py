"""What the author of a reply says in their own voice: no reasoning, code or quotation.

Text here is case-folded, which leaves capitals free to be markers: `A` is the approving word,
`R` the revising word and `Q` something that the author only cites.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

# Patterns are strings, compiled on first use, so that importing is cheap. Each must stay linear:
# an unclosed block runs to the end, and a quotation stops at the next opening mark.
regex = lru_cache(maxsize=512)(re.compile)

BULLET = r"\s*+(?:[-*+•]|\d{1,3}[.)]) ++"
CROSSES = "❌✗✘🚫⛔👎"
REPORTED = (
    r"\b(?:sa(?:id|ys?|ying)|wr(?:ote|ites?)|repl(?:y|ied|ies)|respond\w*|ended|ends? with|reads"
    r"|previous\w*|earlier|prior|last (?:round|time|review)|example|sample|template|format|schema"
    r"|e\.g|returns?|prints?|outputs?|expected|would|will|should|told|gave|according|word"
    r"|exemple|précédent\w*|dit|écrit|beispiel\w*|schrieb|sagte|ejemplo|dijo)\b"
    r"|例如|示例|格式|说|写道|回复|上一?[轮次]|之前"
)

_THOUGHT = r"think|thinking|thought|reasoning|reflection|scratchpad|analysis"
_HIDDEN = rf"(?s)<!--.*?(?:-->|\Z)|<({_THOUGHT})(?: [^<>]*+)?>.*?(?:</\1>|\Z)"
_QUOTING_TAG = r"(?s)<(code|pre|blockquote|q|del|s|strike|turn)(?: [^<>]*+)?>.*?(?:</\1>|\Z)"
_PLAIN_TAG = r"</?(?:b|i|u|p|em|strong|span|div|br|h\d|verdict|answer)(?: [^<>]*+)?/?>"
_FENCE = r"(?ms)(```(?<!````)`*+|~~~(?<!~~~~)~*+)[^`~\n]*+\n(.*?)(?:^[ \t>]*+\1[`~]*+ *+$|\Z)"
_JSON = r'\{\s*+(?=")(?:"(?:[^"\\]|\\.)*"|[\s\d{}\[\],:.+-]|true|false|null)*'
_QUOTATION = (
    r'"(?<![a-z0-9]")[^"]*+"|“[^“”]*+”|„[^„“”]*+[“”]|«[^«»]*+»|»[^«»\n]*+«|「[^「」]*+」'
    r"|『[^『』]*+』|‘[^‘’\n]*+’|'(?<!\w')[^'\n]*+'(?!\w)|``[^`\n]++``|`[^`\n]++`|~~[^~]++~~"
)
_QUOTED_LINE = rf"(?:{BULLET})?\s*+>|(?: {{4}}|\t)(?!{BULLET})"
# Stands in for the participants' names when the caller gives none.
_ROLE = r"(?:\w++ )?\w{0,20}(?:reviewer|auditor|writer|editor|critic|checker|agent|user|审稿人)"

# An unticked box, and the aside in `Verdict (round 2):` or `Verdict (APPROVED or REVISE):`.
_NOISE = r"(?:\[ ?\]|\( \)|[☐⬜□○])[ *]*+(?:not )?[AR]|\((?:round \d+|A(?: or | ?/ ?)R)\)(?=\**+:)"
_SENTENCE_END = r"[.!?](?<!\.\.)(?<!\b[a-z]\.[a-z]\.)(?<!\bvs\.)[*_)]*+\s|[。！？✅👍🎉]"
_DECORATION = rf"\[x\]|[^\w ,:?/='\"`“”«»「」~{CROSSES}-]|_|-(?<!\w-)|-(?!\w)|==+"


def own_lines(text: str, speaker: str | None, others: tuple[str, ...]) -> list[str]:
    """The non-blank lines of `text`, with `Q` in place of all that the author only cites."""
    text = text.replace("\r", "").replace("[think]", "<think>").replace("[/think]", "</think>")
    if "<" in text:
        # Some chat templates open the reasoning block themselves, so only its end is in the reply.
        text = regex(rf"</(?:{_THOUGHT})>").split(regex(_HIDDEN).sub("", text))[-1]
        text = regex(_PLAIN_TAG).sub(" ", regex(_QUOTING_TAG).sub("Q", text))
    if "```" in text or "~~~" in text:
        text = regex(_FENCE).sub(_unfence, text)
    if "{" in text:
        text = regex(_JSON).sub(_json_fields, text)
    lines = [
        "Q." if line[0] in " \t>-*" and regex(_QUOTED_LINE).match(line) else line
        for line in regex(_QUOTATION).sub(_unquote, text).split("\n")
        if line.strip()
    ]
    return list(_without_others(lines, speaker, others))


def sentences(line: str) -> list[str]:
    """Split a line into sentences, with no decoration and with `,` or `:` for every pause."""
    if (bare := line.strip("*#. ")) in ("A", "R"):
        return [bare]
    if bullet := regex(BULLET).match(line):
        line = line[bullet.end() :]
    line = regex(_NOISE).sub("", line.replace("’", "'").replace("?", "??").replace("？", "?？"))
    line = regex(r"[;(（，；、—–]").sub(",", line.replace(" - ", ","))
    line = regex(r"：|\||→|->|=>").sub(":", line)
    plain = (regex(_DECORATION).sub(" ", part) for part in regex(_SENTENCE_END).split(line))
    return [part for words in plain if (part := " ".join(words.split()).lstrip(",: "))]


def _unfence(block: re.Match[str]) -> str:
    body = block[2].strip()
    return body if body.endswith("}") and regex(_JSON).fullmatch(body) else "Q."


def _json_fields(run: re.Match[str]) -> str:
    """Rewrite the top-level verdict fields of JSON objects as labelled lines."""
    import json

    above = run.string[max(0, run.start() - 200) : run.start()].removesuffix("```json ")
    before = above.rstrip().rpartition("\n")[2]
    after = run.string[run.end() : run.end() + 200].partition("\n")[0]
    if before.endswith(":"):
        is_reply = bool(regex(r"\b(?:my|review|verdict|assessment)\b").search(before))
    else:
        is_reply = not above.rpartition("\n")[2].strip()
    if not is_reply or regex(REPORTED).search(f"{before} {after}"):
        return "Q.\n" if "\n" in run[0] else "Q "

    decoder = json.JSONDecoder(object_pairs_hook=list, strict=False)  # Keeps duplicate keys.
    source, end, lines = run[0], 0, []
    try:
        while start := regex(r"\s*+(?=\{)").match(source, end):
            fields, end = decoder.raw_decode(source, start.end())
            for key, value in fields:
                if regex(r"(?:final.?)?(?:verdict|decision)").fullmatch(key):
                    lines.append(" ".join(value.split()) if isinstance(value, str) else "")
                elif key == "must_fix" and isinstance(value, list) and value and "A" in source:
                    lines.append("R")
                elif key == "A" and value is False:
                    lines.append("not A")
    except (ValueError, RecursionError):
        return "Q.\n"
    if "A" in lines and len(set(lines)) > 1:
        lines = ["R"]
    return "".join(f"\nverdict: {line}." for line in lines) + "\n" if lines else "Q.\n"


def _unquote(quotation: re.Match[str]) -> str:
    inner, start = quotation[0][1:-1].strip(), quotation.start()
    before = quotation.string[max(0, start - 5) : start].rstrip("* ")
    if inner in ("A", "R", "not A") and before.endswith((":", "：")):
        return inner  # The value of a label, and the label decides whether it counts.
    if quotation[0] == "~~R~~":
        return ""
    return "Q." if inner.endswith((".", "!", "。")) else "Q"


@lru_cache(maxsize=256)
def _name_tag(speaker: str | None, others: tuple[str, ...]) -> re.Pattern[str]:
    """Matches `Name:`, `[Name]`, `## Name` and the like, at the start of a line."""

    def spelled(name: str) -> str:
        return "[ _]?".join(map(re.escape, name.replace(" ", "").replace("_", "")))

    own = spelled(speaker) if speaker else "(?!)"
    return re.compile(
        rf"[^\w@]*+(?:\d[.)] \W*+)?(?:from )?(?:the )?(?:(?P<own>{own})|"
        rf"{'|'.join(map(spelled, others)) or _ROLE})(?:['’]s \w++)?(?: ?\([^()]*+\))?[*_ ]*+"
        r"(?:(?P<inline>[:：|\]—–]|- )|$)"
    )


def _without_others(
    lines: list[str], speaker: str | None, others: tuple[str, ...]
) -> Iterator[str]:
    """Drop the author's own name tags, and all that stands under anyone else's.

    A heading's section lasts until the next heading of its rank. After `Name:` it lasts until
    that participant's verdict. Either ends where the author's name or `My` opens a line.
    """
    name_tag = _name_tag(speaker, others).match
    theirs, rank = False, 0
    for line in lines:
        tag = name_tag(line)
        if not tag and not theirs:
            yield line
            continue
        level = len(line) - len(line.lstrip("#"))
        if tag and tag["own"] is not None:
            theirs, line = False, line[tag.end() :].strip("* ") or "verdict:"
        elif tag:
            theirs, rank = True, 0 if tag["inline"] else level
        elif 0 < level <= rank or regex(r"\W*+my (?:own |final )?(?:verdict|review)").match(line):
            theirs = False
        yield "Q." if theirs else line
        if not rank and ("A" in line or "R" in line):
            theirs = False
