"""The group chat that knows when to stop and what it cost."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._chat import GroupChat
from ._config._agent import Agent, Human, Store
from ._config._chat_config import Escalate
from ._config._external import Check, External, Turn
from ._config._guards import Block, Redact, Screen
from ._config._phase import Goto, Phase
from ._config._state import ChatState
from ._config._strategy import Allowance, Selection, Termination
from ._config._tool import Tool, ToolUse, tool
from ._config._tool_context import ToolContext
from ._core._errors import ConfigError
from ._core._events import (
    Answer,
    Call,
    Delta,
    Event,
    Memo,
    Message,
    Nested,
    Notice,
    Pending,
    PhaseStart,
    Pick,
    Recall,
    Score,
    Start,
    Stop,
    Summary,
    ToolResult,
    ToolStart,
    Trim,
)
from ._core._model import (
    File,
    Model,
    ModelError,
    Reply,
    Request,
    RequestMessage,
    ToolCall,
    ToolSpec,
)
from ._core._usage import Price, Usage
from ._core._versions import Edit, Point, Version
from ._engine._estimate import Estimate
from ._engine._inbox import Inbox
from ._engine._stream import Stream
from ._reading._verdicts import Verdicts
from ._reading._words import count_words
from ._transcript._diff import Diff
from ._transcript._transcript import ChatError, Transcript

# The leaves are imported on first use, so a program pays only for what it needs.
_LEAVES = {
    "Backtest": "evaluation._backtest",
    "Fallback": "models._fallback",
    "MCPServer": "_config._mcp",
    "Memory": "_memory._store",
    "Review": "_reading._typed",
    "ReviewItem": "_reading._typed",
    "backtest": "evaluation._backtest",
    "evaluate": "evaluation",
    "tune": "evaluation",
}

if TYPE_CHECKING:
    from ._config._mcp import MCPServer
    from ._memory._store import Memory
    from ._reading._typed import Review, ReviewItem
    from .evaluation import evaluate, tune
    from .evaluation._backtest import Backtest, backtest
    from .models._fallback import Fallback
else:

    def __getattr__(name: str) -> object:
        if name not in _LEAVES:
            raise AttributeError(f"module 'groupchat' has no attribute {name!r}")
        return getattr(import_module(f".{_LEAVES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Agent",
    "Allowance",
    "Answer",
    "Backtest",
    "Block",
    "Call",
    "ChatError",
    "ChatState",
    "Check",
    "ConfigError",
    "Delta",
    "Diff",
    "Edit",
    "Escalate",
    "Estimate",
    "Event",
    "External",
    "Fallback",
    "File",
    "Goto",
    "GroupChat",
    "Human",
    "Inbox",
    "MCPServer",
    "Memo",
    "Memory",
    "Message",
    "Model",
    "ModelError",
    "Nested",
    "Notice",
    "Pending",
    "Phase",
    "PhaseStart",
    "Pick",
    "Point",
    "Price",
    "Recall",
    "Redact",
    "Reply",
    "Request",
    "RequestMessage",
    "Review",
    "ReviewItem",
    "Score",
    "Screen",
    "Selection",
    "Start",
    "Stop",
    "Store",
    "Stream",
    "Summary",
    "Termination",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolResult",
    "ToolSpec",
    "ToolStart",
    "ToolUse",
    "Transcript",
    "Trim",
    "Turn",
    "Usage",
    "Verdicts",
    "Version",
    "backtest",
    "count_words",
    "evaluate",
    "tool",
    "tune",
]
