"""Logs of other frameworks as events."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from .._core._checks import did_you_mean, name_key
from .._core._errors import ConfigError
from .._core._events import USER, Event, Message, Start
from .._core._record import Record
from .._reading._messages import log_turn, read_alone
from .._reading._replies import spoken
from .._reading._verdicts import Verdicts

_NOT_SPEECH = ("system", "developer", "tool", "function")


def from_messages(rows: Iterable[Mapping[str, Any]], drafter: Any) -> list[Event]:
    """See `Transcript.from_messages`."""
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise ConfigError("from_messages takes a list of {'role', 'name', 'content'} dicts.")
    said = [one for number, row in enumerate(rows, 1) if (one := _said(number, row))]
    if not said or not said[0][1].strip():
        raise ConfigError("from_messages found no task. The first message must have content.")
    names: dict[str, str] = {}
    for name, _ in said[1:]:
        names.setdefault(name_key(name), name)
    names.pop(USER, None)
    agents, verdicts, record = tuple(names.values()) or ("assistant",), Verdicts(), Record()
    record.add(Start(os.urandom(8).hex(), agents, _drafters(drafter, agents), opens=1))
    record.add(Message(USER, said[0][1]))
    for name, text in said[1:]:
        if speaker := names.get(name_key(name)):
            turn = read_alone(record, verdicts, speaker, spoken(text, speaker))
            log_turn(record, turn, (verdicts.approved, verdicts.revise))
        else:
            record.add(Message(USER, text))
    return record.events


def _drafters(given: Any, agents: tuple[str, ...]) -> tuple[str, ...]:
    if given is None:
        return agents[:1]
    known = {name_key(name): name for name in agents}
    many = given if isinstance(given, list | tuple | set) else [given]
    names = [getattr(one, "name", one) for one in many]
    for name in (name for name in names if name_key(name) not in known):
        raise ConfigError(f"drafter=: there is no agent {name!r}. {did_you_mean(name, agents)}")
    return tuple(known[name_key(name)] for name in names)


def _said(number: int, row: object) -> tuple[str, str] | None:
    """A row's speaker and text; `None` for system prompts and tool traffic."""
    fields = {str(k).lower(): v for k, v in row.items()} if isinstance(row, Mapping) else {}
    role = str(fields.get("role") or "").strip().lower()
    name = str(fields.get("name") or fields.get("source") or "").strip() or role
    content = fields.get("content")
    if role in _NOT_SPEECH or (not content and fields.get("tool_calls")):
        return None
    if isinstance(content, list):
        texts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        content = "\n".join(text for text in texts if isinstance(text, str))
    if not name or "content" not in fields or not isinstance(content, str | None):
        raise ConfigError(
            f"from_messages: row {number} is {row!r:.80}. Each needs a role or a name, and "
            "content that is text."
        )
    return name, content or ""
