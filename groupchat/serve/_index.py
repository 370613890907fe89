"""A row for each chat, to list and count them quickly. It can be rebuilt from the folder."""

import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._core._errors import ConfigError
from .._core._events import USER, Stop
from .._render._wording import brief
from ._chat import Chat
from ._folder import Folder

Row = dict[str, Any]
MOST_SEARCHED = 20_000  # Characters of a chat's messages and document.
_LAYOUT = 1
_COLUMNS = (
    *("id", "created", "day", "team", "version", "title", "state", "reason", "rounds", "tokens"),
    *("cost", "seconds", "feedback", "comment", "trouble", "approved"),
)
_FILTERS = {
    **{name: f"{name} = ?" for name in ("day", "team", "version", "state", "reason", "feedback")},
    "since": "day >= ?",
    "trouble": "(trouble != '') = (? != '')",
    "approved": "approved = (? != '')",
    "ended": "(state NOT IN ('running', 'waiting')) = (? != '')",
    "slower": "seconds >= CAST(? AS REAL)",
    "q": "id IN (SELECT id FROM words WHERE instr(words, ?))",
}
_ORDERS = ("created", "rounds", "cost", "tokens", "seconds")


class Index:
    """An SQLite file. One that is damaged, or of another layout, is made anew."""

    def __init__(self, path: Path) -> None:
        try:
            self._open(path)
        except sqlite3.DatabaseError:
            self._db.close()
            for file in path.parent.glob(f"{path.name}*"):
                file.unlink()
            self._open(path)

    def _open(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        if self._db.execute("PRAGMA user_version").fetchone()[0] not in (0, _LAYOUT):
            raise sqlite3.DatabaseError
        self._db.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
            PRAGMA user_version = {_LAYOUT};
            CREATE TABLE IF NOT EXISTS chats ({", ".join(_COLUMNS)}, stamp, PRIMARY KEY (id));
            CREATE TABLE IF NOT EXISTS words (id PRIMARY KEY, words);"""
        )
        self.stamps()

    def close(self) -> None:
        """Close the file."""
        self._db.close()

    def stamps(self) -> dict[str, str]:
        """How each chat's files stood when its row was made. A running one's is blank."""
        return dict(self._db.execute("SELECT id, iif(state = 'running', '', stamp) FROM chats"))

    def put(self, chat: Chat, stamp: str) -> None:
        """Make or replace a chat's row."""
        row = row_of(chat)
        said = [m.text for m in chat.record.history.messages if m.speaker == USER]
        words = "\n".join(
            [row["title"], row["comment"], *said[:1], chat.record.output or "", *said]
        )
        values = [*(_storable(row[name]) for name in _COLUMNS), stamp]
        with self._db:
            self._db.execute(f"REPLACE INTO chats VALUES ({', '.join('?' * len(values))})", values)
            words = _storable(words[:MOST_SEARCHED].casefold())
            self._db.execute("REPLACE INTO words VALUES (?, ?)", (chat.id, words))

    def catch_up(self, folder: Folder) -> list[Chat]:
        """Follow whatever has changed in `folder`. Returns the chats that were running."""
        known, found, unfinished = self.stamps(), folder.stamps(), []
        with self._db:
            for id in (id for id, stamp in known.items() if found.get(id) != stamp):
                self._db.execute("DELETE FROM chats WHERE id = ?", (id,))
                self._db.execute("DELETE FROM words WHERE id = ?", (id,))
        for chat in readable(folder, (id for id in found if known.get(id) != found[id])):
            self.put(chat, found[chat.id])
            if chat.state == "running":
                unfinished.append(chat)
        return sorted(unfinished, key=lambda chat: chat.notes.created)

    def rows(
        self, filters: Mapping[str, str], order: str = "created", limit: int = -1, skip: int = 0
    ) -> list[Row]:
        """The rows that pass every filter, the largest `order` first."""
        if order not in _ORDERS:
            raise ConfigError(f"Chats have no order {order!r:.40}. Give {', '.join(_ORDERS)}.")
        where, values = _where(filters)
        query = f"SELECT {', '.join(_COLUMNS)} FROM chats {where} ORDER BY {order} DESC, id"
        found = self._db.execute(f"{query} LIMIT ? OFFSET ?", [*values, limit, skip])
        return [dict(zip(_COLUMNS, row, strict=True)) for row in found]

    def count(self, filters: Mapping[str, str]) -> int:
        """How many rows pass every filter."""
        where, values = _where(filters)
        return int(self._db.execute(f"SELECT count(*) FROM chats {where}", values).fetchone()[0])


def readable(folder: Folder, ids: Iterable[str]) -> Iterator[Chat]:
    """These chats, read from their files. One that cannot be is left out, with a warning."""
    for id in ids:
        try:
            yield Chat._read(folder, id)
        except (ConfigError, OSError) as error:
            logging.getLogger("groupchat.serve").warning("A chat is left out: %s", error)


def row_of(chat: Chat) -> Row:
    """A chat's figures. A round is a turn of the drafter's or, in a discussion, of everyone's."""
    record, notes, stop = chat.record, chat.notes, chat.stop
    usage, turns, team = record.totals.meter.total(), record.history.turns, record.team
    created = notes.created or (record.events[0].time if record.events else 0.0)
    first = next((m.text for m in record.history.messages if m.speaker == USER), "")
    drafted = sum(turn.speaker in team.drafters for turn in turns)
    return {
        "id": chat.id,
        "created": created,
        "day": time.strftime("%Y-%m-%d", time.localtime(created)),
        "team": notes.team,
        "version": notes.version,
        "title": brief(first or "A new chat", 140),  # As logged, so after any guards.
        "state": chat.state,
        "reason": stop.reason if stop else "",
        "rounds": drafted if team.drafters else -(-len(turns) // max(1, len(team.agents))),
        "tokens": usage.total_tokens,
        "cost": usage.cost,
        "seconds": record.elapsed,
        "feedback": ("good" if notes.feedback.good else "bad") if notes.feedback else "",
        "comment": notes.feedback.comment if notes.feedback else "",
        "trouble": _trouble(chat),
        "approved": bool(stop and stop.reason == "approved"),
    }


def _trouble(chat: Chat) -> str:
    """Why the chat belongs in the next task set, if it does."""
    reasons = {event.reason for event in chat.record.events if isinstance(event, Stop)}
    spoke = any(turn.speaker in chat.record.team.humans for turn in chat.record.history.turns)
    found = {
        "marked bad": chat.notes.feedback and not chat.notes.feedback.good,
        "stalled": "stalled" in reasons,
        "went to a person": spoke or "human" in reasons,
    }
    return ", ".join(why for why, holds in found.items() if holds)


def _where(filters: Mapping[str, str]) -> tuple[str, list[str]]:
    for name in filters.keys() - _FILTERS.keys():
        raise ConfigError(f"Chats have no filter {name!r:.40}. Give {', '.join(_FILTERS)}.")
    pairs = [(name, value) for name, value in filters.items() if name != "q"]
    pairs += [("q", word) for word in filters.get("q", "").casefold().split()[:10]]
    where = " AND ".join(_FILTERS[name] for name, _ in pairs)
    return f"WHERE {where or 1}", [_storable(value) for _, value in pairs]


def _storable(value: Any) -> Any:
    """SQLite refuses a lone surrogate, which a model may write."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
