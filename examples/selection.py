"""Three ways to pick the next speaker, on one task.

python examples/selection.py [--model openai:gpt-6-luna]
"""

import argparse
import os

from groupchat import Agent, GroupChat, Pick
from groupchat.strategies import Approved, LLMSelector, MaxTurns, RoundRobin, Rule, Rules
from groupchat.testing import ScriptedModel

TASK = "Announce our backup service in one sentence. It costs $4 a month."
AGENTS = [
    Agent("Writer", "Draft the notice and revise it.", description="Writes and fixes the draft"),
    Agent("Reviewer", "Check facts and clarity.", description="Checks facts and clarity"),
    Agent("RiskAuditor", "Find overclaims.", description="Checks a reviewed draft for risks"),
]
SELECTIONS = {
    "RoundRobin": RoundRobin(),
    # An objection goes straight back to the Writer. Where no rule holds, the order goes on.
    "Rules": Rules(Rule(then="Writer", verdict="revise")),
    "LLMSelector": LLMSelector(),
}


def script(request):
    """Stands in for a model: the Reviewer wants the price, and the Writer then adds it."""
    heard = request.messages[-1].text
    if not request.system:  # The selector's question.
        last = heard.splitlines()[-2]
        if "(new draft)" in last:
            return "Reviewer"
        return "RiskAuditor" if "(approved)" in last else "Writer"
    if request.system.startswith("You are Writer"):
        return "Nightly backups, for $4 a month." if "REVISE" in heard else "Nightly backups."
    return "APPROVED" if "for $4" in heard else "The price is missing.\nREVISE"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    model = parser.parse_args().model
    if not model:
        print("These replies are scripted. Pass --model for a real model.")
    chat = GroupChat(
        AGENTS, model=model or ScriptedModel(script), termination=Approved() | MaxTurns(9)
    )
    for name, selection in SELECTIONS.items():
        result = chat.replace(selection=selection).run(TASK)
        tokens = result.usage.total_tokens
        print(f"\n{name}: {result.stop.reason} after {len(result.turns)} turns, {tokens:,} tokens")
        for pick in result.events:
            if isinstance(pick, Pick):
                print(f"  {pick.speaker:<12} {pick.reason}")
