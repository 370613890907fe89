"""A backtest's outputs, scored with an evaluation's checks."""

import json

import pytest

from groupchat import Agent, ConfigError, GroupChat, backtest
from groupchat.evaluation import Judge
from groupchat.strategies import MaxTurns, Rounds
from groupchat.testing import ScriptedModel

SCRIPT = ["The price goes up.", "Give it. REVISE", "The price goes up to $9.", "APPROVED"]
TASKS = [{"task": "Announce it.", "contains": ["$9"]}]


@pytest.fixture
def chat():
    team = GroupChat(
        [Agent("Writer"), Agent("QA")], model=ScriptedModel(SCRIPT), termination=Rounds(2)
    )
    return team.run("Announce it.")


def test_the_output_at_the_stop_is_kept_and_scored(chat):
    checks = {"brief": lambda result: len(result.turns) < 3}

    early, late, never = (
        backtest(MaxTurns(turns), chat, checks=checks, tasks=TASKS) for turns in (2, 4, 5)
    )

    assert [one[0].output for one in (early, late, never)] == [SCRIPT[0], SCRIPT[2], None]
    assert early[0].scores == {"contains": 0, "brief": 1} and "failed: contains" in str(early)
    assert late[0].scores == {"contains": 1, "brief": 0}
    assert (never[0].passed, never.summary.scored) == (None, 0)
    (row,) = json.loads(json.dumps(early.to_rows()))
    assert (row["output"], row["check: contains"], row["passed"]) == (SCRIPT[0], 0, False)


def test_a_judge_reads_the_output_at_the_stop(chat):
    judge = ScriptedModel(lambda request: "YES" if "$9" in request.messages[0].text else "NO")
    checks = Judge("Is there a price?", judge)

    assert [backtest(MaxTurns(n), chat, checks=checks)[0].passed for n in (2, 4)] == [False, True]


def test_a_chat_that_is_not_in_the_task_set_is_refused(chat):
    with pytest.raises(ConfigError, match="no task with the text 'Announce it"):
        backtest(MaxTurns(2), chat, tasks=["Another."])
