"""Running a task set on several teams: the checks, the tasks and the report."""

from ._evaluation import Judge, Report, Result, Sections, Task, aevaluate, evaluate, read_tasks

__all__ = ["Judge", "Report", "Result", "Sections", "Task", "aevaluate", "evaluate", "read_tasks"]
