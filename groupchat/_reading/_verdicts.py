"""Reading the verdict of a review.

The two words are replaced by the markers `A` and `R`, `_prose` removes what the author only cites,
and `_readings` reads what is left.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from .._core._errors import ConfigError
from ._objections import points_in
from ._prose import fold, own_lines, regex, visible_lines
from ._verdict_sentences import holds_back, readings

# For each word: a literal that it holds, its pattern and its marker.
_Words = tuple[tuple[str, str, str], ...]

# The Chinese verdicts end a clause, which the preposition 通过 does not.
_CLAUSE_END = r"(?![^\W了啦_])"
_ZH_CHECK = r"(?:审[核查阅稿]|[评复终]审|复核)"
_ZH_APPROVED = (
    ("通过", rf"{_ZH_CHECK}?(?:予以|准予|同意|可以?|建议|已)?通过{_ZH_CHECK}?{_CLAUSE_END}", "A"),
)
_ZH_REVISE = (
    (
        "通过",
        rf"{_ZH_CHECK}?(?:(?:暂时?|尚|还)?(?:不予?|不能|不建议|未[能获]?|没[有能]?|无法)"
        rf"|(?:需要?|建议)?修改后(?:[再方即]?可?|予以))通过{_ZH_CHECK}?{_CLAUSE_END}",
        "R",
    ),
    ("修改", rf"(?:(?<![无不如若否])[仍尚还]?需要?|退回)修改{_CLAUSE_END}(?![*_]*+[:：])", "R"),
)


@dataclass(frozen=True)
class Verdicts:
    """The words with which reviewers approve a draft or send it back.

    Attributes:
        approved: Any word or phrase, in any script. `APPROVED` also matches `APPROVE`.
        revise: The opposite word, or `None` if there is none. With both defaults, the Chinese
            verdicts, such as `通过` and `不通过`, are read too.

    Raises:
        ConfigError: A word is blank, or both are the same.

    Examples:
        >>> Verdicts("LGTM", "NEEDS WORK").read("The figures match. LGTM")
        'approved'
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
        self,
        text: str,
        *,
        speaker: str | None = None,
        others: Iterable[str] = (),
        points: bool = True,
    ) -> Literal["approved", "revise"] | None:
        """The verdict that `text` gives, or `None` if it gives none or only mentions one.

        An approval that is negated, contradicted or given with a must-fix point reads as
        `"revise"`, even where there is no revise word. A conditional approval is no verdict.
        Takes linear time.

        Args:
            text: A whole reply.
            speaker: The author's name. A line labelled with it is the author's own.
            others: The participants' names. What stands under any but `speaker` never counts.
            points: Whether a must-fix point undoes an approval. Turn it off for what is no review.
        """
        folded = fold(text)
        words = _words(self.approved, self.revise)
        for literal, _, _ in words:
            if literal in folded:
                break
        else:
            return None

        if (marked := _mark(folded, words)) == folded:
            return None
        if marked in ("A", "R"):
            return "approved" if marked == "A" else "revise"
        lines = visible_lines(text)
        names = _names(words, speaker, tuple(others))
        own = own_lines(lines, lambda line: _mark(fold(line), words), *names)
        # In capitals the revise word is hardly ever the ordinary verb.
        stressed = self.revise is not None and self.revise.isupper() and self.revise in text
        found = set(readings(own, stressed))
        if "approved" not in found:
            return "revise" if "revise" in found else None
        objects = points and (holds_back(own) or any(p.must_fix for p in points_in(lines)))
        return "revise" if objects or len(found) > 1 else "approved"


def _stem(word: str) -> str:
    word = " ".join(fold(word).split())
    return "approve" if word == "approved" else word


@lru_cache(maxsize=256)
def _words(approved: str, revise: str | None) -> _Words:
    stems = {_stem(approved): "A"} | ({_stem(revise): "R"} if revise else {})
    words = [*_ZH_REVISE, *_ZH_APPROVED] if stems == {"approve": "A", "revise": "R"} else []
    for stem in sorted(stems, key=len, reverse=True):  # `NOT OK` goes before the `OK` in it.
        pattern = r"[^\S\n]++".join(map(re.escape, stem.split()))
        pattern += "d?" * (stem == "approve") + "(?![a-z])" * ("a" <= stem[-1] <= "z")
        words.append((stem.split()[0], pattern, stems[stem]))
    return tuple(words)


def _mark(text: str, words: _Words) -> str:
    for literal, pattern, marker in words:
        if literal in text:
            text = regex(pattern).sub(marker, text)
    return text


@lru_cache(maxsize=256)
def _names(
    words: _Words, speaker: str | None, others: tuple[str, ...]
) -> tuple[str | None, tuple[str, ...]]:
    """The names as they appear in marked text."""
    names = (speaker or "", *(name for name in others if name != speaker))
    own, *rest = (_mark(fold(name.strip()), words) for name in names)
    return own or None, tuple(filter(None, rest))
