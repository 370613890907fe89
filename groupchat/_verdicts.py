"""Reading the verdict of a review.

The two words are replaced by the markers `A` and `R`, and `_prose` removes what the author only
cites. Each sentence with a marker is then split into what leads up to the word and what trails
it. An approval needs a known form on both sides, and no condition in or beside its sentence.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ._errors import ConfigError
from ._prose import BULLET, CROSSES, REPORTED, own_lines, regex, sentences

# A doubt is no verdict by itself, but it conflicts with an approval.
_Reading = Literal["approved", "revise", "doubt"]
# For each word: a literal that it starts with, its pattern and its marker.
_Words = tuple[tuple[str, str, str], ...]

# What may lead up to the word.
_LABEL = (
    r"(?:(?:here(?: is|'s)|my|our|the|final|overall|current|new|updated|review|audit|risk|approval"
    r"|editorial|compliance|quality|qa|official|formal|revised|draft"
    r"|task|mon|ma|mein|meine|mi|finales?) |我的|最终|审[核查稿阅]|评审|最終|최종 ?){0,4}"
    r"(?:verdict|decision|approval|status|result|conclusion|recommendation|assessment|outcome"
    r"|answer|judge?ment|vote|review|overall|sign-off|summary|décision|avis|statut|résultat"
    r"|réponse|(?:gesamt|end)?(?:urteil|ergebnis)|fazit|entscheidung|bewertung|antwort|veredic?to"
    r"|decisión|decisão|conclusión|resultado|estado|verdetto|esito|giudizio|decisione"
    r"|bottom line|parecer|dictamen|oordeel|besluit|werdykt|decyzja|karar|beslut|вердикт|итог"
    r"|решение|结论|結論|结果|結果|判定|裁定|决定|意见|状态|审核|评审|판정|결론)(?: finale?)?"
)
_WORK = (
    r"(?:this|it|(?:this|the|your) (?:\w+ )?"
    r"(?:draft|version|text|document|copy|revision|announcement|notice|post|article))"
)
_SUBJECT = (
    r"(?:(?:so|therefore|thus|hence|overall|yes|donc|daher|因此|所以|综上),? ?)*"
    rf"(?:{_WORK}(?: is|'s)|{_LABEL}(?: is| est| ist| lautet|是|为)?|draft|please"
    rf"|(?:i|we)(?: am happy to|'m happy to| recommend| vote| mark {_WORK}(?: as)?)?)?"
    r"(?: now| hereby| therefore| fully)? ?:?"
)
_PRAISE = (
    r"(?:\b(?:good|great|fine|excellent|perfect|(?:nice|good|great) (?:work|job)|well done|ready"
    r"|thanks|thank you|welcome|no (?:[\w-]+ ){0,2}(?:issues|concerns|problems|objections|items))"
    r"(?: to me| to go| now| found| remain)?|没有?问题|无需修改|无误)$"
)
_FINDING = (
    r"\b(?:all|every\w*|both|no|nothing|not|good|clear|accurate|correct|sound|solid|sourced|ready"
    r"|nice|great|addressed|resolved|fixed|meets|match\w*|well|aucune?|rien|tout|keine?|alles|todo)\b"
)
_TEMPLATE = r"\b(?:form|format|template|example|like this)\W*$"
_PROMISE = (
    r"(?:\bwill|\bwould|['’]ll) (?:\w+ )?(?:reply|respond|answer|say|write|send|give)(?: you)?"
    r"(?: with)? (?:the following|as follows|this\b|the \w+ below)"
)
_SECTION = rf"suggestion|must.fix|review\b|feedback|checklist|comments|notes|建议|{_LABEL}(?: is)?$"
_NEGATED = (
    r"(?:(?:\b(?:not|never|cannot|unable|no longer|no reason|far from|refuse|decline|nicht|kein\w*"
    r"|pas|niet|não|не)|n't)(?: [\w']+){0,6} |\b(?:un|dis|non|no|not)[- ]?|\b(?:not|no|yet)[,:] ?"
    rf"|[不未没无非][^,:]{{0,6}}|[{CROSSES}] ?)$"
)
_PAST = r"\b(?:said|was|were|had|gave|wrote|previous\w*|earlier|prior|last|from|or)\b|之前|上"
_UNFINISHED = r"(?:\b(?:not|be|been|is|was|as|then|with|to|or|yet|say|said|nicht|pas)|n't)$"

# What may trail it.
_COMPLEMENT = (
    rf"(?:{_WORK} ?)?(?:as[ -](?:is|written|it stands)|for (?:publication|release|publishing)"
    r"|(?:from|on) my (?:side|end)|by me|now|again|overall|without \w+(?: \w+)?|了|です|tel quel"
    r"|it (?:does|is)|with (?:no [\w-]+(?: \w+)?|thanks|(?:(?:a|few|some|one|two|minor|small"
    r"|optional|non-blocking) )*(?:suggestions?|nits?|comments?|notes?))(?: below| above)?)?"
)
_DENIAL = (
    r"[ ,:?]*+(?:(?:no|not|false|none|n/a|tbd|never|denied|nope|non|nein|否|нет)"
    rf"(?: yet| really| quite)? ?(?:$|[,:])|[{CROSSES}])"
)

# What limits an approval. A `_CONDITION` always does; the others depend on their place.
_CONDITION = (
    r"\b(?:provid(?:ed|ing) (?:that|you|the)|[as][so] long as|assuming|subject to|pending|awaiting"
    r"|contingent|conditional\w*|provisional\w*|tentativ\w+|in principle|partial\w*|in part|unless"
    r"|(?:on|upon|under|with) (?:the |one |two )?(?:conditions?|proviso|caveat|understanding)"
    r"|with the following|only (?:if|once|after|when|for)|except|à condition|sous réserve|pourvu"
    r"|une fois|sofern|vorausgesetzt|sobald|vorbehalt\w*|unter der \w+|siempre que|una vez|mits"
    r"|a condición|desde que|a condizione|purché|при условии)\b|^(?:provided|conditions?|caveat)\b"
    r"|前提|条件|只要|除非|[改正充]后(?!的)|^待|れば|ただし|조건"
)
_IF = r"(?:\b(?:if|once|until|when|after|upon|as soon as|si|dès|après|wenn|falls|если)\b|如果|若)"
_BUT = r"(?:\b(?:but|however|though|although|just|mais|aber|jedoch|pero|но)\b|但|不过)"
_DEMAND = (
    r"\b(?:(?:must|needs? to|ha(?:s|ve) to) (?:be \w+ed|add|change|remove)|needs \w+ing|do not pub"
    r"|(?:fix(?<!must.fix)|correct) (?:the|this|these|it|that)\b|before (?:publi|releas|send|it go)"
    r"|doit|faut|muss|müssen|debe)|必须|(?<![无不])需"
)
_OPTIONAL = (
    r"\b(?:consider|optional\w*|could|might|suggest\w*|no[nt].blocking|feel free|nits?|let me know"
    r"|you (?:like|want|wish)|nothing|none|no (?:\w+ )?(?:changes|edits|fixes)|pourr\w+"
    r"|könnte\w*)\b|建议|可以|可选|[:：]无"
)
# A remark after the word must open like a statement or hold praise. What opens in any other way
# may be a condition that no list has.
_STATEMENT = (
    r"(?:the|this|that|these|it|its|you|your|i|we|my|our|there|an?|each|because|since|and|ready"
    r"|see|thanks?|yes|true|le|la|les|ce|c'est|merci|der|die|das|danke|el)\b|[^a-z]"
)
_CONNECTIVE = r"(?:should|given|depend\w+|following|barring|before|whenever|in case|modulo|minus)\b"
_RETRACTION = (
    r"(?:wait|actually,? no|just kidding|scratch that|on second thought|correction|not really"
    r"|(?:no|not|not yet)$|(?:that|this) (?:is|was)(?: what| the \w+'s|, if)"
    r"|i (?:disagree|retract|withdraw|take that back))"
)
_REJECTION = (
    r"\W*+(?:(?:final )?(?:verdict|decision|status)\W++)?(?:rejected|changes requested)\W*$"
)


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
            others: The participants' names. What stands under any but `speaker` never counts.
        """
        folded = text.casefold()
        words = _words(self.approved, self.revise)
        if words[0][0] not in folded and words[-1][0] not in folded:
            return None

        if (marked := _mark(folded, words)) == folded:
            return None
        lines = own_lines(marked, *_names(words, speaker, tuple(others)))
        # In capitals the revise word is hardly ever the ordinary verb.
        stressed = self.revise is not None and self.revise.isupper() and self.revise in text
        found = set(_readings(lines, stressed))
        if "approved" not in found:
            return "revise" if "revise" in found else None
        rejected = ("rejected" in folded or "changes requested" in folded) and any(
            map(regex(_REJECTION).match, lines)
        )
        return "revise" if rejected or len(found) > 1 else "approved"


def _stem(word: str) -> str:
    word = " ".join(word.casefold().split())
    return "approve" if word == "approved" else word


@lru_cache(maxsize=256)
def _words(approved: str, revise: str | None) -> _Words:
    stems = {_stem(approved): "A"} | ({_stem(revise): "R"} if revise else {})
    words = []
    for stem in sorted(stems, key=len, reverse=True):  # `NOT OK` goes before the `OK` in it.
        pattern = r"[^\S\n]++".join(map(re.escape, stem.split()))
        pattern += "d?" * (stem == "approve") + "(?![a-z])" * ("a" <= stem[-1] <= "z")
        words.append((stem.split()[0], pattern, stems[stem]))
    return tuple(words)


def _mark(text: str, words: _Words) -> str:
    for start, pattern, marker in words:
        if start in text:
            text = regex(pattern).sub(marker, text)
    return text


@lru_cache(maxsize=256)
def _names(
    words: _Words, speaker: str | None, others: tuple[str, ...]
) -> tuple[str | None, tuple[str, ...]]:
    """The names as they appear in marked text."""
    names = (speaker or "", *(name for name in others if name != speaker))
    own, *rest = (_mark(name.strip().casefold(), words) for name in names)
    return own or None, tuple(filter(None, rest))


def _readings(lines: list[str], stressed: bool) -> Iterator[_Reading]:
    """Read every sentence that holds a word, in the light of its neighbours."""
    bullet = regex(BULLET).match
    above = ""  # The line that introduces this one: for a list item, the list's heading.
    for index, line in enumerate(lines):
        listed = bool(bullet(line))
        if above.startswith("|") and "|" not in line:  # A table introduces nothing after it.
            above = ""
        parts = sentences(line) if "A" in line or "R" in line else []
        for at, sentence in enumerate(parts):
            if not (word := regex("[AR]").search(sentence)):
                continue
            lead, tail = sentence[: word.start()], sentence[word.end() :].strip().rstrip(",: ")
            if word[0] == "R":
                reading = _read_revise(lead, tail, stressed)
            else:
                reading = _read_approval(lead, tail, listed or "|" in line)
            if reading == "approved":
                before = parts[at - 1] + "." if at else above[-300:]
                after = parts[at + 1 : at + 2] or sentences(
                    "".join(lines[index + 1 : index + 2])[:300]
                )
                if not _introduces(before, labelled=bool(lead)):
                    continue
                if after and regex(_DENIAL).fullmatch(after[0]):
                    reading = "revise"
                elif (after and _takes_back(after[0])) or sentence == "A:":
                    reading = "doubt"
            if reading:
                yield reading
            elif sentence == "A?" and regex(_DENIAL).fullmatch("".join(parts[at + 1 : at + 2])):
                yield "revise"
        if listed:
            # A list answers its heading, so the line after the list has no introduction.
            above = above if bullet("".join(lines[index + 1 : index + 2])) else ""
        elif not line.startswith("|-") and not (":" in line and _opens_template(above)):
            above = line


def _opens_template(line: str) -> bool:
    """Whether the `Label: value` lines after `line` only show a format."""
    return line.endswith(":") and bool(regex(_TEMPLATE).search(line[-40:]))


def _read_approval(lead: str, tail: str, listed: bool) -> _Reading | None:
    """Read a sentence from what stands before and after its approving word."""
    if not lead and not tail:
        return "approved"
    complement, pause, remark = _first_clause(tail)
    complete = regex(_COMPLEMENT).fullmatch(complement)
    if lead and "?" not in tail and (negation := regex(_NEGATED).search(lead[-100:])):
        # `The budget was not approved by finance` and `is not FDA approved` are about other things.
        refusal = (
            (complete and not regex(r"\b(?:fda|government|board) $").search(lead))
            or regex(rf"(?:of )?{_WORK}\b|yet|at this|in its|because|due|werden|{_IF}").match(tail)
            or regex(rf"(?:{_LABEL} ?: ?)?$|(?:.* )?i (?:\w+ ?)?$").match(
                lead[-100:][: negation.start()]
            )
        )
        return "revise" if refusal else None
    if not (form := _lead_form(lead)):
        return None
    if regex(_DENIAL).match(remark if complete else tail):
        return "revise"
    if tail and _hedges(remark if complete else tail):
        return "doubt"
    if not complete or "?" in remark:
        return None
    if remark and not regex(rf"^(?:{_STATEMENT})|{_FINDING}|{_PRAISE}|{_OPTIONAL}").search(remark):
        return None
    # `Approved: $5,000` and `- Approved (finance)` say what was approved, or by whom.
    names_a_thing = listed or (pause == ":" and not regex(r"\D\S* \S+ |[^ -ɏ]{6}").match(remark))
    if remark not in ("", "yes", "true") and form != "label" and names_a_thing:
        return None
    return "approved"


def _read_revise(lead: str, tail: str, stressed: bool) -> _Reading | None:
    """Read a sentence from what stands before and after its revising word."""
    complement, _, remark = _first_clause(tail)
    if "?" in complement or regex(_NEGATED).search(lead[-100:]) or remark in ("no", "false"):
        return None
    form = _lead_form(lead)
    if form == "label" or (form and (stressed or complement in ("", "and resubmit"))):
        return "revise"
    if stressed and not complement and not regex(_PAST).search(lead):
        return "revise" if lead.rstrip().endswith((",", ":")) else "doubt"
    return None


def _first_clause(tail: str) -> tuple[str, str, str]:
    pause = regex("[,:]").search(tail)
    clause, mark, rest = tail.partition(pause[0]) if pause else (tail, "", "")
    return clause.strip(), mark, rest.strip()


def _lead_form(lead: str) -> Literal["label", "statement"] | None:
    """How `lead` presents a verdict, or `None` if the word after it is only mentioned."""
    if not (lead := lead.strip()):
        return "statement"
    if len(lead) > 300:
        return None
    if regex(rf"(?:.*: none ?[:,] ?)?{_LABEL} ?(?:[:,?] ?)+|verdict ?=").fullmatch(lead):
        return "label"
    lead = regex(rf"^{_LABEL} ?: ?").sub("", lead)
    if regex(_SUBJECT).fullmatch(lead):
        return "statement"
    if regex(rf"{_CONDITION}|{_IF}|{_DEMAND}|{REPORTED}|^with |\bthen\b|:.").search(lead):
        return None
    # A reason, then the verdict: `Looks good, approved`, `All is sourced, so I approve`.
    reason, _, last = lead.rpartition(",")
    if (
        reason
        and (last or regex(_FINDING).search(reason))
        and regex(_SUBJECT).fullmatch(last.strip())
    ):
        return "statement"
    return "statement" if regex(_PRAISE).search(lead.rstrip(",: ")) else None


def _hedges(remark: str) -> bool:
    """Whether the rest of an approval's sentence limits it."""
    opening = rf"{_IF}|(?:by|or|means|not(?! a )|last round|previous\w*)\b|{_RETRACTION}$"
    if regex(f"{opening}|{_CONNECTIVE}").match(remark) or regex(rf"{_CONDITION}|\bR$").search(
        remark
    ):
        return True
    limits = regex(
        rf"(?:^|, ?){_BUT}|{_DEMAND}|\b(?:if|once|until|would|si|wenn)\b|如果|^with (?!no)"
    )
    return bool(limits.search(remark)) and not regex(_OPTIONAL).search(remark)


def _takes_back(sentence: str) -> bool:
    """Whether the sentence after an approval withdraws it or makes it wait for something."""
    # With no main clause of its own, an `if` belongs to the approval.
    opening = rf"{_RETRACTION}|(?:{_BUT},? ?|(?:this|my) (?:approval )?is )?"
    opening += rf"(?:{_CONDITION}|{_IF}[^,]*$)"
    limits = regex(opening).match(sentence) or regex(_DEMAND).search(sentence)
    return bool(limits) and not regex(_OPTIONAL).search(sentence)


def _introduces(before: str, *, labelled: bool) -> bool:
    """Whether a verdict after the line or sentence `before` is the author's, and given now."""
    bare = before.strip("* ")
    if not bare:
        return True
    if bare.endswith((".", "!", "。")) and not bare.endswith(".."):
        last = bare.rpartition(". ")[2]
        return not (regex(_CONDITION).match(last) or regex(_PROMISE).search(last))
    sentence = (sentences(before) or [""])[-1]
    words = sentence.rstrip(",:? ")
    heading = sentence.endswith(":") or regex(r"\s*+(?:#|\*\*[^*]++\*\*\s*+$)").match(before)
    if not heading and ":" in words:
        return True
    if regex(rf"{_CONDITION}|{_IF}").match(words):
        return False
    if not heading:
        return not regex(_UNFINISHED).search(words) or bool(regex(_SUBJECT).fullmatch(words))
    if regex(rf"{REPORTED}|{_CONDITION}|{_TEMPLATE}").search(words):
        return False
    # Under `Tone:` a bare word judges the tone alone.
    return labelled or bool(regex(rf"{_SECTION}|{_PRAISE}").search(words))
