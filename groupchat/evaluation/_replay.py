"""The answers of several earlier runs, as one recording for a new run."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from .._config._tool import Tool
from .._config._tool_context import ToolContext
from .._core._events import Call, Event, Nested, Recall, ToolResult, ToolStart
from .._core._record import Record
from .._engine._tools._recording import ToolRecording, _key


@dataclass
class Replay:
    """Where runs differ in their answer to one request, the first that was added counts.

    Attributes:
        answers: By the kind of request, its digest, and which of several equal ones it is.
        results: By the prompt whose reply called the tool, and the call. `None` if it was cut off.
    """

    answers: dict[tuple[object, int], Call | Recall] = field(default_factory=dict)
    results: dict[tuple[str, str], list[ToolResult | None]] = field(default_factory=dict)

    def add(self, events: Iterable[Event], stands: Callable[[str], bool]) -> None:
        """Take in a run, except what came of a model, tool or memory that no longer `stands`."""
        events, seen = list(_unnested(events)), Counter[object]()
        for event in events:
            if isinstance(event, Call) and event.reply is not None:
                part, request = f"model {event.model}", (event.key, event.model, event.server)
            elif isinstance(event, Recall):
                part, request = f"memory {event.agent}", (event.key, "", "")
            else:
                continue
            if stands(part):
                seen[request] += 1
                self._keep((request, seen[request]), event)
        for asked, results in _tool_results(events, stands).items():
            if not any(self.results.get(asked, ())):
                self.results[asked] = results

    def _keep(self, request: tuple[object, int], answer: Call | Recall) -> None:
        kept = self.answers.setdefault(request, answer)
        if getattr(kept, "truncated", False) and not getattr(answer, "truncated", False):
            self.answers[request] = answer  # A budget cut the first off, and may be larger now.


def _unnested(events: Iterable[Event]) -> Iterator[Event]:
    for event in events:
        while isinstance(event, Nested):
            event = event.event
        yield event


def _tool_results(
    events: Iterable[Event], stands: Callable[[str], bool]
) -> dict[tuple[str, str], list[ToolResult | None]]:
    prompts: dict[tuple[str, str], str] = {}  # By agent and call: the latest that led to it.
    started: dict[str, tuple[str, str]] = {}
    ended: dict[str, ToolResult] = {}
    for event in events:
        match event:
            case Call():
                for one in event.tool_calls:
                    prompts[event.agent, _key(one.name, one.arguments)] = event.key
            case ToolStart() if stands(f"tool {event.tool}"):
                call = _key(event.tool, event.arguments)
                started[event.id] = prompts.get((event.agent, call), ""), call
            case ToolResult(interrupted=False):
                ended[event.id] = event
    found: dict[tuple[str, str], list[ToolResult | None]] = {}
    for call_id, asked in started.items():
        found.setdefault(asked, []).append(ended.get(call_id))
    return found


class ToolsOfReplayedReplies(ToolRecording):
    """Answers a tool call only if the reply that makes it is itself replayed.

    `replay=` goes by the arguments alone. Here that would give one team the `run_tests()` of
    another's code.
    """

    def __init__(self, replay: Replay, record: Record) -> None:
        super().__init__((), ())
        self._results = {asked: [*results] for asked, results in replay.results.items()}
        self._record, self._cut_off = record, set[str]()

    def take(
        self, tool: Tool, arguments: object, context: ToolContext, tried: str | None
    ) -> ToolResult | None:
        """What the same call of the same reply gave."""
        call = _key(tool.name, arguments)
        for reply in reversed(self._record.totals.meter.calls):
            asks = (_key(one.name, one.arguments) for one in reply.tool_calls)
            if reply.agent == context.agent and call in asks:
                if not (reply.replayed and (left := self._results.get((reply.key, call)))):
                    return None
                if (result := left.pop(0)) is None:
                    self._cut_off.add(call)
                return result
        return None

    def has(self, tool: Tool, arguments: object) -> bool:
        """Whether the call was cut off in the earlier run, and so may have had its effect."""
        return _key(tool.name, arguments) in self._cut_off
