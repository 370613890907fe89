import asyncio
import inspect
import random
from dataclasses import dataclass

import pytest
from teams import NAMES, hang, speakers, steady, team, text_of

from groupchat import (
    Agent,
    Allowance,
    ChatError,
    Check,
    ConfigError,
    Price,
    Reply,
    Stop,
    Termination,
    Usage,
    Verdicts,
)
from groupchat.strategies import (
    Approved,
    Consensus,
    Converged,
    CostBudget,
    Keyword,
    MaxTurns,
    ParallelReview,
    Rounds,
    StopIf,
    Timeout,
    TokenBudget,
)
from groupchat.testing import ScriptedModel, make_state

YES, NO = "APPROVED", "REVISE"


def decide(rule, *texts, names=NAMES):
    """What `rule` says after these replies, given in turn."""
    turns = [(names[at % len(names)], text) for at, text in enumerate(texts)]
    answer = rule(make_state(turns, agents=names))
    return asyncio.run(answer) if inspect.iscoroutine(answer) else answer


def test_the_task_and_the_drafter_never_approve():
    chat = team([YES, "Hm.", "Hm."], termination=Approved(times=1) | Keyword("DONE") | MaxTurns(3))

    result = chat.run("Draft a notice. Reviewers: reply APPROVED when satisfied.\nDONE")

    assert (speakers(result), result.stop.reason) == (list(NAMES), "max_turns")


@pytest.mark.parametrize(
    "no", ["NOT APPROVED", "Not approved.", "UNAPPROVED", "This cannot be APPROVED yet"]
)
def test_a_negation_resets_the_streak(no):
    result = team(["One.", YES, no, "Two.", YES, YES], termination=Approved()).run("Write.")

    assert (len(result.turns), result.output, result.stop.reason) == (6, "Two.", "approved")


@pytest.mark.parametrize(
    ("rule", "names", "texts", "stops"),
    [
        (Approved(), NAMES, ["One.", YES, YES], True),
        (Approved(), NAMES, ["One.", NO, YES, "Two.", YES], False),  # Each on another draft.
        (Approved(), NAMES, ["One.", "Hm.", YES, "UNCHANGED", YES], True),
        (Approved(), NAMES, ["", YES, YES], False),
        (Approved(), NAMES[:2], ["One.", YES], False),
        (Approved(), NAMES[:2], ["One.", YES, "UNCHANGED", YES], True),
        (Approved(by="reviewer"), NAMES, ["One.", YES, NO, "UNCHANGED", YES], True),
        (Approved(times=1), NAMES, ["One.", NO, YES], False),
        (Approved(), (*NAMES, "Legal"), ["One.", NO, YES, YES], False),
        (Approved(), (*NAMES, "Legal"), ["One.", YES, YES], True),
        (Consensus(), (*NAMES, "Legal"), ["One.", YES, YES], False),
        (Consensus(), (*NAMES, "Legal"), ["One.", YES, YES, YES], True),
        (Consensus(), NAMES, ["One.", NO, YES, "Two.", YES], False),
        (Consensus(by=["Reviewer"]), NAMES, ["One.", YES], True),
    ],
)
def test_approval_needs_enough_reviewers_on_the_current_draft(rule, names, texts, stops):
    assert bool(decide(rule, *texts, names=names)) is stops


def test_a_chats_own_verdict_words_are_read_and_briefed():
    chat = team(
        ["One.", "LGTM", "LGTM"], verdicts=Verdicts("LGTM", "REDO"), termination=Consensus()
    )

    assert chat.run("Write.").stop.reason == "approved"
    assert "LGTM" in chat.model.requests[1].system
    assert (
        "verdict"
        not in chat.replace(termination=Consensus(instruct=False)).preview("Go.")["Reviewer"].system
    )


@pytest.mark.parametrize(
    ("first", "second", "stops"),
    [
        ("The price has no source. REVISE", "The price has NO source!\nREVISE", True),
        ("价格缺少来源，请补充数据出处。", "价格缺少来源，请补充数据出处！", True),
        ("The price has no source.", "The date is missing.", False),
        (YES, YES, False),
        ("", "", False),
    ],
)
def test_converged_sees_a_repeated_objection(first, second, stops):
    stop = decide(Converged(), "One.", first, "Two.", second, names=NAMES[:2])

    assert ((stop.reason, stop.status) == ("converged", "limit")) if stops else stop is None


def test_a_keyword_is_given_not_mentioned():
    assert decide(Keyword("TERMINATE"), "All is done. TERMINATE").reason == "keyword"
    assert decide(Keyword("TERMINATE"), "I will say TERMINATE when it is done.") is None
    assert decide(Keyword("TERMINATE", by="Reviewer"), "TERMINATE") is None


def test_stop_if_is_billed_and_its_answer_is_reused_on_resume():
    judge = ScriptedModel(
        [Reply("No.", Usage(5, 1)), Reply("<think>No?</think>**Yes**", Usage(5, 1))]
    )
    chat = team(steady, termination=StopIf("Is it finished?", judge))

    result = chat.run(resume=chat.run("Write."))

    assert (result.stop.reason, len(result.turns)) == ("judged", 2)
    assert result.usage.by_purpose["termination"].total_tokens == 12
    assert result.output in text_of(judge.requests[1])


@pytest.mark.usefixtures("still_clock")
def test_a_timeout_ends_a_call_and_estimates_its_usage():
    replies = iter([steady, hang])
    chat = team(lambda request: next(replies)(request), termination=Timeout(0.1))

    result = chat.run("Write.")

    assert (result.stop.reason, result.stop.status, speakers(result)) == (
        "timeout",
        "limit",
        ["Writer"],
    )
    assert result.usage.by_agent["Reviewer"].estimated


@pytest.mark.usefixtures("still_clock")
def test_a_timeout_keeps_the_parallel_reviews_that_have_come():
    agents = ["Writer", Agent("Slow", model=ScriptedModel(hang)), "Fast"]
    chat = team(steady, agents, selection=ParallelReview(), termination=Timeout(0.1))

    result = chat.run("Write.")

    assert (result.stop.reason, speakers(result)) == ("timeout", ["Writer", "Fast"])
    assert [point.author for point in result.points] == ["Fast"]
    patient = chat.replace_agent("Slow", model=None).replace(termination=MaxTurns(3))
    assert speakers(patient.run(resume=result)) == ["Writer", "Fast", "Slow"]


def test_a_timeout_ends_a_chat_whose_model_never_yields():
    assert (
        team(lambda request: "Hi.", termination=Timeout(0.02)).run("Write.").stop.reason
        == "timeout"
    )


def test_elapsed_leaves_out_a_pause():
    seen = []
    chat = team(steady, termination=[lambda state: seen.append(state.elapsed), MaxTurns(1)])
    data = chat.run("Write.").to_dict()
    for event in data["events"]:
        event["time"] -= 86_400

    chat.run(resume=type(chat.run("Write.")).from_dict(data))

    assert seen[-1] < 3600


def test_a_function_may_return_true_a_reason_or_a_stop():
    def long_enough(state):
        return len(state.turns) == 2

    async def later(state):
        return Stop("mine", "why", status="limit")

    assert team(steady, termination=long_enough).run("Go.").stop == Stop("long_enough")
    assert team(steady, termination=lambda state: "bored").run("Go.").stop == Stop("bored")
    assert team(steady, termination=later).run("Go.").stop == Stop("mine", "why", "limit")


def test_a_stop_of_a_users_own_class_keeps_what_it_adds():
    class Scored(Stop):
        def __init__(self, score):
            super().__init__("scored")
            self.score = score

    stop = team(steady, termination=lambda state: Scored(3)).run("Go.").stop

    assert (type(stop), stop.reason, stop.score) == (Scored, "scored", 3)
    with pytest.raises(AttributeError):
        stop.reason = "changed"


def test_done_beats_limit_and_a_judge_is_not_paid_once_the_chat_is_done():
    judge = ScriptedModel(lambda request: "NO")
    chat = team(["One.", YES, YES], termination=[MaxTurns(3), Approved(), StopIf("Done?", judge)])

    assert chat.run("Write.").stop.reason == "approved"
    assert len(judge.requests) == 2


def test_and_needs_both_at_once_and_takes_a_function_on_either_side():
    def short(state):
        return len(state.draft) < 8

    replies = ["A long one.", YES, YES, "A one.", YES, YES]
    for rule in (Approved() & short, short & Approved()):
        result = team(replies, termination=rule | MaxTurns(9)).run("Write.")
        assert (result.output, result.stop.status) == ("A one.", "done")
    assert len(team(steady, termination=MaxTurns(2) & MaxTurns(35)).run("Go.").turns) == 35


@pytest.mark.parametrize(
    "limit", [TokenBudget(10), CostBudget(1), Timeout(1), MaxTurns(2) | Timeout(1)]
)
def test_a_budget_under_and_is_refused(limit):
    with pytest.raises(ConfigError, match=r"under &.*\|"):
        team(steady, termination=Approved() & limit)


@pytest.mark.parametrize(("names", "limit"), [(NAMES, 2), (NAMES[:2], 3)])
def test_an_approval_that_the_limit_makes_impossible_gets_a_warning(names, limit):
    with pytest.warns(UserWarning, match=f"at least {limit + 1} turns") as caught:
        team(steady, names, termination=Approved() | MaxTurns(limit))

    assert caught[0].filename.endswith("teams.py")
    team(steady, names, termination=Approved() | MaxTurns(limit + 1))


@pytest.mark.parametrize("selection", [ParallelReview(), None], ids=["parallel", "in order"])
@pytest.mark.parametrize("rule", [Approved(), Consensus()], ids=["Approved", "Consensus"])
def test_a_check_may_be_the_only_reviewer_under_a_turn_limit(rule, selection):
    agents = ["Writer", Check("Length", lambda draft: None)]

    result = team(steady, agents, selection=selection, termination=rule | MaxTurns(4)).run("Go.")

    assert (speakers(result), result.stop.reason) == (["Writer", "Length"], "approved")


def test_a_subclass_gets_every_hook():
    @dataclass(frozen=True)
    class Two(Termination):
        def __call__(self, state):
            return None

        def check(self, chat):
            chat.names("Writer")

        def brief(self, agent, chat):
            return f"Hurry, {agent.name}."

        def allowance(self, state):
            return Allowance(Stop("two", status="limit"), turns=2 - len(state.turns))

    chat = team(steady, termination=Two())

    assert (chat.run("Go.").stop.reason, len(chat.model.requests)) == ("two", 2)
    assert "Hurry, Reviewer." in chat.model.requests[1].system
    with pytest.raises(ConfigError, match="no agent 'Writer'"):
        chat.replace(agents=[Agent("Other")])


def test_a_state_is_a_read_only_snapshot():
    states = []
    team(steady, termination=[states.append, Rounds(1)]).run("Go.")

    assert [len(state.turns) for state in states] == [1, 2, 3]
    assert states[0].usage.total_tokens < states[2].usage.total_tokens
    assert (states[0].task, states[0].drafters, states[0].phase) == ("Go.", ("Writer",), None)
    with pytest.raises(AttributeError):
        states[0].draft = "x"


def test_a_strategy_cannot_change_the_history_through_its_state():
    def meddle(state):
        state.messages.clear()
        state.turns.clear()

    meddled = team(steady, termination=[meddle, Rounds(2)]).run("Go.")

    assert meddled.turns == team(steady, termination=Rounds(2)).run("Go.").turns


def test_a_kept_state_has_the_usage_of_its_time_in_whatever_order_it_is_read():
    states, reply = [], Reply("Text.", Usage(10, 1))
    team(lambda request: reply, termination=[states.append, MaxTurns(70)]).run("Go.")
    order = random.Random(0).sample(range(1, 71), 70)

    usages = [states[turns - 1].usage for turns in order]

    assert [usage.total_tokens for usage in usages] == [11 * turns for turns in order]
    assert [usage.by_agent["Writer"].output_tokens for usage in usages] == [
        (turns + 2) // 3 for turns in order
    ]


@pytest.mark.parametrize(
    ("rule", "words"),
    [(lambda state: 1 / 0, "raised ZeroDivisionError"), (lambda state: 42, "returned 42")],
)
def test_a_termination_that_fails_is_named_and_loses_no_turn(rule, words):
    with pytest.raises(ChatError, match=f"<lambda> {words}") as caught:
        team(steady, termination=rule).run("Go.")

    assert (speakers(caught.value.transcript), caught.value.transcript.stop.status) == (
        ["Writer"],
        "error",
    )


def test_a_bare_true_under_and_leaves_the_status_to_the_other_part():
    state = make_state([("Writer", "One."), ("Reviewer", "APPROVED")])

    def short(state):
        return True

    assert (MaxTurns(2) & short)(state).status == "limit"
    assert (short & Consensus())(state).reason == "approved"


async def test_a_combination_needs_await_only_if_a_part_is_async():
    state = make_state([("Writer", "One.")])

    async def never(state):
        return None

    assert (MaxTurns(2) | Approved())(state) is None
    assert await (MaxTurns(2) | never)(state) is None
    with pytest.raises(ConfigError, match="async def"):
        (MaxTurns(2) | (lambda state: asyncio.sleep(0)))(state)


def test_a_cost_budget_stops_bounding_a_chat_that_has_become_free():
    paid = Reply("Draft.", Usage(10, 10, cost=0.01))
    model = ScriptedModel([paid, *["More."] * 99], price=Price(0, 0))

    result = team(model, termination=CostBudget(1)).run("Write.")

    assert (result.stop.reason, len(result.turns)) == ("turn_cap", 31)
