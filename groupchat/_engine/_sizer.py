"""How large a prompt is, and how large a prompt and a reply may be."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

from .._core._model import Reply
from .._core._model_info import ModelInfo
from .._core._tokens import (
    LONGEST_OUTPUT,
    count_exactly,
    estimate_tokens,
    load_tokenizer,
    max_likely_tokens,
    measure,
)
from .._core._totals import Totals
from .._core._usage import Usage
from ._budget import MIN_OUTPUT_TOKENS
from ._call_spec import CallSpec
from ._prompt import Prompt


class PromptSizer:
    """Counts tokens, and remembers the limits that servers have named in this run."""

    def __init__(self, totals: Totals) -> None:
        self._billed = totals.billed
        self._output_caps: dict[ModelInfo, int] = {}
        self._prompt_limits: dict[str, int] = {}

    async def prepare(self, model: ModelInfo) -> None:
        """Load `model`'s tokenizer, unless a bill already says how it counts."""
        if model.name not in self._billed:
            await load_tokenizer(model.name, model.address)

    def count(self, model: ModelInfo, spec: CallSpec) -> int:
        """The most tokens that the prompt is likely to be billed as."""
        prompt, request, billed = spec.prompt, spec.prompt.request, self._billed
        last = billed.get((model.name, spec.purpose, spec.agent)) or billed.get(model.name)
        if last is None:
            extras = f"{request.tools or ''}{request.output_schema or ''}"
            said = (f"{m.text}{m.tool_calls or ''}{m.carry or ''}" for m in request.messages)
            if (
                known := count_exactly(model.name, chain((request.system, extras), said))
            ) is not None:
                wrapping = 8 * len(request.messages) + (64 if extras else 24)
                return int(known * 1.1) + wrapping + prompt.size[2]
        return max_likely_tokens(prompt.size, last, last is not None and last.key == prompt.extends)

    def prompt_limit(self, model: ModelInfo, max_tokens: int | None) -> int | None:
        """The tokens that a prompt may take and still leave room for the reply, if known."""
        learnt = self._prompt_limits.get(model.name)
        if not (window := model.context_size):
            return learnt
        reply = min(max_tokens, window // 2) if max_tokens else min(4096, window // 4)
        return int(min(window - reply, learnt or window))

    def fits(self, model: ModelInfo, spec: CallSpec, share: float = 1.0) -> bool:
        """Whether the prompt takes at most `share` of its limit."""
        most = self.prompt_limit(model, spec.prompt.request.max_tokens)
        if most is None or sum(spec.prompt.size) + 64 <= most * share:  # No token is under a byte.
            return True
        return self.count(model, spec) <= most * share

    def note_too_long(self, model: ModelInfo, spec: CallSpec) -> None:
        """The server says that this prompt is too long: stay well below it from now on."""
        self._prompt_limits[model.name] = max(1, int(self.count(model, spec) * 0.75))

    def note_output_cap(self, model: ModelInfo, cap: int) -> None:
        """The server takes no output cap above this."""
        self._output_caps[model] = cap

    def knows_output_cap(self, model: ModelInfo) -> bool:
        """Whether the server has named a cap, which every request must then carry."""
        return model in self._output_caps

    def output_cap(self, model: ModelInfo, prompt: Prompt, count: int) -> int:
        """The largest cap that is not known to be more than the model takes."""
        cap = prompt.request.max_tokens or model.max_output_tokens or LONGEST_OUTPUT
        if window := model.context_size:
            room = window - count
            if room < MIN_OUTPUT_TOKENS:
                room = window - estimate_tokens(prompt.size)
            cap = min(cap, max(room, MIN_OUTPUT_TOKENS))
        return min(cap, self._output_caps.get(model, cap))


def billed_usage(
    model: ModelInfo, prompt: Prompt, cap: int | None, reply: Reply, unseen: int = 0
) -> Usage:
    """What was billed, with its price. What a server left out is estimated, never zero."""
    usage = reply.usage
    if usage is None or not (usage.input_tokens or usage.output_tokens):
        size = measure(f"{reply.text or ''}{reply.tool_calls or ''}")
        said = estimate_tokens(size)
        if cap and size[0] <= cap * 6:  # It seems to have obeyed the cap.
            said = min(said, cap)
        usage = Usage(max(1, estimate_tokens(prompt.size)), max(said, unseen), estimated=True)
    if usage.cost is None and model.price:
        usage = replace(usage, cost=model.price(usage))
    return usage
