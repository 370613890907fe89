"""One transition: who speaks after whom, and on what conditions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from groupchat import ChatState, ConfigError
from groupchat.checks import require_int

from ._shared import Names, is_named, listed

USER = "user"
Route = tuple[str | Sequence[str], str | Sequence[str], str]


class Said(NamedTuple):
    """What a rule reads of a turn."""

    speaker: str
    text: str = ""
    verdict: str | None = None


@dataclass(frozen=True)
class Rule:
    """Give `then` the floor if every stated condition holds. With none, it always does.

    After parallel turns, `after`, `matches` and `verdict="revise"` need one member to match, and
    `verdict="approved"` needs all.

    Attributes:
        then: A name, or several to answer in parallel. In a graph, `"user"` ends the branch.
        after: The last speaker, or any of several. `"user"` is the start of a run or phase.
        verdict: The last turn's.
        matches: A regular expression to find in the last message: at the start, the task.
        when: A function of the state, sync or async.
        after_all: In a graph: a join, which waits until all of these have spoken.
        times: In a graph: how often it may be followed, which bounds a loop.

    Examples:
        >>> rule = Rule(then="Writer", after="Reviewer", verdict="revise", times=3)
    """

    then: Names
    after: Names | None = None
    verdict: Literal["approved", "revise"] | None = None
    matches: str | re.Pattern[str] | None = None
    when: Callable[[ChatState], Any] | None = None
    after_all: Names | None = None
    times: int | None = None

    def __post_init__(self) -> None:
        if self.times is not None:
            require_int("A Rule's times", self.times)
        if self.after_all is not None and (self.after is not None or not listed(self.after_all)):
            raise ConfigError("A Rule's after_all needs names, and takes the place of after.")
        if self.verdict is not None:
            if str(self.verdict).lower() not in ("approved", "revise"):
                raise ConfigError(
                    f"A Rule's verdict is {self.verdict!r}. Give 'approved' or 'revise'."
                )
            object.__setattr__(self, "verdict", self.verdict.lower())
        if self.when is not None and not callable(self.when):
            raise ConfigError(f"A Rule's when is {self.when!r}. Give a function of the state.")
        try:
            re.compile("" if self.matches is None else self.matches)
        except (re.error, TypeError) as error:
            raise ConfigError(
                f"A Rule's matches, {self.matches!r}, is no regular expression: {error}. "
                "Use re.escape() for plain text."
            ) from None


def holds(rule: Rule, said: Sequence[Said], state: ChatState) -> Any:
    """Whether `rule` follows these turns. It is to be awaited if `when` is async."""
    if not any(is_named(one.speaker, rule.after) for one in said):
        return False
    enough = all if rule.verdict == "approved" else any
    if rule.verdict and not enough(one.verdict == rule.verdict for one in said):
        return False
    if rule.matches is not None and not any(re.search(rule.matches, one.text) for one in said):
        return False
    return rule.when is None or rule.when(state)


def conditions(rule: Rule) -> list[str]:
    """What `rule` asks of a turn, apart from whose it is."""
    parts = {
        "verdict": rule.verdict,
        "matches": getattr(rule.matches, "pattern", rule.matches),
        "when": str(getattr(rule.when, "__name__", "a function")) if rule.when else None,
    }
    return [f"{name} {value}" for name, value in parts.items() if value]


def reason(rule: Rule, number: int) -> str:
    """Why `rule` picks someone."""
    after = " or ".join(listed(rule.after or ())) or " and ".join(listed(rule.after_all or ()))
    parts = [f"after {after}"] * bool(after) + conditions(rule)
    return f"rule {number}: {', '.join(parts) or 'always'}"


def label(rule: Rule) -> str:
    """What stands between a turn and `rule`; empty if it always follows."""
    bound = [f"up to {rule.times} time{'s' * (rule.times != 1)}"] if rule.times else []
    return ", ".join(part.removeprefix("verdict ") for part in conditions(rule) + bound)


def following(rules: Sequence[Rule], name: str) -> list[Rule]:
    """The rules that can follow a turn of `name`'s: none after one that always does."""
    found = []
    for rule in rules:
        is_possible = name != USER or rule.verdict is None  # The task has no verdict.
        if is_possible and is_named(name, rule.after_all or rule.after):
            found.append(rule)
            if not label(rule):
                break
    return found
