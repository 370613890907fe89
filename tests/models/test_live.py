"""Chats with the real providers. They are billed, so they run only with `pytest -m live`.

A provider whose variable is not set is skipped. LIVE_OPENAI_MODEL, LIVE_ANTHROPIC_MODEL,
LIVE_AZURE_MODEL and LIVE_OLLAMA_MODEL choose the models; the last two have no default.
"""

import json
import os
import re
import subprocess
import sys

import pytest
from teams import of, speakers
from wire.server import KEY, Answer, FakeServer

from groupchat import Agent, Call, Delta, GroupChat, Review, ToolCall, ToolResult
from groupchat.models import Anthropic, Azure, Ollama, OpenAIChat, OpenAIResponses
from groupchat.strategies import MaxTurns, TokenBudget

TASK = "Announce our backup service in one sentence."
# The class, the variables of which one must be set, the model's variable and its default.
PROVIDERS = {
    "openai-responses": (OpenAIResponses, ["OPENAI_API_KEY"], "OPENAI", "gpt-6-luna"),
    "openai-chat": (OpenAIChat, ["OPENAI_API_KEY"], "OPENAI", "gpt-6-luna"),
    "anthropic": (
        Anthropic,
        ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        "ANTHROPIC",
        "claude-haiku-4-5",
    ),
    "azure": (Azure, ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"], "AZURE", None),
    "ollama": (Ollama, ["LIVE_OLLAMA_MODEL"], "OLLAMA", None),
}


@pytest.fixture(params=PROVIDERS)
def model(request):
    kind, keys, provider, default = PROVIDERS[request.param]
    if not any(map(os.environ.get, keys)):
        pytest.skip(f"{keys[0]} is not set")
    if not (name := os.environ.get(f"LIVE_{provider}_MODEL", default)):
        pytest.skip(f"LIVE_{provider}_MODEL is not set")
    return kind(name, max_output_tokens=2000, timeout=120)


@pytest.mark.live
def test_two_agents_take_turns_and_are_billed(model):
    agents = [Agent("Writer", "Write briefly."), Agent("Critic", "Name one flaw, briefly.")]

    result = GroupChat(agents, model=model, termination=MaxTurns(3)).run(TASK)

    assert speakers(result) == ["Writer", "Critic", "Writer"]
    assert all(turn.text for turn in result.turns)
    assert result.usage.output_tokens and not result.usage.estimated


@pytest.mark.live
def test_a_reply_is_streamed_in_pieces_and_billed(model):
    stream = GroupChat([Agent("Writer")], model=model, termination=MaxTurns(1)).stream(TASK)

    pieces = [item.text for item in stream if isinstance(item, Delta)]

    assert len(pieces) > 1
    assert "".join(pieces).endswith(stream.transcript.output)  # A retry starts the reply again.
    assert not of(stream.transcript, Call)[-1].usage.estimated


@pytest.mark.live
@pytest.mark.filterwarnings("ignore:.*cannot reason and use tools")
@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
def test_a_tools_result_reaches_the_reply(model, streamed):
    def lookup_price(plan: str) -> str:
        """The monthly price of a plan."""
        return f"{plan} costs 731 dollars."

    clerk = Agent("Clerk", "Look every price up with your tool.", tools=[lookup_price])
    chat = GroupChat([clerk], model=model, termination=MaxTurns(1))

    result = chat.run("What does the Basic plan cost?", show=streamed)

    assert not of(result, ToolResult)[-1].is_error
    assert "731" in result.output


@pytest.mark.live
def test_a_typed_reply_is_parsed(model):
    reviewer = Agent("Reviewer", "Review the draft briefly.", output_type=Review)
    chat = GroupChat([reviewer], model=model, drafter=(), termination=MaxTurns(1))

    result = chat.run(TASK, draft="Our backups can never fail.")

    assert isinstance(result.turns[0].data, Review)
    assert result.turns[0].verdict is not None


@pytest.mark.live
def test_a_budget_is_not_passed(model):
    agents = [Agent("Writer", "Write at length."), Agent("Critic", "Criticize at length.")]

    result = GroupChat(agents, model=model, termination=TokenBudget(1500)).run(TASK)

    assert result.stop.reason == "token_budget"
    assert 0 < result.usage.total_tokens <= 1500


def stand_in(request):
    text = json.dumps(request.body)
    if "must_fix" in text:
        return '{"verdict": "revise"}'
    if "731" in text:
        return "It costs 731 dollars."
    if "lookup_price" in text:
        return Answer(tool_calls=(ToolCall("c1", "lookup_price", {"plan": "Basic"}),))
    return "We keep your files safe."


def run_live(**variables):
    """The summary of `pytest -m live` on this file, with no settings but `variables`."""
    ours = {k: v for k, v in os.environ.items() if not k.startswith("LIVE_")}
    command = [sys.executable, "-m", "pytest", "-q", "-m", "live", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*command, __file__], env=ours | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return re.findall(r"\d+ (?:passed|skipped)", done.stdout)


@pytest.mark.slow
def test_the_live_tests_skip_without_keys_and_pass_against_a_stand_in():
    with FakeServer(stand_in) as server:
        addresses = {
            "OPENAI_BASE_URL": f"{server.url}/v1",
            **dict.fromkeys(
                ["ANTHROPIC_BASE_URL", "AZURE_OPENAI_ENDPOINT", "OLLAMA_HOST"], server.url
            ),
        }
        keys = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY"], KEY)
        names = {"LIVE_AZURE_MODEL": "deployment", "LIVE_OLLAMA_MODEL": "llama"}

        assert (run_live(**addresses), server.requests) == (["30 skipped"], [])
        assert run_live(**addresses, **keys, **names) == ["30 passed"]

    assert len({request.path for request in server.requests}) == 4
