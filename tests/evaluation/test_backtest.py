import json

import pytest
from teams import steady, team

from groupchat import ConfigError, Reply, Transcript, Usage, backtest
from groupchat.strategies import Approved, MaxTurns, ParallelReview, StopIf, TokenBudget


def recorded(*texts, **options):
    return team(
        [Reply(text, Usage(90, 10)) for text in texts], termination=MaxTurns(len(texts)), **options
    ).run("<b>Write.")


CHATS = [
    recorded("One.", "APPROVED", "APPROVED", "UNCHANGED", "APPROVED"),
    recorded("One.", "APPROVED", "APPROVED", "One. More.", "APPROVED", "APPROVED"),
    recorded("One.", "REVISE", "REVISE"),
]


def test_a_row_for_each_chat_and_a_summary():
    result = backtest(Approved(), CHATS)

    assert [(row.turn, row.tokens_saved, row.same_output) for row in result] == [
        (3, 200, True),
        (3, 300, False),
        (None, 0, None),
    ]
    assert vars(result.summary) == {
        "chats": 3,
        "fired": 2,
        "turns_saved": 5,
        "tokens_saved": 500,
        "same_output": 1,
        "scored": 0,
        "passed": 0,
    }
    assert json.loads(json.dumps(result.to_rows()))[0]["stop"] == "approved"
    assert "inconclusive" in str(result) and "inconclusive" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_a_budget_stops_before_the_call_that_would_pass_it(tmp_path):
    CHATS[0].save(tmp_path / "chat")

    (row,) = backtest(TokenBudget(250), [tmp_path / "chat"])

    assert (row.turn, row.stop.reason, row.tokens_saved) == (2, "token_budget", 300)


def test_parallel_turns_are_checked_once_when_complete():
    chat = recorded("One.", "APPROVED", "REVISE", selection=ParallelReview())

    assert backtest(Approved(times=1), [chat])[0].turn is None


def test_an_import_has_estimated_tokens():
    rows = [{"role": "user", "name": m.speaker, "content": m.text} for m in CHATS[0].messages]

    (row,) = backtest(Approved(), [Transcript.from_messages(rows)])

    assert (row.turn, row.estimated) == (3, True) and row.tokens_saved > 0


async def asks(state):
    return await state.ask("Done?")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (StopIf("Done?"), "asks a model"),
        (asks, "answer is not recorded"),
        (Approved(by="Reviwer"), "Did you mean"),
    ],
)
def test_a_rule_that_cannot_be_tried_is_refused(rule, words):
    with pytest.raises(ConfigError, match=words):
        backtest(rule, [team(steady, termination=MaxTurns(2)).run("Go.")])
