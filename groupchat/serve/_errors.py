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


def http_status(error: ConfigError) -> int:
    """The status with which to answer."""
    return {NotFound: 404, Conflict: 409, TooLarge: 413, Busy: 429}.get(type(error), 400)
