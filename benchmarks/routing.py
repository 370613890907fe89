"""How often `SemanticSelector` routes a request rightly, with the real embedder.

python benchmarks/routing.py --tune   # choose a threshold, on two other teams
python benchmarks/routing.py          # measure the default, on a shop's team

The requests are model-labelled. For an off-topic one, the right answer is no opinion.
"""

import argparse
import asyncio
import json
import statistics
import time
from functools import cache
from pathlib import Path

from groupchat import Agent
from groupchat.embedders import MiniLM
from groupchat.strategies import SemanticSelector
from groupchat.testing import make_state

OFF_TOPIC = "off-topic"


def cases(name):
    """Each request as a chat's opening state, with its label."""
    data = json.loads((Path(__file__).parent / f"data/routing_{name}.json").read_text("utf-8"))
    for team in data["teams"]:
        agents = [Agent(name, description=about) for name, about in team["agents"].items()]
        for label, requests in team["requests"].items():
            for request in requests:
                yield make_state(task=request, agents=agents), label


async def route(selector, state):
    pick = await selector(state)
    return pick.speaker if pick else OFF_TOPIC


async def tune():
    model = MiniLM()
    vector = cache(lambda text: model([text])[0])
    labelled, right = list(cases("tuning")), {}
    for step in range(5, 41):
        selector = SemanticSelector(lambda texts: [vector(text) for text in texts], step / 100)
        right[step] = sum([await route(selector, state) == label for state, label in labelled])
        print(f"{step / 100:.2f}  {right[step]} of {len(labelled)}")
    best = statistics.median_low(step for step in right if right[step] == max(right.values()))
    print(f"The best threshold is {best / 100:.2f}.")


async def measure():
    selector, rows, seconds = SemanticSelector(), [], []
    for state, label in cases("held_out"):
        start = time.perf_counter()
        got = await route(selector, state)
        seconds.append(time.perf_counter() - start)
        rows.append((label, got))
        if got != label:
            print(f"{label} -> {got}: {state.task}")
    for name, part in {
        "On topic": [row for row in rows if row[0] != OFF_TOPIC],
        "Off topic": [row for row in rows if row[0] == OFF_TOPIC],
        "All": rows,
    }.items():
        right = sum(label == got for label, got in part)
        print(f"{name}: {right} of {len(part)} right ({right / len(part):.1%})")
    print(f"Threshold {selector.threshold}. The first pick took {seconds[0]:.1f} s;", end=" ")
    print(f"the median was {statistics.median(seconds) * 1000:.0f} ms.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tune", action="store_true")
    asyncio.run(tune() if parser.parse_args().tune else measure())
