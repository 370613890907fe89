"""Teams for every combination of some settings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from itertools import product
from typing import Any

from .._chat import GroupChat
from .._config._agent import Agent, has_model
from .._core._checks import did_you_mean, require_type
from .._core._errors import ConfigError, name_of
from ._results import COLUMNS, Label

MAX_TEAMS = 1000


class VariantName(str):
    """A team's name that knows the team's settings, so that they survive `{**grid, ...}`."""

    variant: Mapping[str, Label]


def grid(
    team: GroupChat | Callable[..., GroupChat], /, **settings: Iterable[Any] | Mapping[Label, Any]
) -> dict[str, GroupChat]:
    """A team for each combination of `settings`, which become columns of the report.

    Args:
        team: A chat, or a function that builds one from a value of each setting.
        **settings: A list of values, or values by their labels. For a chat, each is an argument
            of `GroupChat`, or else of `Agent`, which is set for every agent.

    Examples:
        >>> from groupchat.evaluation import grid
        >>> limits = {"short": Rounds(1), "long": Rounds(2)}
        >>> list(grid(GroupChat([Agent("Writer")]), termination=limits, temperature=[0, 0.7]))
        ['short, 0', 'short, 0.7', 'long, 0', 'long, 0.7']
    """
    require_type("grid's team", team, GroupChat | Callable, "a GroupChat, or a function")
    axes = {name: _labelled(name, values) for name, values in settings.items()}
    if not axes:
        raise ConfigError("grid has nothing to vary. Write grid(chat, temperature=[0, 0.7]).")
    if (count := math.prod(map(len, axes.values()))) > MAX_TEAMS:
        raise ConfigError(f"The grid has {count:,} teams. The most is {MAX_TEAMS:,}.")
    teams: dict[str, GroupChat] = {}
    for labels in product(*axes.values()):
        name = VariantName(", ".join(map(str, labels)))
        name.variant = dict(zip(axes, labels, strict=True))
        if name in teams:
            raise ConfigError(f"Two teams of the grid would be named {name!r}. Change a label.")
        values = {axis: axes[axis][label] for axis, label in name.variant.items()}
        teams[name] = _changed(team, values) if isinstance(team, GroupChat) else team(**values)
    return teams


def _labelled(name: str, values: object) -> dict[Label, Any]:
    if name in COLUMNS:
        raise ConfigError(f"A report has a column {name!r} already. Rename grid's setting.")
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ConfigError(f"grid's {name} is {values!r:.60}. Give a list of values.")
    pairs = values.items() if isinstance(values, Mapping) else [(one, one) for one in values]
    found = {_label(label): value for label, value in pairs}
    if not found or len(found) < len(pairs):
        raise ConfigError(
            f"grid's {name} has {'two values with one label' if found else 'no value'}. "
            f"Write {name}={{'label': value, ...}}."
        )
    return found


def _label(value: object) -> Label:
    if value is None or isinstance(value, str | int | float):
        return value
    name = getattr(value, "name", None)
    if isinstance(name, str):
        return name
    text = repr(value)
    return text if len(text) <= 30 and " at 0x" not in text else name_of(value)


def _changed(chat: GroupChat, values: Mapping[str, Any]) -> GroupChat:
    of_chat, of_agent = ({field.name for field in fields(kind)} for kind in (GroupChat, Agent))
    for name in values.keys() - of_chat - of_agent:
        raise ConfigError(
            f"Neither a chat nor an agent has {name!r}, so give grid a function that takes it. "
            f"{did_you_mean(name, sorted(of_chat | of_agent))}"
        )
    if "model" in values and all(agent.model for agent in filter(has_model, chat.agents)):
        raise ConfigError("Every agent has a model of its own, so give grid a function.")
    chat = chat.replace(**{name: value for name, value in values.items() if name in of_chat})
    each = {name: value for name, value in values.items() if name not in of_chat}
    return chat.replace(
        agents=[one.replace(**each) if has_model(one) else one for one in chat.agents]
    )
