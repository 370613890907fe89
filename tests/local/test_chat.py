"""Whole chats on the smallest model. It cannot review, so these assert no verdict.

It also rambles until it is cut off, which ends a chat with a drafter, so some have none.
"""

import subprocess
import sys
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from groupchat import Agent, GroupChat, Transcript
from groupchat.strategies import MaxTurns, TokenBudget

from .conftest import SMALLEST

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
    chat = GroupChat(AGENTS, model=smallest, drafter=(), termination=MaxTurns(4))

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
    chat = GroupChat(AGENTS, model=model, drafter=(), termination=TokenBudget(budget))

    result = chat.run(TASKS[task])

    assert result.stop.reason == "token_budget"
    assert result.usage.total_tokens == model.billed <= budget
    assert result.turns or budget < 2500


class Mood(BaseModel):
    mood: Literal["happy", "sad"]
    certain: bool


@pytest.mark.parametrize("streamed", [False, True])
def test_a_typed_reply_has_its_type(smallest, streamed):
    agent = Agent("Reader", "Say how the author feels.", output_type=Mood, temperature=0)
    chat = GroupChat([agent], model=smallest, termination=MaxTurns(1))

    result = chat.run("What a lovely day!", show=streamed)

    assert isinstance(result.turns[0].data, Mood)


@pytest.mark.parametrize("name", ["launch_notice.py", "phases.py"])
def test_an_example_runs_to_a_stop(smallest, name):
    example = Path(__file__).parents[2] / "examples" / name
    command = [sys.executable, example, "--model", f"local:{SMALLEST}"]

    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)

    assert "== 1. Writer" in done.stdout
    assert "== Result" in done.stdout


def test_the_example_team_file_runs_from_the_command_line(smallest, tmp_path):
    team, saved = Path(__file__).parents[2] / "examples/team.yaml", tmp_path / "chat.jsonl"
    command = [sys.executable, "-m", "groupchat", "run", team, "Announce Notely.", "--save", saved]

    done = subprocess.run([*command, "--model", f"local:{SMALLEST}"], capture_output=True)

    assert done.returncode in (0, 3), done.stderr
    assert [turn.speaker for turn in Transcript.load(saved).turns[:2]] == ["Writer", "Reviewer"]
