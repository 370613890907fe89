"""A tool that runs a model's Python in a sandbox. Needs the `sandbox` extra."""

import reprlib

from ._config._tool import Tool, tool
from ._config._tool_context import ToolContext
from .checks import require_int, require_positive

try:
    from pydantic_monty import CollectString, Monty, MontyError, ResourceLimits
except ImportError as error:
    raise ImportError(
        "groupchat.sandbox needs the 'sandbox' extra. In your clone of groupchat, run: "
        'pip install ".[sandbox]"'
    ) from error

__all__ = ["python_tool", "run_python"]

_GRACE = 5.0  # Seconds, after which a worker that has not stopped by itself is killed.


def python_tool(*, seconds: float = 10, memory_mb: int = 256, max_chars: int = 10_000) -> Tool:
    """A `run_python` tool with these limits for each call.

    The code runs in a new pydantic-monty process, with no files, network or environment. An error
    or a limit comes back to the model as text, and the chat goes on.

    Example:
        >>> from groupchat import Agent
        >>> auditor = Agent("RiskAuditor", "Recompute every total.", tools=[python_tool(seconds=2)])
    """
    require_positive("python_tool's seconds", seconds)
    require_int("python_tool's memory_mb", memory_mb)
    require_int("python_tool's max_chars", max_chars)
    limits: ResourceLimits = {
        "max_feed_duration_secs": seconds,
        "max_total_sleep_secs": seconds,
        "max_memory": memory_mb * 2**20,
    }

    # Not AsyncMonty, whose threads can abort the interpreter if it exits just after a call.
    def run_python(code: str, context: ToolContext) -> str:
        """Run Python, and get what it prints and the value of its last line.

        The variable `draft` holds the current draft. It has math, decimal, statistics, datetime,
        re, json and csv; no files, network or other packages. Nothing is kept between calls.
        """
        printed = CollectString(max_bytes=10 * max_chars)
        try:
            with (
                Monty(max_processes=1, request_timeout=seconds + _GRACE) as pool,
                pool.checkout(limits=limits) as session,
            ):
                inputs = {"draft": context.draft or ""}
                value = session.feed_run(code, inputs=inputs, print_callback=printed)
        except MontyError as error:
            raise CodeFailed(_failure(error, printed.output)) from None
        return printed.output + ("" if value is None else _shown(value, max_chars))

    return tool(run_python, risk="read", timeout=2 * (seconds + _GRACE), max_chars=max_chars)


class CodeFailed(Exception):
    """The model's code raised an error, or reached a limit."""


def _failure(error: MontyError, printed: str) -> str:
    """The error first, so that a cut result still has it."""
    trace = error.display() if hasattr(error, "display") else str(error)
    before = f"\nPrinted before that:\n{printed}" if printed else ""
    return f"{trace[-2000:]}{before}"


def _shown(value: object, most: int) -> str:
    """A small value that holds itself many times over would have an endless `repr`."""
    short = reprlib.Repr()
    short.maxlevel, short.maxlist, short.maxtuple, short.maxdict, short.maxset = 3, 50, 50, 50, 50
    short.maxstring = short.maxlong = short.maxother = most // 10
    return value if isinstance(value, str) else short.repr(value)


run_python = python_tool()
"""The tool with its default limits. In a team file it is `groupchat.sandbox:run_python`."""
