"""Reading the verdict of a review.

The two words are replaced by the markers `A` and `R`, and `_prose` removes what the author only
cites. Each sentence with a marker is then split into what leads up to the word and what trails
it. An approval needs both to have a known form, so unknown wording is missed, never approved.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ._errors import ConfigError
from ._prose import REPORTED, own_lines, regex

# A doubt is no verdict by itself, but it conflicts with an approval.
_Reading = Literal["approved", "revise", "doubt"]

# Before the word.
_LABEL = (
    r"(?:(?:here(?: is|'s)|my|our|the|final|overall|review|updated|approval|task|and|so|mon|ma"
    r"|mein|meine|mi|finales?) |我的|最终|审[核查稿阅]|评审|最終|최종 ?)*"
    r"(?:verdict|decision|approval|status|result|conclusion|recommendation|assessment|outcome"
    r"|answer|judge?ment|vote|review|overall|sign-off|summary|décision|avis|statut|résultat"
    r"|réponse|(?:gesamt|end)?(?:urteil|ergebnis)|fazit|entscheidung|bewertung|antwort|vere?dic?to"
    r"|decisión|decisão|conclusión|resultado|estado|verdetto|esito|oordeel|werdykt|вердикт|итог"
    r"|решение|结论|結論|结果|結果|判定|裁定|决定|意见|状态|审核|评审|판정|결론)(?: finale?)?"
)
_LINK = r"(?:(?:so|therefore|thus|hence|overall|yes|otherwise|donc|daher|因此|所以|综上),? ?)*"
_WORK = r"(?:this|it|(?:this|the|your) (?:\w+ )?(?:draft|version|text|document|copy|revision))"
_SUBJECT = (
    rf"(?:{_WORK}(?: is|'s)|{_LABEL}(?: is| est| ist| lautet|是|为)?|draft|please"
    rf"|(?:i|we)(?: am happy to|'m happy to| recommend| vote| mark {_WORK}(?: as)?)?)"
    r"(?: now| hereby| therefore| fully)?"
)
_PRAISE = (
    r"\b(?:good|great|fine|excellent|perfect|lgtm|(?:nice|good|great) (?:work|job)|well done|ready"
    r"|thanks|thank you|no (?:[\w-]+ ){0,2}(?:issues|concerns|problems|objections))"
    r"(?: to me| to go| now| found| remain)?$|没有?问题$"
)
_NEGATED = (
    r"(?:(?:\b(?:not|never|cannot|unable|no longer|far from|refuse|decline|nicht|kein\w*|pas|niet"
    r"|não|не)|n't)(?: [\w']+){0,6} |\b(?:un|dis|non|no|not)[- ]?|\b(?:not|no|yet)[,:] ?"
    r"|[不未没无非][^,:]{0,6}|[❌✗✘🚫⛔👎] ?)$"
)
_UNFINISHED = r"(?:\b(?:not|be|been|is|was|as|then|with|to|or|yet|say|said|nicht|pas)|n't)$"
_SECTION = rf"suggestion|must.fix|review\b|feedback|checklist|comments|notes|建议|{_LABEL}$"

# After the word.
_COMPLEMENT = (
    rf"(?:{_WORK} ?)?(?:as[ -](?:is|written|it stands)|for (?:publication|release|publishing)"
    r"|(?:from|on) my (?:side|end)|by me|now|again|overall|without \w+(?: \w+)?|了|です|tel quel"
    r"|with (?:no \w+(?: \w+)?|thanks|(?:(?:a|few|some|one|two|minor|small|optional|non-blocking)"
    r",? )*(?:suggestions?|nits?|comments?|notes?))(?: below| above)?)?"
)
_DENIAL = (
    r"(?:no|not|false|none|n/a|tbd|never|denied|nope|non|nein|否|нет)(?: yet| really| quite)?"
    r" ?(?:$|[,:])|[❌✗✘🚫⛔👎]"
)
_CONDITION = (
    r"\b(?:provid(?:ed|ing) (?:that|you|the)|as long as|so long as|assuming|subject to|pending"
    r"|contingent|conditional\w*|provisional\w*|tentativ\w+|in principle|partial\w*|in part|unless"
    r"|(?:on|upon|under|with) (?:the |one |two )?(?:following )?(?:conditions?|proviso|caveat)"
    r"|only (?:if|once|after|when|for)|except|à condition|sous réserve|pourvu|une fois|sofern"
    r"|vorausgesetzt|sobald|vorbehalt\w*|unter der \w+|siempre que|una vez|a condición|desde que"
    r"|a condizione|purché|при условии)\b|^(?:provided|conditions?|caveat)\b"
    r"|前提|条件|只要|除非|[改正充]后|^待|れば|조건"
)
_IF = r"(?:\b(?:if|once|until|when|after|upon|as soon as|si|dès|après|wenn|falls|nach|se|если)\b"
_IF += r"|如果|若)"
_BUT = r"(?:\b(?:but|however|though|although|just|mais|aber|jedoch|pero|но)\b|但|不过)"
_DEMAND = (
    r"\b(?:must(?!.fix)|needs? to be|ha(?:s|ve) to|fix(?<!must.fix)|first$|do not publish"
    r"|before (?:publi|releas|send|it goes|this goes)\w*|doit|faut|muss|müssen|debe)\b|必须|需先"
)
_OPTIONAL = (
    r"\b(?:consider|optional\w*|could|might|suggest\w*|non-blocking|not blocking|feel free|nits?"
    r"|let me know|you (?:like|want|wish)|nothing|none|pourr\w+|könnte\w*)\b|建议|可以|可选"
)
_RETRACTION = (
    r"(?:wait|actually,? no|just kidding|scratch that|on second thought|correction|not yet$"
    r"|not really|no$|not$|is what|(?:that|this) (?:is|was) (?:what|the \w+'s)"
    r"|i (?:disagree|retract|withdraw|take that back))"
)
_REJECTION = r"(?m)^\W*+(?:[\w ]{1,20}:[* ]*+)?(?:rejected|changes requested|needs revision)\W*?$"

# Layout.
_BULLET = r"\s*+(?:[-*+•]|\d{1,3}[.)]) ++"
_TITLE = r"\s*+(?:#|\*\*[^*.!]++\*\*\s*+$)"
_UNTICKED = r"(?:\[ ?\]|\( \)|[☐⬜□○])[ *]*+(?:not )?[AR]"
_SENTENCE_END = r"[.!?](?<!\.\.)(?<!\b[a-z]\.[a-z]\.)(?<!\bvs\.)[*_)]*+\s|[。！？]"
_DECORATION = r"\[x\]|[^\w,:?/='\"`“”«»「」~❌✗✘🚫⛔👎-]|_|(?<!\w)-|-(?!\w)|==+"


@dataclass(frozen=True)
class Verdicts:
    """The words with which reviewers approve a draft or send it back.

    Attributes:
        approved: Any word or phrase, in any script. `APPROVED` also matches `APPROVE`.
        revise: The opposite word, or `None` if there is none.

    Raises:
        ConfigError: A word is blank, or both are the same.
    """

    approved: str = "APPROVED"
    revise: str | None = "REVISE"

    def __post_init__(self) -> None:
        words = [self.approved] if self.revise is None else [self.approved, self.revise]
        for word in words:
            if not isinstance(word, str) or not word.strip():
                raise ConfigError(f"A verdict must be a word such as 'APPROVED', got {word!r}.")
        if len({_stem(word) for word in words}) < len(words):
            raise ConfigError(
                f"The verdicts {self.approved!r} and {self.revise!r} read as the same word. "
                "Choose different words, or pass revise=None."
            )

    def read(
        self, text: str, *, speaker: str | None = None, others: Iterable[str] = ()
    ) -> Literal["approved", "revise"] | None:
        """The verdict that `text` gives, or `None` if it gives none or only mentions one.

        A negated approval, or one that the reply contradicts, reads as `"revise"`, even where
        there is no revise word. A conditional approval is no verdict. Takes linear time.

        Args:
            text: A whole reply.
            speaker: The author's name. A line labelled with it is the author's own.
            others: The other participants' names. What stands under them never counts.
        """
        folded = text.casefold()
        words = _words(self.approved, self.revise)
        if words[0][0] not in folded and words[-1][0] not in folded:
            return None

        def mark(part: str) -> str:
            for start, pattern, marker in words:
                if start in part:
                    part = regex(pattern).sub(marker, part)
            return part

        speaker = mark(speaker.casefold()) if speaker else None
        names = frozenset(mark(name.casefold()) for name in others) - {speaker}
        lines = own_lines(mark(folded), speaker, names)
        # In capitals the revise word is hardly ever the ordinary verb.
        stressed = self.revise is not None and self.revise.isupper() and self.revise in text
        found = set(_readings(lines, speaker, stressed))
        if "approved" not in found:
            return "revise" if "revise" in found else None
        return "revise" if len(found) > 1 or _rejects(folded, lines) else "approved"


def _stem(word: str) -> str:
    word = " ".join(word.casefold().split())
    return "approve" if word == "approved" else word


@lru_cache(maxsize=256)
def _words(approved: str, revise: str | None) -> list[tuple[str, str, str]]:
    """For each word: a literal that it starts with, its pattern and its marker."""
    stems = {_stem(approved): "A"} | ({_stem(revise): "R"} if revise else {})
    words = []
    for stem in sorted(stems, key=len, reverse=True):  # `NOT OK` goes before the `OK` in it.
        pattern = r"[^\S\n]++".join(map(re.escape, stem.split()))
        pattern += "d?" * (stem == "approve") + "(?![a-z])" * ("a" <= stem[-1] <= "z")
        words.append((stem.split()[0], pattern, stems[stem]))
    return words


def _rejects(folded: str, lines: list[str]) -> bool:
    """Whether a line turns the draft down in common words other than the agreed one."""
    if "rejected" not in folded and "requested" not in folded and "needs rev" not in folded:
        return False
    return any(regex(_REJECTION).match(line) for line in lines)


def _sentences(line: str) -> list[str]:
    """Split a line into sentences, with no decoration and with `,` or `:` for every pause."""
    if bullet := regex(_BULLET).match(line):
        line = line[bullet.end() :]
    line = regex(r"[;(（，；、—–]|- (?<= - )").sub(",", regex(r"[：|→]|[-=]>").sub(":", line))
    line = line.replace("’", "'").replace("？", "?？").replace("?", "??")
    line = regex(_UNTICKED).sub("", line)
    plain = (regex(_DECORATION).sub(" ", part) for part in regex(_SENTENCE_END).split(line))
    return [part for words in plain if (part := " ".join(words.split()).lstrip(",: "))]


def _readings(lines: list[str], speaker: str | None, stressed: bool) -> Iterator[_Reading]:
    """Read every sentence that holds a word, in the light of its neighbours."""
    own = " ".join(_sentences(speaker)) if speaker else ""
    above_list = ""
    for index, line in enumerate(lines):
        listed = regex(_BULLET).match(line) is not None
        if "A" in line or "R" in line:
            above = above_list if listed else lines[index - 1] if index else ""
            sentences = _sentences(line)
            for at, sentence in enumerate(sentences):
                if not (word := regex("[AR]").search(sentence)):
                    continue
                lead, tail = sentence[: word.start()], sentence[word.end() :].strip()
                if own and lead.startswith(own):
                    lead = regex(r"^'s |^ ?[:,]? ?").sub("", lead[len(own) :]) or "verdict:"
                reading = _read_sentence(lead, word[0], tail, listed or "|" in line, stressed)
                if reading == "approved":
                    before = sentences[at - 1] if at else above[-300:]
                    following = sentences[at + 1 : at + 3] or _opening(lines[index + 1 : index + 3])
                    if not _introduces(before, own, labelled=bool(lead)):
                        continue
                    if any(map(_takes_back, following[:1])):
                        reading = "doubt"
                if reading:
                    yield reading
        if not listed:
            above_list = line


def _opening(lines: list[str]) -> list[str]:
    return [sentence for line in lines for sentence in _sentences(line[:300])]


def _read_sentence(
    lead: str, word: str, tail: str, listed: bool, stressed: bool
) -> _Reading | None:
    """Read one sentence, given what stands before and after its word."""
    if not lead and not tail:
        return "approved" if word == "A" else "revise"
    complement, pause, remark = (part.strip() for part in _first_clause(tail))
    complete = regex(_COMPLEMENT).fullmatch(complement) is not None
    negated = lead and regex(_NEGATED).search(lead[-100:])
    if word == "A" and negated and "?" not in tail:
        ends = complete or regex(rf"{_WORK}\b|yet|at this|in its|because|due|werden|{_IF}").match(
            tail
        )
        return "revise" if ends or regex(rf"(?:{_LABEL} ?: ?)?not ").fullmatch(lead[:100]) else None
    form = _lead_form(lead.strip())
    if word == "R":
        if "?" in complement or regex(_DENIAL).match(remark) or (negated and not form):
            return None
        if form and (complete or form == "label" or stressed or tail.startswith("and resubmit")):
            return "revise"
        return "doubt" if stressed and not tail and not regex(REPORTED).search(lead) else None
    if not form:
        return None
    if complete and regex(_DENIAL).match(remark) or regex("[❌✗✘🚫⛔👎]").match(tail):
        return "revise"
    if tail and _hedges(tail if not complete else remark):
        return "doubt"
    if not complete or "?" in remark:
        return None
    if pause and form != "label" and remark not in ("yes", "true"):
        # `Approved: the budget` and `- Approved (finance)` say what was approved, or by whom.
        if (listed and remark) or (pause == ":" and not regex(r"\D\S* \S+ |\w{6}").match(remark)):
            return None
    return "approved"


def _first_clause(tail: str) -> tuple[str, str, str]:
    tail = tail.rstrip(", ") if not tail.endswith(":") or tail == ":" else tail.rstrip(",: ")
    pause = regex("[,:]").search(tail)
    return tail.partition(pause[0]) if pause else (tail, "", "")


def _lead_form(lead: str) -> Literal["label", "statement"] | None:
    """How `lead` presents a verdict, or `None` if the word after it is only mentioned."""
    if not lead:
        return "statement"
    if len(lead) > 300:
        return None
    if regex(rf"{_LABEL} ?(?:[:,] ?)+|{_LABEL} ?\?+").fullmatch(lead):
        return "label"
    if regex(rf"{_LINK}(?:{_SUBJECT}:?)?").fullmatch(lead):
        return "statement"
    if regex(rf"{_CONDITION}|{_IF}|{_DEMAND}|{REPORTED}|^with |\bthen\b|[\"'`“«]$").search(lead):
        return None
    # A reason, then the verdict: `Looks good, approved`, `All is sourced, so I approve`.
    reason, _, last = lead.rpartition(",")
    if reason and last and regex(rf" ?{_LINK}(?:{_SUBJECT} ?:?)?").fullmatch(last):
        return "statement"
    if not last and reason.count(" ") >= 2 and not regex(r":|, \w+$").search(reason):
        return "statement"
    return "statement" if regex(_PRAISE).search(lead.rstrip(",: ")) else None


def _hedges(remark: str) -> bool:
    """Whether the rest of an approval's sentence limits it."""
    if regex(rf"{_CONDITION}|^{_IF}|^(?:by|or|means|not (?!a ))|\bR$|{_RETRACTION}$").search(
        remark
    ):
        return True
    limits = regex(rf"{_BUT}|{_DEMAND}|\b(?:if|once|until|si|wenn)\b|如果|^with (?!no)")
    return bool(limits.search(remark)) and not regex(_OPTIONAL).search(remark)


def _takes_back(sentence: str) -> bool:
    """Whether the sentence after an approval withdraws it or makes it wait for something."""
    if regex(_RETRACTION).match(sentence):
        return True
    if regex(_OPTIONAL).search(sentence):
        return False
    return bool(
        regex(rf"{_CONDITION}|{_DEMAND}").search(sentence)
        # With no main clause of its own, an `if` belongs to the approval.
        or regex(rf"(?:but )?{_IF}[^,]*$|with the following").match(sentence)
    )


def _introduces(before: str, own: str, *, labelled: bool) -> bool:
    """Whether a verdict after the line or sentence `before` is the author's, and given now."""
    if not before:
        return True
    sentence = (_sentences(before) or [""])[-1]
    words = sentence.rstrip(",:? ")
    if regex(_UNFINISHED).search(words) and before.rstrip("* ")[-1:].isalpha():
        return bool(regex(rf"{_LABEL} is|.* as is").fullmatch(words))
    if regex(rf"(?:{_CONDITION}|{_IF})[^,]*$").match(words):
        return False
    if not sentence.endswith((":", ",", "?")) and not regex(_TITLE).match(before):
        return True
    if regex(rf"{REPORTED}|{_CONDITION}|^{_IF}").search(words):
        return False
    if labelled or not sentence.endswith(":") and not regex(_TITLE).match(before):
        return True
    return words == own or bool(regex(rf"{_SECTION}|{_LABEL} is$|{_PRAISE}").search(words))
