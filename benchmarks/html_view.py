"""CPU time and size of the HTML view, for chats of 1,000 and 10,000 turns.

python benchmarks/html_view.py
"""

import random
import time

from groupchat import Agent, GroupChat, Transcript
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel


def recorded(turns):
    """Three agents. Drafts have about 2,400 characters and change in five words; reviews 600."""
    chance, words = random.Random(0), [f"word{n}" for n in range(500)]
    draft = [word + "." * (at % 12 == 11) for at, word in enumerate(chance.choices(words, k=300))]

    def write(request):
        for at in chance.sample(range(len(draft)), 5):
            draft[at] = chance.choice(words) + "." * (at % 12 == 11)
        return " ".join(draft)

    review = ScriptedModel(lambda request: " ".join(chance.choices(words, k=75)) + "\nREVISE")
    team = [Agent("Writer", model=ScriptedModel(write)), Agent("Reviewer"), Agent("RiskAuditor")]
    return GroupChat(team, model=review, termination=MaxTurns(turns)).run("Write it.")


def main():
    for turns in (1_000, 10_000):
        events = recorded(turns).events
        for name, draw in (("page", Transcript.to_html), ("cell", Transcript._repr_html_)):
            began = time.process_time()
            size = len(draw(Transcript(events)).encode())
            seconds = time.process_time() - began
            print(f"{turns:>6,} turns, {name}: {seconds:5.2f} s, {size / 1e6:4.1f} MB")


if __name__ == "__main__":
    main()
