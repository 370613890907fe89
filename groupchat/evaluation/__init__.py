"""Running a task set on several teams, and comparing them. It may import `_chat` and below."""

from ._checks import Judge, Sections
from ._evaluate import aevaluate, evaluate
from ._grid import grid
from ._report import Report
from ._results import Result
from ._tasks import Task, read_tasks
from ._tune import tune
from ._tuning import Tuning

__all__ = [
    "Judge",
    "Report",
    "Result",
    "Sections",
    "Task",
    "Tuning",
    "aevaluate",
    "evaluate",
    "grid",
    "read_tasks",
    "tune",
]
