"""What is sent and understood, held against the types of the installed SDKs."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from types import UnionType
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin

import pytest
from typing_extensions import get_type_hints, is_typeddict
from wire.helpers import ask, failure
from wire.server import KEY, Answer, Raw

from groupchat import File, RequestMessage, Review, ToolCall, ToolSpec
from groupchat.models import Azure

FILES = (File("chart.png", "image/png", b"png"), File("plan.pdf", "application/pdf", b"pdf"))
TOOLS = (ToolSpec("rate", "Look up a rate.", {"type": "object", "properties": {}}),)
CALL = ToolCall("a1", "rate", {"of": "euro"})


@cache
def fields(kind):
    return get_type_hints(kind, vars(sys.modules[kind.__module__]), include_extras=True)


def conforms(value, kind):
    """Whether `value` is of the type `kind`, with every required field and no unknown one."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Required, NotRequired, Annotated):
        return conforms(value, parts[0])
    if origin in (Union, UnionType):
        return any(conforms(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if is_typeddict(kind):
        known = fields(kind)
        required = {name for name, hint in known.items() if get_origin(hint) is Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= known.keys()
            and all(conforms(item, known[name]) for name, item in value.items())
        )
    if origin is dict:
        return isinstance(value, dict)
    if origin is not None and issubclass(origin, Iterable):
        return isinstance(value, list) and all(conforms(item, parts[0]) for item in value)
    return isinstance(value, kind)


def request_type(wire):
    from anthropic.types.message_create_params import MessageCreateParams
    from openai.types.chat.completion_create_params import CompletionCreateParams
    from openai.types.responses.response_create_params import ResponseCreateParams

    return {
        "chat": CompletionCreateParams,
        "responses": ResponseCreateParams,
        "anthropic": MessageCreateParams,
    }[wire]


@pytest.mark.parametrize("cache_key", [None, "writer"])
async def test_a_request_with_every_feature_is_of_the_sdks_type(server, wire, on_text, cache_key):
    model = server.model(wire)
    if wire != "anthropic":  # Azure is sent all that OpenAI's own server is.
        model = Azure("gpt-6-luna", base_url=server.url, api_key=KEY, api=wire)
    # OpenAI's Chat Completions has no reasoning to return: those fields are other servers'.
    thought = "" if wire == "chat" else "Hm."
    server.script = [Answer("Looking.", tool_calls=(CALL,), reasoning=thought), "Done."]
    carry = (await ask(model, tools=TOOLS, on_text=on_text)).carry
    task = RequestMessage("user", "See.", FILES)

    await ask(
        model,
        task,
        RequestMessage("assistant", "A draft."),
        replace(task, files=()),
        RequestMessage("assistant", "Looking.", tool_calls=(CALL,), carry=carry),
        RequestMessage("tool", "No rate.", FILES, call_id="a1", is_error=True),
        max_tokens=100,
        tools=TOOLS,
        tools_allowed=False,
        output_schema=Review.model_json_schema(),
        cache_key=cache_key,
        on_text=on_text,
        **({} if wire == "anthropic" else {"temperature": 0.5, "top_p": 0.9}),
    )

    assert conforms(server.requests[1].body, request_type(wire))
    server.requests[1].messages[-1]["unknown"] = 1
    assert not conforms(server.requests[1].body, request_type(wire))


async def test_of_the_sdks_codes_for_a_failed_response_only_passing_ones_are_retried(server):
    from openai.types.responses import ResponseError

    codes = get_args(ResponseError.model_fields["code"].annotation)
    server.script = [Raw({"status": "failed", "error": {"code": code}}) for code in codes]

    kinds = {code: (await failure(server.model("responses"))).kind for code in codes}

    assert {code: kind for code, kind in kinds.items() if kind != "fatal"} == {
        "server_error": "transient",
        "rate_limit_exceeded": "transient",
        "vector_store_timeout": "transient",
        "bio_policy": "refused",
        "misalignment_policy_violation": "refused",
        "image_content_policy_violation": "refused",
    }
