"""Whatever mix of notes, fragments, wrappers and rewrites a drafter sends, the invariants hold."""

import random
import re

import pytest
from documents import chinese_policy, policy, section, tagged
from teams import NAMES, of, team, text_of, who

from groupchat import Call, Notice, Phase, Transcript
from groupchat import strategies as s

SHORT = "Backups run nightly, and are kept for 100 days in two regions."
NOTES = [
    "UNCHANGED\nThe contract sets that period, and counsel has confirmed it.",
    "The contract sets that period, and counsel has confirmed it.\n\nUNCHANGED",
    "Which of the periods do you mean?",
    "I disagree with the reviewers, since the contract sets that period.",
    "我不同意，该期限由合同规定。",
    "<draft>UNCHANGED</draft>",
    "APPROVED",
    "",
]
WRAPPERS = [
    "{}",
    "<draft>\n{}\n</draft>",
    "I fixed the period.\n<draft>{}</draft>\nAnything else?",
    "Here is the revised version:\n\n```\n{}\n```\n\nChanges made: the period.",
    "Here is the revised version:\n\n{}",
]


class Cast:
    """Plays every agent. A reply depends on the request alone, so a resumed chat is the same."""

    def __init__(self, seed):
        self.seed = seed
        self.first = [policy(1400, seed), policy(200, seed), chinese_policy(seed), SHORT][seed % 4]
        self.documents = {self.first}  # Every whole document that the Writer has meant.
        self.revisions = {}  # By the reply that carried them.
        self.approved = set()  # Who has approved which text, as it was shown to them.

    def __call__(self, request):
        rng, last = random.Random(f"{self.seed}{text_of(request)}"), request.messages[-1].text
        shown = re.findall(r"<draft>\n(.*?)\n</draft>", self.history(request), re.S)
        if who(request) != "Writer":
            answers = [
                "APPROVED",
                "NICE: Shorter.\nAPPROVED",
                "MUST: Why?\nREVISE",
                "Fine, I guess.",
            ]
            answer = rng.choice(answers)
            if "APPROVED" in answer and shown:
                self.approved.add((who(request), shown[-1]))
            return answer
        if last.startswith("That reply"):
            meant = self.revisions.get(request.messages[-2].text)
            honest = ["DOCUMENT", tagged(meant)] if meant else ["NOTE"]
            return rng.choice([*honest, "Sorry, what?"])
        return self.write(rng, shown[-1]) if shown else rng.choice(WRAPPERS).format(self.first)

    def history(self, request):
        messages = request.messages
        return "\n".join(
            m.text for m in (messages[:-2] if messages[-1].text[:10] == "That reply" else messages)
        )

    def write(self, rng, draft):
        kind, sections = (
            rng.choice(["note", "fragment", "rewrite", "rewrite", "drop"]),
            draft.count("\n## "),
        )
        if kind == "note":
            return rng.choice(NOTES)
        if kind == "fragment":
            part = section(draft, sections) if sections else "Also daily."
            return rng.choice(WRAPPERS).format(f"[The rest of the text is unchanged]\n\n{part}")
        new = re.sub(r"\d{3}", str(rng.randrange(100, 999)), draft, count=1)
        if kind == "drop" and sections > 3:
            new = new.replace(section(new, 2) + "\n\n", "")
        self.documents.add(new)
        reply = rng.choice(WRAPPERS).format(new)
        self.revisions[reply] = new
        return reply


def chat_for(cast):
    rng, rule = random.Random(cast.seed), s.Approved() | s.MaxTurns(12)
    options = {
        "selection": rng.choice([None, s.ParallelReview()]),
        "view": rng.choice([None, s.LatestDraft(), s.Window(2)]),
    }
    if rng.random() < 0.3:
        phases = [Phase("first", NAMES[:2]), Phase("second", termination=rule)]
        return team(cast, phases=phases, **options)
    return team(cast, termination=rule, **options)


def turns_with_their_events(result):
    since = 0
    for turn in result.turns:
        yield turn, result.events[since : turn.seq]
        since = turn.seq


@pytest.mark.parametrize("seed", range(80))
def test_the_invariants_hold_in_every_chat(seed):
    cast = Cast(seed)

    result = chat_for(cast).run("Write the policy.")

    assert result.output in cast.documents and set(result.drafts) <= cast.documents
    if result.stop.reason == "approved":
        assert {(name, result.output) for name in NAMES[1:]} <= cast.approved
    draft = ""
    for turn, events in turns_with_their_events(result):
        notices = {event.kind for event in events if isinstance(event, Notice)}
        sent = [cast.revisions.get(event.reply) for event in events if isinstance(event, Call)]
        if turn.speaker == "Writer" and sent[0]:
            assert turn.text == sent[0] if turn.is_draft else "kept_draft" in notices
        if turn.is_draft:
            assert ("removed" in notices) == (turn.text.count("\n## ") < draft.count("\n## "))
            draft = turn.text
    assert Transcript.from_dict(result.to_dict()) == result


@pytest.mark.parametrize("seed", [1, 3, 5, 7, 9, 10])
def test_such_a_chat_resumes_at_every_event_and_replays_for_nothing(seed):
    whole = chat_for(Cast(seed)).run("Write the policy.")
    cast = Cast(seed)
    replayed = chat_for(cast).run("Write the policy.", replay=whole)
    chat_for(cast).run("Write the policy.")

    for length in range(2, len(whole.events)):
        resumed = chat_for(cast).run(resume=Transcript(whole.events[:length]))

        assert (resumed.messages, resumed.stop) == (whole.messages, whole.stop)
        assert sorted(map(repr, of(resumed, Notice))) == sorted(map(repr, of(whole, Notice)))
        assert resumed.usage.total_tokens == whole.usage.total_tokens
    assert (replayed.messages, replayed.paid.total_tokens) == (whole.messages, 0)
