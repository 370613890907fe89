"""Reasoning effort in each API's words, and a thinking budget that fits under the output cap."""

from __future__ import annotations

from .._core._model import Effort
from ._wire import Json

_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384}  # For models that know no levels.
_LEAST_BUDGET = 1024  # Anthropic refuses less.
_LEAST_ANSWER = 256


def chat_efforts(effort: Effort) -> list[Json]:
    """The ways to ask Chat Completions for `effort`, best first. Gemini takes the same words."""
    return [{"reasoning_effort": level} for level in _levels(effort)]


def responses_efforts(effort: Effort) -> list[Json]:
    """Likewise for Responses."""
    return [{"reasoning": {"effort": level}} for level in _levels(effort)]


def anthropic_efforts(effort: Effort) -> list[Json]:
    """Likewise for Claude. Some models always think, and older ones take only a budget."""
    if effort == "none":
        return [{"thinking": {"type": "disabled"}}, {"output_config": {"effort": "low"}}]
    return [
        {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}},
        {"thinking": {"type": "enabled", "budget_tokens": _BUDGETS[effort]}},
    ]


def _levels(effort: Effort) -> tuple[str, ...]:
    return ("none", "minimal", "low") if effort == "none" else (effort,)


def fit_thinking(body: Json, cap: int | None) -> bool:
    """Lower a thinking budget that servers would refuse beside `cap`; `False` if it had to go."""
    for field, name in (("thinking", "budget_tokens"), ("reasoning", "max_tokens")):
        asked = body.get(field)
        budget = asked.get(name) if isinstance(asked, dict) else None
        if cap is None or not isinstance(budget, int) or budget < cap:
            continue
        if cap < _LEAST_BUDGET + _LEAST_ANSWER:
            del body[field]
            return False
        body[field] = {**body[field], name: max(cap // 2, _LEAST_BUDGET)}
    return True
