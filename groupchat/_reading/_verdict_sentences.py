"""Reading the sentences that hold a verdict word.

Each is split into what leads up to the word and what trails it. An approval needs a known form on
both sides, and no condition in or beside its sentence.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from . import _verdict_wording as w
from ._markdown import Line
from ._prose import REPORTED, regex, sentences

# A doubt is no verdict by itself, but it conflicts with an approval.
_Reading = Literal["approved", "revise", "doubt"]


def readings(lines: list[Line], stressed: bool) -> Iterator[_Reading]:
    """Read every sentence that holds a word, in the light of its neighbours."""
    for index, (line, above) in enumerate(_introduced(lines)):
        if "A" not in line.text and "R" not in line.text:
            continue
        parts = sentences(line.text)
        below = lines[index + 1].text[:300] if index + 1 < len(lines) else ""
        for at, sentence in enumerate(parts):
            if not (word := regex("[AR]").search(sentence)):
                continue
            lead, tail = sentence[: word.start()], sentence[word.end() :].strip().rstrip(",: ")
            if word[0] == "R":
                reading = _read_revise(lead, tail, stressed)
            else:
                reading = _read_approval(lead, tail, line.item or "|" in line.text)
            if reading == "approved":
                before = parts[at - 1] + "." if at else above
                after = parts[at + 1 : at + 2] or sentences(below)
                reading = _in_context(sentence, before, "".join(after[:1]), line.item)
            if reading:
                yield reading
            elif sentence == "A?" and regex(w.DENIAL).fullmatch("".join(parts[at + 1 : at + 2])):
                yield "revise"


def holds_back(lines: list[Line]) -> bool:
    """Whether any line of a review rejects the draft or sets a condition."""
    return any(
        regex(w.REJECTION).match(line.text)
        or (
            regex(w.HOLD).search(line.text)
            and any(
                regex(w.HOLD).search(part) and not regex(f"{w.NO_HOLD}|{w.OPTIONAL}").search(part)
                for part in sentences(line.text)
            )
        )
        for line in lines
    )


def _introduced(lines: list[Line]) -> Iterator[tuple[Line, str]]:
    """Each line, with the one that introduces it: for a list item, its list's heading or parent."""
    above = parent = ""
    previous = Line("prose", "", 0)
    for line in lines:
        # A list or table answers its heading, so the line after it has no introduction.
        table_ended = previous.kind in ("columns", "row") and line.kind != "row"
        if table_ended or (previous.depth and not line.depth):
            above = ""
        if line.depth and not line.item:
            yield line, previous.text[-300:]
        else:
            yield line, parent if line.depth > 1 else above
        if line.depth == 1:
            parent = f"# {line.text[-300:]}"
        elif not line.depth and not (":" in line.text and _opens_template(above)):
            above = "# " * bool(line.rank) + line.text[-300:]
        previous = line


def _in_context(sentence: str, before: str, after: str, listed: bool) -> _Reading | None:
    """What is left of an approving sentence between its neighbours."""
    if before.strip("*# ") == "not":
        return "revise"
    if not _introduces(before, labelled=sentence[0] != "A", listed=listed):
        return None
    if regex(w.DENIAL).fullmatch(after):
        return "revise"
    return "doubt" if _takes_back(after) or sentence == "A:" else "approved"


def _opens_template(line: str) -> bool:
    """Whether the `Label: value` lines after `line` only show a format."""
    return line.endswith(":") and bool(regex(w.TEMPLATE).search(line[-40:]))


def _read_approval(lead: str, tail: str, listed: bool) -> _Reading | None:
    """Read a sentence from what stands before and after its approving word."""
    if not lead and not tail:
        return "approved"
    complement, pause, remark = _first_clause(tail)
    complete = regex(w.COMPLEMENT).fullmatch(complement)
    if lead and "?" not in tail and (negation := regex(w.NEGATED).search(lead[-100:])):
        return "revise" if _refuses(lead, negation.start(), tail, bool(complete)) else None
    if not (form := _lead_form(lead)):
        return None
    if regex(w.DENIAL).match(remark if complete else tail):
        return "revise"
    if tail and _hedges(remark if complete else tail):
        return "doubt"
    if not complete or "?" in remark:
        return None
    harmless = rf"^(?:{w.STATEMENT})|{w.FINDING}|{w.PRAISE}|{w.OPTIONAL}|{w.COMMENT}"
    if remark and not regex(harmless).search(remark):
        return None
    # `Approved: $5,000` and `- Approved (finance)` say what was approved, or by whom.
    comments = regex(rf"\D\S* \S+ |[^ -ɏ]{{4}}|\S+ {w.COMMENT}").match(remark)
    names_a_thing = listed or (pause == ":" and not comments)
    if remark not in ("", "yes", "true") and form != "label" and names_a_thing:
        return None
    return "approved"


def _refuses(lead: str, negation: int, tail: str, complete: bool) -> bool:
    """Whether a negated approval is about the draft, unlike `was not approved by finance`."""
    if regex(w.EARLIER_DRAFT).search(lead[-100:]):
        return False
    about_it = rf"(?:of )?{w.WORK}\b|yet|at this|in its|because|due|werden|{w.IF}"
    return bool(
        (complete and not regex(r"\b(?:fda|government|board) $").search(lead))
        or regex(about_it).match(tail)
        or regex(rf"(?:{w.LABEL} ?: ?)?$|(?:.* )?i (?:\w+ ?)?$").match(lead[-100:][:negation])
    )


def _read_revise(lead: str, tail: str, stressed: bool) -> _Reading | None:
    """Read a sentence from what stands before and after its revising word."""
    complement, _, remark = _first_clause(tail)
    if "?" in complement or regex(w.NEGATED).search(lead[-100:]) or remark in ("no", "false"):
        return None
    form = _lead_form(lead)
    if form == "label" or (form and (stressed or complement in ("", "and resubmit"))):
        return "revise"
    if not complement and regex(r"[一-鿿],$").search(lead[-2:]) and not regex(w.PAST).search(lead):
        return "revise"
    if stressed and not complement and not regex(w.PAST).search(lead):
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
    if regex(rf"(?:.*: none ?[:,] ?)?{w.LABEL} ?(?:[:,?] ?)+|verdict ?=").fullmatch(lead):
        return "label"
    lead = regex(rf"^{w.LABEL} ?: ?|^must.fix ?: none ?,").sub("", lead).strip()
    if regex(w.SUBJECT).fullmatch(lead):
        return "statement"
    limited = rf"{w.CONDITION}|{w.IF}|{w.DEMAND}|{REPORTED}|{w.OTHER_MATTER}|^with |\bthen\b|:."
    if regex(limited).search(regex(w.EARLIER_POINTS).sub("", lead)):
        return None
    # A reason, then the verdict: `Looks good, approved`, `All is sourced, so I approve`.
    reason, _, last = lead.rpartition(",")
    if (
        reason
        and (last or regex(w.FINDING).search(reason))
        and regex(w.SUBJECT).fullmatch(last.strip())
    ):
        return "statement"
    return "statement" if regex(w.PRAISE).search(lead.rstrip(",: ")) else None


def _hedges(remark: str) -> bool:
    """Whether the rest of an approval's sentence limits it."""
    opening = rf"{w.IF}|(?:by|or|means|not(?! a )|last round|previous\w*)\b|{w.RETRACTION}$"
    if regex(f"{opening}|{w.CONNECTIVE}").match(remark) or regex(rf"{w.CONDITION}|\bR$").search(
        remark
    ):
        return True
    limits = regex(
        rf"(?:^|, ?){w.BUT}|{w.DEMAND}|\b(?:if|once|until|would|si|wenn)\b|如果|^with (?!no)"
    )
    faults = regex(w.FAULT).search(remark) and not regex(w.MENDED).search(remark)
    objects = limits.search(remark) or faults or regex(w.ORDER).search(remark)
    return bool(objects) and not regex(w.OPTIONAL).search(remark)


def _takes_back(sentence: str) -> bool:
    """Whether the sentence after an approval withdraws it or makes it wait for something."""
    # With no main clause of its own, an `if` belongs to the approval.
    opening = rf"{w.RETRACTION}|(?:{w.BUT},? ?|(?:this|my) (?:approval )?is )?"
    opening += rf"(?:{w.CONDITION}|{w.IF}[^,]*$)"
    limits = regex(opening).match(sentence) or regex(w.DEMAND).search(sentence)
    return bool(limits) and not regex(w.OPTIONAL).search(sentence)


def _introduces(before: str, *, labelled: bool, listed: bool) -> bool:
    """Whether a verdict after the line or sentence `before` is the author's, and given now."""
    bare = before.strip("* ")
    if not bare:
        return True
    if bare.endswith((".", "!", "。")) and not bare.endswith(".."):
        last = bare.rpartition(". ")[2]
        return not (regex(w.CONDITION).match(last) or regex(w.PROMISE).search(last))
    sentence = (sentences(before) or [""])[-1]
    words = sentence.rstrip(",:? ")
    heading = sentence.endswith(":") or regex(r"\s*+(?:#|\*\*[^*]++\*\*\s*+$)").match(before)
    if not heading and ":" in words:
        return True
    if regex(rf"(?!after (?:an? |re|careful|check))(?:{w.CONDITION}|{w.IF})").match(words):
        return False
    if not heading:
        return not regex(w.UNFINISHED).search(words) or bool(regex(w.SUBJECT).fullmatch(words))
    if regex(rf"{w.CONDITION}|{w.TEMPLATE}").search(words):
        return False
    if sentence.endswith(":") and not listed and _leads_up(words):
        return True
    if regex(rf"{REPORTED}|{w.OTHER_MATTER}").search(words):
        return False
    # Under `Tone:` a bare word judges the tone alone.
    return labelled or bool(regex(rf"{w.SECTION}|{w.PRAISE}").search(words))


def _leads_up(words: str) -> bool:
    """Whether a sentence that ends in a colon leads up to its author's verdict."""
    words = regex(w.EARLIER_POINTS).sub("", words)
    if regex(rf"\bmy (?:\w+ )?{w.LABEL}(?: is)?(?: as follows| this)?$").search(words):
        return not regex(rf"{w.PAST}|\b(?:if|once|until|when)\b").search(words.rpartition(",")[2])
    if regex(rf"{w.CITING}|{w.DEMAND}|{w.FAULT}|\b(?:previous|earlier|last)\b|上").search(words):
        return False
    whole = words.count(" ") >= 3 or regex(r"[一-鿿,]{6}").search(words)
    return bool(whole and regex(rf"{w.OWN_VIEW}|{w.FINDING}").search(words))
