"""A run's events as records of the logger `groupchat`.

No record has a text from a user, a model, a tool or a server's error: any of them may hold content.
"""

import logging

from .._core import _events as events
from .._core._events import USER, Event, Message
from .._core._record import Record

logger = logging.getLogger("groupchat")


def log_events(record: Record) -> None:
    """Log each new event, if the program has set logging up. Otherwise it is silent."""
    if logger.hasHandlers():
        record.listeners.append(_Log(record))


class _Log:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._failed: dict[str, int] = {}  # By agent: the attempts that its next call follows.

    def __call__(self, event: Event) -> None:
        inner = isinstance(event, events.Nested)
        while isinstance(event, events.Nested):
            event = event.event
        self._log(event, inner)

    def _log(self, event: Event, inner: bool) -> None:
        level, agent, attempt = logging.INFO, getattr(event, "agent", ""), 1
        match event:
            case events.Start() if not inner:
                text = f"{'started' if event.opens else 'resumed'} with {', '.join(event.agents)}"
            case events.PhaseStart():
                text = f"phase {event.name} began"
            case events.Pick():
                level, agent, text = logging.DEBUG, event.speaker, f"{event.speaker} is picked"
            case Message() if event.speaker != USER:
                agent = event.speaker
                text = f"{agent} took a turn ({_kind(event)})"
            case events.Call():
                attempt += self._failed.pop(agent, 0) if event.reply is not None else 0
                text = (
                    f"{agent or event.purpose} called {event.model}: {event.usage.input_tokens} "
                    f"tokens in, {event.usage.output_tokens} out, {event.seconds:.2f} s"
                    f"{', replayed' if event.replayed else ''}"
                )
            case events.Notice(kind="retry"):
                level, attempt = logging.WARNING, event.attempt
                self._failed[agent] = attempt
                text = f"attempt {attempt} of {agent or 'a strategy'} failed; trying again"
            case events.Notice():
                attempt += self._failed.pop(agent, 0)
                level, text = logging.WARNING, event.kind + f" for {agent}" * bool(agent)
            case events.ToolStart():
                level, text = logging.DEBUG, f"{agent} runs the tool {event.tool}"
            case events.ToolResult():
                # A model can make a tool's name up, so it is cut and quoted.
                level = logging.WARNING if event.is_error else logging.INFO
                text = f"{agent}'s tool {event.tool!r:.66} {'failed' if event.is_error else 'ran'}"
            case events.Stop() if not inner:
                record = self._record
                if event.status == "error":
                    level, agent = logging.ERROR, next(iter(record.step.picks), "")
                    attempt += self._failed.get(agent, 0)
                text = (
                    f"stopped: {event.reason} ({event.status}); "
                    f"turns: {len(record.history.turns)}, tokens: {record.totals.tokens}"
                )
            case _:
                return
        run_id = self._record.team.chat_id
        extra = {"run_id": run_id, "agent": agent, "attempt": attempt, "event": event.type}
        logger.log(level, "run %s: %s", run_id, "subagent: " * inner + text, extra=extra)


def _kind(message: Message) -> str:
    if message.truncated:
        return "cut off"
    return "draft" if message.is_draft else message.verdict or "no verdict"
