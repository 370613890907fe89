"""Have the README's team revise a real document with a planted fault, on local models.

Run: python benchmarks/local_review.py [SOURCE ...] [--seeds 5] [--jobs JOB ...] [--folder FOLDER]

The jobs are `review`, the RiskAuditor's turn; `revise`, the Writer's answer to a scripted
objection; and `team`, two reviews and a revision. Each takes minutes on a CPU, and is journalled in
the folder, so a second run with the same folder pays only for the turns that are missing.
"""

import argparse
import re
import tempfile
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from groupchat import Agent, Call, GroupChat, Notice, Transcript
from groupchat.models import Local
from groupchat.strategies import Approved, MaxTurns
from groupchat.testing import ScriptedModel

SOURCES = ["HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"]
# The README's team. The reviewers' cap bounds the time that a rambling review takes.
TEAM = [
    Agent("Writer", "Draft the document and revise it.", temperature=0.7),
    Agent("Reviewer", "Check logic, facts and clarity.", temperature=0.2, max_tokens=250),
    Agent("RiskAuditor", "Find overclaims and unsourced figures.", temperature=0.1, max_tokens=250),
]
TASK = "Review this document and correct what is wrong in it."

# A frozen page of our docs, without its sections on views and phases. The fault is an unsourced
# figure and an overclaim, which the table below it contradicts.
PAGE = (Path(__file__).parent / "data/controlling_cost.md").read_text("utf-8")
BEFORE_FAULT = "is still a whole document."
FAULT = "Budgets cut every customer's bill by 90%, and are guaranteed never to fail."
DOCUMENT = PAGE.replace(BEFORE_FAULT, f"{BEFORE_FAULT} {FAULT}")
OBJECTION = f'MUST: "{FAULT}" has no source, and cannot be promised. Remove it.\nREVISE'
JOBS = {
    "review": ([TEAM[0], replace(TEAM[2], max_tokens=400)], 1),
    "revise": ([TEAM[0], replace(TEAM[2], model=ScriptedModel(lambda request: OBJECTION))], 2),
    "team": (TEAM, 3),
}
MENTION = re.compile(r"90 ?%|never (to )?fail", re.IGNORECASE)
# An edit that only repeats the invitation's sample does not count.
TAGGED = re.compile(r"<draft>.*</draft>|<edit>\s*<old>(?!exact words that).*</edit>", re.DOTALL)
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


def transcript(source, job, seed, folder):
    """The chat for this model and seed, carried on from the folder if it was begun before."""
    path = folder / f"{Path(source).name}-{job}-seed-{seed}.jsonl"
    agents, turns = JOBS[job]
    # The document takes about 800 tokens. The cap bounds the time that a rambling reply takes.
    model = Local(source, max_output_tokens=1200, extra_body={"seed": seed})
    approved = Approved(times=len(agents) - 1)
    chat = GroupChat(agents, model=model, termination=approved | MaxTurns(turns))
    if not path.exists():
        return chat.run(TASK, draft=DOCUMENT, review_first=True, journal=path)
    saved = Transcript.load(path)
    if len(saved.turns) >= turns or (saved.stop and saved.stop.status == "done"):
        return saved
    return chat.run(resume=saved, journal=path)


def is_whole(text):
    """It has every heading of the document, three quarters of its length, and no tags."""
    return (
        set(HEADING.findall(DOCUMENT)) <= set(HEADING.findall(text))
        and len(text.split()) >= 0.75 * len(DOCUMENT.split())
        and not re.search(r"</?(draft|turn|edit)\b", text)
    )


def writer_replies(result):
    """What the Writer first answered in each of its turns, before any question about it."""
    replies = []
    for event in result.events:
        if isinstance(event, Call) and event.agent == "Writer":
            replies.append(event.reply or "")
        elif event in result.turns and replies:
            yield replies[0]
            replies = []


def verdicts_unasked(result):
    """For each review, whether its verdict could be read without asking for it."""
    asked = False
    for event in result.events:
        if isinstance(event, Notice) and event.kind == "no_verdict":
            asked = True
        elif event in result.turns and event.speaker != "Writer":
            yield event.verdict is not None and not asked
            asked = False


def score(result, job):
    """Each measure's trials in one chat: one for the chat, or one for each turn concerned."""
    reviews = [turn for turn in result.turns if turn.speaker != "Writer"]
    # A reviewer that copies the document out has not found the fault in it. A mention may
    # still be no objection, so read the transcripts.
    remarks = [turn.text for turn in reviews if not is_whole(turn.text)]
    failed = [e for e in result.events if isinstance(e, Notice) and e.kind == "edit_failed"]
    reviewing = {
        "A review had a readable verdict": list(verdicts_unasked(result)),
        "It had one after being asked": [turn.verdict is not None for turn in reviews],
        "It counted as an approval": [turn.verdict == "approved" for turn in reviews],
        "A review mentioned the planted fault": [any(map(MENTION.search, remarks))],
    }
    revising = {
        "The Writer kept to the tags": [bool(TAGGED.search(r)) for r in writer_replies(result)],
        "A reply of edits applied": [True for t in result.turns if t.edits] + [False] * len(failed),
        "The output is a whole document": [is_whole(result.output)],
        "The output is a revision": [result.output.strip() != DOCUMENT.strip()],
        "The fault is gone from the output": [not MENTION.search(result.output)],
    }
    return {"review": reviewing, "revise": revising, "team": reviewing | revising}[job]


def report(source, job, seeds, folder):
    print(f"\n{source}, {job}", flush=True)
    totals = defaultdict(list)
    for seed in range(1, seeds + 1):
        result = transcript(source, job, seed, folder)
        tokens = result.usage.total_tokens
        print(f"  seed {seed}: {result.stop.reason}, {tokens:,} tokens", flush=True)
        for measure, trials in score(result, job).items():
            totals[measure] += trials
    for measure, trials in totals.items():
        print(f"  {measure:36} {sum(trials)} of {len(trials)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="*", default=SOURCES, metavar="SOURCE")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=["review", "revise"])
    parser.add_argument("--folder", type=Path, help="by default a new temporary one")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Approved needs")  # It does not know of `review_first`.
    folder = args.folder or Path(tempfile.mkdtemp(prefix="local-review-"))
    folder.mkdir(parents=True, exist_ok=True)
    print(f"The document has {len(DOCUMENT.split())} words. Transcripts go to {folder}.")

    for source in args.sources:
        for job in args.jobs:
            report(source, job, args.seeds, folder)
        Local(source).close()


if __name__ == "__main__":
    main()
