"""The group chat that knows when to stop and what it cost."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._config._agent import Agent, Human
from ._chat import GroupChat
from ._core._errors import ChatError, ConfigError, ModelError
from ._core._events import Answer, Call, Delta, Event, Message, Nested, Notice, Pending, PhaseStart, Pick, Recall, Start, Stop, Summary, ToolResult, ToolStart, Trim
from ._core._model import File, Model, Reply, Request, RequestMessage, ToolCall, ToolSpec
from ._config._plan import Phase
from ._engine._recovery import Escalate
from ._config._state import ChatState
from ._config._strategy import Allowance, Selection, Termination
from ._engine._stream import Stream
from ._transcript._transcript import Transcript
from ._core._usage import Price, Usage
from ._reading._verdicts import Verdicts
from ._reading._words import count_words

# The leaves are imported on first use, so a program pays only for what it needs.
_LEAVES = {
    "Backtest": "_backtest",
    "Block": "_guards",
    "Fallback": "_fallback",
    "MCPServer": "_tools._mcp",
    "Memory": "_memory._store",
    "Redact": "_guards",
    "Review": "_typed",
    "ReviewItem": "_typed",
    "Screen": "_guards",
    "Store": "_memory._recall",
    "Tool": "_tools._tool",
    "ToolContext": "_tools._tool",
    "ToolUse": "_tools._tool",
    "backtest": "_backtest",
    "evaluate": "_evaluation",
    "tool": "_tools._tool",
}

if TYPE_CHECKING:
    from .evaluation._backtest import Backtest, backtest
    from .evaluation import evaluate
    from .models._fallback import Fallback
    from ._engine._guarding import Block, Redact, Screen
    from ._engine._recall import Store
    from ._memory._store import Memory
    from ._config._mcp import MCPServer
    from ._config._tool import Tool, ToolContext, ToolUse, tool
    from ._reading._typed import Review, ReviewItem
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
    "ConfigError",
    "Delta",
    "Escalate",
    "Event",
    "Fallback",
    "File",
    "GroupChat",
    "Human",
    "MCPServer",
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
    "Price",
    "Recall",
    "Redact",
    "Reply",
    "Request",
    "RequestMessage",
    "Review",
    "ReviewItem",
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
    "Usage",
    "Verdicts",
    "backtest",
    "count_words",
    "evaluate",
    "tool",
]
