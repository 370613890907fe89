"""The built-in selections, terminations, views and the summarizer."""

import groupchat_strategies
from groupchat_strategies import *  # noqa: F403

from ._config._rounds import Rounds

__all__ = ["Rounds"]
__all__ += groupchat_strategies.__all__
