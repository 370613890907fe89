"""Ending a discussion by counting ballots."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from groupchat import Agent, ChatState, Check, ConfigError, GroupChat, Message, Stop, Termination
from groupchat.checks import name_key, require_text

from ._shared import Names, is_named

_BALLOT = re.compile(
    r"(?im)(?:^[ *_#>-]{0,8}|[.!。] ?\**)(?:(?:my|final) )?(?:vote|投票)[ *_]{0,4}[:：](.*)"
)
_PADDING = " \t\r\n*_`\"'“”.!。"


@dataclass(frozen=True)
class Vote(Termination):
    """Stop when every voter has spoken. The output is the option that more than half chose.

    Without one, the stop is a `limit`, `tie` or `no_majority`, whose output is the count.

    Attributes:
        by: The voters; by default everyone. Each one's latest turn is their ballot.
        field: Where a typed reply holds the choice. Prose ends with a line such as `Vote: yes`.
        tiebreak: The voter whose ballot decides a tie.

    Examples:
        >>> state = make_state([("A", "Vote: yes"), ("B", "Vote: yes"), ("C", "Vote: no")])
        >>> Vote(["yes", "no"])(state).output
        'yes'
    """

    options: Sequence[str]
    by: Names | None = None
    _: KW_ONLY
    field: str = "vote"
    tiebreak: str | Agent | None = None

    def __post_init__(self) -> None:
        options = tuple(self.options) if isinstance(self.options, list | tuple) else ()
        for option in options:
            require_text("An option of a Vote", option)
        if len({_bare(option) for option in options}) < max(2, len(options)):
            raise ConfigError(f"Vote's options are {self.options!r}. List two or more that differ.")
        object.__setattr__(self, "options", options)

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names, and a typed voter whose replies cannot hold a choice."""
        chat.names(self.by or (), "Vote's by")
        for name in chat.names(self.tiebreak or (), "Vote's tiebreak"):
            if not is_named(name, self.by):
                raise ConfigError(f"Vote's tiebreak, {name}, does not vote. Add them to by=.")
        for agent in self._voters(chat.agents):
            if agent.output_type and self.field not in agent.output_type.model_fields:
                raise ConfigError(
                    f"{agent.name}'s {agent.output_type.__name__} has no field {self.field!r}. "
                    "Name the one that holds the choice in Vote's field=."
                )

    def brief(self, agent: Agent, chat: GroupChat) -> str | None:
        """Tell the voters the options."""
        if not self._voters([agent]):
            return None
        how = (
            f"Set {self.field} to"
            if agent.output_type
            else 'End with a line that says "Vote: " and'
        )
        return f"{how} exactly one of: {', '.join(self.options)}."

    def __call__(self, state: ChatState) -> Stop | None:
        latest = {turn.speaker: turn for turn in state.turns}
        voters = [agent.name for agent in self._voters(state.agents)]
        if not voters or not all(name in latest or name in state.failures for name in voters):
            return None
        ballots = {name: self._choice(latest[name]) if name in latest else None for name in voters}
        counts = Counter(filter(None, ballots.values())).most_common()
        unread = [name for name, choice in ballots.items() if choice is None]
        parts = [f"{count} for {option}" for option, count in counts]
        tally = ", ".join(
            parts + [f"no readable ballot from {' and '.join(unread)}"] * bool(unread)
        )
        leaders = [option for option, count in counts if count == counts[0][1]]
        if counts and counts[0][1] * 2 > len(voters):
            return Stop("vote", tally, output=leaders[0])
        is_tie = len(leaders) > 1 and not unread
        for name, choice in ballots.items():
            if is_tie and choice in leaders and is_named(name, self.tiebreak or ()):
                return Stop("vote", f"{tally}; {name} breaks the tie", output=choice)
        reason = "tie" if is_tie else "no_majority"
        return Stop(reason, tally, "limit", output=f"No majority: {tally}.")

    def _voters(self, agents: Sequence[Agent]) -> list[Agent]:
        return [a for a in agents if is_named(a.name, self.by) and not isinstance(a, Check)]

    def _choice(self, turn: Message) -> str | None:
        if turn.truncated:
            return None
        if isinstance(turn.data, Mapping):
            said = turn.data.get(self.field, "")
        elif turn.data is not None:
            said = getattr(turn.data, self.field, "")
        else:
            lines = _BALLOT.findall(f"{turn.text}\n{turn.note}")
            said = lines[-1] if lines else turn.text.strip().rpartition("\n")[2]
        chosen = _bare(str(getattr(said, "value", said)))  # It may be an enum's member.
        return next((option for option in self.options if _bare(option) == chosen), None)


def _bare(text: str) -> str:
    return name_key(text.strip(_PADDING))
