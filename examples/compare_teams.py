"""Is a Writer with two reviewers better than the Writer alone? Run 30 tasks on both.

python examples/compare_teams.py                            # on this computer, with no key
python examples/compare_teams.py --model openai:gpt-6-luna --report report.html
"""

import argparse
import os
from pathlib import Path

from groupchat import Agent, ConfigError, GroupChat, evaluate
from groupchat.strategies import Approved, MaxTurns, Rounds

TASKS = Path(__file__).with_name("tasks.jsonl")


def teams(model):
    """The same Writer, alone and with reviewers. Replies are short, to suit a slow model."""
    writer = Agent(
        "Writer",
        "Use only the given facts, in plain words. Reply with the text only.",
        cue=revise,
        temperature=0,
        max_tokens=120,
    )
    reviewer = critic(
        "Reviewer",
        "Does the draft give every fact in the task?",
        ("The pool is closed on Monday.", "No. Add that it is for cleaning.\nREVISE"),
    )
    auditor = critic(
        "RiskAuditor",
        "Does the draft keep to the facts in the task?",
        ("We clean the pool on Monday. Tuesday is free!", "No. Remove the free day.\nREVISE"),
    )
    return {
        "single": GroupChat([writer], model=model, termination=Rounds(1)),
        "team": GroupChat(
            [writer, reviewer, auditor],
            model=model,
            termination=Approved(times=2, instruct=False) | MaxTurns(6),
        ),
    }


def critic(name, question, objection):
    """A reviewer with one question, and an example of each answer."""
    task = "Tell members that the pool is closed on Monday for cleaning."
    approval = ("The pool is closed on Monday while we clean it.", "Yes.\nAPPROVED")
    examples = [
        (f'{task}\n\n<turn from="Writer">\n{draft}\n</turn>\n\n{question}', answer)
        for draft, answer in (objection, approval)
    ]
    instructions = "Answer in one short sentence. Then write APPROVED or REVISE."
    return Agent(name, instructions, examples=examples, cue=question, temperature=0, max_tokens=40)


def revise(state):
    return "Write the text again, with the changes asked for." if state.draft else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL") or "local")
    parser.add_argument("--save", help="a folder for the runs; give it again to resume")
    parser.add_argument("--report", help="a .html, .json or .csv file to write")
    args = parser.parse_args()
    try:
        report = evaluate(teams(args.model), TASKS, save=args.save)
        print(report)
        if args.report:
            report.save(args.report)
    except ConfigError as error:
        raise SystemExit(error) from None


if __name__ == "__main__":
    main()
