"""Draft, summarize, audit: the auditor reads a summary and the draft, not the whole argument.

python examples/phases.py [--model local]
"""

import argparse
import os

import launch_notice

from groupchat import Agent, GroupChat, Phase, Stop
from groupchat.strategies import Approved, MaxTurns, Summarizer, TokenBudget
from groupchat.testing import ScriptedModel

TASK = launch_notice.TASK
AGENTS = [
    Agent("Writer", "Draft the announcement and revise it."),
    Agent("Reviewer", "Check facts and clarity, briefly."),
    Agent("RiskAuditor", "Find overclaims. End with APPROVED or REVISE on a line of its own."),
]


def audited(state):
    """A failed audit sends the work back. The chat's own limits bound that loop."""
    if state.last.verdict == "revise":
        return Stop("audit_failed", "the auditor asked for changes", goto="draft")
    if state.last.verdict == "approved":
        return Stop("audit_passed", "the auditor approved")
    return Stop("no_verdict", "the auditor gave no verdict", status="limit")


def build(model):
    small = str(model).partition(":")[0] == "local"  # It needs the demo's narrow questions.
    return GroupChat(
        launch_notice.local_chat(model, TASK).agents if small else AGENTS,
        model=model,
        phases=[
            Phase(
                "draft",
                ["Writer", "Reviewer"],
                termination=Approved(times=1, instruct=not small) | MaxTurns(4),
                on_limit="continue",  # The audit has the last word.
            ),
            Phase("audit", ["RiskAuditor"], termination=audited),
        ],
        summarizer=Summarizer(max_tokens=500),
        termination=MaxTurns(10) | TokenBudget(12_000),
    )


SCRIPT = [
    "Meet Notely, the best note-taking app ever made. It syncs everywhere. It launches soon.",
    "Must fix:\n- 'The best ever made' is a claim that nothing in the brief supports.\n"
    "- The launch date, 3 March, is missing, and so is the price of $4 a month.\n"
    "- Offline use is the main selling point, and the draft leaves it out.\n\nREVISE",
    "Notely is a note-taking app. It syncs across devices and works offline. "
    "It launches on 3 March for $4 a month.",
    "All three points are fixed.\nAPPROVED",
    "Decisions: no superlatives.\nOpen points: none.\nFacts and figures: 3 March, $4 a month.\n"
    "Who objected to what: Reviewer, to missing facts; fixed.",
    "Every figure comes from the brief.\nAPPROVED",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    model = parser.parse_args().model
    if not model:
        print("These replies are scripted. Pass --model for a real model; 'local' needs no key.")
    elif model.partition(":")[0] == "local":
        print("A small model's reviewers see only the draft, so the summaries here are for show.")
    build(model or ScriptedModel(SCRIPT)).run(TASK, show=True)
