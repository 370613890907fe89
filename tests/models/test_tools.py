import json
import re
from types import MappingProxyType

import pytest
from wire.helpers import ask
from wire.server import KEY, WIRES, Answer, Error, FakeServer, Raw

from groupchat import RequestMessage, ToolCall, ToolSpec
from groupchat.models import Azure

PARAMETERS = {"type": "object", "properties": {"of": {"type": "string"}}}
TOOLS = (ToolSpec("rate", "Look up a rate.", MappingProxyType(PARAMETERS)),)
CALLS = (ToolCall("a1", "rate", {"of": "euro"}), ToolCall("b2", "rate", {}))


def history(calls=CALLS, text="Looking.", carry=None):
    return [
        RequestMessage("user", "Rates?"),
        RequestMessage("assistant", text, tool_calls=calls, carry=carry),
        *(RequestMessage("tool", "1.1", call_id=call.id) for call in calls),
    ]


async def thinking_call(server, model, on_text=None):
    server.script = [Answer("Looking.", tool_calls=CALLS, reasoning="Private thoughts."), "Done."]
    reply = await ask(model, tools=TOOLS, on_text=on_text)
    return json.loads(json.dumps(reply.carry))


async def test_tools_are_declared_and_their_calls_come_back(server, wire, on_text):
    server.script = [Answer("Looking.", tool_calls=CALLS)]

    reply = await ask(server.model(wire), tools=TOOLS, on_text=on_text)

    named = {"name": "rate", "description": "Look up a rate."}
    declared = {
        "chat": {"type": "function", "function": {**named, "parameters": PARAMETERS}},
        "responses": {"type": "function", **named, "parameters": PARAMETERS, "strict": False},
        "anthropic": {**named, "input_schema": PARAMETERS},
    }
    assert server.requests[0].body["tools"] == [declared[wire]]
    assert (reply.text, reply.tool_calls, reply.carry) == ("Looking.", CALLS, None)


async def test_tools_that_are_not_allowed_stay_declared(server, wire):
    await ask(server.model(wire), *history(), tools=TOOLS, tools_allowed=False)

    body = server.requests[0].body
    assert body["tools"]
    assert body["tool_choice"] in ("none", {"type": "none"})


async def test_results_follow_their_calls_and_failures_are_marked(server, wire):
    failed = RequestMessage("tool", "No such rate.", call_id="b2", is_error=True)

    await ask(server.model(wire), *history(text=" ")[:-1], failed, tools=TOOLS)

    last = {
        "chat": {"role": "tool", "tool_call_id": "b2", "content": "Error: No such rate."},
        "responses": {
            "type": "function_call_output",
            "call_id": "b2",
            "output": "Error: No such rate.",
        },
        "anthropic": {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a1", "content": "1.1"},
                {
                    "type": "tool_result",
                    "tool_use_id": "b2",
                    "content": "No such rate.",
                    "is_error": True,
                },
            ],
        },
    }
    assert server.requests[0].messages[-1] == last[wire]
    assert '" "' not in json.dumps(server.requests[0].messages)


async def test_arguments_that_are_no_object_stay_text(server, wire):
    calls = (ToolCall("a1", "rate", '{"of": '), ToolCall("b2", "rate", "[1]"))
    server.script = [Answer(tool_calls=calls)]

    assert (await ask(server.model(wire), tools=TOOLS, on_text=len)).tool_calls == calls


@pytest.mark.parametrize(
    "value",
    [float("nan"), [{"a": float("-inf")}], json.loads("[" * 100 + "]" * 100)],
    ids=["nan", "infinity", "101 levels"],
)
async def test_arguments_that_servers_would_not_take_back_stay_text(server, wire, on_text, value):
    server.script = [Answer(tool_calls=(ToolCall("a1", "rate", {"of": value}),))]

    (call,) = (await ask(server.model(wire), tools=TOOLS, on_text=on_text)).tool_calls

    assert call.arguments == json.dumps({"of": value})


async def test_made_up_names_are_made_valid(server, wire):
    calls = [ToolCall(f"c{n}", name, {}) for n, name in enumerate(["a.b c", "", "x" * 65])]

    await ask(server.model(wire), *history(calls), tools=TOOLS)

    names = re.findall(r'"name": "(.*?)"', json.dumps(server.requests[0].messages))
    assert names == ["a_b_c", "unnamed", "x" * 64]


async def test_anthropic_gets_calls_as_text_when_no_tool_is_declared(server):
    await ask(server.model("anthropic"), *history(CALLS[:1]))

    assert "tools" not in server.requests[0].body
    assert server.requests[0].messages[1:] == [
        {"role": "assistant", "content": 'Looking.\n[Called rate: {"of":"euro"}]'},
        {"role": "user", "content": "[Tool result]\n1.1"},
    ]


async def test_calls_of_a_reply_that_was_cut_off_are_dropped(server, wire, on_text):
    server.script = [Answer(tool_calls=CALLS, stop="length")]

    reply = await ask(server.model(wire), tools=TOOLS, on_text=on_text)

    assert (reply.truncated, reply.tool_calls) == (True, ())


async def test_missing_and_repeated_ids_are_made_up(server, wire, on_text):
    server.script = [Answer(tool_calls=[ToolCall(id, "rate", {}) for id in ("", "x", "x")])]

    reply = await ask(server.model(wire), tools=TOOLS, on_text=on_text)

    assert len({call.id for call in reply.tool_calls if call.id}) == 3


async def test_foreign_ids_are_made_valid_and_still_pair_up(server, wire):
    await ask(server.model(wire), *history((ToolCall("呼 /" * 30, "rate", {}),)), tools=TOOLS)

    call, result = re.findall(r'id": "(.*?)"', json.dumps(server.requests[0].messages))
    assert call == result
    assert call.isalnum()


async def test_server_that_wants_ids_of_nine_characters_gets_them(server):
    server.script = [Error(400, "Tool call id was a1 but must have a length of 9."), "Done."]

    await ask(server.model(), *history(), tools=TOOLS)

    assert len(server.requests[1].messages[-1]["tool_call_id"]) == 9


async def test_streamed_calls_need_no_index(server):
    rows = [{"function": {"name": "rate", "arguments": json.dumps({"of": x})}} for x in "ab"]
    events = [{"choices": [{"delta": {"tool_calls": [r]}, "finish_reason": "stop"}]} for r in rows]
    server.script = [Raw(events=events)]

    reply = await ask(server.model(), tools=TOOLS, on_text=len)

    assert [call.arguments for call in reply.tool_calls] == [{"of": "a"}, {"of": "b"}]


async def test_reasoning_returns_unchanged_with_its_call(server, wire, on_text):
    model = server.model(wire)
    carry = await thinking_call(server, model, on_text)

    await ask(model, *history(text="Rewritten by a guard.", carry=carry), tools=TOOLS)

    sent = server.requests[1].messages
    if wire == "chat":
        assert sent[2]["reasoning_content"] == "Private thoughts."
        assert sent[2]["tool_calls"][0]["extra_content"]["google"]["thought_signature"] == "signed"
    elif wire == "responses":
        assert sent[2]["encrypted_content"] == "Private thoughts."
        assert (sent[3]["phase"], sent[4]["id"]) == ("commentary", "fc_0")
    else:
        thinking = {"type": "thinking", "thinking": "Private thoughts.", "signature": "signed"}
        assert sent[1]["content"][0] == thinking
    assert "Rewritten by a guard." in str(sent)
    assert "Looking." not in str(sent)


async def test_reasoning_never_goes_to_another_server_model_or_api(server, wire):
    carry = await thinking_call(server, server.model(wire))
    server.script = lambda request: "Done."

    with FakeServer(server.script) as other:
        same_server = [server.model(api) for api in WIRES if api != wire]
        for model in (other.model(wire), server.model(wire, "other"), *same_server):
            await ask(model, *history(carry=carry), tools=TOOLS)

    assert not re.search("Private|signed", str(server.requests + other.requests))


async def test_stale_thinking_is_left_out_of_that_request_alone(server):
    model = server.model("anthropic")
    carry = await thinking_call(server, model)
    server.script = [Error(400, "The block is bound to a different conversation."), "A.", "B."]

    await ask(model, *history(carry=carry), tools=TOOLS)
    await ask(model, *history(carry=carry), tools=TOOLS)

    assert ["Private" in str(r.body) for r in server.requests[1:]] == [True, False, True]


async def test_server_that_insists_on_reasoning_gets_a_blank_one(server):
    server.script = [Error(400, "Missing `reasoning_content` field in the message."), "Done."]

    await ask(server.model(), *history(), tools=TOOLS)

    assert server.requests[1].messages[2]["reasoning_content"] == " "


async def test_model_that_cannot_reason_with_tools_has_reasoning_turned_off(server):
    server.script = [Error(400, "Function tools with reasoning_effort are not supported."), "Done."]

    with pytest.warns(UserWarning, match="reasoning is off"):
        await ask(Azure("prod", base_url=server.url, api_key=KEY), tools=TOOLS)

    assert server.requests[1].body["reasoning_effort"] == "none"
