"""Standard logging."""

import logging
import subprocess
import sys

import pytest

from groupchat import Agent, ChatError, GroupChat, ModelError, Reply, ToolCall, Usage
from groupchat.strategies import Rounds
from groupchat.testing import ScriptedModel

BUSY = ModelError("SECRET is busy", "transient", retry_after=0)


def chat(*replies, **agent):
    model = ScriptedModel(replies)
    return GroupChat([Agent("Writer", "SECRET", **agent)], model=model, termination=Rounds(1))


def seen(caplog):
    return [(r.levelname, r.event, r.agent, r.attempt) for r in caplog.records]


def test_records_carry_the_runs_id_the_agent_and_the_attempt(caplog):
    caplog.set_level(logging.INFO, "groupchat")

    result = chat(BUSY, BUSY, Reply("Text.", Usage(12, 3))).run("Write.")

    assert seen(caplog) == [
        ("INFO", "start", "", 1),
        ("WARNING", "notice", "Writer", 1),
        ("WARNING", "notice", "Writer", 2),
        ("INFO", "call", "Writer", 3),
        ("INFO", "message", "Writer", 1),
        ("INFO", "stop", "", 1),
    ]
    assert {(r.name, r.run_id) for r in caplog.records} == {("groupchat", result.events[0].chat_id)}
    assert "Writer called scripted: 12 tokens in, 3 out" in caplog.text


def test_without_info_only_trouble_is_logged(caplog):
    with pytest.raises(ChatError):
        chat(BUSY, ModelError("down")).run("Write.")

    assert seen(caplog) == [("WARNING", "notice", "Writer", 1), ("ERROR", "stop", "Writer", 2)]


def test_no_record_has_content_even_at_debug(caplog):
    def lookup(word: str) -> str:
        raise ValueError(word)

    caplog.set_level(logging.DEBUG, "groupchat")
    helper = Agent("Helper", model=ScriptedModel(["SECRET"])).as_tool()
    calls = (
        ToolCall("1", "lookup", {"word": "SECRET"}),
        ToolCall("2", "Helper", {"task": "SECRET"}),
    )

    with pytest.raises(ChatError):
        replies = BUSY, Reply("SECRET", tool_calls=calls), ModelError("SECRET")
        chat(*replies, tools=[lookup, helper]).run("SECRET", draft="SECRET")

    assert "'lookup' failed" in caplog.text and "subagent: Helper took a turn" in caplog.text
    assert "SECRET" not in repr([vars(record) for record in caplog.records])


@pytest.mark.slow
def test_a_program_that_sets_no_logging_up_hears_nothing():
    code = (
        "from groupchat import *; from groupchat.testing import ScriptedModel as S\n"
        "model = S([ModelError('busy', 'transient', retry_after=0), 'Text.'])\n"
        "print(GroupChat([Agent('A')], model=model, termination=lambda s: True).run('Go.').output)"
    )

    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("Text.\n", "")
