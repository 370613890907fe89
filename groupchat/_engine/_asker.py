"""A strategy's questions to a model."""

from __future__ import annotations

from typing import Any

from .._core._checks import require_int
from .._core._errors import ConfigError, ModelFailure, TooLong
from .._core._events import Call, Notice, Purpose
from .._core._model import Model, Request, RequestMessage
from .._core._model_info import ModelInfo
from ._call_spec import CallSpec
from ._caller import ModelCaller
from ._models import Models
from ._prompt import Thread

_SHORTEST = 200  # Characters. A prompt is not cut to less.


class StrategyAsker:
    """Serves `state.ask` and `state.room`."""

    def __init__(self, caller: ModelCaller, models: Models) -> None:
        self._caller, self._models = caller, models
        self._first_seq = len(caller.record.events)

    async def ask(
        self,
        purpose: Purpose,
        prompt: str,
        model: Model | str | None,
        output_type: type[Any] | None,
        max_tokens: int | None,
        allow_truncated: bool,
    ) -> Any:
        """See `ChatState.ask`."""
        if not isinstance(prompt, str) or not prompt.strip():
            raise ConfigError(f"state.ask was given {prompt!r:.80}. Give it a prompt as a string.")
        if max_tokens is not None:
            require_int("state.ask's max_tokens", max_tokens)
        info = self._models.get(model, f"The {purpose}")
        if output_type is None:
            call = await self._call(info, Request("", (), max_tokens=max_tokens), purpose, prompt)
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
            call = await self._call(info, request, purpose, prompt, repair)
            try:
                return _typed.parse(output_type, call.reply or "")
            except ValueError as error:
                if repair and call.seq >= self._first_seq:
                    raise _typed.gave_up(f"The {purpose} model", output_type, error) from error
                repair += _typed.repair(call.reply or "", error)

    def room(self, model: Model | str | None, max_tokens: int | None) -> int | None:
        """See `ChatState.room`."""
        most = self._caller.sizer.prompt_limit(self._models.get(model, "A strategy"), max_tokens)
        return None if most is None else max(0, int((most - 48) * 2.1))

    async def _call(
        self,
        model: ModelInfo,
        request: Request,
        purpose: Purpose,
        text: str,
        tail: list[RequestMessage] | None = None,
    ) -> Call:
        caller, keep = self._caller, len(text)
        while True:
            messages = [RequestMessage("user", _cut(text, keep)), *(tail or ())]
            spec = CallSpec(Thread(model, request).prompt(messages), purpose)
            if call := caller.replay.interrupted_question(spec.prompt):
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
                return await caller.call(model, spec)
            except TooLong:
                if not can_cut:
                    raise
                caller.sizer.note_too_long(model, spec)


def _cut(text: str, keep: int) -> str:
    if keep >= len(text):
        return text
    return f"{text[: keep // 2]}\n[The middle is left out, to fit.]\n{text[-(keep // 2) :]}"
