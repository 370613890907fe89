"""How many of 200 seeded 12-turn chats finish when servers fail one request in five.

python benchmarks/fallback.py
"""

import random
import sys
from pathlib import Path

from groupchat import Agent, ChatError, Fallback, GroupChat
from groupchat.strategies import MaxTurns

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from wire.server import Error, FakeServer

CHATS, TURNS, FAILING, RETRIES = 200, 12, 0.2, 2
LEAST = 0.99


def flaky(seed):
    """A server's script. Its errors ask for no wait, which saves time and changes no outcome."""
    chance = random.Random(seed)

    def answer(request):
        if chance.random() < FAILING:
            return Error(chance.choice([429, 500, 503]), headers={"retry-after": "0"})
        return "Noted."

    return answer


def finished(fallback):
    """How many chats took all their turns, and how many requests the servers got."""
    agents, count = [Agent("Writer"), Agent("Reviewer"), Agent("RiskAuditor")], 0
    with FakeServer() as first, FakeServer() as second:
        for seed in range(CHATS):
            first.script, second.script = flaky(f"first {seed}"), flaky(f"second {seed}")
            models = [server.model(max_retries=RETRIES) for server in (first, second)]
            model = Fallback(*models) if fallback else models[0]
            try:
                result = GroupChat(agents, model=model, termination=MaxTurns(TURNS)).run("Write.")
            except ChatError as error:
                result = error.transcript
            count += len(result.turns) == TURNS
    return count, len(first.requests) + len(second.requests)


def main():
    print("| Model | Chats finished | Expected | Requests | Target |\n|---|--:|--:|--:|---|")
    for name, servers in (("One server", 1), ("`Fallback` over two", 2)):
        count, requests = finished(fallback=servers > 1)
        expected = (1 - FAILING ** ((1 + RETRIES) * servers)) ** TURNS
        verdict = f"{LEAST:.0%}: {'met' if count >= LEAST * CHATS else '**missed**'}"
        print(
            f"| {name} | {count} of {CHATS} ({count / CHATS:.1%}) | {expected:.1%} | "
            f"{requests:,} | {verdict * (servers > 1)} |"
        )


if __name__ == "__main__":
    main()
