"""A chat as the page shows it. All HTML comes from the shared views, which escape every text."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._core._events import Event, Start, Stop, plain
from .._core._record import Record
from .._render import _standing as standing
from .._render import _wording as words
from .._render._changes import compare
from .._render._html import _lists as lists
from .._render._html._text import changes, markdown
from .._render._html._turns import Conversation, ending
from ._chat import Chat
from ._errors import NotFound
from ._index import row_of

Json = dict[str, Any]


def standing_of(chat: Chat) -> Json:
    """Where the chat stands. This is quick."""
    record, stop = chat.record, chat.stop
    usage, team = record.run.meter.total(), record.team
    budgets = ((usage.total_tokens, team.token_budget), (usage.cost or 0, team.cost_budget))
    pending = stop.pending if stop else None
    return row_of(chat) | {
        "changes": chat.changes,
        "events": len(record.events),
        "speakers": [] if stop else list(record.step.picks),
        "pending": plain(pending),
        "call": pending and pending.tool and words.signature(pending.tool, pending.arguments),
        "unread": chat.unread,
        "spent": words.spent(record),
        "of_budget": max((used / most for used, most in budgets if most), default=None),
    }


def drawn(
    events: Sequence[Event],
    stop: Stop | None,
    writing: Mapping[str, str],
    has_events: int,
    has_blocks: int,
) -> Json:
    """The HTML that a page lacks which has so many events and blocks. This can be slow."""
    is_new = len(events) != has_events
    conversation = Conversation(e for e in events if is_new or isinstance(e, Start))
    tail = [conversation.unfinished(speaker, text) for speaker, text in writing.items()]
    if stop and not stop.pending:
        tail = [ending(stop, "", words.recap(events))]
    found: Json = {"tail": "".join(tail)}
    if is_new:
        record = Record(events)
        chosen = standing.output_version(record)
        found |= {
            "blocks": [block.draw() for block in conversation.blocks[has_blocks:]],
            "points": lists.points(record, standing.MOST_LISTED),
            "versions": [
                f"{one.number}, by {one.author}: {standing.version_words(one)[1]}"
                for one in record.document.versions
            ],
            "output": chosen.number if chosen else 0,
            # A result that is no version, as in a discussion, is known by when it was read.
            "result_at": 0 if chosen or record.output is None else len(events),
        }
    return found


def document(record: Record, number: int, since: int) -> Json:
    """Version `number`, or the output for 0, and what has changed `since` another version."""
    versions = record.document.versions
    if not (0 <= number <= len(versions) and 0 <= since <= len(versions)):
        raise NotFound(f"There is no such version. The chat has {len(versions)}.")
    text = versions[number - 1].text if number else record.output or ""
    found = {"text": text, "html": markdown(text), "changes": ""}
    if since:
        change = compare(versions[since - 1].text, text)
        found["changes"] = changes(f"Since version {since}: {change.counts}", change, opened=True)
    return found
