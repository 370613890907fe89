"""A request that says how far later ones repeat it is cached that far, and no further."""

import pytest
from wire.helpers import ask

from groupchat import RequestMessage


def cached_texts(request):
    parts = [
        p for row in request.messages if isinstance(row["content"], list) for p in row["content"]
    ]
    return [p["text"] for p in parts if "cache_control" in p or "prompt_cache_breakpoint" in p]


def history(mark):
    return (
        RequestMessage("user", "Task."),
        RequestMessage("assistant", "Done."),
        RequestMessage("user", "Review. Draft.", cache_at=mark),
    )


@pytest.mark.parametrize(
    ("mark", "anthropic", "openai"),
    [
        (7, ["Review."], ["Task.", "Review."]),
        (14, ["Review. Draft."], ["Task.", "Review. Draft."]),
        (0, ["Done."], ["Task."]),
    ],
)
async def test_the_last_breakpoint_is_at_the_mark(server, wire, mark, anthropic, openai):
    model = server.model(wire, "gpt-5.6-sol")
    model._is_first_party = lambda url: True

    await ask(model, *history(mark), cache_key="chat")

    (request,) = server.requests
    assert cached_texts(request) == (anthropic if wire == "anthropic" else openai)
    assert "cache_control" not in request.body
    assert wire == "anthropic" or request.body["prompt_cache_options"] == {"mode": "explicit"}
    assert "".join(part["text"] for part in request.messages[-1]["content"]) == "Review. Draft."


async def test_a_mark_changes_nothing_in_a_request_that_is_not_cached(server, wire):
    for mark in (None, 7):
        await ask(server.model(wire), *history(mark))

    assert server.requests[0].body == server.requests[1].body
