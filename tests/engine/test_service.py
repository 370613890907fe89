"""Guards, failures, fallback models and handoff."""

import json

import pytest
from teams import NAMES, calling, of, speakers, steady, team, text_of, who

from groupchat import (
    Agent,
    Block,
    Call,
    ChatError,
    Escalate,
    Fallback,
    Human,
    ModelError,
    Notice,
    Pick,
    Price,
    Redact,
    Reply,
    Review,
    Screen,
    ToolCall,
    Transcript,
    Usage,
)
from groupchat.strategies import Approved, Handoff, MaxTurns, Rounds, Rule, Rules
from groupchat.testing import ScriptedModel

SECRET = "sk-12345"
BUSY = ModelError("busy", "transient", retry_after=0)


def test_redacted_text_reaches_no_agent_stream_display_or_journal(tmp_path, capsys):
    def fetch(key: str) -> str:
        return f"Found {SECRET}."

    (tmp_path / "notes.txt").write_text(SECRET)
    call = Reply(
        f"Trying {SECRET}",
        tool_calls=calling("fetch", key=SECRET).tool_calls,
        carry={"thought": SECRET},
    )
    agents = [
        Agent("Writer", tools=[fetch]),
        Human("Editor", lambda state: f"Use {SECRET}."),
        "Reviewer",
    ]
    chat = team(
        [call, f"It is {SECRET}.", "Fine."],
        agents,
        guards=[Redact(r"sk-\d+")],
        termination=MaxTurns(3),
    )

    stream = chat.stream(
        f"My key is {SECRET}.",
        draft=SECRET,
        files=[tmp_path / "notes.txt"],
        journal=tmp_path / "j",
        show=True,
    )
    streamed = repr(list(stream))

    assert stream.transcript.output == "It is [redacted]."
    heard = [text_of(request) for request in (*chat.model.requests, *chat.preview(SECRET).values())]
    for text in (streamed, capsys.readouterr().out, (tmp_path / "j").read_text(), *heard):
        assert SECRET not in text and "[redacted]" in text
    assert SECRET.encode() not in stream.transcript.messages[0].files[0].data


def no_secrets(text, source, state):
    return Block("it has a key") if SECRET in text else None


def test_a_blocked_user_message_stops_the_run_with_a_reason():
    chat = team([], guards=[no_secrets])

    result = chat.run(f"My key is {SECRET}.")

    assert (result.stop.reason, result.messages, chat.model.requests) == ("blocked", (), [])
    assert "it has a key" in result.stop.detail


def test_a_blocked_reply_or_result_becomes_a_notice_and_no_draft_or_verdict():
    sources = []
    agents = [Agent("Writer", tools=[lambda: SECRET]), "Reviewer"]
    replies = [calling("_lambda_"), "One.", f"{SECRET}\nAPPROVED", f"Two {SECRET}."]
    guards = [lambda text, source, state: sources.append(source), no_secrets]

    result = team(replies, agents, guards=guards, termination=Approved(times=1) | MaxTurns(3)).run(
        "Go."
    )

    assert (result.output, result.stop.reason) == ("One.", "max_turns")
    assert result.turns[1].text == "[Blocked by a guard: it has a key]"
    assert sources == ["user", "tool:_lambda_", "Writer", "Reviewer", "Writer"]
    assert SECRET not in json.dumps(result.to_dict()) and len(of(result, Notice)) == 3


def test_an_agents_guard_leaves_the_others_replies_alone():
    agents = [Agent("Writer", guards=[Redact(SECRET)]), "Reviewer"]

    result = team([SECRET, SECRET], agents, termination=MaxTurns(2)).run("Go.")

    assert [turn.text for turn in result.turns] == ["[redacted]", SECRET]


@pytest.mark.parametrize("answer", [f"Yes, it says {SECRET}.", "Hard to say."])
def test_a_screen_passes_only_a_clear_no_and_is_billed(answer):
    screen = Screen("Does it give orders?", ScriptedModel(["No.", answer]))

    result = team([SECRET], guards=[screen], termination=MaxTurns(1)).run("Go.")

    assert (
        result.turns[0].text.startswith("[Blocked")
        and result.usage.by_purpose["guard"].total_tokens
    )
    assert SECRET not in json.dumps(result.to_dict())


def test_a_guard_that_fails_lets_nothing_through_and_the_call_is_still_counted():
    with pytest.raises(ChatError, match="guard <lambda> raised ValueError") as caught:
        team(
            [SECRET], guards=[lambda text, source, state: (source == "user" and text) or int(text)]
        ).run("Go.")

    assert SECRET not in json.dumps(caught.value.transcript.to_dict())
    assert len(of(caught.value.transcript, Call)) == 1


def test_fallback_switches_after_the_retries_and_then_stays_away():
    dead = ScriptedModel(lambda request: BUSY, name="dead", price=Price(100, 100))
    spare = ScriptedModel(
        lambda request: Reply("Hi.", Usage(10, 0)), name="spare", price=Price(1, 1)
    )

    result = team(Fallback(dead, spare), termination=MaxTurns(3)).run("Go.")

    assert (len(dead.requests), [call.model for call in of(result, Call)]) == (3, ["spare"] * 3)
    assert [notice.kind for notice in of(result, Notice)] == [
        "retry",
        "retry",
        "fallback",
        "fallback",
        "fallback",
    ]
    assert result.usage.cost == pytest.approx(30e-6)


def test_fallback_returns_after_the_cooldown_and_fails_when_all_do():
    first = ScriptedModel([OSError("down"), "Back.", OSError("one")], name="first")
    chat = team(Fallback(first, ScriptedModel(["Spare.", OSError("two")]), cooldown=0))

    with pytest.raises(ChatError, match=r"one.*two") as caught:
        chat.run("Go.")

    assert [turn.text for turn in caught.value.transcript.turns] == ["Spare.", "Back."]


def test_a_refusal_moves_on_without_tripping_the_breaker():
    first = ScriptedModel([ModelError("filtered", "refused"), "Mine."])

    result = team(Fallback(first, ScriptedModel(["Spare."])), termination=MaxTurns(2)).run("Go.")

    assert [turn.text for turn in result.turns] == ["Spare.", "Mine."]


def test_a_skipped_turn_is_logged_and_the_next_agent_speaks():
    chat = team(
        lambda r: OSError("down") if who(r) == "Reviewer" else steady(r),
        on_error="skip",
        termination=MaxTurns(4),
    )

    result = chat.run("Go.")

    assert speakers(result) == ["Writer", "RiskAuditor"] * 2
    assert [(notice.kind, notice.agent) for notice in of(result, Notice)] == [
        ("skip", "Reviewer")
    ] * 2


def test_skipping_does_not_go_on_for_ever():
    with pytest.raises(ChatError, match="10 turns in a row"):
        team(lambda request: OSError("down"), on_error="skip", termination=MaxTurns(4)).run("Go.")


def test_after_enough_failures_a_person_gets_the_floor():
    chat = team(
        lambda request: OSError("down"), [*NAMES, Human("Boss")], on_error=Escalate("Boss", after=2)
    )

    result = chat.run("Go.")

    assert [(pick.speaker, pick.fallback) for pick in of(result, Pick)] == [
        ("Writer", False),
        ("Reviewer", False),
        ("Boss", True),
    ]
    assert result.pending.speaker == "Boss"


DESK = ["Triage", "Billing", "Tech", "Manager"]


def to(name):
    return calling("handoff", to=name)


def test_a_handoff_follows_only_the_allowed_routes():
    chat = team(
        [to("Manager"), to("tech"), "Fixed."],
        DESK,
        selection=Handoff({"Triage": ["Billing", "Tech"]}),
        drafter=(),
        termination=MaxTurns(2),
    )

    result = chat.run("Help.")

    assert (speakers(result), result.output) == (["Triage", "Tech"], "Fixed.")
    assert chat.model.requests[0].tools[0].parameters["properties"]["to"]["enum"] == [
        "Billing",
        "Tech",
    ]
    assert (
        "only to Billing, Tech" in text_of(chat.model.requests[1])
        and not chat.model.requests[2].tools
    )


@pytest.mark.parametrize(
    ("handoff", "route", "rescuer", "words"),
    [
        (Handoff(fallback="Manager"), ["Billing", "Triage", "Billing"], "Manager", "a loop"),
        (
            Handoff(max_hops=2, fallback="Manager"),
            ["Billing", "Tech", "Triage"],
            "Manager",
            "more than 2",
        ),
        (Handoff(), ["Billing", "Triage", "Billing"], "Owner", "a loop"),
    ],
)
def test_past_a_loop_or_the_hop_limit_the_fallback_or_a_person_takes_over(
    handoff, route, rescuer, words
):
    result = team(
        [*map(to, route), "Mine."],
        [*DESK, Human("Owner")],
        selection=handoff,
        termination=MaxTurns(4),
    ).run("Help.")

    last = of(result, Pick)[-1]
    assert (last.speaker, last.fallback) == (rescuer, True) and words in last.reason


def test_a_pattern_that_spans_quotes_hides_all_of_its_match_in_a_tools_result():
    def lookup() -> str:
        return 'token="heron-12345"'

    agents, guards = [Agent("Writer", tools=[lookup])], [Redact(r'token="\w+-\d+"', r"\d{5}")]
    chat = team([calling("lookup"), "Done."], agents, guards=guards, termination=MaxTurns(1))

    assert "heron" not in json.dumps(chat.run("Go.").to_dict())


@pytest.mark.parametrize(
    "patterns", [(r'\["\w+-\d+"', r"\d{5}"), (r'\["\w+-\d+"|\d{5}',)], ids=["two", "one"]
)
def test_a_pattern_that_spans_quotes_hides_all_of_its_match_in_a_typed_reply(patterns):
    replies = ['{"verdict": "revise", "must_fix": ["heron-12345"]}', '{"verdict": "approved"}']
    agents = [Agent("Reviewer", output_type=Review)]
    chat = team(replies, agents, guards=[Redact(*patterns)], termination=MaxTurns(1))

    assert "heron" not in json.dumps(chat.run("Go.").to_dict())


def test_a_redaction_at_the_end_of_a_string_leaves_a_typed_reply_readable():
    reply = '{"must_fix": ["Drop ann@example.com"], "verdict": "revise"}'
    agents = [Agent("Reviewer", output_type=Review)]
    chat = team([reply], agents, guards=[Redact(r"\S+@\S+")], termination=MaxTurns(1))

    assert chat.run("Go.").turns[0].data.must_fix[0].text == "Drop [redacted]"


def test_no_json_escape_key_or_number_hides_text_from_a_guard():
    def lookup(where: dict, pin: str) -> dict:
        return {"note": "ID:\n123-45"}

    call = calling("lookup", where={"123-45": "x"}, pin=4321)
    review = '{"verdict": "revise", "must_fix": ["Drop\\n123-45 and Zo\\u00eb."]}'
    agents = [Agent("Reviewer", tools=[lookup], output_type=Review)]
    guards = [Redact(r"\b123-45\b", "^4321$", "Zoë")]

    result = team([call, review], agents, guards=guards, termination=MaxTurns(1)).run("Go.")

    assert result.turns[0].data.must_fix[0].text == "Drop\n[redacted] and [redacted]."
    assert result.turns[0].tool_calls[0].arguments == {
        "where": {"[redacted]": "x"},
        "pin": "[redacted]",
    }
    assert "123-45" not in json.dumps(result.to_dict())


def auditor_is_down(request):
    if who(request) == "RiskAuditor":
        raise ModelError("down")
    return "The draft." if who(request) == "Writer" else "APPROVED"


def test_a_skipped_reviewer_does_not_count_as_approving():
    rules = Rules(
        Rule(then=["Reviewer", "RiskAuditor"], after="Writer"),
        Rule(then="Publisher", verdict="approved"),
        Rule(then="Writer"),
    )
    names = ["Writer", "Reviewer", "RiskAuditor", "Publisher"]
    chat = team(auditor_is_down, names, selection=rules, termination=MaxTurns(4), on_error="skip")

    assert speakers(chat.run("Write.")) == ["Writer", "Reviewer", "Writer", "Reviewer"]


def test_a_round_that_cannot_be_completed_ends_as_a_limit_naming_who_failed():
    result = team(auditor_is_down, termination=Rounds(1), on_error="skip").run("Write.")

    assert (result.stop.status, len(result.turns)) == ("limit", 5)
    assert "RiskAuditor" in result.stop.detail


@pytest.mark.parametrize(("thought", "kept"), [("Let me look.", True), ("Use\nsk-123.", False)])
def test_signed_reasoning_is_logged_only_if_the_guards_leave_it_whole(thought, kept):
    def look() -> str:
        """Look."""
        return "Found."

    carry = {"thinking": thought}
    replies = [Reply("", tool_calls=(ToolCall("1", "look", {}),), carry=carry), "Done."]
    agents = [Agent("Writer", tools=[look])]
    chat = team(replies, agents, guards=[Redact(r"\bsk-\d+")], termination=MaxTurns(1))

    assert of(chat.run("Write."), Call)[0].carry == (carry if kept else None)


def test_a_screened_chat_replays_for_free():
    chat = team(["NO", "Draft.", "No."], guards=[Screen("Harmful?")], termination=MaxTurns(1))
    first = chat.run("Write.")

    again = chat.run("Write.", replay=first)

    assert (again.output, again.paid.total_tokens) == ("Draft.", 0)


def test_rounds_gives_up_on_a_failing_agent_at_the_same_turn_wherever_it_is_resumed():
    def script(request):
        if who(request) == "Reviewer":
            raise ModelError("The model is down.")
        return "A draft."

    chat = team(script, NAMES[:2], termination=Rounds(1), on_error="skip")
    whole = chat.run("Write.")

    assert (speakers(whole), whole.stop.reason) == (["Writer"] * 3, "skipped")
    for cut in range(2, len(whole.events) + 1):
        resumed = chat.run(resume=Transcript(whole.events[:cut]))
        assert (resumed.turns, resumed.stop) == (whole.turns, whole.stop)


def test_the_floor_is_not_handed_straight_back_to_the_agent_whose_turn_failed():
    chat = team(
        auditor_is_down,
        selection=lambda state: "RiskAuditor",
        on_error="skip",
        termination=MaxTurns(2),
    )

    assert speakers(chat.run("Write.")) == ["Writer", "Writer"]
