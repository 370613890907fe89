"""Streams, cancelling and Ctrl-C."""

import asyncio
import dataclasses
import os
import signal
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from teams import hang, speakers, steady, team

from groupchat import ChatError, Delta, Message, Reply
from groupchat.strategies import MaxTurns


def test_a_stream_gives_deltas_and_every_event():
    stream = team(steady, termination=MaxTurns(3)).stream("Write.")

    items = list(stream)

    assert tuple(item for item in items if not isinstance(item, Delta)) == stream.transcript.events
    for turn in stream.transcript.turns:
        deltas = [
            item.text for item in items if isinstance(item, Delta) and item.speaker == turn.speaker
        ]
        assert len(deltas) > 1 and "".join(deltas) == turn.text


OPENINGS = [
    "",
    " \n",
    "<think>a > b</think>",
    "<THINKING>\nx</THINKING>\n",
    "Writer: ",
    "**Writer:** ",
    '<turn from="Writer">\n',
]


@given(
    st.lists(st.sampled_from(OPENINGS), max_size=2),
    st.text("Writer <>/:\n*ab", max_size=40),
    st.integers(1, 9),
)
def test_deltas_add_up_to_the_turn_however_the_reply_is_split(openings, body, size):
    raw = "".join(openings) + body + "\n</turn>" * ("<turn" in "".join(openings[:1]))

    class Splitting:
        async def complete(self, request):
            for at in range(0, len(raw), size):
                request.on_text(raw[at : at + size])
            return Reply(raw)

    stream = team(Splitting(), termination=MaxTurns(1)).stream("Write.")
    text = "".join(item.text for item in stream if isinstance(item, Delta))

    assert text == stream.transcript.turns[0].text


def is_turn(item):
    return isinstance(item, Message) and item.speaker != "user"


def test_leaving_a_for_loop_ends_the_run():
    chat = team(steady)
    stream = chat.stream("Write.")

    for item in stream:
        if is_turn(item):
            break

    assert (stream.transcript.stop.status, speakers(stream.transcript)) == ("cancelled", ["Writer"])
    assert len(chat.model.requests) == 1
    assert speakers(chat.replace(termination=MaxTurns(2)).run(resume=stream.transcript)) == [
        "Writer",
        "Reviewer",
    ]


async def test_leaving_an_async_for_loop_ends_the_run_and_its_task():
    chat = team(steady)
    stream = chat.stream("Write.")

    async for item in stream:
        if is_turn(item):
            break

    assert stream.transcript.stop.status == "cancelled"
    await asyncio.sleep(0.01)
    assert (len(chat.model.requests), len(asyncio.all_tasks())) == (1, 1)


async def test_leaving_a_with_block_in_mid_reply_adds_usage_and_no_turn():
    async def slow(request):
        request.on_text("Some first words of a reply that never ends, and ")
        await hang(request)

    async with team(slow).stream("Write.") as stream:
        async for item in stream:
            if isinstance(item, Delta):
                break

    assert (stream.transcript.turns, stream.transcript.usage.estimated) == ((), True)
    assert stream.transcript.usage.output_tokens > 0


def test_a_failure_is_raised_from_the_stream_after_its_events():
    seen = []
    with pytest.raises(ChatError) as caught:
        seen.extend(team(["One.", OSError("down")]).stream("Write."))

    assert seen[-1] == caught.value.transcript.stop
    assert isinstance(caught.value.__cause__, OSError)


async def test_the_blocking_forms_work_inside_a_running_loop():
    chat = team(steady, termination=MaxTurns(2))

    assert (
        speakers(chat.run("Write."))
        == speakers(await chat.arun("Write."))
        == ["Writer", "Reviewer"]
    )
    assert sum(map(is_turn, chat.stream("Write."))) == 2


@pytest.mark.parametrize("kind", [threading.Event, asyncio.Event])
async def test_cancel_ends_that_run_alone_in_mid_call(kind):
    cancel = kind()

    async def script(request):
        if request.messages[0].text.startswith("Doomed") and "You are Reviewer" in request.system:
            cancel.set()
            await hang(request)
        return "Hi."

    chat = team(script, termination=MaxTurns(3))

    doomed, other = await asyncio.gather(chat.arun("Doomed.", cancel=cancel), chat.arun("Fine."))

    assert (doomed.stop.status, speakers(doomed), other.stop.reason) == (
        "cancelled",
        ["Writer"],
        "max_turns",
    )


def test_a_run_that_is_cancelled_beforehand_calls_nobody():
    cancel, chat = threading.Event(), team(steady)
    cancel.set()

    assert (chat.run("Write.", cancel=cancel).stop.reason, chat.model.requests) == ("cancelled", [])


def interrupted_chat():
    async def script(request):
        if "You are Reviewer" in request.system:
            os.kill(os.getpid(), signal.SIGINT)
            await hang(request)
        return "Hi."

    return team(script)


@pytest.mark.parametrize(
    "go", [lambda chat: chat.run("Go."), lambda chat: list(chat.stream("Go."))]
)
@pytest.mark.parametrize("in_loop", [False, True])
def test_ctrl_c_keeps_the_finished_turns(go, in_loop):
    def attempt():
        with pytest.raises(KeyboardInterrupt) as caught:
            go(interrupted_chat())
        return caught.value.transcript

    async def cell():
        return attempt()

    loop = asyncio.new_event_loop()
    try:
        transcript = loop.run_until_complete(cell()) if in_loop else attempt()
    finally:
        loop.close()

    assert (speakers(transcript), transcript.stop.status) == (["Writer"], "cancelled")


def test_a_model_can_copy_a_streamed_request():
    chat = team(lambda request: dataclasses.asdict(request)["system"][:15], termination=MaxTurns(1))

    pieces = [item.text for item in chat.stream("Write.") if isinstance(item, Delta)]

    assert "".join(pieces) == "You are Writer,"
