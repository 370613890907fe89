"""Phases, summaries, views and context limits."""

import pytest
from teams import NAMES, Billing, hang, of, prose, said, speakers, steady, team, text_of, who

from groupchat import (
    Agent,
    Allowance,
    ChatError,
    ConfigError,
    ModelError,
    Notice,
    Phase,
    Reply,
    Stop,
    Summary,
    Termination,
    Transcript,
    Trim,
)
from groupchat.strategies import (
    Approved,
    LatestDraft,
    LLMSelector,
    MaxTurns,
    Only,
    RoundRobin,
    Rounds,
    Summarizer,
    Timeout,
    TokenBudget,
    Window,
)
from groupchat.testing import ScriptedModel

DRAFTING = Phase("draft", ["Writer", "Reviewer"], termination=Approved(times=1) | MaxTurns(4))
AUDIT = Phase("audit", "RiskAuditor", instructions="Audit now.")
OBJECTION = f"Objection: {prose(300)}\nREVISE"


def send_back(state):
    return Stop("failed", goto="draft") if state.last.verdict == "revise" else "passed"


def test_phases_run_in_order_with_their_own_agents_and_instructions():
    seen = []
    chat = team(
        ["One.", "APPROVED", "Fine."],
        phases=[DRAFTING, AUDIT],
        termination=lambda s: seen.append((s.phase, len(s.turns))),
    )

    result = chat.run("Write.")

    assert (speakers(result), result.output, result.stop.reason) == (list(NAMES), "One.", "rounds")
    assert [(p.name, p.reason) for p in result.phases] == [("draft", ""), ("audit", "approved")]
    assert ["Audit now." in r.system for r in chat.model.requests] == [False, False, True]
    assert seen == [("draft", 1), ("draft", 2), ("audit", 3)]


def test_a_phases_limit_ends_the_chat_unless_it_may_continue():
    stopped = team(steady, phases=[DRAFTING, AUDIT]).run("Write.")
    lenient = Phase("draft", NAMES[:2], termination=MaxTurns(2), on_limit="continue")
    thrifty = Phase("draft", NAMES[:2], termination=TokenBudget(600), on_limit="continue")

    assert (stopped.stop.status, len(stopped.turns)) == ("limit", 4)
    assert "phase 'draft' reached its limit" in stopped.stop.detail
    assert speakers(team(steady, phases=[lenient, AUDIT]).run("Write.")) == list(NAMES)
    assert speakers(team(Billing(), phases=[thrifty, AUDIT]).run("Write."))[-1] == "RiskAuditor"


def test_goto_sends_work_back_and_old_approvals_do_not_count():
    replies = ["One.", "APPROVED", "REVISE", "Two.", "APPROVED", "APPROVED"]

    result = team(
        replies, phases=[DRAFTING, Phase("audit", "RiskAuditor", termination=send_back)]
    ).run("Write.")

    assert [p.name for p in result.phases] == ["draft", "audit", "draft", "audit"]
    assert (result.output, result.stop.reason) == ("Two.", "passed")


def test_a_goto_loop_with_no_bound_ends_at_the_safety_cap():
    def script(request):
        return {"Writer": "A draft.", "Reviewer": "APPROVED", "RiskAuditor": "REVISE"}[who(request)]

    audit = Phase("audit", "RiskAuditor", termination=[send_back, MaxTurns(5)])

    result = team(script, phases=[DRAFTING, audit]).run("Write.")

    assert (result.stop.reason, len(result.turns)) == ("turn_cap", 30)


def test_an_unknown_goto_names_the_nearest_phase():
    phases = [Phase("draft", termination=lambda state: Stop("x", goto="drafft"))]

    with pytest.raises(ChatError, match="Did you mean 'draft'") as caught:
        team(steady, phases=phases).run("Write.")

    assert len(caught.value.transcript.turns) == 1


def test_the_chats_termination_spans_phases_and_its_selection_is_inherited():
    phases = [Phase("one", NAMES[:2]), Phase("two", NAMES[1:], termination=Rounds(2))]
    chat = team(steady, phases=phases, selection=RoundRobin(NAMES[::-1]), termination=MaxTurns(3))

    result = chat.run("Write.")

    assert (speakers(result), result.stop.reason) == (
        ["Reviewer", "Writer", "RiskAuditor"],
        "max_turns",
    )
    assert chat.replace(termination=MaxTurns(6)).run(resume=result).stop.reason == "rounds"


def test_resuming_at_any_event_gives_the_same_chat():
    def build():
        phases = [
            Phase("one", NAMES[:2], termination=Rounds(2)),
            Phase("two", termination=Rounds(3)),
        ]
        summarizer = Summarizer(ScriptedModel(lambda r: f"Gist {len(text_of(r))}."), over_tokens=60)
        return team(steady, phases=phases, summarizer=summarizer)

    chat = build()
    whole = chat.run("Write.")
    assert len(whole.summaries) > 2

    for cut in range(2, len(whole.events)):
        again = build()
        result = again.run(resume=Transcript(whole.events[:cut]))
        assert (said(result), result.usage, result.summaries) == (
            said(whole),
            whole.usage,
            whole.summaries,
        )
        assert (
            again.model.requests
            == chat.model.requests[len(chat.model.requests) - len(again.model.requests) :]
        )


def summarized(summarizer, **options):
    replies = ["Draft one.", OBJECTION, "Draft two.", "APPROVED", "Fine."]
    chat = team(replies, phases=[DRAFTING, AUDIT], summarizer=summarizer, **options)
    return chat.run("The task."), text_of(chat.model.requests[-1])


def test_after_a_summary_agents_see_the_task_the_summary_and_the_draft():
    model = ScriptedModel(["Decisions: none."])

    result, seen = summarized(Summarizer(model))

    assert all(part in seen for part in ("The task.", "Decisions: none.", "Draft two."))
    assert "Objection" not in seen and "Draft one." not in seen
    asked = text_of(model.requests[0])
    assert "Objection" in asked and "Who objected to what" in asked and "Draft two." not in asked
    assert result.summaries[0].tokens_saved > 50
    assert result.usage.by_purpose["summary"].total_tokens > 0
    assert OBJECTION in [turn.text for turn in result.turns]


@pytest.mark.parametrize(
    ("summarizer", "words"),
    [
        (lambda state: 1 / 0, "ZeroDivisionError"),
        (lambda state: "long " * 500, "no shorter"),
        (lambda state: None, "no summary"),
        (Summarizer(ScriptedModel([OSError("down")])), "down"),
        (Summarizer(ScriptedModel([Reply("Decis", truncated=True)])), "cut off"),
    ],
)
def test_a_summary_that_fails_leaves_the_history_and_a_notice(summarizer, words):
    result, seen = summarized(summarizer)

    assert (result.stop.status, of(result, Summary)) == ("done", [])
    assert "Objection" in seen and words in of(result, Notice)[0].detail


def test_within_a_phase_summaries_fold_in_the_last_and_spare_the_latest_turn():
    counter = iter(range(99))
    model = ScriptedModel(lambda request: f"Gist {next(counter)}.")
    summarizer = Summarizer(model, over_tokens=80)
    chat = team(steady, drafter=(), summarizer=summarizer, termination=MaxTurns(15))

    result = chat.run("Write.")

    assert "Gist 0." in text_of(model.requests[1])
    for turn, request in zip(result.turns, chat.model.requests[1:], strict=False):
        assert turn.text in text_of(request)


def viewed(view, agent=None):
    texts = ["D1", "R1", "A1", "D2", "R2", "A2", "D3", "R3", "A3", "D4"]
    chat = team(texts, termination=MaxTurns(10))
    chat = chat.replace_agent(agent, view=view) if agent else chat.replace(view=view)
    chat.run("TASK")
    return [" ".join(t for t in ["TASK", *texts] if t in text_of(r)) for r in chat.model.requests]


def test_the_built_in_views_show_what_they_say():
    assert viewed(LatestDraft())[-2:] == ["TASK R2 A2 D3 R3", "TASK D3 R3 A3"]
    assert viewed(Window(1))[-2:] == ["TASK D3 R3", "TASK D3 A3"]
    assert viewed(Only("Writer"), "RiskAuditor")[-2:] == [
        "TASK D1 D2 D3",
        "TASK D1 R1 A1 D2 R2 A2 D3 R3 A3",
    ]
    assert viewed(lambda messages, agent: messages[-1:])[-1] == "A3"


def test_a_view_that_returns_nonsense_is_named():
    with pytest.raises(ChatError, match="Writer's view <lambda> returned"):
        team(steady, view=lambda messages, agent: "text").run("Go.")


def long_turns(request):
    if who(request):
        return f"Turn {len(text_of(request))}. {prose(1100, len(text_of(request)))}"
    return "Gist. " * 30 if "Summarize" in text_of(request) else text_of(request).rsplit(" ", 1)[1]


@pytest.mark.parametrize("per_token", [3, 4, 5])
def test_every_request_fits_the_selectors_and_the_summarizers_too(per_token):
    model = Billing(per_token, long_turns, context_size=2000)
    agents = [Agent(name, f"{name} rules.") for name in NAMES]
    chat = team(
        model, agents, selection=LLMSelector(), summarizer=Summarizer(), termination=MaxTurns(20)
    )

    result = chat.run("THE TASK")

    assert len(result.turns) == 20 and result.summaries
    assert all(
        bill.input_tokens + (r.max_tokens or 0) <= 2000 >= bill.total_tokens
        for r, bill in zip(model.requests, model.bills, strict=True)
    )
    turns = [request for request in model.requests if who(request)]
    for before, request in zip(result.turns, turns[1:], strict=False):
        assert all(part in text_of(request) for part in ("THE TASK", "rules.", before.text))


def test_1000_turns_stay_inside_a_window_of_2000_tokens():
    model = Billing(4, long_turns, context_size=2000)

    result = team(model, termination=MaxTurns(1000)).run("THE TASK")

    assert len(result.turns) == 1000 and of(result, Trim)
    assert max(bill.total_tokens for bill in model.bills) <= 2000
    assert all(
        part in text_of(model.requests[-1]) for part in ("THE TASK", "left out", result.drafts[-2])
    )


@pytest.mark.parametrize("summarizer", [None, Summarizer()])
def test_a_server_that_says_too_long_gets_a_shorter_prompt(summarizer):
    def script(request):
        return (
            ModelError("too long", "context")
            if len(text_of(request)) > 5000
            else long_turns(request)
        )

    result = team(script, summarizer=summarizer, termination=MaxTurns(20)).run("THE TASK")

    assert len(result.turns) == 20 and (result.summaries if summarizer else of(result, Trim))
    assert len([notice for notice in of(result, Notice) if notice.kind == "retry"]) <= 3


def test_a_task_or_draft_that_cannot_fit_gets_a_clear_error():
    small = ScriptedModel(steady, context_size=500)
    with pytest.raises(ConfigError, match=r"does not fit.*500 tokens.*larger window"):
        team(small).run(prose(9000))
    assert small.requests == []

    with pytest.raises(ChatError, match="Reviewer's prompt does not fit") as caught:
        team(ScriptedModel([prose(9000)], context_size=500)).run("Go.")
    assert len(caught.value.transcript.turns) == 1

    stubborn = ScriptedModel(lambda request: ModelError("too long", "context"))
    with pytest.raises(ChatError, match="does not fit"):
        team(stubborn).run("Go.")
    assert len(stubborn.requests) == 1


def test_after_a_summary_a_later_request_of_the_users_still_follows_the_draft():
    chat = team(
        lambda request: prose(900, len(chat.model.requests)),
        phases=[Phase("review", "Reviewer"), Phase("edit", "Writer")],
        summarizer=lambda state: "Little was said.",
    )
    first = chat.run("Announce it.")

    chat.run("Shorter.", resume=first)

    sent = text_of(chat.model.requests[-1])
    marks = ["Announce it.", "Little was said.", first.output, "Shorter."]
    assert sorted(marks, key=sent.index) == marks


def test_a_summary_that_failed_is_not_tried_again_until_a_round_has_passed():
    class Failing:
        over_tokens = 1

        def __call__(self, state):
            asked_at.append(len(state.messages))

    asked_at = []

    result = team(steady, summarizer=Failing(), termination=MaxTurns(10)).run("Write.")

    failures = [notice for notice in of(result, Notice) if notice.kind == "no_summary"]
    assert (len(failures), asked_at) == (2, [5, 8])


@pytest.mark.usefixtures("still_clock")
def test_the_shorter_of_a_chats_and_a_phases_timeout_ends_a_call_that_hangs():
    phases = [Phase("only", termination=Timeout(5))]

    result = team(hang, phases=phases, termination=Timeout(0.05)).run("Write.")

    assert result.stop.detail.startswith("the limit of 0.05 s is reached")


def test_a_phases_own_limit_may_pass_the_safety_cap_in_a_follow_up_too():
    chat = team(steady, phases=[Phase("long", termination=MaxTurns(40))])

    result = chat.run("Once more.", resume=chat.run("Write."))

    assert (len(result.turns), result.stop.reason) == (80, "max_turns")


def test_a_goto_from_a_phase_that_had_no_turn_is_not_followed():
    class NoTurns(Termination):
        def __call__(self, state):
            return None

        def allowance(self, state):
            visits.append(state.phase)
            assert len(visits) < 20, "it goes round for ever"
            return Allowance(Stop("nothing_to_do", goto="empty"), turns=0)

    visits = []
    phases = [Phase("empty", termination=NoTurns()), Phase("work", "Writer")]

    assert speakers(team(steady, phases=phases).run("Write.")) == ["Writer"]
