"""The built-in selections, terminations, views, guards and the summarizer."""

from groupchat_strategies import *  # noqa: F403
from groupchat_strategies import __all__ as __all__
