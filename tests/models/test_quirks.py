"""What particular servers send that the APIs' own documents do not describe."""

import asyncio
import json
import pickle

import pytest
from pydantic import RootModel
from teams import of, said, team
from wire.formats import anthropic_events
from wire.helpers import ask, failure
from wire.server import KEY, Answer, Error, Raw

from groupchat import (
    Agent,
    Call,
    ChatError,
    Delta,
    Fallback,
    File,
    GroupChat,
    Notice,
    RequestMessage,
    ToolCall,
    ToolResult,
    ToolSpec,
    Transcript,
    Usage,
    tool,
)
from groupchat.models import Anthropic, Azure, OpenAIChat
from groupchat.strategies import MaxTurns, TokenBudget

STREAM = {"on_text": lambda piece: None}
COUNTS = {"prompt_tokens": 30, "completion_tokens": 5}
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x03\xe8\0\0\x03\xe8\x08\x02\0\0\0"


@tool(risk="read")
def weather(city: str) -> str:
    """Look up the weather."""
    return f"Rain in {city}."


def double(number: int) -> int:
    return 2 * number


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def piece(name=None, arguments="", **fields):
    function = {"name": name, "arguments": arguments}
    return delta(tool_calls=[{"index": 0, "function": function, **fields}])


def alone(model, turns=1, **options):
    return team(model, [Agent("A", **options)], drafter=[], termination=MaxTurns(turns))


REJECTED = {
    "error": {
        "message": "parameters for tool weather did not match schema: missing 'city'",
        "type": "invalid_request_error",
        "code": "tool_use_failed",
        "failed_generation": '{"name": "weather", "arguments": {"town": "Oslo"}}',
    }
}


@pytest.mark.parametrize("streamed", [False, True])
def test_a_tool_call_that_the_server_rejects_is_put_to_the_model(server, streamed):
    rejection = Raw(events=[REJECTED]) if streamed else Raw(REJECTED, 400)
    call = Answer(tool_calls=(ToolCall("c1", "weather", {"city": "Oslo"}),))
    server.script = [rejection, call, "Rain."]
    model = server.model(max_output_tokens=99)

    transcript = alone(model, tools=[weather]).run("Go.", show=streamed)

    first, second, third = (str(request.messages) for request in server.requests)
    assert "missing" in second and "town" in second
    assert "town" not in first + third + str(transcript.events)
    assert said(transcript) == [("A", "Rain.")]
    assert of(transcript, Call)[0].usage.estimated


def test_a_model_that_keeps_making_bad_calls_fails_after_its_retries(server):
    server.script = lambda request: Raw(REJECTED, 400)

    with pytest.raises(ChatError, match=r"failed 3 times.*model's mistake"):
        alone(server.model(), tools=[weather]).run("Go.")


async def test_a_stream_needs_a_finish_reason_or_its_closing_mark(server):
    events = [delta(content="Four.\ndata: [DONE]"), {"choices": [], "usage": COUNTS}]
    closed = Raw(events=[*events, "[DONE]"])
    server.script = [closed, closed, Raw(events=events), Raw(events=["[DONE]"])]
    model = server.model()

    reply = await ask(model, **STREAM)
    assert (reply.text[:5], reply.truncated, reply.usage) == ("Four.", False, Usage(30, 5))
    assert (await ask(model, max_tokens=5, **STREAM)).truncated
    for _ in range(2):
        assert "ended before" in str(await failure(model, **STREAM))


@pytest.mark.parametrize(
    ("ending", "cached"),
    [
        ({"usage": {**COUNTS, "num_cached_tokens": 20}}, 20),
        ({"x_groq": {"id": "req", "usage": COUNTS}}, 0),
        ({"choices": [{"finish_reason": "stop", "usage": {**COUNTS, "cached_tokens": 7}}]}, 7),
    ],
    ids=["mistral", "groq", "moonshot"],
)
async def test_usage_is_found_where_each_server_puts_it(server, ending, cached):
    server.script = [Raw(events=[delta(content="Hi."), delta("stop") | ending])]

    assert (await ask(server.model(), **STREAM)).usage == Usage(30, 5, cached_tokens=cached)


def claude(content, stop="end_turn", **usage):
    usage = {"input_tokens": 100, "output_tokens": 10, **usage}
    return {"id": "msg_1", "model": "m-1", "content": content, "stop_reason": stop, "usage": usage}


async def test_claudes_compactions_and_advisors_are_billed_each_at_its_price(server):
    steps = [
        {"type": "compaction", "input_tokens": 5000, "output_tokens": 200},
        {"type": "advisor_message", "input_tokens": 1000, "output_tokens": 50},
        {"type": "message", "input_tokens": 100, "output_tokens": 10},
    ]
    steps[1]["model"] = "claude-opus-4-6"
    server.script = [Raw(claude([{"type": "text", "text": "Hi."}], iterations=steps))]
    model, advisor = (server.model("anthropic", f"claude-{n}") for n in ("haiku-4-5", "opus-4-6"))

    reply = await ask(model, max_tokens=99)

    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (6100, 260)
    cost = model.price(Usage(5100, 210)) + advisor.price(Usage(1000, 50))
    assert reply.usage.cost == pytest.approx(cost)
    assert (reply.response_id, reply.response_model) == ("msg_1", "m-1")


async def test_a_reply_has_the_servers_id_and_model(server):
    about = {"id": "r1", "model": "m-1"}
    response = {**about, "status": "completed", "output": []}
    server.script = [
        Raw(events=[delta("stop", content="Hi.") | about]),
        Raw(events=[{"type": "response.completed", "response": response}]),
        Raw(events=[{"type": "message_start", "message": about}, {"type": "message_stop"}]),
    ]

    for wire in ("chat", "responses", "anthropic"):
        reply = await ask(server.model(wire), **STREAM)
        assert (reply.response_id, reply.response_model) == ("r1", "m-1")


@pytest.mark.parametrize(
    ("pieces", "calls"),
    [
        ([piece("f", '{"a": 1}'), piece("g", '{"a": 2}')], "f1 g2"),
        ([piece("f", '{"a": 1}'), piece("f", '{"a": 2}')], "f1 f2"),
        ([piece("f"), piece(None, '{"a": 1}'), piece("f"), piece(None, '{"a": 2}')], "f1 f2"),
        ([piece("f", '{"a": 1}', id="x"), piece("g", '{"a": 2}', id="x")], "f1 g2"),
        ([piece("f", '{"a": '), piece("f", "{}"), piece("f", "}"), piece("f")], "f{}"),
    ],
)
async def test_streamed_calls_are_told_apart_without_index_or_id(server, pieces, calls):
    server.script = [Raw(events=[*pieces, delta("tool_calls")])]

    reply = await ask(server.model(), **STREAM)

    assert " ".join(f"{call.name}{call.arguments['a']}" for call in reply.tool_calls) == calls
    assert len({call.id for call in reply.tool_calls}) == len(reply.tool_calls)


async def test_streamed_reasoning_details_go_back_as_whole_blocks(server):
    thought = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    secret = {"type": "reasoning.encrypted", "index": 0, "data": "xyz"}
    parts = [{"text": "Let me ", "signature": ""}, {"text": "look."}, {"signature": "s1"}]
    details = [*(thought | part for part in (*parts, {"text": "More."})), secret, secret]
    events = [delta(reasoning_details=[one]) for one in details]
    server.script = [Raw(events=[*events, piece("f", "{}", id="c"), delta("tool_calls")]), "Hi."]
    model = server.model()

    reply = await ask(model, **STREAM)
    await ask(
        model,
        RequestMessage("user", "Go."),
        RequestMessage("assistant", "", tool_calls=reply.tool_calls, carry=reply.carry),
        RequestMessage("tool", "Done.", call_id="c"),
    )

    assert server.requests[1].messages[2]["reasoning_details"] == [
        thought | {"text": "Let me look.", "signature": "s1"},
        thought | {"text": "More."},
        secret,
        secret,
    ]


SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "rain"}}


def paused_search(request):
    resumed = request.messages[-1]["role"] == "assistant"
    text = {"type": "text", "text": "It rains." if resumed else "Looking. "}
    whole = claude([text], "end_turn" if resumed else "pause_turn")
    if not request.body.get("stream"):
        return Raw(whole | {"content": [text] if resumed else [text, SEARCH]})
    body, ending = anthropic_events(whole, request.body)
    query = {"type": "input_json_delta", "partial_json": json.dumps(SEARCH["input"])}
    search = [
        {"type": "content_block_start", "index": 1, "content_block": SEARCH | {"input": {}}},
        {"type": "content_block_delta", "index": 1, "delta": query},
    ]
    return Raw(events=body + search * (not resumed) + ending)


@pytest.mark.parametrize("cap", [99, None], ids=["whole", "streamed"])
def test_a_paused_turn_is_carried_on(server, cap):
    server.script = paused_search

    transcript = alone(server.model("anthropic"), max_tokens=cap).run("Go.")

    assert said(transcript) == [("A", "Looking. It rains.")]
    assert not transcript.turns[0].truncated
    assert server.requests[1].messages[-1]["content"][1] == SEARCH
    assert transcript.usage.total_tokens == 220


async def test_readers_of_a_stream_get_a_paused_turn_whole(server):
    server.script, shown = paused_search, ""

    async with alone(server.model("anthropic")).stream("Go.") as events:
        async for event in events:
            if isinstance(event, Notice | Delta):
                shown = shown + event.text if isinstance(event, Delta) else ""

    assert shown == "Looking. It rains."


def test_endless_pauses_end_at_the_budget_or_after_ten(server):
    server.script = lambda request: Raw(claude([SEARCH], "pause_turn"))
    model = server.model("anthropic", max_output_tokens=99)

    transcript = team(model, ["A"], termination=TokenBudget(900)).run("Go.")
    assert transcript.stop.status == "limit"
    assert 220 <= transcript.usage.total_tokens <= 900
    with pytest.raises(ChatError, match="paused its reply 11 times"):
        alone(model).run("Go.")


async def declared(server, wire, schema):
    await ask(server.model(wire), tools=(ToolSpec("f", "Do.", schema),))
    (one,) = server.requests[-1].body["tools"]
    return one.get("input_schema") or one.get("function", one)["parameters"]


async def test_a_schema_from_elsewhere_is_completed(server, wire):
    empty = {"type": "object", "properties": {}}
    for bare in ({}, {"type": "object"}, {"properties": None, "required": None}, {"$ref": "#"}):
        assert await declared(server, wire, bare) == empty
    lists = {"properties": {"type": {"anyOf": [{"type": ["array", "null"]}]}}}

    sent = await declared(server, wire, lists)

    assert sent["properties"] == {"type": {"anyOf": [{"type": ["array", "null"], "items": {}}]}}
    assert "items" not in str(lists)


async def test_alternatives_at_the_top_of_a_schema_are_merged(server, wire):
    text = {"type": "string"}
    by_id = {"properties": {"by": {"const": "id"}, "id": text}, "required": ["by", "id"]}
    by_url = {"properties": {"by": {"const": "url"}, "url": text}, "required": ["by", "url"]}
    schema = {"oneOf": [{"$ref": "#/$defs/ById"}, by_url], "$defs": {"ById": by_id}}

    assert await declared(server, wire, schema) == {
        "type": "object",
        "properties": {
            "by": {"anyOf": [{"const": "id"}, {"const": "url"}]},
            "id": text,
            "url": text,
        },
        "required": ["by"],
        "$defs": {"ById": by_id},
    }


def with_a_picture():
    return (
        RequestMessage("user", "Go."),
        RequestMessage("assistant", "", tool_calls=(ToolCall("c", "look", {}),)),
        RequestMessage("tool", "A chart.", (File("a.png", "image/png", PNG),), call_id="c"),
    )


async def test_a_tools_image_is_sent_or_else_the_model_is_told_of_it(server, wire):
    server.script = ["Seen.", Error(400, "This model does not support image input."), "Unseen."]
    model = server.model(wire)

    replies = [await ask(model, *with_a_picture(), tools=(weather.spec,)) for _ in range(2)]

    assert ["iVBORw0KGgo" in str(request.body) for request in server.requests] == [1, 1, 0]
    assert "cannot be shown" in str(server.requests[2].body)
    assert [reply.left_out for reply in replies] == [(), ("the files in tools' results",)]


async def test_too_many_bytes_of_files_are_no_context_overflow(server, wire):
    server.script = lambda request: Error(413, "Request exceeds the maximum size")
    message = RequestMessage("user", "Read.", (File("a.pdf", "application/pdf", b"x" * 300_000),))

    error = await failure(server.model(wire), message, max_tokens=50_000)

    assert (error.kind, len(server.requests)) == ("fatal", 1)
    assert "0.4 MB" in str(error)


def test_a_wait_of_two_minutes_is_obeyed(server, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(waits.append(seconds) or 0))
    server.script = [Error(429, headers={"retry-after": "120"}), "Hi."]

    assert said(alone(server.model()).run("Go.")) == [("A", "Hi.")]
    assert 120 in waits


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (list[str], '["a", "b"]', ["a", "b"]),
        (list[str], 'As [1] says:\n```json\n["a"]\n```', ["a"]),
        (list[dict[str, int]], '[{"a": 1}, {"a": 2}]', [{"a": 1}, {"a": 2}]),
        (list[str], "[]", []),
        (int, "```json\n0\n```", 0),
        (str, '"a [1]"', "a [1]"),
    ],
)
def test_a_root_model_is_parsed_and_survives_saving(tmp_path, kind, text, value):
    chat = alone([text], output_type=RootModel[kind])

    transcript = chat.run("Go.")
    transcript.save(tmp_path / "chat.jsonl")

    assert transcript.turns[0].data.root == value
    assert "one JSON value" in chat.model.requests[0].system
    assert chat.run(resume=Transcript.load(tmp_path / "chat.jsonl")).turns[0].data.root == value


def test_a_team_can_be_pickled_without_the_environments_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    calls = (ToolCall("1", "forecast", {"city": "Oslo"}), ToolCall("2", "double", {"number": 2}))
    server.script = [Answer(tool_calls=calls), "Done."] * 2
    spare = [kind("any", base_url=server.url, api_key="other") for kind in (Anthropic, Azure)]
    tools = [weather, tool(weather, name="forecast"), double, Agent("Aide").as_tool()]
    chat = GroupChat(
        [Agent("A", tools=tools)],
        model=Fallback(OpenAIChat("gpt-5.5"), *spare),
        termination=TokenBudget(10**6) | MaxTurns(1),
        drafter=[],
    )
    chat.run("Go.")

    data = pickle.dumps(chat)
    transcript = pickle.loads(data).run("Go.")

    assert KEY.encode() not in data
    assert sorted(result.text for result in of(transcript, ToolResult)) == ["4", "Rain in Oslo."]
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
