"""The words with which reviewers grade their points, or say that there are none."""

from __future__ import annotations

from typing import Literal

from ._prose import fold, regex

# `open` heads objections of no stated weight, and `past` those of an earlier round.
Grade = Literal["must", "nice", "open", "past"]

_THINGS = (
    r"(?:issues?|items?|points?|problems?|changes?|fix(?:es)?|edits?|errors?|corrections?|list"
    r"|revisions?|concerns?|findings?|actions?|comments?|notes?|objections?|improvements?"
    r"|feedback|blockers?|defects?|gaps?|things?|polish|tweaks?)"
)
_MUST = (
    r"must(?: be)?(?: ?(?:fix|change|address|correct)(?:e?[sd])?)?|blocking|blockers?|critical"
    r"|mandatory|major|serious|showstoppers?|high(?: priority| severity| risk)?|to fix"
    rf"|(?:required|necessary|essential|needed|requested) {_THINGS}|required"
    rf"|{_THINGS} (?:required|needed|requested)"
    r"|(?:needs?|ha(?:s|ve)) (?:to (?:be )?)?(?:fix|chang|correct|address)\w*"
    r"|fix(?= before)|à corriger|(?:\w+ )?(?:obligatoires?|bloquants?)|(?:zwingend|erforderlich)\w*"
    r"(?: änderungen)?|muss|(?:cambios )?obligatorios?"
)
_NICE = (
    r"nice(?: to haves?)?|suggest(?:ions?|ed)|optional|non ?blocking|not blocking|minor|small"
    r"|nit(?:pick)?s?|recommendations|recommended|low(?: priority| severity| risk)?|(?:should"
    r"|could) (?:fix|improve)"
    r"|consider|vorschläge|sugerencias"
)
_OPEN = rf"{_THINGS}|weaknesses"
_BEFORE = (
    r"(?:(?:here|there|are|is|i|have|found|the|these|following|my|a|few|some|one|two|three|four"
    r"|five|\d+|new|remaining|outstanding|open|other|further|additional|still|key|main|what|you"
    rf"|it|draft|has|contains|but|however|only|{_THINGS}(?: that)?) )*"
)
_AFTER = (
    rf"(?: (?:{_THINGS}|and|or|found|remain\w*|identified|only|first|\d+|p\d+"
    r"|(?:before|for|prior to) \w+(?: \w+){0,3}))*"
)
_ZH_THINGS = r"(?:的?(?:问题|事?项|内容|意见|之处|地方|清单|点|如下))"
_ZH_CHANGE = r"(?:修改|修正|修复|更正|整改|改正|改进|解决|处理|补充|优化|改)"
_ZH_BEFORE = (
    r"(?:以下|仍|还|尚|其他|新增?|剩余|存在的?|有|发现|[一两二三四五几\d][处个项点]|发布前)*"
)
_ZH_MUST = (
    rf"(?:必[须需]?|务必|需要?|须|待){_ZH_CHANGE}|必须|必要修改"
    rf"|(?:严重|重大|阻[塞断斷]性?|关键|致命|主要)(?:{_ZH_THINGS}|错误)"
    r"|严重|硬伤"
)
_ZH_NICE = rf"(?:可选|{_ZH_CHANGE})?建议{_ZH_CHANGE}?|可选?{_ZH_CHANGE}|可选|次要|非阻塞性?"
_GRADES: tuple[tuple[Grade, str], ...] = (
    ("nice", rf"{_BEFORE}(?:{_NICE})(?: (?:(?:and|or) )?(?:{_NICE}))*{_AFTER}"),
    ("must", rf"{_BEFORE}(?:{_MUST})(?: (?:(?:and|or) )?(?:{_MUST}))*{_AFTER}"),
    ("open", rf"{_BEFORE}(?:{_OPEN}){_AFTER}"),
    ("nice", rf"{_ZH_BEFORE}(?:{_ZH_NICE}){_ZH_THINGS}*"),
    ("must", rf"{_ZH_BEFORE}{_ZH_THINGS}?(?:{_ZH_MUST}){_ZH_THINGS}*"),
    ("open", rf"{_ZH_BEFORE}(?:修改)?{_ZH_THINGS}+"),
)
_EARLIER = (
    r"\b(?:previous\w*|earlier|prior(?! to)|last (?:round|time|review)|round \d|resolved|addressed"
    r"|fixed)\b|上一?[轮次版]|此前|之前|已"
)
_NONE = (
    r"(?:(?:there (?:are|is)|i (?:have|found|see)) )?"
    r"(?:none|nothing|n a|na|nil|no|0|zero|not applicable|all (?:good|clear)|looks (?:good|fine)"
    r"|aucune?|rien|keine"
    r"|ningun[oa]|なし|없음"
    rf"|no (?:\w+ ){{0,3}}(?:{_THINGS}|suggestions?|ones)"
    rf"|(?:i )?(?:did not|didn t|do not|don t) (?:find|see|have) any(?:thing)?(?: \w+){{0,3}})"
    r"(?: (?:found|identified|noted|remain\w*|left|outstanding|needed|required|further|else|more"
    r"|new|now|here|blocking|major|critical|are|is|were|whatsoever|at all|from (?:me|my side)"
    r"|(?:(?:at|in|for|on) )?(?:this|the) (?:\w+ )?(?:time|round|stage|point|draft|version|pass)"
    r"|to \w+|that (?:\w+ ){0,3}\w+|blocks \w+|must be \w+|needs \w+))*"
    r"|(?:本[轮次]|目前|均|已)?(?:暂?无|没有|未发现|未见)"
    rf"(?:了|其他|新的?|明显|{_ZH_MUST}|{_ZH_NICE}|{_ZH_THINGS})*|0 ?项"
)
_DONE = r"(?:fixed|resolved|addressed|corrected|done|closed|withdrawn|dealt with)"
_SETTLED = (
    rf"(?:^|[:(\[|,;.—–→-]|\b(?:all|both|p\d+)(?: are| is| were)?) ?(?:now |fully )?{_DONE}"
    r"(?: now)? ?(?:$|[^\w ]|in (?:this|the new|v\d))"
    rf"|\b(?:now|(?:has|have) (?:all |now |both )*been)(?: fully)? {_DONE}\b"
    # "The price has been removed" is how a reviewer objects to lost text, unless it names a point.
    r"|\bnow (?:been )?(?:removed|added)\b|\bp\d+\b.*(?:been (?:removed|added)\b|已删除)"
    rf"|\b(?:previous|earlier|prior|my|last round)\b[^.]{{0,60}}"
    rf" (?:are|is|were|was)(?: all)? {_DONE}"
    r"|no longer (?:an issue|applies|stands)|[✅✔✓☑]|^\[x\]"
    rf"|已经?(?:全部|按\w{{1,4}})?(?:{_ZH_CHANGE}|落实)(?![为為成])"
)
_STANDS = (
    r"\b(?:not|still|but|however|except|partly|partially|only|unresolved"
    r"|unfixed|unaddressed|yet|nothing"
    r"|remains?|open|(?:must|should|needs? to) be|says|claims?|states|implies|please)\b|n['’]t\b"
    r"|[未仍但请❌]|部分|没有|声?称"
)
_EXCEPTION = r"\W*+(?:except|apart|other than|besides|aside|(?:but|once|if|provided)\b|除|但)"


def grade(label: str) -> Grade | None:
    """What a heading or label says of the points under it, if it says anything."""
    if len(label) > 100:
        return None
    label = fold(label)
    words = _words(regex(r"[(（][^()（）]*+[)）]").sub(" ", label))
    found = _grade(words)
    if regex(_EARLIER).search(label) and not regex(rf"{_STANDS}|be {_DONE}|new").search(label):
        topic = rf"\b(?:{_THINGS}|must|{_DONE})\b|{_ZH_THINGS}|{_ZH_CHANGE}"
        return "past" if regex(topic).search(label) else None
    if found in (None, "open") and (aside := regex(r"[(（]([^()（）]++)[)）]").search(label)):
        return _grade(_words(aside[1])) or found
    if found == "must" and regex(r"[(（](?:optional|non.?blocking|可选)").search(label):
        return "nice"
    return found


def says_none(text: str) -> bool:
    """Whether `text` says that there is no point. `None of this has a source` is a point."""
    first, *rest = regex(r"[.,;:!(|—–。，；：！（]| - ").split(fold(text[:300]).lstrip("(（*_ "), 1)
    if not (words := _words(first)):
        return not regex(r"\w").search(text)
    if regex(r"(?i)\W*+nothing,[^,.]++, \w").match(text):  # "Nothing, anywhere, names an owner."
        return False
    return bool(regex(_NONE).fullmatch(words)) and not regex(_EXCEPTION).match("".join(rest))


def is_settled(text: str) -> bool:
    """Whether `text` reports that a point has been dealt with."""
    if regex(r"~~[^~]++~~[^~]{0,30}$").match(text):
        return True
    return bool(regex(_SETTLED).search(_unquoted(text))) and not still_stands(text)


def still_stands(text: str) -> bool:
    """Whether `text`, about an earlier point, may say that it has not been dealt with."""
    return bool(regex(_STANDS).search(_unquoted(text)))


def is_unsettled(text: str) -> bool:
    """Whether `text` says outright that an earlier point has not been dealt with."""
    unsettled = (
        rf"\b(?:still|unresolved|unfixed|unaddressed"
        rf"|(?:not|partly|partially)(?: \w+){{0,2}} {_DONE})\b"
        rf"|❌|仍|未{_ZH_CHANGE}|尚未"
    )
    return bool(regex(unsettled).search(_unquoted(text))) and not is_settled(text)


def _grade(words: str) -> Grade | None:
    return next((name for name, pattern in _GRADES if regex(pattern).fullmatch(words)), None)


def _words(text: str) -> str:
    return " ".join(regex(r"[^\W_]++").findall(text))


def _unquoted(text: str) -> str:
    cited = r'"[^"]*+"|“[^“”]*+”|「[^「」]*+」|`[^`]*+`'
    return str(regex(cited).sub("q", fold(text))).replace("*", "")
