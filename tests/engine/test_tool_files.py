"""The images that tools return."""

import struct

import pytest
from teams import calling, of, team

from groupchat import Agent, File, GroupChat, ToolResult, Transcript, tool
from groupchat.strategies import MaxTurns, TokenBudget
from groupchat.testing import ScriptedModel

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 2000, 2000) + bytes(9)
SHOT = File("shot.png", "image/png", PNG)


def solo(value, replies=None, runs=None, **options):
    @tool(risk="write")
    def look():
        if runs is not None:
            runs.append(1)
        return value

    options = {"termination": MaxTurns(1), "approver": lambda call: True, **options}
    return team(replies or [calling("look"), "Seen."], [Agent("Writer", tools=[look])], **options)


def test_an_image_reaches_the_model_and_again_in_a_replay_from_a_file(tmp_path):
    runs = []
    first = solo(["The page:", SHOT], runs=runs)
    first.run("Go.").save(tmp_path / "chat.jsonl")
    second = solo(None, runs=runs)
    second.run("Go now.", replay=Transcript.load(tmp_path / "chat.jsonl"))

    for chat in (first, second):
        message = chat.model.requests[-1].messages[-1]
        assert (message.text, message.files) == ("The page:\n[shot.png, attached.]", (SHOT,))
    assert runs == [1]


def test_an_image_counts_in_the_budget_and_is_there_on_resuming():
    runs = []
    stopped = solo(SHOT, runs=runs, termination=TokenBudget(3000)).run("Go.")
    chat = solo(None, ["Seen."], runs)
    chat.run(resume=Transcript.from_dict(stopped.to_dict()))

    assert (stopped.stop.status, stopped.turns, runs) == ("limit", (), [1])
    assert chat.model.requests[0].messages[-1].files == (SHOT,)


@pytest.mark.parametrize(
    ("value", "count", "words"),
    [
        (File("a.png", "image/png", PNG + bytes(4_000_000)), 0, "over 3.75 MB"),
        (File("a.bmp", "image/png", b"BM\0\0\xff\xfe\0"), 0, "a.bmp, left out"),
        (File("a.csv", "text/csv", b"a,b"), 0, "a,b"),
        ([SHOT] * 11, 10, "10 files in one result are the most"),
    ],
    ids=["large", "other", "text", "many"],
)
def test_what_models_do_not_take_is_named_and_left_out(value, count, words):
    (result,) = of(solo(value).run("Go."), ToolResult)

    assert len(result.files) == count and words in result.text


def test_an_image_that_does_not_fit_the_window_is_left_out():
    model = ScriptedModel([calling("look"), "Seen."])
    model.context_size = 2000
    look = tool(lambda: SHOT, name="look", risk="read")

    GroupChat([Agent("Writer", tools=[look])], model=model, termination=MaxTurns(1)).run("Go.")

    message = model.requests[-1].messages[-1]
    assert not message.files and "left out to fit" in message.text
