"""The built-in strategies. Import them from `groupchat.strategies`.

They use only the public API of `groupchat`, as a user's own strategy would.
"""

from ._approval import Approved, Consensus, Converged
from ._handoff import Handoff
from ._limits import CostBudget, MaxTurns, Timeout, TokenBudget
from ._llm_selector import LLMSelector
from ._planner import Planner
from ._plateau import Plateau
from ._rule import Rule
from ._selection import ParallelReview, RoundRobin, Rules
from ._semantic import SemanticSelector
from ._signals import EndTool, Keyword, StopIf
from ._stalled import Stalled
from ._summarizer import Summarizer
from ._views import LatestDraft, Only, Window
from ._vote import Vote

__all__ = [
    "Approved",
    "Consensus",
    "Converged",
    "CostBudget",
    "EndTool",
    "Handoff",
    "Keyword",
    "LLMSelector",
    "LatestDraft",
    "MaxTurns",
    "Only",
    "ParallelReview",
    "Planner",
    "Plateau",
    "RoundRobin",
    "Rule",
    "Rules",
    "SemanticSelector",
    "Stalled",
    "StopIf",
    "Summarizer",
    "Timeout",
    "TokenBudget",
    "Vote",
    "Window",
]
