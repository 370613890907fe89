"""The group chat that knows when to stop and what it cost."""

from ._agent import Agent, Human
from ._chat import GroupChat
from ._errors import ChatError, ConfigError, ModelError
from ._events import (
    Answer,
    Call,
    Delta,
    Event,
    Message,
    Nested,
    Notice,
    Pending,
    PhaseStart,
    Pick,
    Recall,
    Start,
    Stop,
    Summary,
    ToolResult,
    ToolStart,
    Trim,
)
from ._model import File, Model, Reply, Request, RequestMessage, ToolCall, ToolSpec
from ._plan import Phase
from ._recovery import Escalate
from ._state import ChatState
from ._strategy import Allowance, Selection, Termination
from ._stream import Stream
from ._transcript import Transcript
from ._usage import Price, Usage
from ._verdicts import Verdicts

__all__ = [
    "Agent",
    "Allowance",
    "Answer",
    "Call",
    "ChatError",
    "ChatState",
    "ConfigError",
    "Delta",
    "Escalate",
    "Event",
    "File",
    "GroupChat",
    "Human",
    "Message",
    "Model",
    "ModelError",
    "Nested",
    "Notice",
    "Pending",
    "Phase",
    "PhaseStart",
    "Pick",
    "Price",
    "Recall",
    "Reply",
    "Request",
    "RequestMessage",
    "Selection",
    "Start",
    "Stop",
    "Stream",
    "Summary",
    "Termination",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
    "ToolStart",
    "Transcript",
    "Trim",
    "Usage",
    "Verdicts",
]
