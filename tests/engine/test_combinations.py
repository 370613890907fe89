"""Features that are each right alone stay right together."""

import json

import pytest
from teams import calling, of, prose, speakers, team, text_of, who

from groupchat import (
    Agent,
    Block,
    ChatError,
    Fallback,
    File,
    Notice,
    Phase,
    Pick,
    Redact,
    Reply,
    Screen,
    ToolCall,
    ToolResult,
    Transcript,
    backtest,
    evaluate,
    tool,
)
from groupchat.strategies import (
    Approved,
    EndTool,
    Handoff,
    LLMSelector,
    MaxTurns,
    RoundRobin,
    Rounds,
    SemanticSelector,
    StopIf,
    TokenBudget,
)
from groupchat.testing import ScriptedModel


def always(reply, **settings):
    return ScriptedModel(lambda request: reply, **settings)


def no_secrets(text, source, state):
    return Block("a secret") if "SECRET" in text else None


@pytest.mark.parametrize(("phase", "runs"), [("draft", []), ("publish", ["saved"])])
def test_a_subagent_is_judged_by_the_state_of_the_chat_that_owns_the_policy(phase, runs):
    ran = []
    save = tool(lambda: ran.append("saved"), name="save", risk="write")
    writer = Agent("Writer", tools=[Agent("Helper", tools=[save]).as_tool()])
    replies = [calling("Helper", task="Save."), calling("save"), "Tried.", "Done."]

    def policy(call, state):
        return state.phase != "draft"

    team(replies, [writer], phases=[Phase(phase)], tool_policy=policy).run("Go.")

    assert ran == runs


def test_a_phases_budget_does_not_silence_the_chats_termination():
    phases = [
        Phase("draft", ["Writer"], termination=TokenBudget(500), on_limit="continue"),
        Phase("publish", ["Publisher"]),
    ]
    unsafe = StopIf("Is it unsafe?", always("YES"))
    chat = team(always("word " * 150), ["Writer", "Publisher"], phases=phases, termination=unsafe)

    result = chat.run("Go.")

    assert (speakers(result), result.stop.reason) == (["Writer"], "judged")


def test_an_approval_of_a_blocked_revision_does_not_approve_the_rejected_draft():
    replies = ["First.", "REVISE", "SECRET", "SECRET", "APPROVED"]
    rule = Approved(times=1) | MaxTurns(4)
    chat = team(replies, ["Writer", "Reviewer"], guards=[no_secrets], termination=rule)

    assert chat.run("Go.").stop.reason == "max_turns"


def test_a_replay_is_guarded_as_a_fresh_run_would_be():
    def signed(text, source, state):
        return f"{text} (AI)" if source == "Writer" else None

    def replayed(before, after):
        chat = team(always("A SECRET."), ["Writer"], termination=MaxTurns(1))
        first = chat.replace(guards=before).run("Go.")
        again = chat.replace(guards=after).run("Go.", replay=Transcript.from_dict(first.to_dict()))
        return again.turns[0].text, again.paid.total_tokens > 0

    redact = Redact("SECRET")
    assert replayed([redact], [redact]) == ("A [redacted].", False)
    assert replayed([no_secrets], [no_secrets]) == ("[Blocked by a guard: a secret]", False)
    assert replayed([], [redact]) == ("A [redacted].", False)
    assert replayed([signed], [signed]) == ("A SECRET. (AI)", True)
    assert replayed([no_secrets], []) == ("A SECRET.", True)


def test_a_screen_that_fails_is_not_blamed_on_the_speakers_model():
    first, second = always("Text.", name="first"), always("Text.", name="second")
    screen = Screen("Is it bad?", ScriptedModel(["NO", RuntimeError("down")], name="screen"))
    chat = team(Fallback(first, second), guards=[screen], on_error="skip")

    with pytest.raises(ChatError, match="guard model 'screen' failed"):
        chat.run("Go.")

    assert (len(first.requests), len(second.requests)) == (1, 0)


def test_a_screen_takes_none_of_a_subagents_steps():
    helper = Agent("Helper", tools=[tool(lambda: "x", name="look")]).as_tool(max_steps=2)
    replies = [calling("Helper", task="Look."), calling("look"), "Seen.", "Done."]
    guards = [Screen("Is it bad?", always("NO"))]
    chat = team(replies, [Agent("Writer", tools=[helper])], guards=guards, termination=Rounds(1))

    assert json.loads(of(chat.run("Go."), ToolResult)[0].text)["summary"] == "Seen."


def test_a_redacted_text_does_not_survive_as_a_name():
    look = tool(lambda query: "x", name="look")
    replies = [
        Reply("", tool_calls=(ToolCall("1", "SECRET", {}),)),
        calling("look", SECRET=1),
        calling("look", query="q"),
        "Done.",
    ]
    guards = [Redact("SECRET", "query", "look")]
    chat = team(replies, [Agent("Writer", tools=[look])], guards=guards, termination=Rounds(1))

    result = chat.run("Go.", files=[File("SECRET.txt", "text/plain", b"Hello.")])

    assert "SECRET" not in json.dumps(result.to_dict())
    assert [one.is_error for one in of(result, ToolResult)] == [True, True, False]


def test_a_summary_is_cut_for_an_agent_whose_window_it_would_fill():
    small = always(prose(3000), context_size=2000)
    agents = [Agent("Writer", model=small), "Reviewer"]
    phases = [Phase("draft", termination=Rounds(2)), Phase("polish")]
    chat = team(always(prose(4000)), agents, phases=phases, summarizer=lambda state: prose(6000))

    result = chat.run("Go.")

    assert len(result.turns) == 6 and "[Cut to fit.]" in text_of(small.requests[-1])
    assert ("cut", "Writer") in [(one.kind, one.agent) for one in of(result, Notice)]


def test_a_discussions_output_is_what_was_said_and_not_a_tools_remark():
    replies = [calling("handoff", to="Billing"), "Refunded.", calling("end_chat", reason="solved")]
    chat = team(
        replies, ["Triage", "Billing"], drafter=(), selection=Handoff(), termination=EndTool()
    )

    result = chat.run("Refund me.")

    assert result.output == Transcript.from_dict(result.to_dict()).output == "Refunded."


def test_an_agent_is_told_once_what_its_skipped_turn_did():
    pay = tool(lambda usd: "Paid.", name="pay", risk="write")
    replies = [calling("pay", usd=5), RuntimeError("down"), "Hm.", "Paid.", "Good.", "Bye."]
    chat = team(
        replies,
        [Agent("Clerk", tools=[pay]), "Manager"],
        tool_policy=lambda call, state: True,
        on_error="skip",
        termination=MaxTurns(4),
    )

    chat.run("Pay.")

    told = ["you called pay with {'usd': 5}" in text_of(one) for one in chat.model.requests]
    assert told == [False, False, False, True, False, False]


def test_past_the_hop_limit_a_third_agent_takes_over():
    replies = [calling("handoff", to="B"), calling("handoff", to="A"), "Mine."]
    chat = team(replies, "ABC", selection=Handoff(max_hops=1), termination=MaxTurns(3))

    assert speakers(chat.run("Go.")) == ["A", "B", "C"]


def test_a_phase_offers_a_handover_only_where_it_would_happen():
    phases = [Phase("first", ["A", "B"]), Phase("second", ["C", "A"], selection=RoundRobin())]
    chat = team(always("Hi."), "ABC", selection=Handoff(), phases=phases)

    chat.run("Go.")

    offers = [
        (who(request), [spec.parameters["properties"]["to"]["enum"] for spec in request.tools])
        for request in chat.model.requests
    ]
    assert offers == [("A", [["B"]]), ("B", [["A"]]), ("C", []), ("A", [])]


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_task_too_large_for_an_evaluations_budget_does_not_end_the_rest(concurrency):
    teams = {"one": team(always("Done."), ["Writer"], termination=Rounds(1))}
    checks = [lambda result: True, lambda result: False]

    report = evaluate(
        teams,
        ["word " * 9000, "A.", "B."],
        checks=checks,
        token_budget=3000,
        concurrency=concurrency,
        progress=False,
    )

    assert report.teams["one"].stops == {"rounds": 2} and report.out_of_budget
    assert list(report.checks) == ["check 1", "check 2"]


def test_a_selectors_cache_does_not_make_a_saved_evaluation_pay_again(tmp_path):
    selection = SemanticSelector(lambda texts: [[1.0, len(text)] for text in texts])
    agents = [Agent("Billing", description="Invoices"), Agent("Shipping", description="Parcels")]
    chat = team(always("Done."), agents, selection=selection, termination=MaxTurns(1))

    for _ in range(2):
        evaluate({"desk": chat}, ["Where is it?"], save=tmp_path, progress=False)

    assert len(chat.model.requests) == 1


@pytest.mark.parametrize("kind", [Pick, Notice])
def test_a_chat_resumed_around_a_skip_asks_its_selector_as_often(kind):
    def script(request):
        return {None: "Writer", "Writer": RuntimeError("down")}.get(who(request), "Fine.")

    chat = team(script, selection=LLMSelector(), on_error="skip", termination=MaxTurns(1))
    whole = chat.run("Go.")

    resumed = chat.run(resume=Transcript(whole.events[: of(whole, kind)[0].seq + 1]))

    assert resumed.usage == whole.usage and len(of(whole, Notice)) == 1


def test_a_backtest_takes_a_folder(tmp_path):
    for name in "ab":
        team(always("Hi."), termination=MaxTurns(2)).run(name).save(tmp_path / f"{name}.jsonl")

    assert [(row.task, row.turn) for row in backtest(MaxTurns(1), tmp_path)] == [("a", 1), ("b", 1)]
