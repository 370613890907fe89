import asyncio

import pytest
from planned import ledger, planned
from pydantic import BaseModel
from teams import calling, hang, of, said, team, text_of, who

from groupchat import (
    Agent,
    ChatError,
    ConfigError,
    GroupChat,
    Memo,
    Message,
    ModelError,
    Reply,
    ToolCall,
    ToolResult,
    Transcript,
)
from groupchat.strategies import Handoff, Keyword, LLMSelector, MaxTurns, Planner

from .players import order, players, stored

END = Keyword("TERMINATE")
RING = {name: [calling("handoff", to=to)] for name, to in ("AC", "CB", "BA")}


def look() -> str:
    """Look it up."""
    return "Nightly."


def candidates(state):
    return {"A": "B", "B": ["B", "C"], "C": "D"}.get(state.last and state.last.speaker, "A")


def chosen(*asked, turns=9, selection=None, **options):
    return {"asked": asked, "selection": selection or LLMSelector(**options), "turns": turns}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        # Same: round_robin_group_chat
        # Differs: round_robin_group_chat_with_team_event
        ({"names": "AB", "says": {"A": ["Code.", "TERMINATE"]}}, "ABA"),
        # Same: selector_group_chat
        # Differs: selector_group_chat_with_team_event selector_group_chat_streaming
        (chosen(*"CBABA") | {"says": {"A": ["Fine.", "TERMINATE"]}}, "CBABA"),
        # Same: selector_group_chat_two_speakers
        (chosen("B", turns=4) | {"names": "AB"}, "BABA"),
        # Same: selector_group_chat_two_speakers_allow_repeated
        (chosen(*"BBA", turns=3, allow_repeat=True) | {"names": "AB"}, "BBA"),
        # Same: selector_group_chat_succcess_after_2_attempts
        (chosen("B or C", "B", turns=1), "B"),
        # Same: selector_group_chat_fall_back_to_first_after_3_attempts
        (chosen("B or C", "Nobody", turns=1), "A"),
        # Differs: selector_group_chat_fall_back_to_previous_after_3_attempts
        (chosen(*"BBB", turns=2), "BC"),
        # Same: selector_group_chat_custom_selector
        (
            chosen(
                *"CC",
                turns=4,
                selection=(lambda s: None if len(s.turns) % 2 else "A") | LLMSelector(),
            ),
            "ACAC",
        ),
        # Same: selector_group_chat_custom_candidate_func
        (
            chosen("C", turns=5, candidates=candidates, allow_repeat=True) | {"names": "ABCD"},
            "ABCDA",
        ),
        # Same: swarm_handoff_using_tool_calls
        ({"selection": Handoff(), "says": RING | {"B": ["TERMINATE"]}}, "ACB"),
        # Differs: swarm_handoff swarm_handoff_with_team_events
        ({"selection": Handoff(), "says": RING, "turns": 5}, "ACBAB"),
    ],
)
def test_the_speakers_are_the_same_in_a_run_and_in_a_stream(options, expected):
    options = dict(options)
    options["termination"] = END | MaxTurns(options.pop("turns", 9))
    result = players(**options).run("Go.")
    assert order(result) == expected
    streamed = [item for item in players(**options).stream("Go.") if isinstance(item, Message)]
    assert tuple(streamed) == result.messages


# Same: round_robin_group_chat_output_task_messages_false
def test_the_turns_leave_out_the_task():
    result = players(termination=MaxTurns(1)).run("Go.")
    assert [message.speaker for message in (*result.messages, *result.turns)] == ["user", "A", "A"]


# Same: round_robin_group_chat_state selector_group_chat_state swarm_handoff_state
@pytest.mark.parametrize("selection", [None, LLMSelector(), Handoff()])
def test_another_team_goes_on_from_a_stored_chat(selection):
    def chat(turns, asked):
        says = RING if isinstance(selection, Handoff) else {}
        return players(says=says, asked=asked, selection=selection, termination=MaxTurns(turns))

    first = stored(chat(2, "CB").run("Go."))
    assert said(chat(3, "A").run(resume=first)) == said(chat(3, "CBA").run("Go."))


# Differs: round_robin_group_chat_with_resume_and_reset round_robin_group_chat_max_turn
# Differs: swarm_pause_and_resume swarm_with_handoff_termination
@pytest.mark.parametrize(("selection", "says", "both"), [(None, {}, "AB"), (Handoff(), RING, "AC")])
def test_a_limit_holds_on_resuming_and_a_new_task_starts_with_the_first(selection, says, both):
    chat = players(says=says, selection=selection, termination=MaxTurns(1))
    first = chat.run("Go.")
    assert order(first) == order(chat.run(resume=first)) == order(chat.run("Go.")) == "A"
    assert order(chat.replace(termination=MaxTurns(2)).run(resume=first)) == both
    assert order(chat.run("More.", resume=first)) == "AA"


# Same: round_robin_group_chat_with_tools swarm_with_parallel_tool_calls
def test_the_tools_that_are_called_with_a_handover_run_too():
    calls = (ToolCall("1", "look", {}), ToolCall("2", "handoff", {"to": "C"}))
    says = {"A": [Reply("", tool_calls=calls)], "C": ["TERMINATE"]}
    chat = players([Agent("A", tools=[look]), "B", "C"], says, selection=Handoff(), termination=END)
    result = chat.run("Go.")
    assert (order(result), of(result, ToolResult)[0].text) == ("AC", "Nightly.")


# Same: round_robin_group_chat_with_exception_raised_from_agent
# Same: round_robin_group_chat_with_exception_raised_from_termination_condition
@pytest.mark.parametrize(
    "options", [{"says": {"B": [ModelError("No.", "refused")]}}, {"termination": lambda s: 1 / 0}]
)
def test_a_failure_reaches_the_caller(options):
    with pytest.raises(ChatError) as caught:
        players(**options).run("Go.")
    assert isinstance(caught.value.__cause__, ModelError | ZeroDivisionError)
    assert order(caught.value.transcript) == "A"


# Same: round_robin_group_chat_with_message_list
def test_a_chat_starts_from_several_messages_but_not_from_none():
    rows = [{"role": "user", "content": text} for text in ("One.", "Two.")]
    chat = players(termination=MaxTurns(1))
    chat.run("Three.", resume=Transcript.from_messages(rows))
    assert "One.\n\nTwo.\n\nThree." in text_of(chat.model.requests[0])
    with pytest.raises(ConfigError):
        chat.run([])


# Same: message_type_auto_registration structured_message_state_roundtrip
# Differs: round_robin_group_chat_unknown_task_message_type
# Differs: round_robin_group_chat_unknown_agent_message_type
def test_a_typed_reply_needs_no_registration_and_outlasts_storing():
    class Mark(BaseModel):
        points: int

    chat = players(
        [Agent("A", output_type=Mark)], {"A": ['{"points": 7}']}, termination=MaxTurns(1)
    )
    assert chat.run(resume=stored(chat.run("Go."))).turns[0].data == Mark(points=7)


# Differs: selector_group_chat_with_model_context
def test_the_selector_sees_only_the_latest_turns():
    says = {"A": ["Oldest.", "Newest."]}
    chat = players(says=says, asked="ABCBAB", selection=LLMSelector(), termination=MaxTurns(6))
    chat.run("Go.")
    asked = [text_of(request) for request in chat.model.requests if not who(request)][-1]
    assert "Newest." in asked and "Oldest." not in asked


# Differs: declarative_groupchats_with_config
@pytest.mark.parametrize(
    ("name", "selection"),
    [("llm_selector", LLMSelector), ("handoff", Handoff), ("planner", Planner)],
)
def test_a_team_is_read_from_a_file(name, selection, tmp_path):
    (tmp_path / "team.yaml").write_text(f"agents: [{{name: A}}, {{name: B}}]\nselection: {name}")
    assert GroupChat.from_file(tmp_path / "team.yaml").selection == selection()


# Differs: round_robin_group_chat_nested_teams_run round_robin_group_chat_nested_teams_run_stream
# Differs: round_robin_group_chat_nested_teams_save_load_state round_robin_deeply_nested_teams
# Differs: round_robin_group_chat_nested_teams_dump_load_component selector_deeply_nested_teams
# Differs: selector_group_chat_nested_teams_run selector_group_chat_nested_teams_run_stream
# Differs: selector_group_chat_nested_teams_save_load_state swarm_doesnt_support_nested_teams
# Differs: selector_group_chat_nested_teams_dump_load_component
@pytest.mark.parametrize("selection", [None, LLMSelector(), Handoff()])
def test_teams_nest_as_tools(selection):
    chat = players("AB", {"B": ["Innermost."]}, termination=MaxTurns(2))
    for name in "CD":
        agent, says = Agent(name, tools=[chat.as_tool("ask")]), [calling("ask", task="Go."), "So."]
        chat = players([agent], {name: says}, selection=selection, termination=MaxTurns(1))
    result = stored(chat.run("Go."))
    assert (order(result), "Innermost." in result.to_html()) == ("D", True)


# Same: magentic_one_group_chat_cancellation
async def test_a_planned_chat_is_cancelled():
    chat = team(hang, selection=Planner())
    running = asyncio.ensure_future(chat.arun("Go."))
    while not chat.model.requests:
        await asyncio.sleep(0)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running


# Differs: magentic_one_group_chat_basic
def test_the_teams_last_reply_is_the_answer_of_a_planned_chat():
    result = planned(lambda turn, plan: ledger(done=turn > 1)).run("Go.")
    assert (result.stop.detail, result.output) == ("Why.", result.turns[0].text)
    assert of(stored(result), Memo) == of(result, Memo)


# Same: magentic_one_group_chat_with_stalls
def test_stalls_lead_to_a_second_plan_which_ends_the_chat():
    chat = planned(lambda turn, plan: ledger(done=plan > 1, progress="no"), Planner(max_stalls=2))
    result = chat.run("Go.")
    assert [memo.text[:6] for memo in of(result, Memo) if "plan" in memo.data] == [
        "Plan 1",
        "Plan 2",
    ]
    assert result.stop.reason == "plan_done"
