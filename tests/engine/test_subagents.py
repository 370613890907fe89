"""Subagents and parallel turns."""

import asyncio
import json

import pytest
from teams import NAMES, Billing, calling, hang, of, said, speakers, steady, team, text_of, who

from groupchat import (
    Agent,
    Call,
    ChatError,
    Nested,
    Pick,
    Redact,
    Reply,
    ToolResult,
    Transcript,
    Usage,
    tool,
)
from groupchat.strategies import Approved, MaxTurns, ParallelReview, Rule, Rules, TokenBudget


def boss(replies, helper, **options):
    return team(replies, [Agent("Boss", tools=[helper])], **{"termination": MaxTurns(1), **options})


def report(transcript):
    return json.loads(of(transcript, ToolResult)[-1].text)


def test_a_subagent_sees_only_its_task_and_reports_status_summary_and_usage():
    chat = boss(
        [calling("Helper", task="Count."), Reply("Three.", Usage(20, 5)), "Done."],
        Agent("Helper").as_tool(),
    )

    result = chat.run("A private plan.")

    assert "private" not in text_of(chat.model.requests[1]) and "Count." in text_of(
        chat.model.requests[1]
    )
    assert [report(result)[key] for key in ("status", "summary", "usage")] == [
        "done",
        "Three.",
        {"total_tokens": 25, "cost": None},
    ]
    assert (speakers(result), result.usage.by_agent["Helper"].total_tokens) == (["Boss"], 25)
    assert [event.event.type for event in of(result, Nested)] == [
        "start",
        "message",
        "pick",
        "message",
        "stop",
    ]
    assert Transcript.from_dict(result.to_dict()) == result


def test_a_chat_is_a_subagent_that_hands_back_its_document_within_a_step_cap():
    inner = team(["Text.", "APPROVED", "APPROVED"], termination=Approved())
    endless = team(steady)

    assert (
        report(boss([calling("write", task="Go."), "Done."], inner.as_tool("write")).run("Go."))[
            "summary"
        ]
        == "Text."
    )
    capped = boss(
        [calling("write", task="Go."), "Done."], endless.as_tool("write", max_steps=4)
    ).run("Go.")
    assert (report(capped)["reason"], len(endless.model.requests)) == ("max_steps", 4)


@pytest.mark.parametrize(
    ("first", "reason"), [(lambda request: OSError("down"), "error"), (hang, "subagent_timeout")]
)
@pytest.mark.parametrize("retries", [0, 1])
@pytest.mark.usefixtures("still_clock")
def test_a_subagent_that_fails_or_hangs_is_retried_and_then_reported(first, reason, retries):
    script = iter([first, lambda request: "Three."])
    helper = team(lambda request: next(script)(request), ["Helper"], termination=lambda state: "ok")

    result = boss(
        [calling("h", task="Count."), "Done."],
        helper.as_tool("h", timeout=0.05, retries=retries),
    ).run("Go.")

    assert (report(result)["reason"], result.output) == ("ok" if retries else reason, "Done.")


def test_nesting_stops_at_four_levels():
    agent = Agent("Level")
    for _ in range(6):
        agent = Agent("Level", tools=[agent.as_tool()])
    chat = team(
        lambda r: (
            r.messages[-1].text
            if r.messages[-1].role == "tool"
            else calling("Level", task="Deeper.")
        ),
        [agent],
        termination=MaxTurns(1),
    )

    result = chat.run("Go.")

    assert "nest at most 4 deep" in result.output
    assert max(call.parent.count("/") for call in of(result, Call)) == 3


def test_a_subagents_external_tool_waits_for_a_yes_and_nothing_is_paid_twice():
    sent = []
    send = tool(lambda: sent.append(1), name="send", risk="external")
    chat = boss(
        [calling("Helper", task="Send."), calling("send"), "Sent.", "Done."],
        Agent("Helper", tools=[send]).as_tool(),
    )

    waiting = Transcript.from_dict(chat.run("Go.").to_dict())
    assert (waiting.pending.speaker, waiting.pending.tool, sent) == ("Helper", "send", [])
    result = chat.run(resume=waiting, answer="yes")

    assert (sent, result.output, len(of(result, Call))) == ([1], "Done.", 4)


def test_the_outer_guards_cover_a_subagent():
    chat = boss(
        [calling("Helper", task="Go."), "It is sk-123.", "Done."],
        Agent("Helper").as_tool(),
        guards=[Redact(r"sk-\d+")],
    )

    result = chat.run("Go.")

    assert report(result)["summary"] == "It is [redacted]."
    assert "sk-123" not in json.dumps(result.to_dict())


@pytest.mark.parametrize("limit", [MaxTurns(3), TokenBudget(20_000) | MaxTurns(3)])
async def test_reviewers_answer_at_once_unseen_by_each_other_and_are_logged_in_order(limit):
    barrier = asyncio.Barrier(2)

    async def script(request):
        if who(request) != "Writer":
            await asyncio.wait_for(barrier.wait(), 60)
            await asyncio.sleep(0.01 if who(request) == "Reviewer" else 0)
        return f"By {who(request)}."

    checks = []
    chat = team(
        script,
        selection=ParallelReview(),
        termination=[lambda s: checks.append(len(s.turns)), limit],
    )

    result = await chat.arun("Go.")

    assert (speakers(result), checks) == (list(NAMES), [1, 3])
    assert "By Reviewer" not in text_of(chat.model.requests[2])


def test_a_list_is_trimmed_to_the_turns_left_and_requests_still_extend():
    chat = team(steady, selection=ParallelReview(), termination=MaxTurns(8))

    result = chat.run("Go.")

    assert (
        speakers(result)
        == [*NAMES, *NAMES, *NAMES[:2]]
        == [pick.speaker for pick in of(result, Pick)]
    )
    assert chat.model.requests[5].messages[:1] == chat.model.requests[2].messages


@pytest.mark.parametrize(
    ("verdicts", "then"),
    [
        (["REVISE", "APPROVED"], "Writer"),
        (["APPROVED", "APPROVED"], "Publisher"),
        (["Hm.", "APPROVED"], "Reviewer"),
    ],
)
def test_after_a_list_revise_matches_any_and_approved_all(verdicts, then):
    rules = Rules(
        Rule(list(NAMES[1:]), after="Writer"),
        Rule("Publisher", verdict="approved"),
        Rule("Writer", verdict="revise"),
        Rule("Reviewer", after="RiskAuditor"),
    )

    result = team(
        ["One.", *verdicts, "x"], [*NAMES, "Publisher"], selection=rules, termination=MaxTurns(4)
    ).run("Go.")

    assert speakers(result)[-1] == then


def test_an_approval_beside_a_new_draft_is_not_of_that_draft():
    chat = team(
        ["Two.", "APPROVED"],
        NAMES[:2],
        selection=lambda state: list(NAMES[:2]),
        termination=Approved(times=1) | MaxTurns(2),
    )

    assert chat.run("Go.", draft="One.").stop.reason == "max_turns"


def test_when_one_member_fails_the_others_replies_are_kept_for_the_resume():
    chat = team(
        ["One.", OSError("down"), "Audited.", "Reviewed."],
        selection=ParallelReview(),
        termination=MaxTurns(3),
    )
    with pytest.raises(ChatError) as caught:
        chat.run("Go.")

    result = chat.run(resume=caught.value.transcript)

    assert said(result) == list(zip(NAMES, ["One.", "Reviewed.", "Audited."], strict=True))


def test_a_subagent_spends_the_outer_budget():
    model = Billing(
        script=lambda r: calling("t", task="Go.") if who(r) == "Boss" else "word " * 200
    )
    inner = team(model, termination=MaxTurns(99))

    result = boss(model, inner.as_tool("t"), termination=TokenBudget(5000)).run("Go.")

    assert (
        result.stop.reason == "token_budget"
        and 3500 < result.usage.total_tokens == model.billed <= 5000
    )


def test_a_subagents_cut_off_reply_is_reported_as_such():
    replies = [calling("Helper", task="Go."), Reply("It is safe for", truncated=True), "Done."]

    told = report(boss(replies, Agent("Helper").as_tool()).run("Go."))

    assert told["status"] == "limit" and "Cut off" in told["summary"]
