"""Team files: a `GroupChat` from YAML or JSON. It may import `_engine` and below."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from .._config._agent import check_model
from .._config._chat_config import ChatConfig
from .._core._errors import ConfigError
from ._nodes import Context, Mistake
from ._parse import parse_text
from ._strategies import TERMINATION
from ._team import read_team

C = TypeVar("C", bound=ChatConfig)


def load_team(
    chat_class: type[C],
    path: str | os.PathLike[str],
    strategies: Mapping[str, Any],
    tools: Mapping[str, Any],
    *,
    model: str | None = None,
    texts: dict[str, str] | None = None,
) -> C:
    """See `GroupChat.from_file`. `model` replaces every model that the file names.

    `texts` gains each file that is read, by its path, and stands in for those that it has.
    """
    check_model("The model", model)
    context = Context(strategies, tools, model, chat_class, texts={} if texts is None else texts)
    try:
        return cast(C, read_team(Path(path).expanduser(), context))
    except Mistake as error:
        raise ConfigError(str(error)) from error.__cause__


def load_termination(text: str) -> Any:
    """A termination written as in a team file, such as `[approved, max_turns: 4]`."""
    return TERMINATION(parse_text(text, Path("RULE"), Context({}, {})))
