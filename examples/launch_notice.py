"""A Writer, a Reviewer and a RiskAuditor revise a notice until both reviewers approve it.

python examples/launch_notice.py                            # on this computer, with no key
python examples/launch_notice.py "Announce ..." --model openai:gpt-6-luna
"""

import argparse
import os

from groupchat import Agent, ChatError, ConfigError, GroupChat, Message
from groupchat.strategies import Approved, MaxTurns, Stalled, TokenBudget

TASK = (
    "Turn these notes into a short announcement of three plain sentences: Notely is a note-taking "
    "app. It syncs across devices and works offline. It launches on 3 March for $4 a month."
)


def hosted_chat(model):
    """A capable model needs only the roles."""
    return GroupChat(
        [
            Agent("Writer", "Draft the notice and revise it.", temperature=0.7, top_p=0.9),
            Agent("Reviewer", "Check logic, facts and clarity.", temperature=0.2, top_p=0.5),
            Agent("RiskAuditor", "Find overclaims and legal risks.", temperature=0.1, top_p=0.3),
        ],
        model=model,
        termination=Approved(times=2) | Stalled() | MaxTurns(12) | TokenBudget(300_000),
    )


def local_chat(model, task):
    """A small model needs one narrow question for each reviewer, and examples of the answer."""
    # Asked for a price that the task does not give, the Writer would invent one.
    review, audit = (PRICE, CANCELLING) if task == TASK else (THANKS, QUESTIONS)
    writing = "Use only the given facts, in plain words. Reply with the announcement only."
    return GroupChat(
        [
            Agent("Writer", writing, cue=revise, temperature=0.3, top_p=0.9, max_tokens=200),
            Agent("Reviewer", **review, temperature=0.1, top_p=0.5, max_tokens=60),
            Agent("RiskAuditor", **audit, temperature=0.0, top_p=0.3, max_tokens=60),
        ],
        model=model,
        termination=Approved(times=2, instruct=False) | MaxTurns(9) | TokenBudget(8_000),
    )


def revise(state):
    """The Writer's cue: what to do about the last two reviews."""
    objections = [turn.text for turn in state.messages[-2:] if turn.verdict == "revise"]
    fixes = " ".join(text.removeprefix("No.").removesuffix("REVISE").strip() for text in objections)
    return f"Write the whole announcement again. {fixes}" if fixes else ""


def only_the_draft(messages, agent):
    """The reviewers' view: the latest draft, without the discussion."""
    drafts = [message.text for message in messages if message.speaker == "Writer"]
    return [Message("user", f"Draft: {drafts[-1]}")]


def check(rule, question, fix, passes):
    """The settings of a reviewer that asks one question. `passes` are two ways to satisfy it."""
    objection = f"No. {fix}\nREVISE"
    answers = {
        f"Snapo edits photos. {passes[0]}": f'Yes, "{passes[0]}"\nAPPROVED',
        "Fitly is a running app. It launches on 5 May.": objection,
        "Tunely plays music offline. It starts on 9 June.": objection,
        f"Mailo sorts email. {passes[1]}": f'Yes, "{passes[1]}"\nAPPROVED',
    }
    examples = [(f"Draft: {draft}\n\n{question}", answer) for draft, answer in answers.items()]
    return {"instructions": rule, "examples": examples, "view": only_the_draft, "cue": question}


PRICE = check(
    "An announcement must state its price.",
    "Does this draft state the price?",
    fix="Add the price.",
    passes=["It costs $2.", "It is $5 a month."],
)
CANCELLING = check(
    "A subscription offer must say that customers can cancel.",
    "Does this draft mention cancelling?",
    fix='Add "Cancel anytime."',
    passes=["Cancel anytime.", "You can cancel online."],
)
THANKS = check(
    "An announcement must thank the reader.",
    "Does this draft say thank you?",
    fix='Add "Thank you."',
    passes=["Thank you.", "We thank our testers."],
)
QUESTIONS = check(
    "An announcement must invite questions.",
    'Does the word "questions" appear in this draft?',
    fix='Add "Questions are welcome."',
    passes=["Questions are welcome.", "Send us your questions."],
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", nargs="?", default=TASK)
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL") or "local")
    args = parser.parse_args()
    try:
        if args.model.partition(":")[0] == "local":
            print("The small local model can answer only narrow questions.", flush=True)
            chat = local_chat(args.model, args.task)
        else:
            chat = hosted_chat(args.model)
        chat.run(args.task, show=True)
    except (ConfigError, ChatError) as error:
        raise SystemExit(error) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
