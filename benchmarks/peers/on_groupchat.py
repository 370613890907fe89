"""The scenario on groupchat."""

import os

from scenario import AGENTS, MODEL, TASK

from groupchat import Agent, Delta, GroupChat, Reply, Usage
from groupchat.models import OpenAIChat
from groupchat.strategies import Approved, MaxTurns, TokenBudget


class Instant:
    def __init__(self, replies):
        self.replies = replies

    async def complete(self, request):
        return self.replies.pop()


def instant(text, count):
    return Instant([Reply(text, Usage(1000, 150)) for _ in range(count)])


def wire(url):
    return OpenAIChat(MODEL, base_url=url, api_key="unused")


async def chat(model, turns, mode, on_text):
    termination, journal = MaxTurns(turns), None
    if mode == "full":
        termination = Approved() | TokenBudget(10_000_000) | termination
        journal = f"{os.urandom(8).hex()}.jsonl"  # The worker runs in a temporary folder.
    agents = [Agent(name, instructions) for name, instructions in AGENTS.items()]
    team = GroupChat(agents, model=model, termination=termination)
    if mode == "stream":
        async with team.stream(TASK) as stream:
            async for item in stream:
                if isinstance(item, Delta):
                    on_text(item.text)
        result = stream.transcript
    else:
        result = await team.arun(TASK, journal=journal)
    return [(turn.speaker, turn.text) for turn in result.turns]
