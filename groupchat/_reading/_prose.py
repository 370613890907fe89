"""What the author of a reply says in their own voice: no reasoning, code or quotation.

Text here is case-folded, which leaves capitals free to be markers: `A` is the approving word,
`R` the revising word and `Q` something that the author only cites.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from ._markdown import Line, code_ranges, read_lines
from ._reasoning import without_reasoning

# Patterns are strings, compiled on first use, so that importing is cheap. Each must stay linear:
# an unclosed block runs to the end, and a quotation stops at the next opening mark.
regex = lru_cache(maxsize=512)(re.compile)

# The traditional characters of the words that are looked for, and their simplified forms.
_SIMPLIFIED = str.maketrans(
    "項見處單點復進決補優還餘發佈務須嚴關鍵錯誤傷選議暫無沒現顯經實刪聲稱過審結論問題內請終評"
    "閱狀態條準確綜為該認們測試會說寫後將則時據數暢當較體響礙這個與給駁絕僅並複異滿達標",
    "项见处单点复进决补优还余发布务须严关键错误伤选议暂无没现显经实删声称过审结论问题内请终评"
    "阅状态条准确综为该认们测试会说写后将则时据数畅当较体响碍这个与给驳绝仅并复异满达标",
)
# Bullets and numbers that Markdown does not take for a list.
NUMERAL = r"\**+[一二三四五六七八九十]{1,3}、"
MARKER = (
    r"(?:[•·▪◦‣–①-⑳]|[-*+] |\d{1,3}[.)](?!\d)|\d{1,3}[、．）]|[(（]\d{1,3}[)）]"
    rf"|\*\*\d{{1,3}}\. |{NUMERAL})\s*+"
)
CROSSES = "❌✗✘🚫⛔👎"
REPORTED = (
    r"\b(?:sa(?:id|ys?|ying)|wr(?:ote|ites?)|repl(?:y|ied|ies)|respond\w*|ended|ends? with|reads"
    r"|previous\w*|earlier|prior|last (?:round|time|review)|example|sample|template|format|schema"
    r"|e\.g|returns?|prints?|outputs?|expected|would|will|should|told|gave|according|word"
    r"|exemple|précédent\w*|dit|écrit|beispiel\w*|schrieb|sagte|ejemplo|dijo)\b"
    r"|例如|示例|格式|说(?![明法])|写道|回[复覆]|上一?[轮次]|之前"
)

_THOUGHT = r"think|thinking|thought|reasoning|reflection|scratchpad|analysis"
_UNNAMED = r"(?<!the )(?<! a )(?<![\"“])"  # A tag after these is only mentioned.
_HIDDEN = rf"(?si)<!--.*?(?:-->|\Z)|{_UNNAMED}<({_THOUGHT})(?: [^<>]*+)?>.*?(?:</\1>|\Z)"
_QUOTING_TAG = (
    rf"(?si){_UNNAMED}<(code|pre|blockquote|q|del|s|strike|turn)(?: [^<>]*+)?>.*?(?:</\1>|\Z)"
)
_PLAIN_TAG = r"</?(?:b|i|u|p|em|strong|span|div|br|h\d|verdict|answer)(?: [^<>]*+)?/?>"
_JSON = r'\{\s*+(?=")(?:"(?:[^"\\]|\\.)*"|[\s\d{}\[\],:.+-]|true|false|null)*'
_QUOTATION = (
    r'"(?<![a-z0-9]")[^"]*+"|“[^“”]*+”|„[^„“”]*+[“”]|«[^«»]*+»|»[^«»\n]*+«|「[^「」]*+」'
    r"|『[^『』]*+』|‘[^‘’\n]*+’|'(?<!\w')[^'\n]*+'(?!\w)"
    # A fence that opens in the middle of a line is none to Markdown, but is meant as one.
    r"|(?:```|~~~)\w*+\n[^`]*+|```[^`]++```|``[^`\n]++``|`[^`\n]++`|~~[^~]++~~"
)
# Stands in for the participants' names when the caller gives none.
_ROLE = r"(?:\w++ )?\w{0,20}(?:reviewer|auditor|writer|editor|critic|checker|agent|user|审稿人)"

_MINE = r"\W*+(?:my (?:own |final )?(?:verdict|review)|我的)"

# An unticked box, and the aside in `Verdict (round 2):` or `Verdict (APPROVED or REVISE):`.
_NOISE = r"(?:\[ ?\]|\( \)|[☐⬜□○])[ *]*+(?:not )?[AR]|\((?:round \d+|A(?: or | ?/ ?)R)\)(?=\**+:)"
_SENTENCE_END = r"[.!?](?<!\.\.)(?<!\b[a-z]\.[a-z]\.)(?<!\bvs\.)[*_)]*+\s|[。！？✅👍🎉]"
_DECORATION = rf"\[x\]|[^\w ,:?/='\"`“”«»「」~{CROSSES}-]|_|-(?<!\w-)|-(?!\w)|==+"


def fold(text: str) -> str:
    """`text` in lower case and, as far as the word lists go, in simplified Chinese."""
    return text.lower() if text.isascii() else text.casefold().translate(_SIMPLIFIED)


def visible_lines(text: str) -> list[Line]:
    """The lines of a reply, without its reasoning, comments and HTML tags."""
    text = regex(r"(?i)\[(/?think)\]").sub(r"<\1>", text.removeprefix("\ufeff"))
    if "<" in text:
        text = regex(_HIDDEN).sub("", _without_tags_in_code(without_reasoning(text)))
        text = regex(rf"(?i){_UNNAMED}</(?:{_THOUGHT})>").split(text)[-1]
        text = regex(_QUOTING_TAG).sub("`code`", text)
        text = regex(rf"(?mi)^(?:{_PLAIN_TAG} ?)++|{_PLAIN_TAG}").sub(" ", text)
    return read_lines(text)


def own_lines(
    lines: list[Line], mark: Callable[[str], str], speaker: str | None, others: tuple[str, ...]
) -> list[Line]:
    """`lines` as `mark` spells them, with `Q` in place of all that the author only cites."""
    # Quotations and JSON run over several lines. What replaces them keeps their line ends.
    text = "\n".join(_spelled(line, mark) for line in lines)
    if "{" in text:
        text = regex(_JSON).sub(_json_lines, text)
    text = regex(_QUOTATION).sub(_unquote, text)
    own = (
        _listed(line, part.strip())
        for line, words in zip(lines, text.split("\n"), strict=False)
        for part in words.split("\r")
        if part.strip()
    )
    return list(_without_others(own, speaker, others))


def sentences(line: str) -> list[str]:
    """Split a line into sentences, with no decoration and with `,` or `:` for every pause."""
    if (bare := line.strip("*#. ")) in ("A", "R"):
        return [bare]
    line = regex(_NOISE).sub("", line.replace("’", "'").replace("?", "??").replace("？", "?？"))
    line = regex(r"[;(（，；、—–]").sub(",", line.replace(" - ", ","))
    line = regex(r"：|\||→|->|=>").sub(":", line)
    plain = (regex(_DECORATION).sub(" ", part) for part in regex(_SENTENCE_END).split(line))
    return [part for words in plain if (part := " ".join(words.split()).lstrip(",: "))]


def _without_tags_in_code(text: str) -> str:
    parts, at = [], 0
    for start, end in code_ranges(text):
        parts += [text[at:start], text[start:end].replace("<", "‹")]
        at = end
    return "".join([*parts, text[at:]])


def _spelled(line: Line, mark: Callable[[str], str]) -> str:
    one_line = regex(r"(?i)```(?:json)?([^`]++)```").fullmatch(line.text)
    if one_line or line.kind == "code":
        body = mark(" ".join((one_line[1] if one_line else line.text).split()))
        return body if body.endswith("}") and regex(_JSON).fullmatch(body) else "Q."
    return "Q." if line.kind == "quote" else mark(line.text)


def _listed(line: Line, words: str) -> Line:
    """`line` with these words, as a list item if they open with a bullet."""
    if marker := regex(MARKER).match(words):
        item = not line.rank and not regex(NUMERAL).match(words)
        return Line(line.kind, words[marker.end() :], line.number, line.rank, int(item), item)
    return line if words == line.text else Line(line.kind, words, *line[2:])


def _json_lines(run: re.Match[str]) -> str:
    return _json_fields(run).replace("\n", "\r") + "\n" * run[0].count("\n")


def _json_fields(run: re.Match[str]) -> str:
    """Rewrite the top-level verdict fields of JSON objects as labelled lines."""
    import json

    above = run.string[max(0, run.start() - 200) : run.start()]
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
    if inner in ("A", "R", "not A") and before.endswith((":", "：")) and "\n" not in quotation[0]:
        return inner  # The value of a label, and the label decides whether it counts.
    if quotation[0] == "~~R~~":
        return ""
    return "Q\n" * quotation[0].count("\n") + ("Q." if inner.endswith((".", "!", "。")) else "Q")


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
    lines: Iterator[Line], speaker: str | None, others: tuple[str, ...]
) -> Iterator[Line]:
    """Drop the author's own name tags, and all that stands under anyone else's.

    A heading's section lasts until the next heading of its rank. After `Name:` it lasts until
    that participant's verdict. Either ends where the author's name or `My` opens a line.
    """
    name_tag = _name_tag(speaker, others).match
    theirs, rank = False, 0
    for line in lines:
        words = line.text
        tag = name_tag(words)
        if not tag and not theirs:
            yield line
            continue
        if tag and tag["own"] is not None:
            theirs, words = False, words[tag.end() :].strip("* ") or "verdict:"
        elif tag:
            theirs, rank = True, 0 if tag["inline"] else line.rank
        elif 0 < line.rank <= rank or regex(_MINE).match(words):
            theirs = False
        yield line._replace(text="Q." if theirs else words, rank=0 if tag or theirs else line.rank)
        if not rank and ("A" in words or "R" in words):
            theirs = False
