import threading

import pytest
from teams import calling, hang, team

from groupchat import Agent, Reply, Usage
from groupchat.strategies import EndTool, Handoff, Keyword, MaxTurns, Timeout, TokenBudget

from .players import order, players

STOP = Keyword("STOP")


def called(tool, **arguments):
    def rule(state):
        calls = (call for call in state.last.tool_calls if call.name == tool)
        return any(arguments.items() <= call.arguments.items() for call in calls)

    return rule


async def says_enough(state):
    return state.last.text == "Enough."


@pytest.mark.parametrize(
    ("rule", "says", "expected"),
    [
        # Same: stop_message_termination
        (EndTool(), {"B": [calling("end_chat")]}, "AB"),
        # Same: text_message_termination source_match_termination
        (lambda state: bool(state.last.text), {}, "A"),
        (lambda state: state.last.speaker == "C", {}, "ABC"),
        # Same: functional_termination
        (says_enough, {"A": ["Fine.", "Enough."]}, "ABCA"),
        # Differs: max_message_termination mention_termination
        (MaxTurns(2), {}, "AB"),
        (STOP, {"A": ["I will not say STOP yet."], "B": ["STOP"]}, "AB"),
        (Keyword("STOP", by="C"), {"B": ["STOP"], "C": ["STOP"]}, "ABC"),
        # Same: and_termination or_termination
        (MaxTurns(3) & STOP, {"A": ["STOP"]}, "ABCA"),
        (MaxTurns(3) | STOP, {"B": ["STOP"]}, "AB"),
        (MaxTurns(3) | STOP, {}, "ABC"),
    ],
)
def test_a_rule_stops_the_chat_at_its_turn(rule, says, expected):
    assert order(players(says=says, termination=rule).run("STOP")) == expected


# Same: handoff_termination
def test_a_handover_to_one_agent_stops_the_chat():
    says = {"A": [calling("handoff", to="C")], "C": [calling("handoff", to="B")]}
    chat = players(says=says, selection=Handoff(), termination=called("handoff", to="B"))
    assert order(chat.run("Go.")) == "AC"


# Same: function_call_termination
def test_only_the_named_tool_stops_the_chat():
    def look() -> str:
        """Look."""
        return "Seen."

    def sign() -> str:
        """Sign."""
        return "Signed."

    says = {"A": [calling("look"), "Seen.", calling("sign"), "Signed."]}
    chat = players([Agent("A", tools=[look, sign])], says, termination=called("sign"))
    assert order(chat.run("Go.")) == "AA"


# Differs: token_usage_termination
def test_a_budget_stops_before_it_is_spent():
    chat = players("A", {"A": [Reply("Fine.", Usage(200, 20))]}, termination=TokenBudget(600))
    result = chat.run("Go.")
    assert result.stop.reason == "token_budget"
    assert 0 < result.usage.total_tokens <= 600


# Same: timeout_termination
def test_time_runs_out():
    assert team(hang, termination=Timeout(0.05)).run("Go.").stop.reason == "timeout"


# Same: round_robin_group_chat_cancellation
# Differs: external_termination group_chat_pause_resume
def test_a_chat_is_stopped_from_outside_and_goes_on_later():
    chat, cancel = players(termination=MaxTurns(5)), threading.Event()
    first = chat.run("Go.", cancel=cancel, journal=lambda e: e.type == "pick" and cancel.set())
    assert (first.stop.status, order(first)) == ("cancelled", "")
    assert order(chat.run(resume=first)) == "ABCAB"
