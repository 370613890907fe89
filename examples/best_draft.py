"""A judge scores each draft. The chat stops when the score stops rising, and the best one wins.

python examples/best_draft.py [--model openai:gpt-6-luna]
"""

import argparse

from groupchat import Agent, GroupChat
from groupchat.strategies import MaxTurns, Plateau
from groupchat.testing import ScriptedModel

SCRIPT = [
    *("We do backups.", "Score: 5", "Say how often."),
    *("We do backups nightly.", "Score: 7", "Say what the reader gains."),
    *("Nightly backups: never lose a day's work.", "Score: 9", "Add the details."),
    *("Nightly incremental backups with 30-day retention.", "Score: 6", "Add more."),
    *("Nightly incremental AES-256 backups with 30-day retention.", "Score: 4"),
]

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--model")
model = parser.parse_args().model
if not model:
    print("These replies are scripted. Pass --model for a real model.")

chat = GroupChat(
    [Agent("Writer", "Write the slogan."), Agent("Critic", "Suggest one improvement.")],
    model=model or ScriptedModel(SCRIPT),
    termination=Plateau("Would it make a small business sign up?") | MaxTurns(20),
)
result = chat.run("Write a slogan for our backup service.", show=True)
print("Best:", result.output)
