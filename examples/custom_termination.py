"""Your own stop rule: a function, then a class with parameters, and its test.

python examples/custom_termination.py [--model openai:gpt-6-luna]
pytest examples/custom_termination.py
"""

import argparse
import os
from dataclasses import dataclass

from groupchat import Agent, ConfigError, GroupChat, Stop, Termination, count_words
from groupchat.strategies import Approved, MaxTurns
from groupchat.testing import ScriptedModel, make_state


def short_enough(state):
    """Any function of the state is a rule. When it returns True, its name is the reason."""
    return state.draft is not None and count_words(state.draft) <= 12


@dataclass(frozen=True)
class Stuck(Termination):
    """Give up when `objections` reviews in a row ask for changes."""

    objections: int = 3

    def __post_init__(self):
        if self.objections < 1:
            raise ConfigError(f"objections is {self.objections}. Give 1 or more.")

    def __call__(self, state):
        # It counts from the state and keeps nothing, so resuming and backtesting just work.
        verdicts = [turn.verdict for turn in state.turns if turn.speaker not in state.drafters]
        if verdicts[-self.objections :] == ["revise"] * self.objections:
            return Stop("stuck", f"{self.objections} objections in a row", status="limit")
        return None


def test_stuck_counts_only_objections_in_a_row():
    objection = [("Writer", "A draft."), ("Reviewer", "REVISE")]
    approval = [("Writer", "A draft."), ("Reviewer", "APPROVED")]

    assert Stuck(2)(make_state(objection * 2)).reason == "stuck"
    assert Stuck(2)(make_state(objection + approval + objection)) is None


SCRIPT = [
    "Our new backup service copies all of your files every night and keeps them for thirty days.",
    "Accurate and clear.\nAPPROVED",
    "Our backup service copies your files every night, for thirty days.",
    "APPROVED",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    model = parser.parse_args().model
    if not model:
        print("These replies are scripted. Pass --model for a real model.")
    chat = GroupChat(
        [
            Agent("Writer", "Shorten the draft until it fits."),
            Agent("Reviewer", "Check the facts."),
        ],
        model=model or ScriptedModel(SCRIPT),
        termination=(Approved(times=1) & short_enough) | Stuck(3) | MaxTurns(8),
    )
    chat.run("Announce nightly backups, kept for thirty days, in at most 12 words.", show=True)
