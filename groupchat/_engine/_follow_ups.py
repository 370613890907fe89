"""How a call changes between attempts. It keeps its key, so a replay finds the answer at once."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._core._model import Reply, Request, RequestMessage
from .._core._model_info import ModelInfo
from ._call_spec import CallSpec

ROOM_TO_REASON = 16_384  # Tokens, on top of a `max_tokens` that reasoning has used up.


def with_feedback(spec: CallSpec, feedback: str) -> CallSpec:
    """`spec`, with a note on what was wrong with the model's last attempt."""
    *earlier, last = spec.prompt.request.messages
    note = RequestMessage("user", f"\n\n[{feedback}]")
    # In the last message, since some servers refuse a user's message after a tool's.
    messages = [*earlier, replace(last, text=last.text + note.text)]
    return replace(spec, prompt=spec.prompt.grown(messages, note))


def continued(spec: CallSpec, paused: Reply) -> CallSpec:
    """`spec`, with the reply so far for the model to carry on from."""
    so_far = RequestMessage("assistant", paused.text, carry=paused.carry)
    messages = [*spec.prompt.request.messages, so_far]
    return replace(spec, prompt=spec.prompt.grown(messages, so_far))


class AnswerRoom:
    """Makes room for an answer where a model has spent its whole output cap on reasoning.

    What worked is kept for the run, so that only one call of each agent or strategy is lost.
    """

    def __init__(self) -> None:
        self._steps: dict[tuple[object, ...], int] = {}

    def step(self, model: ModelInfo, spec: CallSpec) -> int:
        """How many remedies such calls have needed so far."""
        return self._steps.get(_key(model, spec), 0) if self._steps else 0

    def apply(self, spec: CallSpec, step: int) -> CallSpec:
        """`spec` with its first `step` remedies."""
        request = spec.prompt.request
        for changes, _ in _remedies(request)[:step] if step else ():
            request = replace(request, **changes)
        return replace(spec, prompt=replace(spec.prompt, request=request)) if step else spec

    def advance(self, model: ModelInfo, spec: CallSpec, failed: int) -> str | None:
        """Move on from the step that `failed`, and say to what; `None` if nothing is left."""
        remedies = _remedies(spec.prompt.request)
        if failed >= len(remedies):
            return None
        self._steps[_key(model, spec)] = max(failed + 1, self.step(model, spec))
        return remedies[failed][1]


def _key(model: ModelInfo, spec: CallSpec) -> tuple[object, ...]:
    return model.name, spec.purpose, spec.agent, spec.prompt.request.max_tokens


def _remedies(request: Request) -> list[tuple[dict[str, Any], str]]:
    """The changes to try, in order. An effort that the user chose is given up last."""
    remedies: list[tuple[dict[str, Any], str]] = []
    if request.max_tokens:
        cap = request.max_tokens + ROOM_TO_REASON
        remedies.append(({"max_tokens": cap}, f"a cap of {cap:,} tokens"))
    if request.effort != "none":
        at = len(remedies) if request.effort else 0
        remedies.insert(at, ({"effort": "none"}, "effort='none'"))
    return remedies
