"""See when `Stalled` fires on a local model: never while points fall, and soon when they circle.

Run: python benchmarks/local_stalled.py [SOURCE] [--seeds 2]

The Writer and the reviewers are the demo's, each with its one narrow question.
"""

import argparse
import runpy
from pathlib import Path

from groupchat import Agent, Check, GroupChat
from groupchat.models import Local
from groupchat.strategies import Approved, MaxTurns, Stalled

DEMO = runpy.run_path(str(Path(__file__).parents[1] / "examples/launch_notice.py"))
WRITING = "Use only the given facts, in plain words. Reply with the announcement only."


def one_fix(state):
    """The Writer's cue: only the oldest open point, so that the points fall slowly."""
    fixes = [point.text for point in state.points if point.status == "open"]
    if not fixes:
        return ""
    fix = fixes[0].removeprefix("No.").removesuffix("REVISE").strip()
    return f"Write the whole announcement again. {fix}"


def no_cancelling(draft):
    return 'Leave out "Cancel anytime."' if "cancel" in draft.lower() else None


def reviewer(name, question):
    return Agent(name, **DEMO[question], temperature=0.1, top_p=0.5, max_tokens=60)


TEAMS = {
    "falling": [reviewer("RiskAuditor", "CANCELLING"), reviewer("Reviewer", "THANKS")],
    "circling": [reviewer("RiskAuditor", "CANCELLING"), Check("Legal", no_cancelling)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", nargs="?", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    for kind, reviewers in TEAMS.items():
        for seed in range(1, args.seeds + 1):
            writer = Agent("Writer", WRITING, cue=one_fix, temperature=0.7, max_tokens=120)
            result = GroupChat(
                [writer, *reviewers],
                model=Local(args.source, extra_body={"seed": seed}),
                termination=Approved(instruct=False) | Stalled() | MaxTurns(15),
            ).run(DEMO["TASK"])
            turns = " ".join(turn.verdict or "|" for turn in result.turns)
            print(f"{kind}, seed {seed}: {turns}\n  {result.stop.detail}", flush=True)


if __name__ == "__main__":
    main()
