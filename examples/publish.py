"""Draft, review, audit, a person's approval, and only then publishing. Stop it at any step.

python examples/publish.py                  # runs until the Editor is asked
python examples/publish.py --change "Mention the free trial."
python examples/publish.py --approve        # days later, if you like
"""

import argparse
import os
from pathlib import Path

from groupchat import (
    Agent,
    Answer,
    ChatError,
    ConfigError,
    GroupChat,
    Human,
    Phase,
    Reply,
    Stop,
    ToolCall,
    ToolContext,
    Transcript,
    tool,
)
from groupchat.strategies import Approved, MaxTurns
from groupchat.testing import ScriptedModel

TASK = "Announce our backup service in two sentences. It costs $4 a month."


@tool(risk="write")
def publish(context: ToolContext) -> str:
    """Publish the current draft."""
    # The text comes from the chat and not from the model: what was approved is what goes out.
    context.deps.write_text(context.draft, encoding="utf-8")
    return f"Published as {context.deps.name}."


def or_back(state):
    """Anything but an approval sends the work back."""
    return "approved" if state.last.verdict == "approved" else Stop("changes", goto="draft")


def build(model):
    audit = "Find overclaims. End with APPROVED or REVISE on a line of its own."
    return GroupChat(
        [
            Agent("Writer", "Draft the notice and revise it."),
            Agent("Reviewer", "Check facts and clarity."),
            Agent("RiskAuditor", audit),
            Human("Editor"),
            Agent("Publisher", "Publish the approved draft with your tool.", tools=[publish]),
        ],
        model=model,
        phases=[
            Phase("draft", ["Writer", "Reviewer"], termination=Approved(times=1) | MaxTurns(6)),
            Phase("audit", "RiskAuditor", termination=or_back),
            Phase("sign-off", "Editor", termination=or_back),
            Phase("publish", "Publisher"),
        ],
        tool_policy=lambda call, state: "Editor" in state.approved_by,
        termination=MaxTurns(30),
    )


def script(request):
    """Stands in for a model."""
    last = request.messages[-1]
    if request.tools:
        return (
            last.text
            if last.role == "tool"
            else Reply("", tool_calls=(ToolCall("1", "publish", {}),))
        )
    if request.system.startswith("You are Writer"):
        return "We now back up your files nightly. It costs $4 a month." + " Try it free." * (
            "Editor" in last.text
        )
    return "APPROVED"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--approve", action="store_true")
    parser.add_argument("--change", default="", help="what the Writer must change")
    parser.add_argument("--journal", type=Path, default=Path("publish.jsonl"))
    parser.add_argument("--out", type=Path, default=Path("published.md"))
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    args = parser.parse_args()
    if not args.model:
        print("These replies are scripted. Pass --model for a real model.")
    try:
        earlier = Transcript.load(args.journal) if args.journal.exists() else None
        result = build(args.model or ScriptedModel(script)).run(
            None if earlier else TASK,
            resume=earlier,
            answer=Answer(args.change, args.approve) if args.approve or args.change else None,
            journal=args.journal,
            deps=args.out,
            show=True,
        )
    except (ConfigError, ChatError) as error:
        raise SystemExit(error) from None
    if result.pending:
        print('Run this again with --approve, or with --change "what to change".')
