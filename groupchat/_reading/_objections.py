"""The points that a review makes, read from its text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ._markdown import Line
from ._point_labels import Grade, grade, is_settled, is_unsettled, says_none
from ._prose import MARKER, NUMERAL, regex, visible_lines
from ._words import count_words

_ID = r"[(\[（]?(?P<id>[Pp]\d{1,5})[)\]）]?"
_TAG = (
    r"[^\w\"'“‘「`~]{0,12}(?:\[ \] )?(?:(?P<early>P\d{1,5})[\W_]{1,6})?_{0,2}"
    r"(?P<tag>MUST(?:[ _-]?FIX)?|NICE(?:[ _-]TO[ _-]HAVE)?)(?![A-Za-z])"
    rf"[*_\]】]*+ ?(?:{_ID})?[*_]*+ ?(?:(?:[:：]|[—–-] )[*_]*+|(?<=[*\]】] )|(?<=】))\s*+"
)
_LABELLED = (
    r"(?:[\[【]([^\[\]【】]{1,30})[\]】][*_]*+[:：]?"
    r"|([^:：\"“`]{1,80}?)(?:[:：]| [—–-] ))[*_]*+\s*+"
)
_NEXT_LABEL = (
    r"(?:(?<=[.!;] )|(?<=[。！；]))"
    r"(?=\**+(?:MUST|NICE|Must[ -]fix|Blocking|Suggestions?|必[须須]修改|建[议議])"
    r"(?: P\d+)?\**+[:：])"
)
_PAUSE = r"(?<!\d)[.!,] |[。！，]"
_SUFFIX = r"[(\[（]([^()\[\]（）]{2,20})[)\]）][*_.。]*+$"
_VERDICT = (
    r"(?i)\W*+(?:(?:my |final |overall )*(?:verdict|decision)\b|(?:not )?(?:approved?|revise)"
    r"(?:\W*+$|[*_]*+ ?[-—–:,.])|(?:[审審]核)?(?:[结結][论論]|[结結]果)\W|\w{0,4}通[过過]\W*+$)"
)
_OWN_WORD = r"\W*+[A-Z_ ]{2,20}\W*+"  # A verdict in words of the chat's own, such as `LGTM`.
_ASKS = (
    r"(?i)^\W*+(?:add|remove|delete|drop|cut|fix|correct|change|replace|rewrite|clarify|cite|state"
    r"|shorten|explain|specify)\b|\b(?:must|should|needs?|please|missing|lacks?|wrong|incorrect"
    r"|unsupported|unclear|vague|contradicts?|misleading|no source|too \w+|does not|doesn['’]t)\b"
    r"|[请請缺]|[应應][该該当當改为為]|需要?[修补補说說]|[错錯][误誤]|有[误誤]|不[符清准準一]|未[说說注提]"
)


@dataclass(frozen=True)
class RawPoint:
    """A point as its reviewer wrote it. An id such as `P2` stays at the start of `text`."""

    must_fix: bool
    text: str


def read_points(text: str) -> list[RawPoint]:
    """The must-fix points and suggestions of a review, in order."""
    return points_in(visible_lines(text))


def points_in(lines: Iterable[Line]) -> list[RawPoint]:
    """The must-fix points and suggestions among `lines`."""
    return [
        RawPoint(weight == "must", words)
        for weight, words in _entries(entry for entry in _read(lines) if entry.weight)
        if weight in ("must", "nice")
    ]


def is_objection_list(text: str) -> bool:
    """Whether a review is plainly a list of objections, so that its verdict goes without saying."""
    entries = list(_entries(_read(visible_lines(text))))
    if any(weight == "must" for weight, _ in entries):
        return True
    items = [(weight, words) for weight, words in entries if weight != "nice"]
    asks = sum(weight == "open" or bool(regex(_ASKS).search(words)) for weight, words in items)
    content = (
        r"(?i)\b(?:optional|non-blocking|looks good|good to go|ready to|no blocking)\b|可[选選]"
    )
    return asks >= 2 and asks * 2 > len(items) and not regex(content).search(text)


@dataclass
class _Entry:
    """A list item or a labelled line, with the lines that continue it."""

    weight: Grade | None
    depth: int
    parts: list[str]


@dataclass
class _Reader:
    """Goes through a review, and keeps track of the heading or label that it is under."""

    entries: list[_Entry] = field(default_factory=list)
    section: Grade | None = None
    opener: Line = field(default_factory=lambda: Line("prose", "", 0))
    empty: bool = False  # Nothing stands under the opener yet.
    last: _Entry | None = None
    last_number: int = -1

    def take(self, line: Line) -> None:
        line, words = self._unmarked(line)
        if line.item and line.depth <= self.opener.depth:
            if self.empty:  # `1. Must fix`, and bullets that are not indented under it.
                self.opener = self.opener._replace(depth=0)
            else:
                self.section = None
        weight, rest = _labelled(words)
        if weight and not rest and not line.rank and _is_graded_point(words):
            self._add(self.section, line, words)
        elif weight and not rest.strip("*_ "):
            self._open(weight, line)
        elif weight in ("must", "nice"):
            self._add("past" if self.section == "past" and not line.rank else weight, line, rest)
            if self.section == "past" and not line.item and weight == "must":
                self.entries[-1].weight = weight
        elif weight:
            self._open(weight, line)
            self._add(weight, line, rest)
        else:
            self._unlabelled(line, words)
        self.last_number = line.number

    def _unmarked(self, line: Line) -> tuple[Line, str]:
        """The line as a list item or heading, if its number makes it one, and its words."""
        if not (marker := regex(MARKER).match(line.text)):
            return line, line.text
        numeral = regex(NUMERAL).match
        if numeral(line.text) and (not self.section or numeral(self.opener.text)):
            line = line._replace(rank=line.rank or 2)
        elif not line.rank:
            line = line._replace(item=True, depth=line.depth or 1)
        return line, line.text[marker.end() :]

    def _unlabelled(self, line: Line, words: str) -> None:
        awaited = self.empty and self.section
        if line.rank:
            if self.section and 0 < self.opener.rank < line.rank and not _is_verdict(words):
                self._add(self.section, line, words)
            else:
                self._open(None, line)
        elif _is_verdict(words) or (not line.item and regex(_OWN_WORD).fullmatch(words)):
            self._open(None, line)
        elif self.last and self._continues(self.last, line) and not says_none(self.last.parts[0]):
            self.last.parts.append(words)
        elif line.item or line.kind == "row" or (awaited and not _is_title(words)):
            self._add(self.section, line, words)
        elif not (self.empty and words.endswith((":", "：")) and len(words.split()) > 3):
            self._open(None, line)

    def _continues(self, entry: _Entry, line: Line) -> bool:
        if line.item:
            return line.depth > entry.depth and (entry.depth > 0 or entry.parts[0][-1] in ":：")
        wrapped = line.number == self.last_number + 1 and line.text[:1].islower()
        return line.kind == "prose" and (line.depth >= max(entry.depth, 1) or wrapped)

    def _open(self, section: Grade | None, line: Line) -> None:
        self.section, self.opener, self.empty, self.last = section, line, True, None

    def _add(self, weight: Grade | None, line: Line, words: str) -> None:
        suffix = regex(_SUFFIX).search(words[-30:])
        if suffix and weight != "past" and (marked := grade(suffix[1])) in ("must", "nice"):
            weight = marked
        self.last, self.empty = _Entry(weight, line.depth, [words]), False
        self.entries.append(self.last)
        if self.section and weight == self.section and says_none(words):
            self.section = None


def _read(lines: Iterable[Line]) -> list[_Entry]:
    reader = _Reader()
    for line in lines:
        if line.kind == "row":
            reader.take(line._replace(text=_row(line.text)))
        elif line.kind in ("prose", "heading"):
            labels = ":" in line.text or "：" in line.text
            first, *more = regex(_NEXT_LABEL).split(line.text) if labels else [line.text]
            reader.take(line._replace(text=first.strip()))
            for words in more:
                reader.take(Line("prose", words.strip(), line.number))
    return reader.entries


def _entries(entries: Iterable[_Entry]) -> Iterator[tuple[Grade | None, str]]:
    """The weight and words of each entry that still stands."""
    for entry in entries:
        words = regex(r"(?<=[.!。]) ?\**+(?:APPROVED|REVISE)[*.]*+$").sub("", " ".join(entry.parts))
        said = regex(rf"^{_ID}[:： ]*+").sub("", words)
        if entry.weight == "past":
            if is_unsettled(words):
                yield "must", words
        elif not says_none(said) and not is_settled(words):
            yield entry.weight, words


def _labelled(words: str) -> tuple[Grade | None, str]:
    """The grade with which a line opens, and the rest of the line."""
    if words in ("APPROVED", "REVISE"):
        return None, words
    if tag := regex(_TAG).match(words):
        number, rest = tag["id"] or tag["early"], words[tag.end() :]
        if words.startswith("**") and rest.count("**") == 1:
            rest = rest.replace("**", "")
        return "must" if tag["tag"][0] == "M" else "nice", (
            f"{number.upper()}: {rest}".rstrip(": ") if number else rest
        )
    if words.startswith(('"', "“", "`", "「", "~~")):
        return None, words
    if (label := regex(_LABELLED).match(words.lstrip("*_"))) and (
        weight := grade(label[1] or regex(_PAUSE).split(label[2])[-1])
    ):
        number, rest = regex(r"\bP\d+").search(label[0]), words.lstrip("*_")[label.end() :]
        return weight, f"{number[0]}: {rest}" if number else rest
    if words.rstrip("*_").endswith((":", "：")):  # `Good work. Two things must change:`
        words = regex(_PAUSE).split(words)[-1]
    elif regex(r"[.!。！:：]").search(words) or is_settled(words) or is_unsettled(words):
        return None, words
    return grade(words), ""


def _is_graded_point(words: str) -> bool:
    """Whether `words` are a point with its grade after it, and no label for those below."""
    suffix = regex(_SUFFIX).search(words)
    point = words[: suffix.start()] if suffix and not words.startswith("**") else ""
    return count_words(point) >= 3 and grade(point) is None


def _row(text: str) -> str:
    """A table's row as a line, with the cell that grades it as its label."""
    cells = [cell for cell in text.split("|") if cell and not cell.isdigit()]
    for at, cell in enumerate(cells[:8]):
        if grade(cell) in ("must", "nice"):
            return f"{cell}: {' | '.join(cells[:at] + cells[at + 1 :]) or 'none'}"
    return " | ".join(cells)


def _is_verdict(words: str) -> bool:
    return bool(regex(_VERDICT).match(words))


def _is_title(words: str) -> bool:
    return bool(regex(r"\*\*[^*]++\*\*$|.*[:：][*_]*+$").match(words))
