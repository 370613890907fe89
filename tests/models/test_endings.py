import pytest
from wire.formats import FORMATS
from wire.helpers import ask, failure
from wire.server import Answer, Raw

from groupchat import Agent, GroupChat, Usage
from groupchat.strategies import MaxTurns


def ending(wire, mark, choice=()):
    """A script: half a text, which the server marks with `mark`, streamed if that is asked for."""

    def script(request):
        write, events = FORMATS[wire]
        whole = write(Answer("Half a te"), Usage(10, 5))
        if wire == "chat":
            whole["choices"][0] |= {"finish_reason": mark, **dict(choice)}
        elif wire == "anthropic":
            whole["stop_reason"] = mark
        else:
            whole["incomplete_details"] = {"reason": mark}
        if not request.body.get("stream"):
            return Raw(whole)
        body, end = events(whole, request.body)
        if choice:
            end[0]["choices"][0] |= choice
        return Raw(events=body + end)

    return script


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("content_filter: RECITATION", "refused"),
        ("SAFETY", "refused"),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "transient"),
        ("words_never_seen", "transient"),
    ],
)
async def test_a_reply_that_did_not_end_normally_is_a_billed_failure(
    server, wire, on_text, mark, kind
):
    server.script = ending(wire, mark)

    error = await failure(server.model(wire), on_text=on_text, max_tokens=99)

    assert (error.kind, error.usage, mark in str(error)) == (kind, Usage(10, 5), True)


@pytest.mark.parametrize(("mark", "cut"), [("MAX_TOKENS", True), ("STOP", False), ("eos", False)])
async def test_other_words_for_the_usual_endings_are_understood(server, wire, on_text, mark, cut):
    server.script = ending(wire, mark)

    assert (await ask(server.model(wire), on_text=on_text, max_tokens=99)).truncated == cut


@pytest.mark.parametrize(
    "choice",
    [
        {"native_finish_reason": "RECITATION"},
        {"error": {"message": "The provider went away."}},
        {"content_filter_results": {"hate": {"filtered": True}}},
    ],
)
async def test_a_mark_beside_a_normal_finish_reason_counts(server, on_text, choice):
    server.script = ending("chat", "stop", choice)

    assert (await failure(server.model(), on_text=on_text)).billed


async def test_a_later_event_does_not_undo_a_filter(server):
    choices = [{"delta": {"content": "Half"}, "finish_reason": "SAFETY"}, {"finish_reason": "stop"}]
    server.script = [Raw(events=[{"choices": [choice]} for choice in choices])]

    assert (await failure(server.model(), on_text=len)).kind == "refused"


async def test_an_unfinished_message_in_a_completed_response_is_cut_off(server):
    whole = FORMATS["responses"][0](Answer("Half a te"), Usage(10, 5))
    whole["output"][0]["status"] = "incomplete"
    server.script = [Raw(whole)]

    assert (await ask(server.model("responses"))).truncated


def test_a_malformed_call_is_tried_again(server, wire):
    malformed = ending(wire, "MALFORMED_FUNCTION_CALL")
    server.script = lambda request: "Whole." if server.requests[1:] else malformed(request)

    result = GroupChat([Agent("A")], model=server.model(wire), termination=MaxTurns(1)).run("Go.")

    assert [turn.text for turn in result.turns] == ["Whole."]
