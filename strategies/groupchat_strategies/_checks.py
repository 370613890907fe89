"""What the built-ins share: reading names, and refusing bad arguments."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from groupchat import Agent, ChatState, ConfigError, GroupChat

Names = str | Agent | Sequence[str | Agent]


def whole(what: str, value: object, least: int = 1) -> None:
    """Refuse a count that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ConfigError(f"{what} is {value!r}. Give a whole number, {least} or more.")


def positive(what: str, value: object, most: float = math.inf) -> None:
    """Refuse what is not a finite number above 0 and up to `most`."""
    number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (number and 0 < value <= most and math.isfinite(value)):  # type: ignore[operator,arg-type]
        upto = "" if most == math.inf else f", up to {most:g}"
        raise ConfigError(f"{what} is {value!r}. Give a number above 0{upto}.")


def text(what: str, value: object) -> None:
    """Refuse what is not a string with something in it."""
    if not isinstance(value, str) or not value.strip():
        raise ConfigError(f"{what} is {value!r}. Give some text.")


def listed(names: Names) -> list[str]:
    """One name or agent, or several, as a list of names."""
    many = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
    return [name.name if isinstance(name, Agent) else str(name) for name in many]


def keys(names: Names) -> list[str]:
    """One name or several, ready to compare with `key`."""
    return [key(name) for name in listed(names)]


def key(name: str) -> str:
    """Names are the same whatever their case."""
    return name.strip().casefold()


def among(agents: Iterable[Agent], names: Names) -> list[Agent]:
    """Those of `agents` who are named."""
    wanted = keys(names)
    return [agent for agent in agents if key(agent.name) in wanted]


def reviewers(team: ChatState | GroupChat, by: Names | None) -> list[Agent]:
    """Those named in `by`; by default everyone but the drafters."""
    if by is not None:
        return among(team.agents, by)
    drafters = team.drafters
    return [agent for agent in team.agents if agent.name not in drafters]


def clip(text: str, most: int) -> str:
    """`text` on one line. Past `most` bytes, its middle is left out."""
    raw = " ".join((text if len(text) < most * 4 else text[: most * 2] + text[-most * 2 :]).split())
    data = raw.encode(errors="replace")
    if len(data) <= most:
        return raw
    head, tail = data[: most // 2], data[-most // 2 :]
    return f"{head.decode(errors='ignore')} … {tail.decode(errors='ignore')}"
