import asyncio
import threading

import pytest
from teams import speakers, team, text_of

from groupchat import Answer, ConfigError, Human, Transcript
from groupchat.strategies import Approved, MaxTurns, Rule, Rules


async def test_a_chat_waits_is_saved_and_goes_on_with_the_answer(tmp_path):
    def build(*replies):
        return team(
            list(replies), ["Writer", Human("Editor")], termination=Approved() | MaxTurns(6)
        )

    waiting = await build("One.").arun("Write.")
    waiting.save(tmp_path / "chat")
    later, loaded = build("Two."), Transcript.load(tmp_path / "chat")

    again = await later.arun(resume=loaded, answer="Shorter, please.")
    done = await later.arun(
        resume=again, answer=Answer(approve=True, by="editor-7", to=again.pending.id)
    )

    assert (waiting.stop.status, waiting.stop.reason, loaded.pending.speaker) == (
        "waiting",
        "human",
        "Editor",
    )
    assert '<turn from="Editor">\nShorter, please.' in text_of(later.model.requests[0])
    assert (done.stop.reason, done.output, done.pending) == ("approved", "Two.", None)
    assert (await later.arun(resume=loaded)).pending == loaded.pending
    with pytest.raises(ConfigError, match="is waiting for"):
        await later.arun(resume=again, answer=Answer("Late.", to=loaded.pending.id))
    with pytest.raises(ConfigError, match="this one is not"):
        await later.arun(resume=done, answer="Late.")


def test_approve_needs_no_parsing():
    chat = team(["One.", "Two."], ["Writer", Human("Editor")], termination=Approved() | MaxTurns(3))

    result = chat.run(resume=chat.run("Write."), answer=Answer("APPROVED", approve=False))

    assert (result.turns[1].verdict, result.stop.reason) == ("revise", "max_turns")


def test_a_human_reviewer_is_never_skipped():
    chat = team(
        ["One.", "APPROVED", "APPROVED"],
        ["Writer", "A", "B", Human("Editor", lambda state: "APPROVED")],
    )

    assert speakers(chat.replace(termination=Approved()).run("Write.")) == [
        "Writer",
        "A",
        "B",
        "Editor",
    ]


async def test_a_blocking_ask_does_not_block_the_loop():
    typed = threading.Event()
    chat = team(
        ["One."],
        ["Writer", Human("Editor", lambda state: str(typed.wait(60)))],
        termination=MaxTurns(2),
    )
    asyncio.get_running_loop().call_later(0.02, typed.set)

    assert (await chat.arun("Write.")).turns[1].text == "True"


def test_a_human_in_a_parallel_list_costs_the_others_nothing_twice():
    selection = Rules(Rule(["Editor", "Reviewer"], after="Writer"))
    chat = team(
        ["One.", "APPROVED"],
        ["Writer", Human("Editor"), "Reviewer"],
        selection=selection,
        termination=Approved(),
    )

    result = chat.run(resume=chat.run("Write."), answer="APPROVED")

    assert (speakers(result), result.stop.reason) == (["Writer", "Editor", "Reviewer"], "approved")
