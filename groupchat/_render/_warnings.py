"""The notices that bear on whether a result can be trusted. Every view repeats them beside it."""

from collections.abc import Iterable

from .._core._events import Event, Notice, Start
from .._core._record import Record

LABELS = {
    "removed": "Removed from the document",
    "kept_draft": "Earlier draft kept",
    "no_verdict": "No verdict",
    "not_shown": "Not shown",
}


def is_warning(event: Event) -> bool:
    """Whether `event` is such a notice."""
    return isinstance(event, Notice) and event.kind in LABELS


def warnings_of(events: Iterable[Event]) -> tuple[Notice, ...]:
    """Those since the latest task."""
    found: list[Notice] = []
    for event in events:
        if isinstance(event, Start) and event.opens:
            found = []
        elif isinstance(event, Notice) and is_warning(event):
            found.append(event)
    return tuple(found)


def one_line(record: Record) -> str:
    """A transcript's `repr`."""
    stop, count = record.stop, len(warnings_of(record.events))
    facts = [f"{len(record.history.turns)} turns", f"{record.totals.tokens:,} tokens"]
    facts.append(f"{stop.reason} ({stop.status})" if stop else "not stopped")
    facts += [f"{count} warning{'s' * (count > 1)}"] * (count > 0)
    return f"<Transcript: {', '.join(facts)}>"
