"""Reading a drafter's edits, and applying them together or not at all."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .._core._versions import Edit, Version
from ._changes import clip
from ._code import outside_code
from ._draft_tags import find_draft
from ._drafts import Reading, Situation, read_reply
from ._markdown import code_ranges
from ._outline import Outline
from ._passages import Passages, Span
from ._placeholders import find_placeholder
from ._stray_markup import stray_in_edits

_OLD = re.compile(r"<old>", re.I)
_BEGINS = re.compile(r"<old>|^<edit>", re.I | re.M)
_MIDDLE = re.compile(r"</old>\s*+(?:<new>|(<new ?/>))", re.I)
# Models forget `</new>`. The end of the edit will do, if no other tag comes before the next edit.
_END = re.compile(r"</new>|</edit>(?=[^<]*+(?:<edit>|<old>|</edits>|\Z))", re.I)
_WRAPPING = re.compile(r"</?edits?>", re.I)
_STRAY = re.compile(r"</?(?:old|new)>", re.I)
_ON_OWN_LINES = re.compile(r"[ \t]*+\r?\n(?![\r\n])(?:(.*[^\r\n])\r?\n)?[ \t]*+", re.S)
_ELIDED = re.compile(r"(?:^|[\s\[])(?:\.\.\.|…)(?:$|[\s\]])|……")
_EMPTY_FENCE = re.compile(r"(?m)^```\w*+\s*+```$|(?<!`)``(?!`)")
_ESCAPED_TURN = re.compile(r"&lt;(?=/?turn\b)", re.I)
MAX_EDITS = 1000  # In one reply.
_MAX_FAULTS = 10  # That the drafter is told of at once.


@dataclass(frozen=True)
class Edited(Reading):
    """A reply of edits. If they cannot be applied, `detail` says which, and why."""

    edits: tuple[Edit, ...] = ()


def read_drafter(text: str, situation: Situation, earlier: Sequence[Version] = ()) -> Reading:
    """Take a drafter's reply apart, whichever form it has."""
    if "&lt;" not in situation.draft.text:  # Prompts escape a document's own mention of this tag.
        text = _ESCAPED_TURN.sub("<", text)
    return _read_edits(text, situation.draft, earlier) or read_reply(text, situation)


def _read_edits(text: str, draft: Outline, earlier: Sequence[Version]) -> Edited | None:
    if not (draft.text and "<" in text and _BEGINS.search(text)):
        return None
    edits, note = _split(text, draft.text)
    if _is_document(text, note, draft):
        return None
    faults = []
    if not edits or outside_code(_STRAY, note):
        faults.append("an edit is not of the form <edit><old>...</old><new>...</new></edit>")
    if len(edits) > MAX_EDITS:
        edits, faults = [], [f"there are more than {MAX_EDITS:,} edits"]
    changes, more = _locate(edits, draft, earlier)
    faults += more
    document = "" if faults else _apply(draft.text, changes)
    if faults := faults or _faults_of_result(document, edits, draft):
        note = _STRAY.sub("", note) if edits else ""
        return Edited("", note, True, "edits", "; ".join(faults[:_MAX_FAULTS]))
    return Edited(document, note, True, edits=tuple(edits))


def _faults_of_result(document: str, edits: Sequence[Edit], draft: Outline) -> list[str]:
    if not document.strip():
        return ["they would leave the document empty"]
    if (found := find_placeholder(document, draft)) and not found.sentence:
        return [f"{_short(found.line)} is a placeholder, and would replace real text"]
    if markup := stray_in_edits([edit.new for edit in edits], document, draft.text):
        return [f"they would put {_short(markup)} from this chat into the document"]
    return []


def _split(text: str, draft: str) -> tuple[list[Edit], str]:
    """The edits in `text`, each once, and what stands outside them."""
    edits: dict[Edit, None] = {}
    outside, at = [], 0
    while (old := _OLD.search(text, at)) and (middle := _MIDDLE.search(text, old.end())):
        in_span = text.endswith(("`", "`<edit>"), 0, old.start())
        quoted = text[old.end() : middle.start()]
        if in_span and (quoted not in draft or text[old.start() : middle.end()] in draft):
            outside.append(text[at : old.end()])  # Only mentioned.
            at = old.end()
            continue
        if not (end := middle if middle[1] else _END.search(text, middle.end())):
            break
        new = "" if middle[1] else text[middle.end() : end.start()]
        is_unclosed = end[0].lower() == "</edit>"
        if (_STRAY if is_unclosed else _MIDDLE).search(new):
            break  # It has the wrong tag, or has run on into the next edit.
        new = new.rstrip("\r\n") if is_unclosed else new
        edits[Edit(_unpadded(quoted), _unpadded(new))] = None
        outside.append(text[at : old.start()])
        at = end.end()
    note = _WRAPPING.sub("", "".join([*outside, text[at:]]))
    return list(edits), re.sub(r"\n{3,}", "\n\n", _EMPTY_FENCE.sub("", note)).strip()


def _unpadded(text: str) -> str:
    """Where the tags stand on lines of their own, those line ends are no part of the text."""
    padded = _ON_OWN_LINES.fullmatch(text)
    return padded[1] if padded and padded[1] else text


def _is_document(text: str, note: str, draft: Outline) -> bool:
    """Whether the reply is a whole document, which at most mentions edits or has some beside it."""
    only_mentions = note == _WRAPPING.sub("", text).strip() and not outside_code(_BEGINS, text)
    rest = Outline(note)
    is_rewrite = rest.is_rewrite_of(draft) and rest.share_from(draft) > 0.5
    return bool(only_mentions or find_draft(note) or (is_rewrite and not draft.is_short))


def _locate(
    edits: Sequence[Edit], draft: Outline, earlier: Sequence[Version]
) -> tuple[list[tuple[Span, str]], list[str]]:
    """Where each edit applies, with its new text; and what is wrong with those that do not."""
    passages, changes, faults = Passages(draft.text), [], []
    for number, edit in enumerate(edits, 1):
        spans = passages.find(edit.old) if edit.old.strip() else []
        which = f"edit {number} ({_short(edit.old)})"
        if len(spans) > 1:
            faults.append(f"{which} occurs more than once, so quote more of its sentence")
        elif not spans and edit.old.strip() and any(edit.old in one.text for one in earlier):
            faults.append(f"{which} quotes a version that has since been replaced")
        elif not spans:
            faults.append(f"{which} is not in the draft, so copy its text exactly")
        elif (
            _ELIDED.search(edit.new)
            and not _ELIDED.search(edit.old)
            and len(edit.old) > 1.5 * len(edit.new)
            and not draft.is_code
        ):
            faults.append(f"{which} has dots in place of text, so write all of it out")
        elif draft.text[slice(*spans[0])] == edit.old:
            changes.append((spans[0], edit.new, number))
        elif _misindents(edit, spans[0], draft):
            faults.append(f"{which} is indented differently in the draft")
        else:
            changes.append((spans[0], _without_padding(edit), number))
    changes.sort()
    for (first, _, one), (second, _, other) in pairwise(changes):
        if second[0] < first[1]:
            faults.append(f"edits {one} and {other} overlap")
    return [(span, new) for span, new, _ in changes], faults


def _without_padding(edit: Edit) -> str:
    """The new text, less the white space around it that the old text had too."""
    new, old = edit.new, edit.old
    new = new.lstrip() if old[0].isspace() else new
    return new.rstrip() if old[-1].isspace() else new


def _misindents(edit: Edit, span: Span, draft: Outline) -> bool:
    """Whether `edit` matches only if indentation is forgiven, where that may carry meaning."""
    text, (start, end) = draft.text, span
    in_code = draft.is_code or any(a < end and start < b for a, b in code_ranges(text))
    keeps_its_lines = "\n" in edit.new.strip() and len(_indents(edit.old)) == len(
        _indents(text[start:end])
    )
    if not (in_code or keeps_its_lines):  # Unfenced YAML cannot be told from prose.
        return False
    line_start = text.rfind("\n", 0, start) + 1
    wanted, found = _indents(edit.old), _indents(text[line_start:end])
    states_first = bool(wanted[0]) and not text[line_start:start].strip()
    return wanted[1:] != found[1:] or (states_first and wanted[0] != found[0])


def _indents(text: str) -> list[str]:
    return [line[: len(line) - len(line.lstrip())] for line in text.splitlines() if line.strip()]


def _apply(text: str, changes: Sequence[tuple[Span, str]]) -> str:
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    pieces, at = [], 0
    for (start, end), new in changes:
        pieces += [text[at:start], re.sub(r"\r?\n", "\r\n", new) if is_crlf else new]
        at = end
    return "".join([*pieces, text[at:]])


def _short(text: str) -> str:
    return f'"{clip(text, 60)}"'


class EditFilter:
    """Takes the edits out of a reply that arrives in pieces. The views show them as a diff."""

    _TAG = re.compile(r"(?<!`)<(/?)(edits?|old|new) ?(/?)>", re.I)

    def __init__(self) -> None:
        self._held, self._inside = "", False

    def feed(self, piece: str) -> str:
        """What can be shown now. What may become a tag waits for the next piece."""
        text, shown, at = self._held + piece, [], 0
        begun = re.search(
            r"(?i)`?</?(?:e(?:d(?:i(?:ts?)?)?)?|o(?:ld?)?|n(?:ew?)?)? ?/?\Z|`\Z", text[-10:]
        )
        cut = len(text) - len(begun[0]) if begun else len(text)
        text, self._held = text[:cut], text[cut:]
        for tag in self._TAG.finditer(text):
            shown.append("" if self._inside else text[at : tag.start()])
            at, self._inside = tag.end(), not (tag[1] or tag[3]) and tag[2].lower()[0] != "e"
        return "".join(shown) + ("" if self._inside else text[at:])

    def flush(self) -> str:
        """What was still waiting at the reply's end."""
        held, self._held, self._inside = "" if self._inside else self._held, "", False
        return held
