"""Why the service refuses a request. Any other `ConfigError` is a mistake in the request."""

from .._core._errors import ConfigError


class NotFound(ConfigError):
    """There is no such team or chat."""


class Conflict(ConfigError):
    """The chat is not in the state that the request needs."""


class TooLarge(ConfigError):
    """What was sent passes `max_upload`."""


class Busy(ConfigError):
    """`max_chats` are running, or the service is stopping. Try again later."""
