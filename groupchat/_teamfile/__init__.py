"""Team files: a `GroupChat` from YAML or JSON."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._config._agent import check_model
from .._chat import GroupChat
from .._core._errors import ConfigError
from ._nodes import Context, Mistake
from ._parse import parse_text
from ._strategies import TERMINATION
from ._team import read_team


def load_team(
    path: str | os.PathLike[str],
    strategies: Mapping[str, Any],
    tools: Mapping[str, Any],
    *,
    model: str | None = None,
) -> GroupChat:
    """See `GroupChat.from_file`. `model` replaces every model that the file names."""
    check_model("The model", model)
    try:
        return read_team(Path(path).expanduser(), Context(strategies, tools, model))
    except Mistake as error:
        raise ConfigError(str(error)) from error.__cause__


def load_termination(text: str) -> Any:
    """A termination written as in a team file, such as `[approved, max_turns: 4]`."""
    return TERMINATION(parse_text(text, Path("RULE"), Context({}, {})))
