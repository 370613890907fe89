"""What travels through Temporal. Running chats depend on these names and shapes.

A chat's log is kept in its workflow's history and nowhere else. Clients put *orders* there (a
task, an answer) and messages as signals, and workers put *batches* of new events there as
updates. All are compressed JSON, cut into pieces that fit a payload.
"""

from __future__ import annotations

import base64
import hashlib
import json
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._chat import GroupChat
from .._config._plan import first_allowances
from .._core._errors import ConfigError
from .._core._events import Answer, Event, plain
from .._core._model import File
from .._engine._input import RunInput
from .._transcript._format import event_from_dict

WORKFLOW, ACTIVITY, ORDER, APPEND = "groupchat", "groupchat.drive", "order", "append"
SAY = "say"
PIECE = 400_000  # Bytes. The server warns of a payload from 512 KiB, and refuses one from 2 MiB.
LARGEST_ORDER = 20_000_000  # It is stored again as events, and a history may hold 50 MiB.
HISTORY_ROOM = 50_000_000  # Nothing is sent that would take a history past this, except its stop.
HEARTBEAT = 2.0  # Seconds.
MISSED_BEATS = 5  # A worker that misses so many is replaced.


@dataclass(frozen=True)
class Job:
    """What holds for a whole workflow run.

    Attributes:
        request: A digest of what the chat was started with, to tell a repeat from a clash of ids.
        length: How many events the first order brings along, from a transcript that is resumed.
        previous: The run that this one continues, whose log the first batch copies.
        model: Replaces the team file's models.
        token_budget: The chat's share of an evaluation's budget. Likewise `cost_budget`.
        stale_after: The seconds after which a scheduled chat that has not begun is left out.
        heartbeat: The seconds between a worker's heartbeats for this chat.
        carried: How many events the `previous` run had.
    """

    team: str
    request: str = ""
    length: int = 0
    previous: str = ""
    model: str | None = None
    token_budget: int | None = None
    cost_budget: float | None = None
    stale_after: float | None = None
    heartbeat: float = HEARTBEAT
    carried: int = 0


@dataclass(frozen=True)
class Piece:
    """The label on part of an order or a batch. Neither counts before its `last` piece.

    Attributes:
        whole: The same for all its pieces, and for no others.
        at: The length of the log that its sender saw. At any other length it is stale.
        count: How many events a batch has.
        attempt_at: When the server scheduled the attempt that sends a batch, in Unix time.
    """

    whole: str
    index: int
    last: bool
    at: int
    count: int = 0
    attempt_at: float = 0.0


@dataclass(frozen=True)
class Receipt:
    """The workflow's reply to a batch.

    Attributes:
        appends: How many pieces this run has taken.
        size: The bytes in this run's history.
    """

    cancelled: bool = False
    appends: int = 0
    size: int = 0


@dataclass(frozen=True)
class Outcome:
    """Why the activity returned: its stop's status, `mistake`, `handed_over` or `full`.

    Attributes:
        heard: With `full`: how many of this run's `say` signals are in the log.
    """

    status: str
    heard: int = 0


@dataclass(frozen=True)
class Order:
    """What a client wants: a run opened, an answer given, or just that the chat go on.

    Attributes:
        events: The transcript that is resumed.
        version: The `version_of` the team that the client expects, if it has the team.
        said: The messages that the workflow run before this one left unread.
    """

    opening: RunInput
    events: Sequence[Event] = ()
    version: str = ""
    said: Sequence[str] = ()

    def pieces(self, at: int) -> list[tuple[Piece, bytes]]:
        """The order, ready to send to a chat whose log has `at` events."""
        data = _pack(plain(self))
        if len(data) > LARGEST_ORDER:
            raise ConfigError(
                f"The task, draft, files and transcript take {len(data) / 1e6:.1f} MB compressed; "
                f"on Temporal {LARGEST_ORDER / 1e6:.0f} MB is the most. Send less, or give an "
                "agent a tool that reads it on the worker."
            )
        return _cut(data, at, 0)

    @classmethod
    def read(cls, data: bytes) -> Order:
        """The order whose pieces join to `data`."""
        raw = json.loads(zlib.decompress(data))
        given = raw["opening"]
        files = tuple(
            File(file["name"], file["media_type"], base64.urlsafe_b64decode(file["data"]))
            for file in given["files"]
        )
        answer = event_from_dict(given["answer"]) if given["answer"] else None
        assert isinstance(answer, Answer | None)
        opening = RunInput(
            given["task"],
            given["draft"],
            files,
            answer,
            given.get("review_first", False),
            tuple(given.get("notices", ())),
        )
        events = [event_from_dict(event) for event in raw["events"]]
        return cls(opening, events, raw["version"], raw.get("said", ()))


def message_piece(text: str, at: int) -> tuple[Piece, bytes]:
    """A message to a chat that is under way, ready to send."""
    piece, *more = _cut(_pack(text), at, 0)
    if more:
        raise ConfigError(
            f"On Temporal a message may take {PIECE // 1000} kB compressed. Send less."
        )
    return piece


def read_message(data: bytes) -> str:
    """The text of a `message_piece`."""
    return str(json.loads(zlib.decompress(data)))


def batch_pieces(events: Sequence[Event], at: int) -> list[tuple[Piece, bytes]]:
    """`events`, ready to append to a log of length `at`."""
    return _cut(_pack([event.to_dict() for event in events]), at, len(events))


def read_batch(data: bytes) -> list[Event]:
    """The events whose pieces join to `data`."""
    return [event_from_dict(event) for event in json.loads(zlib.decompress(data))]


def job_for(job: Job, order: Order) -> Job:
    """`job`, as the start of a chat that `order` opens."""
    request = _digest([job.team, job.model, order.opening, order.events])
    return replace(job, request=request, length=len(order.events))


def queue_of(task_queue: str, team: str) -> str:
    """Each team has a queue of its own, so that no worker is handed a team that it lacks."""
    if not isinstance(team, str) or not team.strip() or not team.isprintable() or len(team) > 200:
        raise ConfigError(f"A team's name is {team!r:.80}. Give up to 200 characters of text.")
    return f"{task_queue}.{team}"


def version_of(chat: GroupChat) -> str:
    """A digest of a team's agents, prompts, tools and limits. Its models are left out."""
    stages = [
        [name, [[role.agent.name, role.request] for role in stage.roles.values()]]
        for name, stage in chat._stages.items()
    ]
    limits = [
        [left.stop.reason, left.turns, left.tokens, left.cost, left.seconds]
        for termination in (chat._termination, *(s.termination for s in chat._stages.values()))
        for left in first_allowances(chat, termination, chat.agents)
    ]
    return _digest([stages, limits, chat.drafters, [type(part).__name__ for part in chat._parts]])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:32]


def _pack(data: Any) -> bytes:
    return zlib.compress(json.dumps(data, separators=(",", ":")).encode())


def _cut(data: bytes, at: int, count: int) -> list[tuple[Piece, bytes]]:
    whole, starts = os.urandom(8).hex(), range(0, len(data), PIECE)
    return [
        (Piece(whole, index, start == starts[-1], at, count), data[start : start + PIECE])
        for index, start in enumerate(starts)
    ]
