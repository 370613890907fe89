"""Three agents argue in prose, and then vote in JSON without seeing each other's ballots.

python examples/vote.py [--model openai:gpt-6-luna]
"""

import argparse

from pydantic import BaseModel

from groupchat import Agent, Goto, GroupChat, Phase
from groupchat.strategies import MaxTurns, ParallelReview, Vote
from groupchat.testing import ScriptedModel

SCRIPT = ["Customers are waiting.", "The last two releases broke.", "The rollback is tested."]
SCRIPT += ['{"vote": "ship"}', '{"vote": "wait"}', '{"vote": "ship"}']


class Ballot(BaseModel):
    vote: str


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--model")
model = parser.parse_args().model
if not model:
    print("These replies are scripted. Pass --model for a real model.")

count = Vote(["ship", "wait"])
vote = Phase(
    "vote",
    output_type=Ballot,
    selection=ParallelReview(),
    termination=count,
    on_limit=Goto("debate"),
)
chat = GroupChat(
    [Agent(name, f"Speak for {name}, in under 60 words.") for name in ("Sales", "Support", "Ops")],
    model=model or ScriptedModel(SCRIPT),
    drafter=(),
    phases=[Phase("debate"), vote],
    termination=MaxTurns(12),
)
result = chat.run("Do we ship on Friday, or wait?", show=True)
print("Decision:", result.output)
