"""Teams for colleagues and other programs: a web page and open protocols over one service.

It needs the extra `serve`. It may import any layer below `_cli`.
"""

from importlib.util import find_spec

from .._core._errors import ConfigError

if not (find_spec("starlette") and find_spec("uvicorn")):
    raise ConfigError('Serving a team needs an extra. In a clone: pip install ".[serve]"')

from ._app import App
from ._chat import Chat
from ._errors import Busy, Conflict, NotFound, TooLarge
from ._service import Service
from ._teams import Trial

__all__ = ["App", "Busy", "Chat", "Conflict", "NotFound", "Service", "TooLarge", "Trial"]
