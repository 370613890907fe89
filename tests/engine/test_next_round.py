"""Under a budget, no revision is begun that could not be reviewed."""

import random
import re
from dataclasses import dataclass

import pytest

from groupchat import Agent, Call, GroupChat, Phase, Price, Reply, Transcript, Usage
from groupchat.strategies import Approved, CostBudget, LatestDraft, MaxTurns, TokenBudget
from tests.documents import policy, tagged
from tests.teams import prose

AGENTS = [Agent("Writer"), Agent("Reviewer"), Agent("Auditor")]
REVIEW = "MUST: The retention period has no source, and nobody is named as its owner.\nREVISE"


@dataclass
class Team:
    """Revises for ever, and bills by the character."""

    document: str
    per_token: float = 4
    review: str = REVIEW
    price = Price(1, 5, cached=0.1)

    async def complete(self, request):
        texts = [request.system, *(message.text for message in request.messages)]
        marks = re.findall(r"Edition (\d+)\.", "".join(texts))
        number = max(map(int, marks), default=0)
        text = tagged(f"{self.document}\n\nEdition {number + 1}.")
        if not request.system.startswith("You are Writer"):
            text = self.review
        elif "<edit>" in texts[-1]:
            text = f"<edit><old>Edition {number}.</old><new>Edition {number + 1}.</new></edit>"
        wanted = int(len(text) / self.per_token)
        output = min(wanted, request.max_tokens or wanted)
        usage = Usage(int(sum(map(len, texts)) / self.per_token), output)
        return Reply(text if output == wanted else text[:output], usage, output < wanted)


class Heedless(Approved):
    def reviews_needed(self, state):
        return 0


def chat(model, limit, rule=Approved, **options):
    return GroupChat(AGENTS, model=model, termination=rule() | limit, **options)


def two_rounds(model):
    return chat(model, MaxTurns(6)).run("Write.").usage


@pytest.mark.parametrize("in_money", [False, True])
def test_a_revision_that_could_not_be_reviewed_is_not_begun(in_money):
    model = Team(policy())
    spent = two_rounds(model)
    limit = CostBudget(spent.cost + 0.004) if in_money else TokenBudget(spent.total_tokens + 4500)

    result = chat(model, limit).run("Write.")

    assert len(chat(model, limit, Heedless).run("Write.").turns) == 7
    assert len(result.turns) == 6
    assert result.stop.reason == ("cost_budget" if in_money else "token_budget")
    said = re.search(r"a revision and 2 reviews, would take about ([\d,]+)", result.stop.detail)
    real = chat(model, MaxTurns(9)).run("Write.").usage.total_tokens - spent.total_tokens
    assert int(said[1].replace(",", "")) == pytest.approx(real, rel=0.1)


def test_a_resumed_chat_stops_at_the_same_place_until_it_has_more(tmp_path):
    model = Team(policy())
    limit = TokenBudget(two_rounds(model).total_tokens + 4500)
    first = chat(model, limit).run("Write.")
    first.save(tmp_path / "chat.jsonl")

    again = chat(model, limit).run(resume=Transcript.load(tmp_path / "chat.jsonl"))
    richer = chat(model, TokenBudget(10**6) | MaxTurns(9)).run(resume=again)

    assert (again.stop.detail, again.usage) == (first.stop.detail, first.usage)
    assert len(richer.turns) == 9


def test_a_phases_budget_ends_only_that_phase():
    model = Team(policy())
    limit = Approved() | TokenBudget(two_rounds(model).total_tokens + 4500)
    phases = [Phase("draft", termination=limit, on_limit="continue"), Phase("last", "Auditor")]

    result = GroupChat(AGENTS, model=model, phases=phases).run("Write.")

    assert [turn.speaker for turn in result.turns[5:]] == ["Auditor", "Auditor"]


def test_a_draft_that_is_to_be_cut_may_be_cheap_to_review():
    model = Team(policy(), review="MUST: It is far too long for a notice.\nREVISE")
    limit = TokenBudget(two_rounds(model).total_tokens + 4500)

    assert len(chat(model, limit).run("Write.").turns) > 6


def test_no_round_that_could_have_been_afforded_is_stopped():
    stopped = 0
    for seed in range(40):
        chance = random.Random(seed)
        document = chance.choice([prose(400), prose(1300), policy(400), policy(900)])
        model = Team(document, chance.uniform(2.5, 5))
        budget = chance.randint(5, 16) * (len(document) + 900) // 4
        limit = TokenBudget(budget) if seed % 2 else CostBudget(budget * 1.5e-6)
        view = LatestDraft() if seed % 5 == 0 else None

        result = chat(model, limit, view=view).run("Write.")

        calls = [event for event in result.events if isinstance(event, Call)]
        used = sum(c.usage.total_tokens if seed % 2 else c.usage.cost / 1.5e-6 for c in calls)
        assert used <= budget
        if "one more round" in result.stop.detail:
            stopped += 1
            heedless = chat(model, limit, Heedless, view=view).run("Write.")
            whole = [turn for turn in heedless.turns if not turn.truncated]
            assert len(whole) < len(result.turns) + 3, seed
    assert stopped >= 12
