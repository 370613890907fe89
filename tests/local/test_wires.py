"""The real provider SDKs against a real llama.cpp server, which speaks all three formats."""

import json
from dataclasses import replace

import pytest

from groupchat import ModelError, Request, RequestMessage
from groupchat.models import Anthropic, OpenAIChat, OpenAIResponses

pytestmark = pytest.mark.local

QUESTION = Request(
    "Answer in one short sentence.",
    [RequestMessage("user", "What is the capital of France?")],
    max_tokens=200,
)


@pytest.fixture(params=[OpenAIChat, OpenAIResponses, Anthropic])
def model(request, server):
    path = "" if request.param is Anthropic else "/v1"
    url = server.address.result() + path
    # In `extra_body`, because the Anthropic adapter sends no sampling settings of its own.
    return request.param("smollm", base_url=url, api_key=server.key, extra_body={"temperature": 0})


@pytest.fixture(params=["whole", "streamed"])
def pieces(request):
    return [] if request.param == "streamed" else None


async def ask(model, request, pieces):
    reply = await model.complete(
        replace(request, on_text=None if pieces is None else pieces.append)
    )
    assert pieces is None or "".join(pieces) == reply.text
    return reply


async def test_every_wire_sends_and_counts_the_same_prompt(model, pieces, smallest):
    counted = await smallest.complete(QUESTION)  # First: llama.cpp hangs up after a stream.

    reply = await ask(model, QUESTION, pieces)

    assert reply.text.strip()
    assert not reply.truncated
    assert 0 < reply.usage.output_tokens < QUESTION.max_tokens
    assert reply.usage.input_tokens == counted.usage.input_tokens


async def test_every_wire_carries_a_history(model, pieces, smallest):
    earlier = [RequestMessage("user", "And of Italy?"), RequestMessage("assistant", "Rome.")]
    request = replace(QUESTION, messages=[*earlier, *QUESTION.messages])
    counted = await smallest.complete(request)

    reply = await ask(model, request, pieces)

    assert reply.usage.input_tokens == counted.usage.input_tokens


async def test_the_output_cap_is_obeyed_and_marked(model, pieces):
    story = Request("", [RequestMessage("user", "Tell a very long story.")], max_tokens=16)

    reply = await ask(model, story, pieces)

    assert (reply.usage.output_tokens, reply.truncated) == (16, True)


async def test_an_overlong_prompt_is_a_context_error(model, pieces):
    with pytest.raises(ModelError) as caught:
        await ask(model, replace(QUESTION, system="1234567890" * 900), pieces)
    assert caught.value.kind == "context"


async def test_local_follows_an_output_schema(smallest, pieces):
    schema = {
        "type": "object",
        "properties": {"city": {"type": "string", "enum": ["Paris", "Rome"]}},
        "required": ["city"],
        "additionalProperties": False,
    }

    reply = await ask(smallest, replace(QUESTION, output_schema=schema), pieces)

    assert json.loads(reply.text)["city"] in ("Paris", "Rome")
