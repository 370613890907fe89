import dataclasses
import math

import pytest
from teams import NAMES, of, prose, speakers, steady, team, text_of

from groupchat import Agent, ChatError, Pick
from groupchat.strategies import LLMSelector, MaxTurns, RoundRobin, Rule, Rules
from groupchat.testing import ScriptedModel, make_state


def test_round_robin_follows_an_order_with_repeats():
    order = ["Writer", "Reviewer", "writer", "RiskAuditor"]

    result = team(steady, selection=RoundRobin(order), termination=MaxTurns(9)).run("Go.")

    assert speakers(result) == ["Writer", "Reviewer", "Writer", "RiskAuditor"] * 2 + ["Writer"]


def test_the_first_rule_that_holds_decides_and_the_order_is_the_last_resort():
    rules = Rules(
        Rule(then="Writer", verdict="revise"),
        Rule(then="RiskAuditor", after="Writer", matches=r"\d+%"),
        Rule(then="Reviewer", when=lambda state: len(state.turns) == 2),
    )
    replies = ["100% safe.", "Fine.", "REVISE", "Safe.", "Fine."]

    result = team(replies, selection=rules, termination=MaxTurns(5)).run("Go.")

    assert [(pick.speaker, pick.reason[:6]) for pick in of(result, Pick)] == [
        ("Writer", "first "),
        ("RiskAuditor", "rule 2"),
        ("Reviewer", "rule 3"),
        ("Writer", "rule 1"),
        ("Reviewer", "next i"),
    ]


def test_or_asks_the_next_when_one_has_no_opinion():
    def opener(state):
        return None if state.turns else state.agents[2]

    result = team(steady, selection=opener | RoundRobin(["Reviewer"]), termination=MaxTurns(2)).run(
        "Go."
    )

    assert speakers(result) == ["RiskAuditor", "Reviewer"]
    assert of(result, Pick)[0].reason == "chosen by opener"


async def chosen(answer, names):
    model = ScriptedModel([answer])
    pick = await LLMSelector()(make_state([], agents=names, model=model))
    return pick.speaker


@pytest.mark.parametrize(
    ("answer", "name"),
    [
        ("Role: Risk\\_Auditor", "Risk_Auditor"),
        ("risk auditor.", "Risk_Auditor"),
        ("**Risk_Auditor**", "Risk_Auditor"),
        (' "RiskAuditor" ', "Risk_Auditor"),
        ("I would ask the Risk Auditor now.", "Risk_Auditor"),
        ("Auditor", "Auditor"),
        ("The auditor should speak.", "Auditor"),
        ("Writer\n\nThe Auditor has nothing to check yet.", "Writer"),
    ],
)
async def test_an_answer_is_read_whatever_its_form(answer, name):
    assert await chosen(answer, ["Auditor", "Risk_Auditor", "Writer"]) == name


@pytest.mark.parametrize("tag", ["think", "thinking"])
async def test_only_the_answer_outside_the_reasoning_is_read(tag):
    answer = f"<{tag}>Writer? No, Writer just spoke. Maybe Reviewer.</{tag}>RiskAuditor"

    assert await chosen(answer, NAMES) == "RiskAuditor"


@pytest.mark.parametrize("answer", ["Writer", "banana", "", "Reviewer or RiskAuditor"])
def test_after_two_bad_answers_a_marked_fallback_picks_another(answer):
    model = ScriptedModel(lambda request: answer)
    selection = Rules(Rule("Writer", after="user")) | LLMSelector(model)

    result = team(steady, selection=selection, termination=MaxTurns(2)).run("Go.")

    assert [(pick.speaker, pick.fallback) for pick in of(result, Pick)] == [
        ("Writer", False),
        ("Reviewer", True),
    ]
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("answer", "name"),
    [
        ("下一位是审稿人。", "审稿人"),
        ("RÉDACTRICE", "Rédactrice"),
        ("risk_auditor", "Risk Auditor"),
        ("C#", "C#"),
        ("🦊", "🦊"),
    ],
)
async def test_any_name_can_be_selected(answer, name):
    assert await chosen(answer, ["审稿人", "Rédactrice", "Risk Auditor", "C++", "C#", "🦊"]) == name


def test_one_candidate_needs_no_call():
    result = team(
        steady, NAMES[:2], selection=LLMSelector(ScriptedModel(["Writer"])), termination=MaxTurns(4)
    ).run("Go.")

    assert speakers(result) == ["Writer", "Reviewer"] * 2


def test_the_selector_costs_at_most_400_tokens_a_turn_however_long_the_chat():
    agents = [Agent(name, prose(2000), description=prose(80)) for name in NAMES]
    model = ScriptedModel(lambda request: text_of(request).rsplit(" ", 1)[1])

    team(
        lambda request: prose(600), agents, selection=LLMSelector(model), termination=MaxTurns(100)
    ).run(prose(5000))

    assert len(model.requests) == 100
    assert max(math.ceil(len(text_of(request)) / 4) + 10 for request in model.requests) <= 400


@pytest.mark.parametrize(
    ("choice", "words"),
    [("Reviwer", "chose 'Reviwer' for turn 2.*Did you mean 'Reviewer'"), (7, "returned 7")],
)
def test_a_selection_that_returns_nonsense_is_named_and_loses_no_turn(choice, words):
    def pick_reviewer(state):
        return choice if state.turns else None

    with pytest.raises(ChatError, match=f"pick_reviewer {words}") as caught:
        team(steady, selection=pick_reviewer).run("Go.")

    assert speakers(caught.value.transcript) == ["Writer"]


async def test_rules_need_await_only_to_ask_an_async_condition():
    state = make_state([("Writer", "One."), ("Reviewer", "REVISE")])

    async def never(state):
        return False

    assert Rules(Rule("Writer", verdict="revise"))(state).speaker == "Writer"
    asking = Rules(Rule("Reviewer", when=never), Rule("Reviewer", when=never), Rule("Writer"))
    assert (await asking(state)).speaker == "Writer"


def test_a_pick_of_a_users_own_class_is_logged_as_a_copy():
    @dataclasses.dataclass(frozen=True)
    class Scored(Pick):
        type = "scored"
        score: float = 0.0

    pick = Scored("Reviewer", "best", score=0.9)

    result = team(steady, selection=lambda state: pick, termination=MaxTurns(2)).run("Write.")

    assert (of(result, Scored), pick.seq) == ([pick, pick], -1)
    assert [logged.seq for logged in of(result, Scored)] == [2, 5]
