"""The progress bar, for a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._render._escape import in_notebook


@contextmanager
def progress_bar(
    total: int, shown: bool, doing: str = "Evaluating", things: str = "runs"
) -> Iterator[Callable[[], object]]:
    """Gives the function to call after each run. In a pipe or a log there is no bar."""
    if shown and in_notebook():
        yield _in_notebook(sys.modules["IPython"].display.display, total, things)
    elif shown and sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            doing,
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task("", total=total)
            yield lambda: bar.advance(task)
    else:
        yield lambda: None


def _in_notebook(display: Any, total: int, things: str) -> Callable[[], None]:
    """Rich's own bar would need ipywidgets there."""
    done, drawn = 0, 0.0

    def bar() -> dict[str, str]:
        text = f"{done} of {total} {things}"
        html = f'<label><progress value="{done}" max="{total}"></progress> {text}</label>'
        return {"text/html": html, "text/plain": text}

    handle = display(bar(), raw=True, display_id=True)

    def advance() -> None:
        nonlocal done, drawn
        done += 1
        if done == total or time.monotonic() - drawn > 0.2:
            drawn = time.monotonic()
            handle.update(bar(), raw=True)

    return advance
