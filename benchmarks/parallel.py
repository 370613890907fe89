"""Wall time of a round of three reviewers on a loopback server: at once, and one after another.

python benchmarks/parallel.py
"""

import asyncio
import sys
from pathlib import Path

from groupchat import Agent, GroupChat
from groupchat.strategies import MaxTurns, ParallelReview, RoundRobin

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from wire.server import Answer, FakeServer

NAMES = ["Writer", "Reviewer", "RiskAuditor", "Editor"]
LATENCY = 0.2  # Seconds for each reply. A slower model would flatter the ratio.
MOST = 0.4


async def round_seconds(model, selection):
    """From the draft to the last review."""
    agents = [Agent(name) for name in NAMES]
    chat = GroupChat(agents, model=model, selection=selection, termination=MaxTurns(4))
    turns = (await chat.arun("Announce our backup service.")).turns
    assert [turn.speaker for turn in turns] == NAMES
    return turns[-1].time - turns[0].time


async def main():
    with FakeServer(lambda request: Answer("Name the price.\nREVISE", delay=LATENCY)) as server:
        model, selections = server.model(), (RoundRobin(), ParallelReview())
        rounds = [[await round_seconds(model, one) for one in selections] for _ in range(5)]
    in_turn, at_once = map(min, zip(*rounds, strict=True))
    ratio = at_once / in_turn
    verdict = f"{MOST}: {'met' if ratio <= MOST else '**missed**'}"
    print("| One after another | At once | Ratio | Target |\n|--:|--:|--:|---|")
    print(f"| {in_turn * 1e3:.0f} ms | {at_once * 1e3:.0f} ms | {ratio:.2f} | {verdict} |")


if __name__ == "__main__":
    asyncio.run(main())
