import pytest
from wire.formats import responses, responses_events
from wire.helpers import ask
from wire.server import KEY, Answer, Error, Raw

from groupchat import Reply, RequestMessage, Usage
from groupchat.models import Azure


async def test_text_and_usage_arrive_with_cached_tokens_counted_as_input(server, wire, on_text):
    usage = Usage(1000, 20, cached_tokens=600, cache_write_tokens=300)
    server.script = [Answer("Héllo, 世界. Goodbye.", usage)]

    assert await ask(server.model(wire), on_text=on_text) == Reply("Héllo, 世界. Goodbye.", usage)


async def test_history_is_sent_in_order_with_no_name_field(server, wire):
    said = [("user", "Task"), ("assistant", "Draft"), ("user", "审稿人: Fix it.")]

    await ask(server.model(wire), *(RequestMessage(*row) for row in said))

    request = server.requests[0]
    system = [] if wire == "anthropic" else [("system", "Be brief.")]
    expected = [{"role": role, "content": text} for role, text in system + said]
    if wire == "responses":
        expected[2]["type"] = "message"
    assert request.messages == expected
    assert request.body.get("system") == ("Be brief." if wire == "anthropic" else None)


async def test_streamed_pieces_make_up_the_text_and_hold_no_reasoning(server, wire):
    server.script = [Answer("A reply of several pieces.", reasoning="Secret thoughts.")]
    pieces = []

    reply = await ask(server.model(wire), on_text=pieces.append)

    assert len(pieces) > 1
    assert "".join(pieces) == reply.text == "A reply of several pieces."
    assert reply.carry is None


@pytest.mark.parametrize("usage", [None, Usage(0, 0)])
async def test_missing_usage_is_unknown_and_not_zero(server, wire, on_text, usage):
    server.script = [Answer("Hi.", usage)]

    assert await ask(server.model(wire), on_text=on_text) == Reply("Hi.", None)


async def test_reply_that_hits_the_cap_is_marked(server, wire, on_text):
    server.script = [Answer("Once upon a", stop="length")]

    reply = await ask(server.model(wire), max_tokens=50, on_text=on_text)

    assert (reply.text, reply.truncated, server.requests[0].cap) == ("Once upon a", True, 50)


@pytest.mark.parametrize(("used", "truncated"), [(49, False), (50, True)])
async def test_response_that_fills_the_cap_is_marked_though_called_complete(
    server, on_text, used, truncated
):
    server.script = [Answer("Once upon a", Usage(10, used))]

    reply = await ask(server.model("responses"), max_tokens=50, on_text=on_text)

    assert reply.truncated == truncated


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("phases", "text"),
    [
        (["commentary", "final_answer"], "Part 1."),
        (["commentary"], "Part 0."),
        ([None, None], "Part 0.\n\nPart 1."),
    ],
)
async def test_commentary_is_the_text_only_if_there_is_no_answer(server, streamed, phases, text):
    whole, pieces = responses(Answer(), None), []
    for n, phase in enumerate(phases):
        whole["output"] += [responses(Answer(f"Part {n}."), None)["output"][0] | {"phase": phase}]
    body, ending = responses_events(whole, {})
    server.script = [Raw(whole, events=body + ending if streamed else None)]

    reply = await ask(server.model("responses"), on_text=pieces.append if streamed else None)

    assert (reply.text, "".join(pieces)) == (text, text if streamed else "")


async def test_earlier_turns_are_final_answers_for_models_that_take_a_phase(server):
    history = [RequestMessage(role, "Text.") for role in ("user", "assistant", "user")]
    server.script = ["Old.", Error(400, "Unknown parameter: 'input[2].phase'."), "New."]

    for name in ("gpt-5.2", "gpt-5.4"):
        await ask(Azure(name, base_url=server.url, api_key=KEY, api="responses"), *history)

    assert [r.messages[2].get("phase") for r in server.requests] == [None, "final_answer", None]


async def test_reply_with_no_content_is_blank_text(server, wire, on_text):
    server.script = [""]

    assert (await ask(server.model(wire), on_text=on_text)).text == ""


async def test_lone_surrogates_are_replaced_in_both_directions(server, wire, on_text):
    server.script = ["Back \udc00."]

    reply = await ask(server.model(wire), RequestMessage("user", "Out \ud800."), on_text=on_text)

    assert (server.requests[0].messages[-1]["content"], reply.text) == ("Out �.", "Back �.")


async def test_error_of_the_text_callback_is_not_blamed_on_the_server(server, wire):
    def on_text(piece):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        await ask(server.model(wire), on_text=on_text)


async def test_server_that_cannot_stream_still_feeds_the_callback(server):
    server.script = [Raw({"choices": [{"message": {"content": "All at once."}}]})]
    pieces = []

    reply = await ask(server.model(), on_text=pieces.append)

    assert pieces == [reply.text] == ["All at once."]


async def test_thinking_that_only_the_total_counts_is_output(server):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 112}
    server.script = [Raw({"choices": [{"message": {"content": "Hi."}}], "usage": usage})]

    assert (await ask(server.model())).usage == Usage(10, 102)


async def test_thinking_parts_and_annotation_chunks_are_not_text(server):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hi."}]
    last = {"choices": [{"delta": {"content": parts, "reasoning": "Hm."}, "finish_reason": "stop"}]}
    server.script = [Raw(events=[{"choices": [], "prompt_filter_results": []}, last, "[DONE]"])]

    assert (await ask(server.model(), on_text=len)).text == "Hi."
