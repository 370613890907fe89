from typing import Any

import pytest
from pydantic import BaseModel, Field
from wire.helpers import ask, failure
from wire.server import Error

from groupchat import File, RequestMessage, ToolCall, ToolSpec

PNG = File("chart.png", "image/png", b"png")
PDF = File("plan.pdf", "application/pdf", b"pdf")


class Item(BaseModel):
    line: int = Field(ge=1)


class Review(BaseModel):
    verdict: str
    items: list[Item] = []


class Scores(BaseModel):
    scores: dict[str, int]


class Tree(BaseModel):
    anything: Any
    left: "Tree" = Field(description="A reference with a sibling.")


def sent_format(request):
    body = request.body
    if request.wire == "chat":
        return body.get("response_format", {}).get("json_schema")
    return body.get("text" if request.wire == "responses" else "output_config", {}).get("format")


async def test_schema_is_adapted_to_the_providers_rules(server, wire, on_text):
    schema = Review.model_json_schema()

    await ask(server.model(wire), output_schema=schema, on_text=on_text)

    sent = sent_format(server.requests[0])
    item = sent["schema"]["$defs"]["Item"]
    assert item["additionalProperties"] is False
    if wire == "anthropic":
        assert "minimum" not in item["properties"]["line"]
    else:
        assert (sent["strict"], sent["schema"]["required"]) == (True, ["verdict", "items"])
    assert schema == Review.model_json_schema()


async def test_free_form_dict_is_not_forced_to_be_empty(server, wire):
    await ask(server.model(wire), output_schema=Scores.model_json_schema())

    sent = sent_format(server.requests[0])
    assert sent is None if wire == "anthropic" else sent["strict"] is False


async def test_schema_that_cannot_be_adapted_is_left_to_the_prompt(server, wire):
    await ask(server.model(wire), output_schema=Tree.model_json_schema())

    assert sent_format(server.requests[0]) is None


async def test_refused_schema_is_not_sent_again_but_another_is(server, wire):
    server.script = [Error(400, "Invalid schema: too complex."), "{}", "{}", "{}"]
    model = server.model(wire)

    for kind in (Review, Review, Item):
        await ask(model, output_schema=kind.model_json_schema())

    assert [bool(sent_format(r)) for r in server.requests] == [True, False, False, True]


async def test_schema_does_not_shut_out_tools_on_a_compatible_server(server):
    options = {"output_schema": Item.model_json_schema(), "tools": (ToolSpec("f", "", {}),)}

    await ask(server.model(), **options)
    await ask(server.model(), **options, tools_allowed=False)

    assert [bool(sent_format(request)) for request in server.requests] == [False, True]


async def test_files_go_in_each_providers_form(server, wire, on_text):
    await ask(server.model(wire), RequestMessage("user", "See.", (PNG, PDF)), on_text=on_text)

    png, pdf = "data:image/png;base64,cG5n", "data:application/pdf;base64,cGRm"
    expected = {
        "chat": [
            {"type": "image_url", "image_url": {"url": png}},
            {"type": "file", "file": {"filename": "plan.pdf", "file_data": pdf}},
            {"type": "text", "text": "See."},
        ],
        "responses": [
            {"type": "input_image", "image_url": png, "detail": "auto"},
            {"type": "input_file", "filename": "plan.pdf", "file_data": pdf},
            {"type": "input_text", "text": "See."},
        ],
        "anthropic": [
            {
                "type": "image",
                "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"},
            },
            {
                "type": "document",
                "source": {"type": "base64", "media_type": "application/pdf", "data": "cGRm"},
                "title": "plan.pdf",
            },
            {"type": "text", "text": "See."},
        ],
    }
    assert server.requests[0].messages[-1]["content"] == expected[wire]


async def test_image_from_a_tool_reaches_the_model(server, wire):
    await ask(
        server.model(wire),
        RequestMessage("user", "Plot it."),
        RequestMessage("assistant", "", tool_calls=(ToolCall("a1", "plot", {}),)),
        RequestMessage("tool", "Plotted.", (PNG,), call_id="a1"),
    )

    assert "cG5n" in str(server.requests[0].messages[-1])


@pytest.mark.parametrize(
    "refusal", [Error(400, "Invalid content type."), Error(500, "image input is not supported")]
)
async def test_model_that_cannot_take_a_file_fails_for_good_and_names_it(server, wire, refusal):
    server.script = [refusal]

    error = await failure(server.model(wire), RequestMessage("user", "See.", (PNG,)))

    assert error.kind == "fatal"
    assert "cannot take 'chart.png'" in str(error)
