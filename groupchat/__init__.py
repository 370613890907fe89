"""The group chat that knows when to stop and what it cost."""

from ._errors import ChatError, ConfigError, ModelError
from ._model import File, Model, Reply, Request, RequestMessage, ToolCall, ToolSpec
from ._usage import Price, Usage

__all__ = [
    "ChatError",
    "ConfigError",
    "File",
    "Model",
    "ModelError",
    "Price",
    "Reply",
    "Request",
    "RequestMessage",
    "ToolCall",
    "ToolSpec",
    "Usage",
]
