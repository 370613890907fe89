"""What the terminal and the HTML view say about a chat, so that they say the same."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from .._core import _events as events
from .._core._errors import counted
from .._core._events import USER, Event, Message, Notice, Stop, plain
from .._core._record import Record
from .._core._usage import Usage, why_no_price

Tone = Literal["good", "warn", "bad", "quiet"]
USAGE_HEADERS = ("Usage", "Input", "Cached", "Output", "Total", "Cost")

# Past these, a text is shown as it was typed: laying it out would be slow, or leave it no room.
LONGEST_MARKDOWN = 300_000
DEEPEST_MARKDOWN = 16

MAX_WARNINGS = 10
LONGEST_WARNING = 2_000

# The notices that bear on whether a result can be trusted. Every view repeats them beside it.
_WARNINGS = {
    "removed": "Removed from the document",
    "kept_draft": "Earlier draft kept",
    "no_verdict": "No verdict",
    "not_shown": "Not shown",
}
_ENDINGS: dict[str, tuple[str, Tone]] = {
    "done": ("Done", "good"),
    "limit": ("Stopped at a limit", "warn"),
    "waiting": ("Waiting", "warn"),
    "error": ("Failed", "bad"),
    "cancelled": ("Cancelled", "bad"),
}


def brief(text: str, most: int = 200) -> str:
    """`text` on one line of about `most` characters."""
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most and len(text) <= most * 4 else f"{line[:most]}..."


def verbatim(text: str) -> bool:
    """Whether to show `text` as it was typed. Markdown would eat the escapes in JSON."""
    return len(text) > LONGEST_MARKDOWN or (text.startswith("{") and text.endswith("}"))


def dollars(cost: float | None) -> str:
    """A cost. Neither an unknown nor a tiny one reads as zero."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:,.{4 if 0 < cost < 1 else 2}f}"


def tokens(usage: Usage) -> str:
    """The total, with `~` if some of it is estimated."""
    return f"{'~' * usage.estimated}{usage.total_tokens:,}"


def spent(record: Record) -> str:
    """What this run has used, against its budgets."""
    usage, team = record.run.meter.total(), record.team
    text = tokens(usage) + (f" of {team.token_budget:,}" if team.token_budget else "") + " tokens"
    if usage.cost or team.cost_budget:
        text += f", {'~' * usage.estimated}{dollars(usage.cost)}"
    return text + (f" of {dollars(team.cost_budget)}" if team.cost_budget else "")


def usage_rows(usage: Usage) -> list[tuple[str, ...]]:
    """Rows for `USAGE_HEADERS`: each agent, each other purpose, and the total."""
    parts = list(usage.by_agent.items())
    parts += [(f"({name})", part) for name, part in usage.by_purpose.items() if name != "turn"]
    rows: list[tuple[str, ...]] = []
    for name, part in [*parts, ("Total", usage)]:
        about = "~" * part.estimated
        rows.append(
            (
                name,
                f"{about}{part.input_tokens:,}",
                f"{part.cached_tokens:,}",
                f"{about}{part.output_tokens:,}",
                tokens(part),
                about * bool(part.cost) + dollars(part.cost),
            )
        )
    return rows


def aligned(rows: Sequence[Sequence[str]], figures: bool = True) -> list[str]:
    """Rows as lines with the columns lined up. With `figures`, all but the first stand right."""
    from rich.cells import cell_len  # A Chinese character takes two columns.

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - cell_len(cell))
        return gap + cell if figures and at else cell + gap

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]


def usage_notes(record: Record) -> str:
    """What a reader of the usage table must know."""
    calls = [event for event in record.events if isinstance(event, events.Call)]
    notes = []
    if record.run.first_turn:
        notes.append("This covers the chat's earlier runs too.")
    if any(call.usage.estimated for call in calls):
        notes.append("~ marks an estimate: the model did not report that usage.")
    if replayed := sum(call.replayed for call in calls):
        notes.append(f"Replayed, so counted but not paid for: {counted(replayed, 'call')}.")
    notes.append(why_no_price(call.model for call in calls if call.usage.cost is None))
    return " ".join(filter(None, notes))


def is_warning(event: Event) -> bool:
    """Whether `event` is a notice that bears on whether the result can be trusted."""
    return isinstance(event, Notice) and event.kind in _WARNINGS


def warnings_of(log: Iterable[Event]) -> tuple[Notice, ...]:
    """The warnings since the latest task."""
    found: list[Notice] = []
    for event in log:
        if isinstance(event, events.Start) and event.opens:
            found = []
        elif isinstance(event, Notice) and is_warning(event):
            found.append(event)
    return tuple(found)


def one_line(record: Record) -> str:
    """A transcript's `repr`."""
    stop, count = record.stop, len(warnings_of(record.events))
    facts = [f"{len(record.history.turns)} turns", f"{record.totals.tokens:,} tokens"]
    facts.append(f"{stop.reason} ({stop.status})" if stop else "not stopped")
    facts += [counted(count, "warning")] * (count > 0)
    return f"<Transcript: {', '.join(facts)}>"


def notice_label(notice: Notice) -> str:
    """What happened, and to whom."""
    label = _WARNINGS.get(notice.kind) or notice.kind.replace("_", " ")
    return f"{label} ({notice.agent})" if notice.agent else label


def recap(log: Sequence[Event]) -> list[str]:
    """The last few warnings, each once."""
    said = (f"{notice_label(n)}: {brief(n.detail, LONGEST_WARNING)}" for n in warnings_of(log))
    lines = list(dict.fromkeys(said))
    more = len(lines) - MAX_WARNINGS
    return [f"{counted(more, 'earlier warning')}, then:"] * (more > 0) + lines[-MAX_WARNINGS:]


def badges(message: Message, drafters: Sequence[str] = ()) -> list[tuple[str, Tone]]:
    """What became of a message."""
    found: list[tuple[str, Tone]] = []
    if message.is_draft:
        found.append(("draft", "quiet"))
    if message.verdict:
        found.append((message.verdict, "good" if message.verdict == "approved" else "warn"))
    if message.truncated:
        found.append(("cut off", "bad"))
    elif not message.text.strip():
        found.append(("blank", "bad"))
    elif message.speaker in drafters and not found:
        found.append(("no new draft", "quiet"))
    return found


def ending(stop: Stop | None) -> tuple[str, Tone, str]:
    """A headline, its tone, and the details."""
    if stop is None:
        return "Not stopped", "quiet", "a fork, an import, or a record that breaks off"
    label, tone = _ENDINGS[stop.status]
    detail = stop.detail
    if (pending := stop.pending) and pending.tool:
        detail += f"\n{pending.speaker} asks to run {signature(pending.tool, pending.arguments)}"
        detail += "\nIt may have run already." * pending.may_have_run
    elif pending and pending.question:
        detail += f"\n{pending.question}"
    if stop.reason == "approved" and stop.status == "done":
        return "Approved", tone, detail
    return label if stop.reason == stop.status else f"{label} ({stop.reason})", tone, detail


def signature(tool: str, arguments: Mapping[str, Any] | None) -> str:
    """A tool call as one would write it."""
    pairs = (
        f"{k}={json.dumps(plain(v), ensure_ascii=False)}" for k, v in (arguments or {}).items()
    )
    return f"{tool}({', '.join(pairs)})"


def phase_words(phase: events.PhaseStart) -> tuple[str, str]:
    """A phase's title, and a line about it."""
    before = f"; the phase before ended: {phase.detail or phase.reason}" if phase.reason else ""
    return f"Phase: {phase.name}", ", ".join(phase.agents) + before


def summary_title(summary: events.Summary) -> str:
    """What a summary saves."""
    return f"Summary: saves about {counted(summary.tokens_saved, 'token')} of history"


def aside(event: Event) -> tuple[str, str, Tone] | None:
    """A label, a text and a tone for what happens between messages, if it is worth showing."""
    match event:
        case Notice():
            return notice_label(event), event.detail, "warn"
        case events.Trim():
            what = f"the turns among the first {counted(event.through, 'message')}"
            return "trimmed", f"To fit {event.model}, {event.agent} no longer sees {what}.", "warn"
        case events.Recall() if event.texts:
            return f"{event.agent} recalls", "\n".join(event.texts), "quiet"
        case events.Call(purpose="turn", parent="") if (
            event.tool_calls and (event.reply or "").strip()
        ):
            return f"{event.agent} says", event.reply or "", "quiet"
        case events.ToolStart():
            risk = "" if event.risk in ("read", "undeclared") else f" ({event.risk})"
            return f"{event.agent} calls{risk}", signature(event.tool, event.arguments), "quiet"
        case events.ToolResult(is_error=True):
            return f"{event.tool} failed", event.text, "bad"
        case events.ToolResult():
            return f"{event.tool} returns", event.text, "quiet"
        case events.Answer() if event.by or event.approve is not None:
            choice = {True: "yes", False: "no", None: ""}[event.approve]
            said = ". ".join(filter(None, (choice, event.text)))
            return f"{event.by or 'A person'} answers", said, "quiet"
        case events.Nested():
            inner = _subagent(event.event)
            return inner and (f"> {inner[0]}", inner[1], inner[2])
    return _from_strategy(event)


def _from_strategy(event: Event) -> tuple[str, str, Tone] | None:
    match event:
        case events.Score():
            value = "no usable score" if event.value is None else f"{event.value:g}"
            return "score", f"Version {event.version}: {value} ({event.by})", "quiet"
        case events.Memo() if event.text:
            return event.by, event.text, "quiet"
        case events.Pick() if event.instruction:
            return f"to {event.speaker}", event.instruction, "quiet"
    return None


def _subagent(event: Event) -> tuple[str, str, Tone] | None:
    match event:
        case Message() if event.speaker != USER:
            marks = "".join(f" [{word}]" for word, _ in badges(event) if word != "draft")
            return f"subagent {event.speaker}{marks}", event.text, "quiet"
        case Stop() if event.status != "done":
            label, tone, detail = ending(event)
            return f"subagent: {label}", detail, tone
    return aside(event)
