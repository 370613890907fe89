"""What five rounds of revising a real document cost, beside AutoGen.

    python benchmarks/cost.py

Every figure is a count from seeded chats, so it is the same on any computer. AutoGen is installed
in an environment of its own. Its bills are kept in cost.json, for the tests to compare with.
"""

import argparse
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

from groupchat import Agent, GroupChat, Price
from groupchat.models import OpenAIChat
from groupchat.strategies import Approved, MaxTurns

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "peers"))

from billing import OUTPUT, bill, serving, tokens  # noqa: E402
from processes import ROOT, Child, python_for  # noqa: E402
from revision import AGENTS, ROUNDS, Player, document, task  # noqa: E402

MAIN = "3,000 words"
JOBS = {  # The words, whether the user brings the document, what fails, and how many seeds.
    MAIN: (3000, False, None, 5),
    "3,000 words that the user brings": (3000, True, None, 5),
    "300 words": (300, False, None, 5),
    "200 words, which are sent whole": (200, False, None, 5),
    "20,000 words": (20_000, False, None, 1),
    "3,000 words, one reply of edits in five fails": (3000, False, "reply", 10),
    "3,000 words, one edit in five fails": (3000, False, "edit", 10),
}
TARGETS = (0.35, 0.40, 0.60)
WRITE = 1.25  # What some providers charge for a token that goes into the cache.


def team(url):
    model = OpenAIChat("scripted", base_url=url, api_key="unused", price=Price(1, OUTPUT))
    agents = [Agent(name, job) for name, job in AGENTS.items()]
    return GroupChat(agents, model=model, termination=Approved() | MaxTurns(ROUNDS * len(agents)))


def on_groupchat(url, task, draft):
    result = team(url).run(task, draft=draft)
    assert result.stop.reason == "approved" and len(result.turns) == ROUNDS * len(AGENTS)
    return result.output


def play(server, library, job):
    """The calls of each seeded chat. All must end with the document that the Writer meant."""
    words, brought, fails, seeds = JOBS[job]
    chats = []
    for seed in range(seeds):
        server.play, server.calls = Player(words, brought, fails, seed), []
        output = library(server.url, task(words, brought), document(words) if brought else None)
        assert output == server.play.text
        chats.append(server.calls)
    return chats


def ratios(ours, theirs):
    return (
        ours.output / theirs.output,
        ours.money / theirs.money,
        ours.money_cached() / theirs.money_cached(),
    )


def estimated(server, job):
    words, brought, _, _ = JOBS[job]
    draft = document(words) if brought else None
    return team(server.url).estimate(task(words, brought), draft=draft).at_limit


def draft_first(calls):
    """The same calls with the draft ahead of the system prompt, where all agents can share it."""
    for messages, reply in calls:
        role, last = messages[-1]
        if found := re.search(r"(?s)The current draft:\n<draft>.*</draft>", last):
            messages = [("user", found[0]), *messages[:-1], (role, last.replace(found[0], ""))]
        yield messages, reply


def profile(calls):
    """Where one chat's tokens go."""
    parts = dict.fromkeys(["Input: the draft", "Input: system prompts", "Input: reviews"], 0)
    reviews = [reply for _, reply in calls if "Verdict:" in reply]
    for messages, _ in calls:
        said = "".join(text for _, text in messages[1:])
        parts["Input: the draft"] += len(tokens("".join(re.findall("(?s)<draft>.*</draft>", said))))
        parts["Input: system prompts"] += len(tokens(messages[0][1]))
        parts["Input: reviews"] += sum(len(tokens(one)) for one in reviews if one in said)
    total = bill(calls)
    parts["Input: task, open points, notes and tags"] = total.input - sum(parts.values())
    edits = "\n".join(reply for _, reply in calls if reply.startswith("<edit>"))
    quoted = sum(len(tokens(text)) for _, text in re.findall("<(old|new)>(.*?)</", edits))
    return parts | {
        "Output: the first draft": len(tokens(calls[0][1])),
        "Output: reviews": sum(len(tokens(one)) for one in reviews),
        "Output: sentences in edits": quoted,
        "Output: the tags of edits": len(tokens(edits)) - quoted,
    }


def table(head, rows):
    print(f"| {' | '.join(head)} |\n|---|{'--:|' * (len(head) - 1)}")
    print("".join(f"| {' | '.join(row)} |\n" for row in rows))


def report(server, ours, theirs):
    bills = {job: bill(*chats) for job, chats in ours.items()}
    shares = {job: ratios(bills[job], theirs[job]) for job in JOBS} | {"Target": TARGETS}
    head = ["Ratio to AutoGen", "Output tokens", "Money", "Money, with a cache"]
    table(head, [[job, *(f"{share:.3f}" for share in row)] for job, row in shares.items()])

    rows = []
    for name, one in (("groupchat", bills[MAIN]), ("AutoGen", theirs[MAIN])):
        rows.append(
            [name, *(f"{n / JOBS[MAIN][3]:,.0f}" for n in (one.input, one.cached, one.output))]
        )
    table(["Tokens of one chat", "Input", "Of which cached", "Output"], rows)
    table(["Part", "Tokens"], [[part, f"{n:,}"] for part, n in profile(ours[MAIN][0]).items()])

    rows = []
    for job in (job for job in JOBS if "fails" not in job):
        guess, real, seeds = estimated(server, job), bills[job], JOBS[job][3]
        pairs = (guess.input_tokens, real.input), (guess.output_tokens, real.output)
        rows.append(
            [job, *(f"{a * seeds / b:.2f}" for a, b in (*pairs, (guess.cost * 1e6, real.money)))]
        )
    table(["Estimate / bill", "Input", "Output", "Money"], rows)

    shared = bill(*map(draft_first, ours[MAIN]))
    rows = [
        [name, *(f"{one.money_cached(w) / theirs[MAIN].money_cached(w):.3f}" for w in (1, WRITE))]
        for name, one in (("Last, as it is", bills[MAIN]), ("First, and shared", shared))
    ]
    table(["The draft comes", "Money, with a cache", f"If all uncached input costs {WRITE}"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--environments", type=Path, default=ROOT, help="the folder for AutoGen's")
    python = python_for("autogen", parser.parse_args().environments)
    with serving() as server, Child(python, "revision_on_autogen.py", folder=HERE) as autogen:

        def on_autogen(url, task, draft):
            return autogen.ask([url, f"{task}\n\n{draft}" if draft else task])

        ours = {job: play(server, on_groupchat, job) for job in JOBS}
        theirs = {job: bill(*play(server, on_autogen, job)) for job in JOBS}
        kept = {job: asdict(one) for job, one in theirs.items()}
        (HERE / "cost.json").write_text(json.dumps({"autogen": kept}, indent=2) + "\n")
        report(server, ours, theirs)


if __name__ == "__main__":
    main()
