"""Running a task set on several teams, and comparing them. It may import `_chat` and below."""

from ._checks import Judge, Sections
from ._evaluate import aevaluate, evaluate
from ._grid import grid
from ._report import Report
from ._results import Result
from ._tasks import Task, read_tasks

__all__ = [
    "Judge",
    "Report",
    "Result",
    "Sections",
    "Task",
    "aevaluate",
    "evaluate",
    "grid",
    "read_tasks",
]
