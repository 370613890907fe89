"""The conversation in the HTML view: its messages, and what happened between them."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from ..._core import _events as events
from ..._core._document import Document
from ..._core._errors import counted
from ..._core._events import USER, Call, Event, Message, Pick, Stop, plain
from ..._core._record import Record
from ..._reading._words import count_words
from .. import _wording as words
from .._changes import LONG, compare
from .._standing import points_line, revision_line
from .._wording import Tone
from ._parts import badge, dim, escape, table
from ._style import COLOURS
from ._text import changes, folded, markdown, raw


@dataclass
class Block:
    """One thing to show. It is drawn only on demand, since a long chat shows only some.

    Attributes:
        turn: The number of the turn that it is, or that it leads up to.
    """

    turn: int
    draw: Callable[[], str]


class Conversation:
    """Turns events into blocks, in constant time for each.

    Attributes:
        tokens: For each turn, what its speaker's calls and subagents used.
    """

    def __init__(self, log: Iterable[Event] = ()) -> None:
        self.blocks: list[Block] = []
        self.tokens: list[int] = []
        self._colours: dict[str, str] = {}
        self._picks: dict[str, Pick] = {}
        self._calls: dict[str, list[Call]] = {}
        self._callers: dict[str, str] = {}  # By the id of a tool call.
        self._record = Record()  # As it was at each event, which a finished one no longer says.
        for event in log:
            self.take(event)

    def colour(self, speaker: str) -> str:
        """The speaker's colour, the same throughout."""
        return self._colours.setdefault(speaker, COLOURS[len(self._colours) % len(COLOURS)])

    def take(self, event: Event) -> None:
        """Follow one more event. The last `Stop` is left to the caller."""
        if self._record.stop:  # An earlier run's, which the next one follows.
            self._add(partial(ending, self._record.stop))
        before = self._record.document
        self._record.append(event)
        match event:
            case events.Start():
                for name in event.agents:
                    self.colour(name)
            case Pick():
                self._picks[event.speaker] = event
            case Call():
                caller = self._callers.get(event.parent.partition("/")[0], event.agent)
                self._calls.setdefault(caller, []).append(event)
            case events.ToolStart():
                self._callers[event.id] = event.agent
            case Message():
                self._message(event, before)
            case events.PhaseStart():
                self._add(partial(_phase, event))
            case events.Summary():
                self._add(partial(_summary, event))
        if found := words.aside(event):
            most = words.LONGEST_WARNING if words.is_warning(event) else 120
            self._add(partial(_aside, *found, most))

    def unfinished(self, speaker: str, text: str) -> str:
        """The card of a reply that is being written."""
        head = f"{_name(speaker)} {dim('is writing…')}"
        return _card(self.colour(speaker), head, markdown(text))

    def _add(self, draw: Callable[[], str]) -> None:
        self.blocks.append(Block(len(self.tokens) + 1, draw))

    def _message(self, message: Message, before: Document) -> None:
        speaker, body = message.speaker, partial(_body, message, before, self._record.document)
        if speaker == USER:
            self._add(partial(_from_user, message, body))
        else:
            calls, pick = self._calls.pop(speaker, []), self._picks.pop(speaker, None)
            number, colour = len(self.tokens) + 1, self.colour(speaker)
            badges = words.badges(message, self._record.team.drafters)
            self._add(partial(_turn, message, number, colour, badges, pick, calls, body))
            self.tokens.append(sum(call.usage.total_tokens for call in calls))


def ending(stop: Stop | None, note: str = "", warnings: Sequence[str] = ()) -> str:
    """The card that says why a run stopped."""
    label, tone, detail = words.ending(stop)
    listed = "".join(f'<div class="gc-warning">{escape(line)}</div>' for line in warnings)
    return (
        f'<div class="gc-card gc-stop gc-{tone}"><div class="gc-head">{_name(label)} '
        f"{dim(note, 'gc-end')}</div>{raw(detail)}{listed}</div>"
    )


def _name(text: str) -> str:
    return f'<b class="gc-name">{escape(text)}</b>'


def _card(colour: str, head: str, body: str) -> str:
    # Inline, since a notebook that is not yet trusted loses its style sheets.
    style = f"border-left:3px solid {colour};margin:8px 0;padding:7px 12px;--c:{colour}"
    return f'<div class="gc-turn" style="{style}"><div class="gc-head">{head}</div>{body}</div>\n'


def _from_user(message: Message, body: Callable[[], str]) -> str:
    head = [_name("Starting draft" if message.is_draft else "Task")]
    head += [badge(file.name, "quiet") for file in message.files]
    return _card("#8a8f98", " ".join(head), body())


def _turn(
    message: Message,
    number: int,
    colour: str,
    badges: list[tuple[str, Tone]],
    pick: Pick | None,
    calls: list[Call],
    body: Callable[[], str],
) -> str:
    head = [dim(str(number)), _name(message.speaker)]
    head += [badge(*one) for one in badges]
    notes = []
    if pick and pick.fallback:
        head.append(badge("fallback pick", "warn"))
    if pick and pick.reason:
        notes.append(f"picked: {words.brief(pick.reason, 500)}")
    if pick and pick.among:
        notes.append(f"one of {len(pick.among)} in parallel")
    if calls:
        used = counted(sum(call.usage.total_tokens for call in calls), "token")
        about = "~" * any(call.usage.estimated for call in calls)
        notes.append(about + used + ", replayed" * all(call.replayed for call in calls))
    head.append(dim(" · ".join(notes), "gc-end"))
    return _card(colour, " ".join(head), body())


def _version(message: Message, before: str | None, number: int) -> str:
    """A long version is folded, since the output is shown whole below."""
    change = None if before is None else compare(before, message.text)
    title = revision_line(message, number, change) if change else ""
    if change and change.stands_for(message):
        return changes(title, change, opened=True)
    body = markdown(message.text)
    if (size := count_words(message.text)) >= LONG:
        body = folded(f"The text of version {number}, {size:,} words", body)
    return body + (changes(title, change, opened=False) if change else "")


def _body(message: Message, before: Document, after: Document) -> str:
    if message.is_draft:
        body = _version(message, before.text, len(after.versions))
    else:
        body = markdown(message.text)
    if message.note:
        label = dim("Note, not in the document")
        body = f'<aside class="gc-note">{label}{markdown(message.note)}</aside>{body}'
    if line := points_line(message, before, after):
        body += dim(line)
    if message.data is not None:
        data = plain(message.data)
        rows = [
            (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for name, value in (data if isinstance(data, dict) else {"value": data}).items()
        ]
        body += folded("Typed reply", table(("Field", "Value"), rows))
    return body


def _phase(phase: events.PhaseStart) -> str:
    title, note = words.phase_words(phase)
    return f'<div class="gc-phase gc-head"><b>{escape(title)}</b> {dim(note)}</div>\n'


def _summary(summary: events.Summary) -> str:
    return (
        f'<details class="gc-card"><summary>{escape(words.summary_title(summary))}</summary>'
        f"{markdown(summary.text)}</details>\n"
    )


def _aside(label: str, text: str, tone: Tone, most: int) -> str:
    short = words.brief(text, most)
    line = f"{_name(label)} {escape(short)}"
    if short == text:
        return f'<div class="gc-aside gc-{tone}">{line}</div>\n'
    return f'<details class="gc-aside gc-{tone}"><summary>{line}</summary>{raw(text)}</details>\n'
