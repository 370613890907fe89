"""Whole chats on the smallest model. It cannot review, so these assert no verdict."""

import pytest

from groupchat import Agent, GroupChat
from groupchat.strategies import MaxTurns, TokenBudget

pytestmark = pytest.mark.local

AGENTS = [
    Agent("Writer", "Draft the notice and revise it.", temperature=0.7, top_p=0.9),
    Agent("Reviewer", "Check logic and clarity.", temperature=0.2, top_p=0.5),
    Agent("RiskAuditor", "Find overclaims.", temperature=0.1, top_p=0.3),
]
TASKS = {
    "english": "Announce Notely, a note-taking app that works offline and costs $4 a month.",
    # This tokenizer spends a token on each digit, and up to three on a Chinese character.
    "digits": "Report these readings: " + ", ".join(str(7919**3 * n) for n in range(1, 25)),
    "chinese": "请为我们的云端备份服务撰写一份简短的发布公告，说明价格、隐私保障和退订办法。" * 4,
}


class Metered:
    """A model that keeps what the server itself counted."""

    def __init__(self, model):
        self.model = model
        self.billed = 0

    def __getattr__(self, name):
        return getattr(self.model, name)

    async def complete(self, request):
        reply = await self.model.complete(request)
        self.billed += reply.usage.total_tokens
        return reply


def test_three_agents_take_turns_at_no_cost(smallest):
    chat = GroupChat(AGENTS, model=smallest, termination=MaxTurns(4))

    result = chat.run(TASKS["english"])

    speakers = [turn.speaker for turn in result.turns]
    assert speakers == ["Writer", "Reviewer", "RiskAuditor", "Writer"]
    assert result.stop.reason == "max_turns"
    assert set(result.usage.by_agent) == set(speakers)
    assert (result.usage.cost, result.usage.estimated) == (0, False)


@pytest.mark.parametrize("budget", [250, 450, 900, 2500])
@pytest.mark.parametrize("task", TASKS)
def test_a_token_budget_holds_against_the_real_tokenizer(smallest, task, budget):
    model = Metered(smallest)
    chat = GroupChat(AGENTS, model=model, termination=TokenBudget(budget))

    result = chat.run(TASKS[task])

    assert result.stop.reason == "token_budget"
    assert result.usage.total_tokens == model.billed <= budget
    assert result.turns or budget < 2500
