"""A coordinator, two researchers in parallel, a writer and a reviewer, over a folder of notes.

python examples/research_team.py ["A question" --notes FOLDER --model openai:gpt-6-luna]
"""

import argparse
import json
import os
from pathlib import Path

from groupchat import (
    Agent,
    GroupChat,
    Phase,
    Reply,
    Review,
    ToolCall,
    ToolContext,
    ToolResult,
    tool,
)
from groupchat.strategies import Approved, MaxTurns, TokenBudget
from groupchat.testing import ScriptedModel

QUESTION = "How does groupchat keep a chat within its budget?"
RESEARCHERS = ["ResearcherA", "ResearcherB"]


@tool(risk="read")
def search(words: str, context: ToolContext) -> list[dict[str, str]]:
    """Find the paragraphs of the notes that have the most of these words."""
    found = [
        {"source": path.name, "text": paragraph[:600]}
        for path in sorted(context.deps.rglob("*.md"))
        for paragraph in path.read_text(encoding="utf-8-sig", errors="replace").split("\n\n")
    ]

    def matches(hit):
        return sum(word in hit["text"].lower() for word in words.lower().split())

    return sorted(filter(matches, found), key=matches, reverse=True)[:3]


def build(model):
    research = "Search the notes for your part. Report what you found, naming each source."
    return GroupChat(
        [
            Agent("Coordinator", "Split the question into one part for each of two researchers."),
            *(Agent(name, research, tools=[search]) for name in RESEARCHERS),
            Agent("Writer", "Write a short article from the findings alone. Cite the sources."),
            Agent("Reviewer", "Check each claim against the findings.", output_type=Review),
        ],
        model=model,
        drafter="Writer",
        phases=[
            Phase("plan", "Coordinator"),
            Phase("research", RESEARCHERS, selection=lambda state: RESEARCHERS),  # A list: at once.
            Phase("write", ["Writer", "Reviewer"], termination=Approved(times=1) | MaxTurns(6)),
        ],
        termination=TokenBudget(40_000),
    )


def script(request):
    """Stands in for a model. The searches are real."""
    name, last = request.system.split()[2].rstrip(","), request.messages[-1]
    if name in RESEARCHERS and last.role == "user":
        words = "budget output cap" if name == "ResearcherA" else "budget overshoot server"
        return Reply("", tool_calls=(ToolCall("1", "search", {"words": words}),))
    if name in RESEARCHERS:
        return " ".join(f"[{hit['source']}] {hit['text']}" for hit in json.loads(last.text)[:1])
    return {
        "Coordinator": "ResearcherA: how a call is capped. ResearcherB: when that fails.",
        "Writer": "Each prompt is counted first, and the reply is capped at what is left.",
        "Reviewer": '{"verdict": "approved"}',
    }[name]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("question", nargs="?", default=QUESTION)
    parser.add_argument("--notes", type=Path, default=Path(__file__).parents[1] / "docs")
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    args = parser.parse_args()
    if not args.model:
        if args.question != QUESTION:
            parser.error("a question of your own needs --model")
        print("These replies are scripted. Pass --model for a real model.")
    result = build(args.model or ScriptedModel(script)).run(
        args.question, deps=args.notes, show=True
    )
    # The sources come from the log, so no model can make one up.
    found = [e.text for e in result.events if isinstance(e, ToolResult) and not e.is_error]
    print(
        "Sources:", ", ".join(sorted({hit["source"] for text in found for hit in json.loads(text)}))
    )
    print("Verdict:", result.turns[-1].verdict if result.turns else None)
