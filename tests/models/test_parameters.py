import asyncio

import pytest
from wire.helpers import ask, failure
from wire.server import KEY, Error, Raw

from groupchat import RequestMessage
from groupchat.models import Azure, Ollama


def refusing(*fields):
    def script(request):
        for field in fields:
            if field in request.body:
                return Error(400, f"Unsupported parameter: '{field}'.", param=field)
        return "Hello."

    return script


async def test_sampling_settings_are_sent_even_when_zero(server, wire):
    await ask(server.model(wire), temperature=0, top_p=0.5)

    assert (server.requests[0].body["temperature"], server.requests[0].body["top_p"]) == (0, 0.5)


async def test_refused_sampling_is_dropped_for_good_and_the_reply_says_so(server, wire, on_text):
    server.script = refusing("temperature", "top_p")
    model = server.model(wire)
    options = {"temperature": 0.7, "top_p": 0.9, "on_text": on_text}

    await asyncio.gather(ask(model, **options), ask(model, **options))
    server.requests.clear()
    reply = await ask(model, **options)

    assert (reply.left_out, len(server.requests)) == (("temperature", "top_p"), 1)


async def test_only_the_refused_setting_is_dropped(server):
    server.script = refusing("top_p")

    await ask(server.model(), temperature=0.7, top_p=0.9)

    assert server.requests[-1].body["temperature"] == 0.7


async def test_request_quoted_in_a_validation_error_is_not_read_as_the_complaint(server):
    detail = {"loc": ["body", "stream_options"], "msg": "Extra inputs", "input": "temperature"}
    server.script = [Raw({"message": {"detail": [detail]}}, 422), "Hello."]

    reply = await ask(server.model(), temperature=0.7, on_text=len)

    assert (reply.text, reply.usage) == ("Hello.", None)
    assert server.requests[1].body["temperature"] == 0.7


async def test_cap_goes_in_the_field_that_each_server_obeys(server):
    await ask(server.model("chat"), max_tokens=50)
    await ask(Ollama("llama", base_url=server.url), max_tokens=50)
    await ask(Azure("prod", base_url=server.url, api_key=KEY), max_tokens=50)
    await ask(server.model("responses"), max_tokens=50)
    await ask(server.model("anthropic"), max_tokens=50)

    assert [[name for name in r.body if name.startswith("max_")] for r in server.requests] == [
        ["max_tokens"],
        ["max_tokens"],
        ["max_completion_tokens"],
        ["max_output_tokens"],
        ["max_tokens"],
    ]


async def test_refused_cap_moves_to_the_other_field(server):
    server.script = refusing("max_tokens")
    model = server.model()

    await ask(model, max_tokens=50)
    await ask(model, max_tokens=60)

    assert [r.body.get("max_completion_tokens") for r in server.requests] == [None, 50, 60]


async def test_cap_is_never_dropped(server, wire):
    server.script = refusing("max_tokens", "max_completion_tokens", "max_output_tokens")

    error = await failure(server.model(wire), max_tokens=50)

    assert (error.kind, {request.cap for request in server.requests}) == ("fatal", {50})


async def test_models_own_cap_applies_when_the_request_has_none(server, wire):
    await ask(server.model(wire, max_output_tokens=300))

    assert server.requests[0].cap == 300


async def test_responses_are_not_stored_and_get_the_least_cap_that_is_allowed(server):
    await ask(server.model("responses"), max_tokens=5)

    assert (server.requests[0].body["store"], server.requests[0].cap) == (False, 16)


async def test_extra_body_joins_the_fields_of_the_request(server):
    model = server.model("anthropic", extra_body={"output_config": {"effort": "low"}, "x": 1})

    await ask(model, output_schema={"type": "string"})

    body = server.requests[0].body
    assert (body["x"], set(body["output_config"])) == (1, {"format", "effort"})


async def test_cache_is_asked_for_only_with_a_key_and_where_it_is_known(server, wire):
    await ask(server.model(wire))
    await ask(server.model(wire), cache_key="writer")

    without, with_key = ({k: v for k, v in r.body.items() if "cache" in k} for r in server.requests)
    expected = {
        "chat": {},
        "responses": {"prompt_cache_key": "writer"},
        "anthropic": {"cache_control": {"type": "ephemeral"}},
    }
    assert (without, with_key) == ({}, expected[wire])


async def test_refused_cache_control_is_dropped_in_silence(server, wire):
    server.script = refusing("prompt_cache_key", "cache_control")

    assert (await ask(server.model(wire), cache_key="writer")).text == "Hello."


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_breakpoints_stay_in_place_as_the_history_grows(server, api):
    model = Azure("gpt-6-luna", base_url=server.url, api_key=KEY, api=api)
    history = [RequestMessage(role, "Text.") for role in ("user", "assistant", "user")]

    await ask(model, *history[:1], cache_key="审稿人" * 50)
    await ask(model, *history, cache_key="审稿人" * 50)
    await ask(model, *history)

    first, second, single = server.requests
    assert second.messages[:2] == first.messages
    assert second.messages[-1]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert len(second.body["prompt_cache_key"].encode()) <= 64
    assert single.body["prompt_cache_options"] == {"mode": "explicit"}
    assert "breakpoint" not in str(single.messages)


async def test_older_models_get_no_breakpoints(server):
    await ask(Azure("gpt-5.5", base_url=server.url, api_key=KEY), cache_key="writer")

    assert "breakpoint" not in str(server.requests[0].body)
