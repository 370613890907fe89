"""Changing the words of one passage, and the footnotes that come and go with them."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise

import regex

from .._align import stretches
from .._blocks import NOTE, Span, plain, sliced
from ._package import Package
from ._passage import Passage, Piece, runs, runs_of
from ._tracking import Tracker, link_runs, look_of, text_run
from ._xml import Element, find, make, number, parent, remove, w

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTERS = rf"[\w--[{_SCRIPTS}]]+"
_TOKEN = regex.compile(
    rf"\[\^[\w\-]{{1,40}}\]|\s+|{_LETTERS}(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTERS})*|\X", regex.V1
)
_UNSHOWN = ("drawing", "pict", "object", "sym", "br", "fldChar", "t")


class Wording:
    """Edits passages word by word.

    Attributes:
        dropped: The labels of the notes whose marks it has deleted.
    """

    def __init__(self, package: Package, tracker: Tracker, notes: Mapping[str, list[Span]]) -> None:
        self._package, self._tracker, self._notes = package, tracker, notes
        self._added: set[str] = set()
        self.dropped: set[str] = set()

    def change(self, passage: Passage, new: Sequence[Span]) -> None:
        """Make `passage` say `new`."""
        old = passage.spans()
        if not passage.paragraphs or _same(old, new):
            return
        if not plain(old).strip():
            self.fill(passage.paragraphs[0], new, look_of(find(passage.paragraphs[0], "pPr")))
            return
        edits, emphasis = _edits(old, new)
        if not edits and not emphasis:
            return
        pieces = passage.cut(at for start, end, _ in (*edits, *emphasis) for at in (start, end))
        starts = list(accumulate((len(piece.text) for piece in pieces), initial=0))
        for start, end, marks in emphasis:
            for run in runs_of(pieces[bisect_left(starts, start) : bisect_left(starts, end)]):
                self._tracker.emphasise(run, marks)
        for start, end, spans in edits:
            self._replace(pieces, bisect_left(starts, start), bisect_left(starts, end), spans)
        for paragraph in passage.paragraphs:
            self._tracker.delete_empty_fields(paragraph)

    def fill(self, paragraph: Element, spans: Sequence[Span], look: Element) -> None:
        """Add text to the end of a paragraph."""
        paragraph.extend(self._tracker.inserted(list(self._runs(spans, look))))

    def strike(self, passage: Passage, *, wholly: bool = False) -> None:
        """Delete a passage. What was not shown stays, with its paragraph, unless `wholly`."""
        pieces = passage.cut(())
        self.dropped.update(NOTE.findall("".join(piece.text for piece in pieces)))
        self._tracker.delete(runs_of(pieces))
        for paragraph in passage.paragraphs:
            self._tracker.delete_empty_fields(paragraph)
            left = list(runs(paragraph))
            if wholly:
                self._tracker.delete(left)
            if wholly or not _holds_more(paragraph, left):
                self._tracker.mark_paragraph(paragraph, "del")

    def order_notes(self) -> None:
        """If notes were added, number all in the order of their marks. LibreOffice goes by that."""
        for kind in self._added:
            part = self._package.ensure(f"{kind}s")
            notes = {note.get(w("id")): note for note in part}
            marks = [
                m for m in self._package.body.iter(w(f"{kind}Reference")) if m.get(w("id")) in notes
            ]
            cited = list(dict.fromkeys(mark.get(w("id"), "") for mark in marks))
            renamed = dict(zip(cited, sorted(cited, key=number), strict=True))
            for old, new in renamed.items():
                notes[old].set(w("id"), new)
                part.append(notes[old])
            for mark in marks:
                mark.set(w("id"), renamed[mark.get(w("id"), "")])

    def _replace(self, pieces: list[Piece], start: int, end: int, spans: list[Span]) -> None:
        """Put `spans` in place of `pieces[start:end]`, of which there may be none."""
        struck = runs_of(pieces[start:end])
        self.dropped.update(NOTE.findall("".join(piece.text for piece in pieces[start:end])))
        self._tracker.delete(struck)
        for piece in pieces[start:end]:
            if piece.holder is not None and _can_join(piece.holder):
                self._tracker.mark_paragraph(piece.holder, "del")
        if not spans:
            return
        before = next((pieces[at] for at in range(end - 1, -1, -1) if pieces[at].is_run), None)
        after = next((pieces[at] for at in range(end, len(pieces)) if pieces[at].is_run), None)
        links = {span.link for span in spans}
        leads = not struck and (  # The new words go with those that follow.
            before is None
            or not pieces[end - 1].is_run
            or (after is not None and links == {after.link} != {before.link})
        )
        beside = after if leads and after else before or after
        assert beside is not None and beside.holder is not None
        within = links == {beside.link} and bool(beside.link)
        look = _look_near(pieces, start if struck or leads else start - 1, linked=within)
        if within:
            spans = [span._replace(link="") for span in spans]
        anchor = parent(beside.holder) if parent(beside.holder).tag == w("del") else beside.holder
        self._insert(anchor, list(self._runs(spans, look)), beside is after, within)

    def _insert(self, anchor: Element, new: list[Element], ahead: bool, in_link: bool) -> None:
        if not in_link:
            anchor = _outside_link(anchor, ahead)
        if not ahead:
            self._tracker.insert_after(anchor, new)
            return
        anchor.addprevious(stand_in := make("r"))
        self._tracker.insert_after(stand_in, new)
        holder = parent(stand_in)
        holder.remove(stand_in)
        if not len(holder):
            parent(holder).remove(holder)

    def _runs(self, spans: Sequence[Span], look: Element) -> Iterator[Element]:
        for span in spans:
            for at, part in enumerate(NOTE.split(span.text)):
                text = f"[^{part}]" if at % 2 else part
                if at % 2 and part in self._notes:
                    yield self._new_note(part)
                elif text and span.link:
                    yield from link_runs(span._replace(text=text), look)
                elif text:
                    yield text_run(span._replace(text=text), look)

    def _new_note(self, label: str) -> Element:
        """Add a note, and give the run that refers to it."""
        is_end = re.fullmatch(r"e\d+", label) and self._package.part("endnotes") is not None
        kind = "endnote" if is_end else "footnote"
        notes = self._package.ensure(f"{kind}s")
        self._added.add(kind)
        if not len(notes):
            for at, rule in enumerate(("separator", "continuationSeparator")):
                notes.append(make(kind, make("p", make("r", make(rule))), type=rule, id=at - 1))
        note_id = 1 + max(number(one.get(w("id"))) for one in notes)
        paragraph = make("p", make("pPr", make("pStyle", val=f"{kind.title()}Text")))
        notes.append(make(kind, paragraph, id=note_id))
        self._tracker.mark_paragraph(paragraph, "ins")
        # A note cannot cite a note, so a mark in it stays text.
        inner = Wording(self._package, self._tracker, {})
        text = inner._runs([Span(" "), *self._notes[label]], make("rPr"))
        paragraph.extend(self._tracker.inserted([_raised(make(f"{kind}Ref")), *text]))
        return _raised(make(f"{kind}Reference", id=note_id))


def usual_look(passage: Passage) -> Element:
    """The formatting that most of a passage has."""
    pieces = [piece for piece in passage.pieces() if piece.is_run]
    sizes: Counter[str] = Counter()
    first: dict[str, int] = {}
    for at, piece in enumerate(pieces):
        key = str([(one.tag, one.items()) for one in look_of(piece.holder)])
        sizes[key] += len(piece.text)
        first.setdefault(key, at)
    return _look_near(pieces, first[sizes.most_common(1)[0][0]], False) if pieces else make("rPr")


def _same(old: Sequence[Span], new: Sequence[Span]) -> bool:
    formatted = any(span.link or span.marks for span in (*old, *new))
    return not formatted and plain(old).strip() == plain(new).strip()


def _tokens(spans: Sequence[Span]) -> tuple[list[tuple[str, str]], list[int]]:
    """Each word, space or sign with its link, and the offsets around them. Spaces are all alike."""
    tokens: list[tuple[str, str]] = []
    whole = plain(spans)
    first, last = len(whole) - len(whole.lstrip()), len(whole.rstrip())
    offsets = [min(first, last)]
    for link, same in groupby(sliced(spans, first, last), lambda span: span.link):
        for token in _TOKEN.findall(plain(list(same))):
            tokens.append((("\n" * token.count("\n") or " ") if token.isspace() else token, link))
            offsets.append(offsets[-1] + len(token))
    return tokens, offsets


def _edits(
    old: Sequence[Span], new: Sequence[Span]
) -> tuple[list[tuple[int, int, list[Span]]], list[tuple[int, int, frozenset[str]]]]:
    """What replaces which characters of `old`, and which of those that stay gain emphasis."""
    (old_tokens, old_at), (new_tokens, new_at) = _tokens(old), _tokens(new)
    ends = list(accumulate(len(span.text) for span in new))
    edits, emphasis, old_next, new_next = [], [], 0, 0
    for a, b in (*_kept(old_tokens, new_tokens), (len(old_tokens), len(new_tokens))):
        if (a, b) != (old_next, new_next):
            edits.append((old_at[old_next], old_at[a], sliced(new, new_at[new_next], new_at[b])))
        if b < len(new_tokens) and (marks := new[bisect_right(ends, new_at[b])].marks):
            emphasis.append((old_at[a], old_at[a + 1], marks))
        old_next, new_next = a + 1, b + 1
    return edits, emphasis


def _kept(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> Iterator[tuple[int, int]]:
    """Which tokens stay. Words are matched first, or spaces would outvote them."""
    old_words, new_words = ([at for at, t in enumerate(side) if t[0] != " "] for side in (old, new))
    found = stretches([old[at] for at in old_words], [new[at] for at in new_words])
    words = [
        (old_words[a], new_words[b])
        for same, olds, news in found
        if same
        for a, b in zip(olds, news, strict=True)
    ]
    for (a, b), (next_a, next_b) in pairwise([(-1, -1), *words, (len(old), len(new))]):
        room = min(next_a - a, next_b - b) - 1
        if room and old[a + 1] == new[b + 1]:
            yield a + 1, b + 1
            room -= 1
        if room and old[next_a - 1] == new[next_b - 1]:
            yield next_a - 1, next_b - 1
        if next_a < len(old):
            yield next_a, next_b


def _can_join(holder: Element) -> bool:
    return holder.tag == w("p") and next(holder.itersiblings(w("p")), None) is not None


def _holds_more(paragraph: Element, left: list[Element]) -> bool:
    """Whether it has a picture, an equation, hidden text, or a page or section break."""
    tags = [*map(w, _UNSHOWN), "{*}AlternateContent"]
    in_runs = any(next(run.iterchildren(*tags), None) is not None for run in left)
    has_equation = next(paragraph.iter("{*}oMath"), None) is not None
    return in_runs or has_equation or find(paragraph, "pPr/sectPr") is not None


def _look_near(pieces: list[Piece], at: int, linked: bool) -> Element:
    """The formatting at `pieces[at]` or, where that is a link's or a note mark's, beside it."""
    for index in (*range(at, max(at - 20, -1), -1), *range(at + 1, min(at + 20, len(pieces)))):
        piece = pieces[index]
        if piece.is_run and bool(piece.link) == linked and not NOTE.fullmatch(piece.text):
            return look_of(piece.holder)
    look = look_of(pieces[at].holder)
    remove(look, "rStyle", "vertAlign", "color", "u")
    return look


def _outside_link(anchor: Element, ahead: bool) -> Element:
    """`anchor` or, at the edge of a link or a field, that whole thing."""
    for outer in anchor.iterancestors(w("hyperlink"), w("fldSimple")):
        if not any(find(one, "t") is not None for one in anchor.itersiblings(preceding=ahead)):
            anchor = outer
    depth = 0
    for sibling in anchor.itersiblings(preceding=ahead):
        if next(sibling.iter(w("t"), w("delText")), None) is not None:
            break
        if (mark := find(sibling, "fldChar")) is not None:
            step = mark.get(w("fldCharType"))
            depth += {"begin": 1, "end": -1}.get(step or "", 0) * (-1 if ahead else 1)
            if depth < 0:
                anchor, depth = sibling, 0
    return anchor


def _raised(mark: Element) -> Element:
    return make("r", make("rPr", make("vertAlign", val="superscript")), mark)
