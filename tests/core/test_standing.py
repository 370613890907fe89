"""What the record says of a chat so far: approvals, totals, and what a turn has done."""

import pytest
from teams import of, team

from groupchat import Agent, ChatError, ModelError, Notice, Reply, Review, Usage
from groupchat.strategies import MaxTurns

PAIR = ["Writer", "Reviewer"]
DRAFT = "<draft>We keep your files.</draft>"


def watching(replies, turns):
    """A chat, and who has approved its draft after each turn."""
    approvers = []
    rules = [lambda state: approvers.append(set(state.approved_by)), MaxTurns(turns)]
    return team(replies, PAIR, termination=rules), approvers


def test_a_reviewer_who_objects_to_a_draft_withdraws_their_approval_of_it():
    chat, approvers = watching([DRAFT, "APPROVED", DRAFT, "Say for how long.\nREVISE"], 4)

    chat.run("Write.")

    assert approvers == [set(), {"Reviewer"}, {"Reviewer"}, set()]


def test_an_approval_does_not_carry_over_to_a_follow_up_task():
    chat, approvers = watching([DRAFT, "APPROVED", DRAFT, "APPROVED"], 2)

    chat.run("Now for lawyers.", resume=chat.run("Write."))

    assert approvers == [set(), {"Reviewer"}, set(), {"Reviewer"}]


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_one_estimated_call_makes_the_total_an_estimate(order):
    replies = [Reply("One."), Reply("Two.", Usage(10, 1))][::order]

    assert team(replies, PAIR, termination=MaxTurns(2)).run("Go.").usage.estimated


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_one_call_with_no_price_makes_the_total_cost_unknown(order):
    replies = [Reply("One.", Usage(10, 1)), Reply("Two.", Usage(10, 1, cost=0.5))][::order]

    result = team(replies, PAIR, termination=MaxTurns(2)).run("Go.")

    assert result.usage.cost is None
    assert {usage.cost for usage in result.usage.by_agent.values()} == {None, 0.5}


def test_a_turn_that_is_resumed_does_not_repeat_its_notices():
    agents = ["Writer", Agent("Reviewer", output_type=Review)]
    replies = [DRAFT, "Not JSON.", ModelError("Down."), '{"verdict": "approved"}']
    chat = team(replies, agents, termination=MaxTurns(2))
    with pytest.raises(ChatError) as caught:
        chat.run("Write.")

    result = chat.run(resume=caught.value.transcript)

    assert result.turns[-1].verdict == "approved"
    assert [notice.kind for notice in of(result, Notice)] == ["repair"]
