"""What `tune` found, as data and in words."""

import shutil
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from .._core._errors import counted
from .._render._html._parts import escape, styled, table
from .._teamfile import load_termination
from ._report_text import figure
from ._text_table import Table, drawn

FEWEST_TASKS = 20  # To hold some out.
Basis = Literal["checks", "approved", "same"]
_RESULTS = {
    "checks": "passes every check",
    "approved": "is a version that a reviewer approved and none rejected",
    "same": "is the recorded one",
}


@dataclass(frozen=True)
class Standing:
    """How a rule did on some chats. `tokens` and `cost`, in USD, are means for a chat.

    Attributes:
        result: The share of good outputs, with its 95% interval from `low` to `high`.
        unknown: In how many chats the record ends before the rule stops. Each counts as not good,
            at its recorded cost, so the true result and the true cost may both be higher.
    """

    result: float
    low: float
    high: float
    tokens: float
    cost: float | None
    unknown: int


@dataclass(frozen=True)
class TunedRule:
    """A rule that no other beats, as text for `termination=` and for a team file's `termination:`.

    Attributes:
        chosen_on: How it did on the chats on which it was chosen.
        held_out: How it did on the others; `None` if there were too few to hold any out.
    """

    python: str
    team_file: str
    chosen_on: Standing
    held_out: Standing | None

    @property
    def termination(self) -> Any:
        """The rule itself, for `GroupChat(termination=)`."""
        return load_termination(self.team_file)


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found. Print it, or leave it last in a notebook's cell.

    Attributes:
        rules: The cheapest first.
        recorded: The chats as they ran: those that were held out, or else all.
        basis: What makes an output good: the `checks`, being `approved`, or being the `same`.
        held_out: How many of the `chats` had no part in the choice.
        unfinished: How many more were left out, because they failed or broke off.
        unranked: How many of the rules `tried` go on past the end of some record.
    """

    rules: tuple[TunedRule, ...]
    recorded: Standing
    basis: Basis
    chats: int
    tasks: int
    held_out: int
    unfinished: int
    tried: int
    unranked: int
    estimated: bool
    judge_tokens: int

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON data."""
        return asdict(self)

    def __repr__(self) -> str:
        width = min(100, max(80, shutil.get_terminal_size().columns))
        opening, notes = (
            "\n".join(textwrap.fill(line, width) for line in lines)
            for lines in (_opening(self), _notes(self))
        )
        return "\n\n".join(filter(None, [opening, drawn(_table(self)), *_pastes(self), notes]))

    def _repr_html_(self) -> str:
        opening, notes = (
            "".join(f"<p>{escape(line)}</p>" for line in lines)
            for lines in (_opening(self), _notes(self))
        )
        pastes = "".join(f"<pre>{escape(paste)}</pre>" for paste in _pastes(self))
        return styled(f"{opening}{table(*_table(self))}{pastes}{notes}")


def _opening(tuning: Tuning) -> Iterator[str]:
    yield (
        f"Tried {counted(tuning.tried, 'stop rule')} on {counted(tuning.chats, 'chat')}. "
        f"Result is the share of chats whose output {_RESULTS[tuning.basis]}."
    )
    if tuning.held_out:
        yield (
            f"The rules were chosen on {counted(tuning.chats - tuning.held_out, 'chat')}, where no "
            f"other beat them on both cost and result. The figures are from the other "
            f"{tuning.held_out:,}."
        )
    else:
        yield (
            f"No other rule beats these on both cost and result. "
            f"With {counted(tuning.tasks, 'task')} there are too few to hold any out "
            f"({FEWEST_TASKS} are needed), so the figures are from the chats that chose the rules, "
            "and flatter them."
        )


def _table(tuning: Tuning) -> Table:
    lines = {"As recorded": tuning.recorded} | {
        f"Rule {number}": rule.held_out or rule.chosen_on
        for number, rule in enumerate(tuning.rules, 1)
    }
    is_priced, is_unsure = bool(tuning.recorded.cost), any(one.unknown for one in lines.values())
    rows = []
    for name, one in lines.items():
        more, result = "+" * bool(one.unknown), figure("passed", one.result)
        span = "" if one.unknown else f" ({one.low * 100:.0f} to {one.high * 100:.0f})"
        row = [name, f"{result}{more}{span}", figure("tokens", one.tokens) + more]
        row += [figure("cost", one.cost) + more] * is_priced
        rows.append(row + [f"{one.unknown:,}"] * is_unsure)
    header = ["", "Result (95% interval)", "Tokens a chat"]
    return header + ["Cost a chat"] * is_priced + ["Unknown"] * is_unsure, rows


def _pastes(tuning: Tuning) -> Iterator[str]:
    for number, rule in enumerate(tuning.rules, 1):
        yield (
            f"Rule {number}\n  Python:     termination={rule.python}\n"
            f"  Team file:  termination: {rule.team_file}"
        )


def _notes(tuning: Tuning) -> Iterator[str]:
    if tuning.unranked:
        yield (
            f"Not ranked: {counted(tuning.unranked, 'rule')} that would go on past the end of a "
            "record, which cannot tell how they would do. To try them, record longer chats."
        )
    if any(rule.held_out and rule.held_out.unknown for rule in tuning.rules):
        yield (
            "Unknown: chats whose record ends before the rule stops. They count as not good, at "
            "their recorded cost, so + means at least."
        )
    if tuning.unfinished:
        yield f"Left out: {counted(tuning.unfinished, 'chat')} that failed or did not finish."
    if tuning.estimated:
        yield "Some tokens are estimated, because no server reported them."
    if tuning.judge_tokens:
        yield f"The judges used {tuning.judge_tokens:,} tokens."
