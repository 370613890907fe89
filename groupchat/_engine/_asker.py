"""A strategy's questions to a model."""

from __future__ import annotations

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from .._core._checks import require_int
from .._core._errors import ConfigError, ModelFailure, TooLong
from .._core._events import USER, Answer, Call, Halt, Memo, Notice, Pending, Purpose, Score, Stop
from .._core._model import Model, Request, RequestMessage
from .._core._model_info import ModelInfo
from ._call_spec import CallSpec
from ._caller import ModelCaller
from ._models import Models
from ._prompt import Prompt, Thread

_SHORTEST = 200  # Characters. A prompt is not cut to less.


class StrategyAsker:
    """Serves `state.ask` and `state.room`."""

    def __init__(self, caller: ModelCaller, models: Models) -> None:
        self._caller, self._models = caller, models
        self._first_seq = len(caller.record.events)
        self._answers: dict[str, list[Call]] = {}  # By key, of the calls that are indexed.
        self._indexed = 0
        self._askers: dict[int, ModelInfo] = {}  # Two models of one name keep their own answers.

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
        """See `ChatState.ask`."""
        if not isinstance(prompt, str) or not prompt.strip():
            raise ConfigError(f"state.ask was given {prompt!r:.80}. Give it a prompt as a string.")
        if max_tokens is not None:
            require_int("state.ask's max_tokens", max_tokens)
        info = self._models.get(model, f"The {purpose}")
        call = partial(self._call, info, purpose, prompt, fresh)
        return await put_question(
            call, purpose, output_type, max_tokens, allow_truncated, self._first_seq
        )

    def log(self, event: Score | Memo) -> None:
        """See `ChatState.score` and `ChatState.memo`."""
        self._caller.record.add(event)

    async def ask_person(self, question: str) -> Answer:
        """See `ChatState.ask_person`. A subagent's answer is in the outermost record."""
        record = self._caller.record
        seed = ascii((record.team.chat_id, record.scope.start, len(record.history.turns), question))
        asked = hashlib.sha256(seed.encode()).hexdigest()[:16]
        for event in (*record.step.work, *self._caller._top_record.step.work):
            if isinstance(event, Answer) and event.to == asked:
                return event
        pending = Pending(asked, USER, question=question)
        raise Halt(Stop("question", "waiting for an answer", "waiting", pending=pending))

    def room(self, model: Model | str | None, max_tokens: int | None) -> int | None:
        """See `ChatState.room`."""
        most = self._caller.sizer.prompt_limit(self._models.get(model, "A strategy"), max_tokens)
        return None if most is None else max(0, int((most - 48) * 2.1))

    async def _call(
        self,
        model: ModelInfo,
        purpose: Purpose,
        text: str,
        fresh: bool,
        request: Request,
        tail: Sequence[RequestMessage],
    ) -> Call:
        caller, keep = self._caller, len(text)
        while True:
            messages = [RequestMessage("user", _cut(text, keep)), *tail]
            spec = CallSpec(Thread(model, request).prompt(messages), purpose)
            known = None if fresh else self._remembered(model, spec.prompt)
            if call := known or caller.replay.interrupted_question(spec.prompt):
                return call
            # A guard or a judge that reads only part of a text would pass the rest unseen.
            can_cut = keep > _SHORTEST and purpose not in ("guard", "termination")
            if can_cut and not caller.sizer.fits(model, spec):
                keep = int(keep * 0.8)
                continue
            if keep < len(text):
                cut = f"The {purpose} prompt was cut to fit the window of {model.name!r}."
                caller.record.add(Notice("cut", cut))
            try:
                call = await caller.call(model, spec)
            except TooLong:
                if not can_cut:
                    raise
                caller.sizer.note_too_long(model, spec)
            else:
                self._askers[call.seq] = model
                return call

    def _remembered(self, model: ModelInfo, prompt: Prompt) -> Call | None:
        """The answer that `model` has given to `prompt` in this run."""
        record = self._caller.record
        for call in record.totals.meter.calls[self._indexed :]:
            if call.purpose != "turn" and call.reply is not None and not call.parent:
                self._answers.setdefault(call.key, []).append(call)
        self._indexed = len(record.totals.meter.calls)
        for call in self._answers.get(prompt.key, ()):
            # A choice of speaker is not repeated once a turn has failed.
            since = record.step.skipped_at if call.purpose == "selection" else -1
            usable = call.seq > max(record.run.start, since) and not call.truncated
            if usable and self._askers.setdefault(call.seq, model) is model:
                return call
        return None


async def put_question(
    send: Callable[[Request, Sequence[RequestMessage]], Awaitable[Call]],
    purpose: Purpose,
    output_type: type[Any] | None,
    max_tokens: int | None,
    allow_truncated: bool,
    first_seq: int = 0,
) -> Any:
    """The answer that `send` gets, parsed. A repair that failed before `first_seq` is retried."""
    if output_type is None:
        call = await send(Request("", (), max_tokens=max_tokens), ())
        if call.truncated and not allow_truncated:
            raise ModelFailure(f"The {purpose} model's answer was cut off. Raise max_tokens.")
        return call.reply or ""

    from .._reading import _typed

    schema = _typed.schema_of(output_type)
    request = Request(
        _typed.describe_schema(schema), (), max_tokens=max_tokens, output_schema=schema
    )
    repair: list[RequestMessage] = []
    while True:
        call = await send(request, repair)
        try:
            return _typed.parse(output_type, call.reply or "")
        except ValueError as error:
            if repair and call.seq >= first_seq:
                raise _typed.gave_up(f"The {purpose} model", output_type, error) from error
            repair += _typed.repair(call.reply or "", error)


def _cut(text: str, keep: int) -> str:
    if keep >= len(text):
        return text
    return f"{text[: keep // 2]}\n[The middle is left out, to fit.]\n{text[-(keep // 2) :]}"
