"""`groupchat check --live`: a few tiny calls to each of a team's models."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Collection
from dataclasses import replace

from .._config._chat_config import ChatConfig
from .._core._errors import ConfigError
from .._core._model import Model
from .._core._model_info import ModelInfo, check_setup, members_of, model_name
from .._engine._models import models_of, subagent_chat, subagents_of
from ..testing import ModelReport, check_model
from ..testing._model_checks import LARGEST_CALLS
from ._shared import Exit, emit, say

_TIMEOUT = 120  # For one call. A server may first have to load the weights.


def check_live(chat: ChatConfig, unused: Collection[str]) -> Exit:
    """Say what the calls may cost, make them, and print what works.

    Args:
        unused: The checks of features that the team does not use, whose failure is only shown.
    """
    ready, lacking = _sort_out(_all_models(chat))
    if ready:
        say(_forecast(ready))
        say("")
    outcomes = asyncio.run(_check_all(ready))
    reports = [one for one in outcomes if isinstance(one, ModelReport)]
    lacking += [one for one in outcomes if isinstance(one, str)]
    if shown := [*map(str, reports), *lacking]:
        emit("\n\n".join(shown))
    failed = [name for report in reports for name in report.failed]
    say(f"\n{_spent(reports)}{_conclusion(failed, unused, len(lacking))}")
    if lacking:
        return Exit.MISTAKE
    return Exit.FAILURE if set(failed) - set(unused) else Exit.DONE


def _all_models(chat: ChatConfig) -> list[Model]:
    models = [member for model in models_of(chat) for member in members_of(model)]
    for subagent in subagents_of(chat):
        models += _all_models(subagent_chat(subagent, chat))
    return models


def _sort_out(models: list[Model]) -> tuple[list[ModelInfo], list[str]]:
    """The models that can be called, once each, and what each of the others lacks."""
    ready, lacking = {}, []
    for model in models:
        try:
            check_setup(model)
            ready[_identity(model)] = ModelInfo.of(model)
        except ConfigError as error:
            lacking.append(f"{model_name(model)}\n  Not called. {error}")
    return [*ready.values()], [*dict.fromkeys(lacking)]


def _identity(model: Model) -> object:
    """Equal for two of our models that were made alike, as from one string in two places."""
    if not type(model).__module__.startswith("groupchat.models"):
        return id(model)
    values = [getattr(model, name, None) for name in ("extra_body", "_key", "_api_version")]
    objects = [id(getattr(model, name, None)) for name in ("_given", "_token_provider", "_wire")]
    return repr([model, values, objects])


async def _check_all(models: list[ModelInfo]) -> list[ModelReport | str]:
    async def check(info: ModelInfo) -> ModelReport | str:
        try:
            return replace(await check_model(info.model, timeout=_TIMEOUT), model=_title(info))
        except ConfigError as error:  # The other models' calls are paid for.
            return f"{_title(info)}\n  Not called. {error}"

    return await asyncio.gather(*map(check, models))


def _title(info: ModelInfo) -> str:
    return f"{info.name} at {info.address}" if info.address else info.name


def _forecast(models: list[ModelInfo]) -> str:
    tokens = sum(usage.total_tokens for usage in LARGEST_CALLS)
    most = sum(info.price(usage) for info in models if info.price for usage in LARGEST_CALLS)
    unpriced = [info.name for info in models if info.price is None]
    bounds = [_dollars(most)] * (len(unpriced) < len(models))
    bounds += [f"{tokens:,} tokens of {name}, whose price is unknown" for name in unpriced]
    whom = models[0].name if len(models) == 1 else f"each of {len(models)} models"
    return (
        f"Making {len(LARGEST_CALLS)} small calls to {whom}.\n"
        f"If the output cap is obeyed, that costs at most {', and '.join(bounds)}."
    )


def _spent(reports: list[ModelReport]) -> str:
    if not (tokens := sum(report.usage.total_tokens for report in reports)):
        return ""
    costs = [report.usage.cost for report in reports if report.usage.cost is not None]
    cost = f", {_dollars(sum(costs))}" if len(costs) == len(reports) else ""
    return f"The servers reported {tokens:,} tokens{cost}. "


def _conclusion(failed: list[str], unused: Collection[str], lacking: int) -> str:
    names = [f"{name} (not used by this team)" if name in unused else name for name in failed]
    sentences = [f"Failed: {', '.join(dict.fromkeys(names))}."] * bool(failed)
    sentences += [f"{lacking} of the models could not be called."] * bool(lacking)
    return " ".join(sentences) or "Nothing failed."


def _dollars(amount: float) -> str:
    return f"${math.ceil(round(amount * 10_000, 6)) / 10_000:.4f}"  # Never less than it is.
