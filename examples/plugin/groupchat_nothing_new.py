"""A termination of someone else's, which team files find through an entry point.

After `pip install ./examples/plugin`, any team file can say:

    termination:
      - nothing_new: {turns: 2}
      - max_turns: 12
"""

from dataclasses import dataclass

from groupchat import ChatState, ConfigError, Stop, Termination


@dataclass(frozen=True)
class NothingNew(Termination):
    """Stop when the last `turns` replies only repeat earlier ones."""

    turns: int = 3

    def __post_init__(self) -> None:
        if self.turns < 1:
            raise ConfigError(f"turns is {self.turns}. Give 1 or more.")

    def __call__(self, state: ChatState) -> Stop | None:
        said = [turn.text.casefold() for turn in state.turns]
        earlier, recent = said[: -self.turns], said[-self.turns :]
        if earlier and set(recent) <= set(earlier):
            return Stop("nothing_new", f"nothing new in {self.turns} turns", status="limit")
        return None
