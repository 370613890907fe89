"""Events as JSON data: the versioned format of saved transcripts and journals."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from .._core import _events
from .._core._errors import ConfigError
from .._core._events import Call, Event, Message, Nested, Start
from .._reading._typed import Review, problems

VERSION = 2  # It only adds events and fields to version 1, which therefore needs no migration.
HEADER = {"format": "groupchat", "version": VERSION}
_KINDS = {
    kind.type: kind
    for kind in vars(_events).values()
    if isinstance(kind, type) and issubclass(kind, Event) and kind is not Event
}


@cache
def _adapter(name: str) -> TypeAdapter[list[Event]]:
    # In a list, because pydantic takes no config for a bare dataclass.
    kind: Any = _KINDS[name]
    return TypeAdapter(list[kind], config=ConfigDict(val_json_bytes="base64"))


def event_from_dict(data: object) -> Event:
    """The event that `Event.to_dict` gave. Raises `ValueError` with what is wrong."""
    if not isinstance(data, Mapping):
        raise ValueError("it is not a JSON object")
    if not (kind := _KINDS.get(str(data.get("type")))):
        raise ValueError(f"its type, {data.get('type')!r:.40}, is no type of event in this release")
    inner = event_from_dict(data.get("event")) if kind is Nested else None
    try:
        (event,) = _adapter(kind.type).validate_python([{**data, "event": {}} if inner else data])
    except ValidationError as error:
        raise ValueError(f"the {kind.type} event has {problems(error, skip=1)}") from None
    if isinstance(event, Nested) and inner:
        return replace(event, event=inner)
    if isinstance(event, Message) and isinstance(event.data, dict):
        # No class is imported by a name in a file, so only our own type is restored here.
        return replace(event, data=Review.restore(event.data))
    return event


class Writer:
    """Events as rows. A turn's text is stored once, in the call that produced it."""

    def __init__(self) -> None:
        self._replies: dict[str, Call] = {}

    def row(self, event: Event) -> dict[str, Any]:
        """The next row."""
        row = event.to_dict()
        if isinstance(event, Call):
            self._replies[event.agent] = event
        elif isinstance(event, Message):
            call = self._replies.get(event.speaker)
            if call and call.reply == event.text:
                del row["text"]
                row["text_of"] = call.seq
        return row


def read_header(header: object) -> None:
    """Raise `ValueError` unless `header` opens a transcript that this release can read."""
    if not isinstance(header, Mapping) or header.get("format") != HEADER["format"]:
        raise ValueError(
            "this is not a groupchat transcript. Import other logs with Transcript.from_messages"
        )
    version = header.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"the header's version is {version!r:.40}, so the file is damaged")
    if version > VERSION:
        raise ValueError(
            f"the format is version {version}, newer than this release's {VERSION}. "
            "Upgrade groupchat"
        )


def read_row(row: object, events: list[Event]) -> None:
    """Append the event in `row` to `events`, or raise `ValueError`."""
    if isinstance(row, Mapping) and "text_of" in row:
        at = row["text_of"]
        call = events[at] if type(at) is int and 0 <= at < len(events) else None
        if not isinstance(call, Call):
            raise ValueError(f"its text is in event {at!r:.40}, which is missing or no call")
        row = {**row, "text": call.reply}
    event = event_from_dict(row)
    if event.seq != len(events):
        raise ValueError(
            f"it is event {event.seq} where {len(events)} is due, so events are missing or repeated"
        )
    if not events and not isinstance(event, Start):
        raise ValueError("the first event is not a start")
    events.append(event)


def to_dict(events: Iterable[Event]) -> dict[str, Any]:
    """A whole transcript."""
    return {**HEADER, "events": [event.to_dict() for event in events]}


def from_dict(data: object) -> list[Event]:
    """The events of `to_dict`'s result."""
    events: list[Event] = []
    where = "Transcript.from_dict"
    try:
        read_header(data)
        rows = data.get("events") if isinstance(data, Mapping) else None
        if not isinstance(rows, list):
            raise ValueError("there is no list of events")
        for number, row in enumerate(rows):
            where = f"Transcript.from_dict, event {number}"
            read_row(row, events)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{where}: {error}.") from None
    return events
