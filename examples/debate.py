"""Two sides argue for two rounds, and then a judge writes the conclusion.

python examples/debate.py ["The motion" --model openai:gpt-6-luna]
"""

import argparse
import os

from groupchat import Agent, GroupChat, Phase
from groupchat.strategies import Rounds
from groupchat.testing import ScriptedModel

MOTION = "A team of five should keep all its code in one repository."
SCRIPT = [
    "One repository lets a change to a library and to its callers land together.",
    "It also makes every build wait for every project's tests.",
    "At five people, running only the affected tests takes an afternoon to set up.",
    "Agreed, unless one part must be published or given to a contractor.",
    "Keep one repository, and split off only what outsiders must have. The cost of builds was "
    "answered; the point about access was not.",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motion", nargs="?", default=MOTION)
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    args = parser.parse_args()
    if not args.model:
        if args.motion != MOTION:
            parser.error("a motion of your own needs --model")
        print("These replies are scripted. Pass --model for a real model.")
    chat = GroupChat(
        [
            Agent("For", "Argue for the motion. Answer the other side in under 80 words."),
            Agent("Against", "Argue against the motion. Answer the other side in under 80 words."),
            Agent("Judge", "Weigh both sides and write the conclusion, with your reasons."),
        ],
        model=args.model or ScriptedModel(SCRIPT),
        drafter="Judge",
        phases=[
            Phase("debate", ["For", "Against"], termination=Rounds(2)),
            Phase("ruling", "Judge"),
        ],
    )
    chat.run(args.motion, show=True)
