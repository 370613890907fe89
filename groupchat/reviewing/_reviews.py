"""The result of a review of any number of files."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from typing import Any

from .._core._events import plain
from .._core._output_files import PAGE, write_file
from .._core._totals import Meter
from .._core._usage import Usage
from ._results import FileReview
from ._text import for_github, listing


@dataclass(frozen=True)
class Reviews:
    """What `review` returns. Print it for the points and a table, or show it in a notebook.

    Attributes:
        sources: Their names. `warnings` says what the agents were not shown of them.
        paid_tokens: What this call used, without what was reused. Likewise `paid_cost`, in USD,
            in which a call with no known price counts as free.
    """

    files: tuple[FileReview, ...]
    ask: str = ""
    sources: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    paid_tokens: int = 0
    paid_cost: float = 0.0

    @property
    def approved(self) -> bool:
        """Whether every file is."""
        return all(file.status == "approved" for file in self.files)

    @property
    def usage(self) -> Usage:
        """Every model call behind these results, those that were paid for earlier too."""
        return Meter(call for file in self.files for call in file._calls()).total()

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, without the chats."""
        return {
            "approved": self.approved,
            "paid_tokens": self.paid_tokens,
            "paid_cost": self.paid_cost,
            "warnings": list(self.warnings),
            "files": [
                {
                    "path": file.path.as_posix(),
                    "status": file.status,
                    "problem": file.problem,
                    "warnings": list(file.warnings),
                    "points": [asdict(point) for point in file.points],
                    "revised_text": file.text if file.changed else None,
                    "sections": len(file.sections),
                    "reused": file.reused,
                    "usage": plain(file.usage),
                }
                for file in self.files
            ],
        }

    def to_github(self) -> str:
        """The open points, warnings and failures as annotations, to print in GitHub Actions."""
        return for_github(self.files)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The sign-off report as one page that prints well, also written to `path` if given.

        Raises:
            ConfigError: The file is there, and is no page that groupchat wrote.
        """
        from ._sign_off import page

        text = page(self)
        if path is not None:
            write_file(path, [text.encode()], PAGE)
        return text

    def _repr_html_(self) -> str:
        from ._sign_off import fragment

        return fragment(self)

    def __str__(self) -> str:
        return listing(self)

    def __repr__(self) -> str:
        approved = sum(file.status == "approved" for file in self.files)
        return f"<Reviews: {approved} of {len(self.files)} approved>"
