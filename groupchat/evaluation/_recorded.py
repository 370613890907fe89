"""What a backtest's rule is given in place of a run: recorded answers, and recorded data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

from .._core._errors import Failure
from .._core._events import Answer, Call, Event, Memo, Message, Purpose, Score
from .._core._model import Model, Request, RequestMessage
from .._core._model_info import ModelInfo
from .._core._record import Record
from .._engine._asker import put_question
from .._engine._prompt import Thread
from ..models._resolve import as_model


class RecordedAsker:
    """Serves `state.ask` from the calls among `events`, and plays `events` into `record`.

    A call is logged when the rule asks for it, which is before its place in `events`.
    """

    def __init__(self, record: Record, events: Sequence[Event]) -> None:
        self._record = record
        self._calls: dict[str, list[Call]] = {}
        self._names: dict[str, None] = {}
        self._logged: set[int] = set()  # Of calls, by `id`.
        self._used: set[int] = set()
        self._writers: set[str] = set()  # The names under which the new rule writes memos.
        for call in events:
            if isinstance(call, Call) and call.purpose != "turn" and call.reply is not None:
                self._calls.setdefault(call.key, []).append(call)
                self._names[call.model] = None

    def is_due(self, event: Event) -> bool:
        """Whether a recorded event is still to be played. Scores are the new rule's to give."""
        if isinstance(event, Memo):
            return event.by not in self._writers
        return not isinstance(event, Score) and id(event) not in self._logged

    def play(self, event: Event) -> None:
        """Append a recorded event, with the number that is now its own."""
        if isinstance(event, Call) and event.purpose != "turn":
            self._logged.add(id(event))
        seq = len(self._record.events)
        self._record.append(event if event.seq == seq else replace(event, seq=seq))

    def log(self, event: Score | Memo) -> None:
        """See `ChatState.score` and `ChatState.memo`."""
        self._writers.add(event.by)
        self.play(replace(event, time=self._record.events[-1].time))

    async def ask_person(self, question: str) -> Answer:
        """Nobody is there."""
        raise Failure("The rule asks a person, and a backtest cannot wait. Try it with replay=.")

    def room(self, model: Model | str | None, max_tokens: int | None) -> int | None:
        """The window is not on record."""
        return None

    async def ask(
        self,
        purpose: Purpose,
        prompt: str,
        model: Model | str | None,
        output_type: type[Any] | None,
        max_tokens: int | None,
        allow_truncated: bool,
        fresh: bool,
    ) -> Any:
        """See `ChatState.ask`. With no `model`, any that was asked this question will do."""

        async def send(request: Request, tail: Sequence[RequestMessage]) -> Call:
            messages = [RequestMessage("user", prompt), *tail]
            keys = (Thread(one, request).prompt(messages).key for one in self._models(model))
            for call in (call for key in keys for call in self._calls.get(key, ())):
                if not (fresh and id(call) in self._used):
                    self._used.add(id(call))
                    if self.is_due(call):
                        self.play(call)
                    return call
            raise Failure(
                "The rule asks a model a question whose answer is not recorded, and a backtest "
                "calls none. Try it with replay=, which pays only for what is new."
            )

        return await put_question(send, purpose, output_type, max_tokens, allow_truncated)

    def _models(self, model: Model | str | None) -> list[ModelInfo]:
        if model is not None:
            return [ModelInfo.of(as_model(model))]
        return [ModelInfo.of(cast(Model, SimpleNamespace(name=name))) for name in self._names]


class _Fields(dict[str, Any]):
    """A typed reply from a file, whose class is not known. Its fields are attributes still."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the reply has no field {name!r}; for its class, pass team=")
        return self[name]


def with_fields(events: Iterable[Event]) -> Iterator[Event]:
    """`events`, with data that is plain JSON readable as it was in the run."""
    for event in events:
        if isinstance(event, Message) and isinstance(event.data, dict | list):
            event = replace(event, data=_readable(event.data))
        yield event


def _readable(data: Any) -> Any:
    if isinstance(data, dict):
        return _Fields({key: _readable(value) for key, value in data.items()})
    return [*map(_readable, data)] if isinstance(data, list) else data
