"""The scenario on Semantic Kernel's `AgentGroupChat`.

Its other group chat, `GroupChatOrchestration`, copies the whole history several times a turn and
is far slower, so it would flatter us.
"""

from itertools import groupby
from typing import Any

from openai import AsyncOpenAI
from scenario import AGENTS, MODEL, TASK
from semantic_kernel.agents import AgentGroupChat, ChatCompletionAgent
from semantic_kernel.agents.strategies import DefaultTerminationStrategy
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.completion_usage import CompletionUsage
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.contents import AuthorRole, ChatMessageContent


class Instant(ChatCompletionClientBase):
    replies: Any

    async def _inner_get_chat_message_contents(self, chat_history, settings):
        return [self.replies.pop()]


def instant(text, count):
    usage = CompletionUsage(prompt_tokens=1000, completion_tokens=150)
    replies = [
        ChatMessageContent(AuthorRole.ASSISTANT, content=text, metadata={"usage": usage})
        for _ in range(count)
    ]
    return Instant(ai_model_id="instant", replies=replies)


def wire(url):
    client = AsyncOpenAI(base_url=url, api_key="unused")
    return OpenAIChatCompletion(ai_model_id=MODEL, api_key="unused", async_client=client)


async def chat(model, turns, mode, on_text):
    agents = [
        ChatCompletionAgent(name=name, instructions=instructions, service=model)
        for name, instructions in AGENTS.items()
    ]
    team = AgentGroupChat(agents, DefaultTerminationStrategy(maximum_iterations=turns))
    await team.add_chat_message(TASK)
    if mode != "stream":
        return [(message.name, message.content) async for message in team.invoke()]
    pieces = []
    async for piece in team.invoke_stream():
        on_text(piece.content)
        pieces.append((piece.name, piece.content))
    by_turn = groupby(pieces, key=lambda piece: piece[0])
    return [(name, "".join(text for _, text in turn)) for name, turn in by_turn]
