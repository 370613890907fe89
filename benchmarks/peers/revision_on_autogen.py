"""The cost benchmark's job on AutoGen. Each line of input is a server's address and a task."""

import asyncio
import json
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from on_autogen import wire
from revision import AGENTS, ROUNDS


async def revise(url, task):
    model = wire(url)
    agents = [AssistantAgent(name, model, system_message=job) for name, job in AGENTS.items()]
    result = await RoundRobinGroupChat(agents, max_turns=ROUNDS * len(agents)).run(task=task)
    await model.close()
    return result.messages[-len(agents)].content


for line in sys.stdin:
    print(json.dumps(asyncio.run(revise(*json.loads(line)))), flush=True)
