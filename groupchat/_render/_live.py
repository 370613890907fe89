"""`show=True`: a chat as it happens, in a terminal, a pipe or a notebook."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self, TextIO, TypeAlias

from .._core._document import Document
from .._core._errors import Failure, counted
from .._core._events import USER, Delta, Event, Memo, Message, PhaseStart, Start, Stop, Summary
from .._core._record import Record
from . import _standing as standing
from . import _wording as words
from ._changes import Passage, compare, marked
from ._escape import escape_controls, in_notebook
from ._streams import Streams
from ._wording import Tone

if TYPE_CHECKING:
    from ._notebook import Cell
    from ._rich import Terminal

Pen: TypeAlias = "Plain | Terminal"


class Plain:
    """The pen for pipes and files: no colour, no wrapping, and each turn once it is whole.

    Every text that a pen is given may be a model's.
    """

    def __init__(self, file: TextIO) -> None:
        self._file, self._gap, self._after_body = file, "", False

    def heading(
        self, title: str, badges: Sequence[tuple[str, Tone]] = (), note: str = "", who: str = ""
    ) -> None:
        """Open a section. A terminal gives it the colour of `who`."""
        marks = "".join(f" [{word}]" for word, _ in badges)
        self._print(f"{self._gap}== {title}{marks}" + (f" ({note})" if note else ""))
        self._gap = "\n"

    def body(self, text: str) -> None:
        self._print(text)
        self._after_body = True

    def passage(self, passage: Passage) -> None:
        """A part of a document, with the words that were removed and added."""
        self.body(f"\n{marked(passage)}")

    def line(self, text: str, tone: Tone = "quiet") -> None:
        self._print("\n" * self._after_body + text)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        self._print("\n" + "\n".join(words.aligned(rows)))

    def follow(self, streams: Streams) -> None:
        """A terminal shows the replies that are being written."""

    def close(self) -> None:
        """A terminal takes down the region that it redraws."""

    def _print(self, text: str) -> None:
        safe = escape_controls(text, getattr(self._file, "encoding", None))
        print(safe, end="" if safe.endswith("\n") else "\n", file=self._file, flush=True)
        self._after_body = False


class Display:
    """Shows each event, once `record` has folded it in, and each `Delta`.

    Args:
        file: Where to write; by default the notebook's cell, or else standard output.
        document: Whether to show the document at the end.
    """

    def __init__(self, record: Record, file: TextIO | None = None, document: bool = True) -> None:
        self._screen: Cell | _Scroll
        if file is None and in_notebook():
            from . import _notebook

            self._screen = _notebook.Cell(record, document)
        else:
            self._screen = _Scroll(record, file or sys.stdout, document)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._screen.close()

    def __call__(self, item: Event | Delta) -> None:
        self._screen.take(item)


class _Scroll:
    """A display that writes from top to bottom."""

    def __init__(self, record: Record, file: TextIO, document: bool) -> None:
        self._record, self._document = record, document
        self._streams, self._pen = Streams(record), _pen(file, record)
        self._before = record.document

    def take(self, item: Event | Delta) -> None:
        self._streams.take(item)
        self._pen.follow(self._streams)
        if not isinstance(item, Delta):
            _write(self._pen, self._record, item, self._before)
            self._before = self._record.document
        if isinstance(item, Stop):
            _finish(self._pen, self._record, self._document)

    def close(self) -> None:
        self._pen.close()


def replay_to(events: Iterable[Event], file: TextIO | None = None) -> None:
    """Print a finished transcript as it would have been shown live."""
    record = Record()
    pen = _pen(file or sys.stdout, record)
    for event in events:
        if record.stop:  # An earlier run's, which the next one follows.
            _write_stop(pen, record.stop)
        before = record.document
        record.append(event)
        _write(pen, record, event, before)
    _finish(pen, record, document=True)


def ask_at_console(record: Record) -> str:
    """Show the draft, and read a line that is not blank.

    No live display is in the way: it is taken down while a person has the floor.
    """
    # With the output piped away, the person still has to see the question.
    file = sys.stderr if sys.stderr.isatty() and not sys.stdout.isatty() else sys.stdout
    pen = _pen(file, record)
    people = [name for name in record.step.picks if name in record.team.humans]
    name = people[0] if len(people) == 1 else "You"
    if record.document.text is not None:
        pen.heading("Current draft")
        pen.body(record.document.text)
        _write_note(pen, record.document.draft)
    elif record.history.messages:
        pen.heading(record.history.messages[-1].speaker, who=record.history.messages[-1].speaker)
        pen.body(record.history.messages[-1].text)
    prompt = escape_controls(f"{name}> ", getattr(file, "encoding", None))
    try:
        while True:
            if file is not sys.stdout:
                print(prompt, end="", file=file, flush=True)
            if answer := input(prompt if file is sys.stdout else "").strip():
                return answer
    except EOFError:
        raise Failure(
            "Human.console found the input closed. Run at a keyboard, or give the Human no ask, "
            "so that the chat waits for an answer."
        ) from None


def _pen(file: TextIO, record: Record) -> Pen:
    if not file.isatty():
        return Plain(file)
    from ._rich import Terminal

    return Terminal(file, record)


def _write(pen: Pen, record: Record, event: Event, before: Document) -> None:
    match event:
        case Start(opens=0):
            pen.heading(f"Resumed after {counted(len(record.history.turns), 'turn')}")
        case Message():
            _write_message(pen, record, event, before)
        case PhaseStart():
            title, note = words.phase_words(event)
            pen.heading(title)
            pen.line(note)
        case Summary():
            pen.heading(words.summary_title(event))
            pen.body(event.text)
        case Memo() if "\n" in event.text or len(event.text) > 300:
            pen.heading(words.brief(event.by))
            pen.body(event.text)
        case _:
            if found := words.aside(event):
                label, text, tone = found
                most = words.LONGEST_WARNING if words.is_warning(event) else 300
                pen.line(f"  * {words.brief(label)}: {words.brief(text, most)}", tone)


def _write_message(pen: Pen, record: Record, message: Message, before: Document) -> None:
    if message.speaker == USER:
        files = ", ".join(file.name for file in message.files)
        pen.heading("Starting draft" if message.is_draft else "Task", note=files)
    else:
        badges = words.badges(message, record.team.drafters)
        title = f"{len(record.history.turns)}. {message.speaker}"
        pen.heading(title, badges, words.spent(record), message.speaker)
    if message.is_draft and before.text is not None:
        _write_revision(pen, message, before.text, len(record.document.versions))
    elif message.text.strip():
        pen.body(message.text)
    if line := standing.points_line(message, before, record.document):
        pen.line(f"  * {line}")
    _write_note(pen, message)


def _write_revision(pen: Pen, message: Message, before: str, number: int) -> None:
    change = compare(before, message.text)
    line = f"  * {standing.revision_line(message, number, change)}"
    if change.stands_for(message):
        pen.line(line)
        for passage in change.passages:
            pen.passage(passage)
    else:
        pen.body(message.text)
        pen.line(line)


def _write_note(pen: Pen, message: Message | None) -> None:
    """After the document, which may be long enough to scroll away what stands before it."""
    if message and message.note:
        pen.heading(f"{message.speaker}'s note", note="not in the document", who=message.speaker)
        pen.body(message.note)


def _finish(pen: Pen, record: Record, document: bool) -> None:
    if document and record.team.drafters and record.output is not None:
        pen.heading("Document", note=standing.which_output(record))
        pen.body(record.output)
    _write_versions(pen, record)
    _write_points(pen, record)
    _write_stop(pen, record.stop)
    for warning in words.recap(record.events):
        pen.line(f"  * {warning}", "warn")
    if record.totals.meter.calls:
        pen.table([words.USAGE_HEADERS, *words.usage_rows(record.totals.meter.total())])
    if notes := words.usage_notes(record):
        pen.line(notes)


def _write_versions(pen: Pen, record: Record) -> None:
    note, versions = standing.listed_versions(record, standing.MOST_LISTED)
    if versions:
        pen.heading("Versions", note=note)
    chosen = standing.output_version(record)
    for version in versions:
        size, verdicts = standing.version_words(version)
        pen.line(f"{version.number}{' [output]' * (version is chosen)} {size}: {verdicts}")


def _write_points(pen: Pen, record: Record) -> None:
    note, points = standing.listed_points(record, standing.MOST_LISTED)
    if points:
        pen.heading("Points", note=note)
    for point in points:
        origin, tone = standing.point_words(point)
        pen.line(f"{point.id} [{point.status}] {origin}: {words.brief(point.text)}", tone)


def _write_stop(pen: Pen, stop: Stop | None) -> None:
    label, tone, detail = words.ending(stop)
    pen.heading("Result", [(label, tone)])
    if detail:
        pen.line(detail, tone)
