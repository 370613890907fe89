"""A strategy's questions to a model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._caller import Errand
from .._core._errors import ConfigError, ModelFailure, TooLong, whole
from .._core._events import Call, Notice, Purpose
from .._core._model import Model, Request, RequestMessage
from ._prompter import Thread, model_name

if TYPE_CHECKING:
    from ._loop import Run

_SHORTEST = 200  # Characters. A prompt is not cut to less.


class Asker:
    """Serves `state.ask`, from the answers recorded since the last turn where it can."""

    def __init__(self, run: Run) -> None:
        self._run, self._work = run, run.record.work
        self._recorded = [
            call
            for call in self._work
            if isinstance(call, Call) and call.reply is not None and call.purpose != "turn"
        ]

    async def ask(
        self,
        purpose: Purpose,
        prompt: str,
        spec: Model | str | None,
        output_type: type[Any] | None,
        max_tokens: int | None,
        allow_truncated: bool,
    ) -> Any:
        """See `ChatState.ask`."""
        if not isinstance(prompt, str) or not prompt.strip():
            raise ConfigError(f"state.ask was given {prompt!r:.80}. Give it a prompt as a string.")
        if max_tokens is not None:
            whole("state.ask's max_tokens", max_tokens)
        model = self._run.chat._model(spec, f"The {purpose}")
        if output_type is None:
            call = await self._call(model, Request("", (), max_tokens=max_tokens), purpose, prompt)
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
            call = await self._call(model, request, purpose, prompt, repair)
            try:
                return _typed.parse(output_type, call.reply or "")
            except ValueError as error:
                if repair and call.seq >= self._run.first_seq:
                    raise _typed.gave_up(f"The {purpose} model", output_type, error) from error
                repair += _typed.repair(call.reply or "", error)

    def room(self, spec: Model | str | None, max_tokens: int | None) -> int | None:
        """See `ChatState.room`."""
        most = self._run.door.allowed(self._run.chat._model(spec, "A strategy"), max_tokens)
        return None if most is None else max(0, int((most - 48) * 2.1))

    async def _call(
        self,
        model: Model,
        request: Request,
        purpose: Purpose,
        text: str,
        tail: list[RequestMessage] | None = None,
    ) -> Call:
        run, keep = self._run, len(text)
        while True:
            messages = [RequestMessage("user", _cut(text, keep)), *(tail or ())]
            errand = Errand(Thread(model, request).prompt(messages), purpose)
            if call := self._reuse(errand):
                return call
            # A guard or a judge that reads only part of a text would pass the rest unseen.
            can_cut = keep > _SHORTEST and purpose not in ("guard", "termination")
            if can_cut and not run.door.fits(model, errand):
                keep = int(keep * 0.8)
                continue
            if keep < len(text):
                cut = f"The {purpose} prompt was cut to fit the window of {model_name(model)!r}."
                run.record.add(Notice("cut", cut))
            try:
                return await run.door.call(model, errand)
            except TooLong:
                if not can_cut:
                    raise
                run.door.note_too_long(model, errand)

    def _reuse(self, errand: Errand) -> Call | None:
        record = self._run.record
        if record.work is self._work:  # No turn has been taken since.
            for call in self._recorded:
                if call.purpose == "selection" and call.seq < record.skipped_at:
                    continue  # The skipped turn used that answer up.
                capped = call.truncated and call.max_tokens != errand.prompt.request.max_tokens
                if call.key == errand.prompt.key and not capped:
                    self._recorded.remove(call)
                    return call
        return None


def _cut(text: str, keep: int) -> str:
    if keep >= len(text):
        return text
    return f"{text[: keep // 2]}\n[The middle is left out, to fit.]\n{text[-(keep // 2) :]}"
