"""CPU time and peak memory to save, load, backtest and show chats of 1,000 and 10,000 turns.

python benchmarks/record.py
"""

import gc
import random
import tempfile
import time
import tracemalloc
from pathlib import Path

from groupchat import Agent, GroupChat, Transcript, backtest
from groupchat.strategies import Approved, MaxTurns, TokenBudget
from groupchat.testing import ScriptedModel

MOST_GROWTH = 15  # For ten times the turns. Quadratic work would grow a hundredfold.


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


def jobs(turns, path):
    """Each job makes its own `Transcript`, so that none gains from what another has read."""
    events = recorded(turns).events
    rule = Approved() | TokenBudget(10**12) | MaxTurns(turns)

    def load():
        assert len(Transcript.load(path).turns) == turns

    def tried():
        assert backtest(rule, [Transcript(events)])[0].turn == turns

    return {
        "Save": lambda: Transcript(events).save(path),
        "Load": load,
        "Backtest": tried,
        "HTML page": lambda: Transcript(events).to_html(),
        "Notebook view": lambda: Transcript(events)._repr_html_(),
    }


def seconds(job):
    gc.collect()
    began = time.process_time()
    job()
    return time.process_time() - began


def megabytes(job):
    """In a run of its own, because tracing allocations is slow."""
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def main():
    print("| Job | 1,000 turns | 10,000 turns | Growth in time, memory |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        paths = {turns: Path(folder, f"{turns}.jsonl") for turns in (1_000, 10_000)}
        small, large = (jobs(turns, path) for turns, path in paths.items())
        for name in small:
            pair = (small[name], large[name])
            rounds = [[seconds(job) for job in pair] for _ in range(3)]
            times, sizes = list(map(min, zip(*rounds, strict=True))), list(map(megabytes, pair))
            cells = [f"{s * 1e3:,.0f} ms, {mb:.2f} MB" for s, mb in zip(times, sizes, strict=True)]
            growth = (times[1] / times[0], sizes[1] / sizes[0])
            missed = ": **missed**, not linear" * (max(growth) > MOST_GROWTH)
            print(f"| {name} | {' | '.join(cells)} | {growth[0]:.1f}×, {growth[1]:.1f}×{missed} |")
        files = " | ".join(f"{path.stat().st_size / 1e6:.1f} MB" for path in paths.values())
        print(f"| File size | {files} | |")


if __name__ == "__main__":
    main()
