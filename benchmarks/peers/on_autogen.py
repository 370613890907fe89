"""The scenario on AutoGen's `RoundRobinGroupChat`."""

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import ModelClientStreamingChunkEvent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage
from autogen_ext.models.openai import OpenAIChatCompletionClient
from scenario import AGENTS, MODEL, TASK


class Instant(ChatCompletionClient):
    def __init__(self, replies):
        self.replies = replies

    async def create(self, messages, **options):
        return self.replies.pop()

    @property
    def model_info(self):
        return {"vision": False, "function_calling": False, "json_output": False, "family": "gpt"}

    # The rest of the interface, which this scenario never uses.
    create_stream = close = actual_usage = total_usage = None
    count_tokens = remaining_tokens = capabilities = None


def instant(text, count):
    ready = {"finish_reason": "stop", "content": text, "cached": False}
    return Instant([CreateResult(**ready, usage=RequestUsage(1000, 150)) for _ in range(count)])


def wire(url):
    return OpenAIChatCompletionClient(model=MODEL, base_url=url, api_key="unused")


async def chat(model, turns, mode, on_text):
    agents = [
        AssistantAgent(
            name, model, system_message=instructions, model_client_stream=mode == "stream"
        )
        for name, instructions in AGENTS.items()
    ]
    team = RoundRobinGroupChat(agents, max_turns=turns)
    if mode == "stream":
        async for result in team.run_stream(task=TASK):
            if isinstance(result, ModelClientStreamingChunkEvent):
                on_text(result.content)
    else:
        result = await team.run(task=TASK)
    return [(message.source, message.content) for message in result.messages[1:]]
