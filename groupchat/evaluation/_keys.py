"""The name of a saved run, which says who ran what."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ._fingerprint import fingerprint

_FORM = re.compile(
    r"(\w*)-([0-9a-f]{12}|[0-9a-f]{24})(?:-([0-9a-f]{12}_\d+))?-(\d+)"
    r"(?:\.judge-([0-9a-f]{12}|[0-9a-f]{24})(?:-([0-9a-f]{12}))?)?"
)


@dataclass(frozen=True)
class Key:
    """Each part but the repeat is, or ends in, a digest.

    Attributes:
        name: Of the team's name. `team` is of what the team is made of.
        task: Of the task, and which of several equal ones it is. The first release's have none.
        judge: On the answer of a judge about that run: of the judge. Likewise `question`.
    """

    name: str
    team: str
    task: str
    repeat: int
    judge: str = ""
    question: str = ""

    @classmethod
    def parse(cls, text: str) -> Key | None:
        """The key that is written so, if it is one."""
        if not (found := _FORM.fullmatch(text)):
            return None
        name, team, task, repeat, judge, question = found.groups("")
        return cls(name, team, task, int(repeat), judge, question)

    @property
    def run(self) -> Key:
        """The team's run that this is, or is about."""
        return replace(self, judge="", question="")

    def __str__(self) -> str:
        run = "-".join([self.name, self.team, *filter(None, [self.task]), str(self.repeat)])
        judged = "-".join(filter(None, [self.judge, self.question]))
        return f"{run}.judge-{judged}" if judged else run


def digest(*things: object) -> str:
    """A fingerprint that is short enough for a file's name."""
    return fingerprint(*things)[:12]


def slug(name: str) -> str:
    """A team's name as the readable start of a key, safe as a file's name."""
    readable = re.sub(r"\W+", "_", name, flags=re.A)[:30]
    return f"{readable}_{digest(name)[:6]}"
