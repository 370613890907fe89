"""A review with no readable verdict does not pass in silence."""

import pytest
from documents import ZH_POLICY
from teams import of, speakers, team

from groupchat import Human, Notice, Termination, Verdicts
from groupchat import strategies as s

PAIR = ["Writer", "Reviewer"]
VAGUE = "This reads well, and the figures agree with the brief."


@pytest.mark.parametrize("rule", [s.Approved(times=1), s.Consensus()])
def test_the_reviewer_is_asked_once_in_the_same_turn(rule):
    chat = team(["Draft.", VAGUE, "LGTM"], PAIR, termination=rule, verdicts=Verdicts("LGTM", "NO"))

    result = chat.run("Write.")

    assert (result.stop.reason, speakers(result), result.turns[1].text) == ("approved", PAIR, VAGUE)
    assert "LGTM" in chat.model.requests[2].messages[-1].text
    assert [(n.kind, n.agent) for n in of(result, Notice)] == [("no_verdict", "Reviewer")]


@pytest.mark.parametrize("answer", ["As I said, it reads well.", OSError("down")])
def test_the_chat_goes_on_without_an_answer_and_its_limit_counts_the_unread_reviews(answer):
    script = ["Draft.", VAGUE, answer, "UNCHANGED", VAGUE, answer]

    result = team(script, PAIR, termination=s.Approved() | s.MaxTurns(4)).run("Write.")

    assert result.stop.detail.endswith("; 2 reviews had no readable verdict")


@pytest.mark.parametrize(
    "review",
    [
        "MUST: The price is missing.",
        "Must fix:\n- The price\n- The date",
        "必须修改：\n1. 缺少价格",
    ],
)
def test_a_list_of_objections_needs_no_question_and_takes_an_approval_back(review):
    script = ["Draft.", "APPROVED", "REVISE", "UNCHANGED", review, "APPROVED"]

    result = team(script, termination=s.Consensus() | s.MaxTurns(6)).run("Write.")

    assert (result.stop.reason, result.turns[4].verdict) == ("max_turns", "revise")


def test_nobody_is_asked_whose_verdict_no_rule_waits_for():
    rounds = team(["Draft.", VAGUE], PAIR, termination=s.Rounds(1))
    other = team(["Draft.", VAGUE, "APPROVED"], termination=s.Approved(1, by="RiskAuditor"))
    person = team(
        ["Draft."],
        ["Writer", Human("Editor", lambda state: VAGUE)],
        termination=s.Approved() | s.MaxTurns(2),
    )

    assert not any(of(chat.run("Write."), Notice) for chat in (rounds, other, person))


def test_a_users_own_rule_can_wait_for_verdicts():
    class FirstVerdict(Termination):
        def needs_verdict(self, agent, chat):
            return agent.name == "Reviewer"

        def __call__(self, state):
            return state.last.verdict

    chat = team(["Draft.", VAGUE, "REVISE"], PAIR, termination=FirstVerdict())

    assert chat.run("Write.").stop.reason == "revise"


def test_a_chat_in_chinese_is_approved_with_the_default_words():
    script = [ZH_POLICY, "条理清楚。\n结论：通过", "未发现夸大表述。审核通过"]

    result = team(script, termination=s.Approved()).run("起草数据保留政策。")

    assert (result.stop.reason, result.output) == ("approved", ZH_POLICY)
