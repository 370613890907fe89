import asyncio
import random
import statistics

import pytest
from teams import Billing, calling, of, prose, speakers, steady, team, text_of, who

from groupchat import Agent, Call, ConfigError, ModelError, Price, Reply, Usage
from groupchat.strategies import (
    CostBudget,
    LatestDraft,
    LLMSelector,
    MaxTurns,
    ParallelReview,
    TokenBudget,
)
from groupchat.testing import ScriptedModel

TEXT = prose(3000)


@pytest.mark.slow
def test_no_overshoot_in_1000_seeded_chats_and_the_budget_is_used():
    used = []
    for seed in range(1000):
        rng = random.Random(seed)
        budget = rng.randint(500, 50_000)

        def script(request, rng=rng):
            return (
                TEXT[: rng.randint(200, 1200)]
                if who(request)
                else text_of(request).rsplit(" ", 1)[1]
            )

        model = Billing(rng.uniform(2.5, 5), script, overhead=rng.choice([0, 4]))
        selection = LLMSelector() if seed % 2 else None

        result = team(model, selection=selection, termination=TokenBudget(budget)).run("Write.")

        assert result.usage.total_tokens == model.billed <= budget, seed
        assert result.stop.reason == "token_budget"
        used.append(model.billed / budget)
    assert statistics.median(used) >= 0.9


@pytest.mark.slow
def test_no_overshoot_in_1000_seeded_chats_with_tools_subagents_and_parallel_turns():
    def lookup(size: int) -> str:
        return TEXT[:size]

    helper = Agent("Helper", tools=[lookup]).as_tool()
    agents = [Agent(name, tools=[lookup, helper]) for name in ("Writer", "A", "B", "C")]
    purposes = set()
    for seed in range(1000):
        rng = random.Random(seed)
        budget = rng.randint(500, 30_000)

        def script(request, rng=rng):
            calls = [
                calling("lookup", size=rng.randint(1, 3000)),
                calling("Helper", task=TEXT[:300]),
            ]
            some = [call.tool_calls[0] for call in rng.choices(calls, k=rng.choice([0, 0, 1, 3]))]
            return Reply(TEXT[: rng.randint(0, 3000)], tool_calls=tuple(some))

        model = Billing(rng.uniform(2.5, 5), script)
        chat = team(model, agents, selection=ParallelReview(), termination=TokenBudget(budget))

        result = chat.run("Write.")

        assert result.usage.total_tokens == model.billed <= budget, seed
        purposes |= set(result.usage.by_agent)
    assert purposes == {"Writer", "A", "B", "C", "Helper"}


@pytest.mark.parametrize("view", [None, LatestDraft()])
@pytest.mark.parametrize(
    "dense", ["备份服务每晚运行，文件保存三十天。" * 30, "1,024.50 | 7,731.09 | " * 30]
)
def test_the_budget_holds_when_the_text_turns_dense(dense, view):
    class ByScript(Billing):
        def count(self, request):
            return int(
                sum(
                    0.22 if c.isascii() and (c.isalpha() or c == " ") else 1 if c.isascii() else 1.6
                    for c in text_of(request)
                )
            )

    for budget in range(600, 6000, 137):
        replies = iter([TEXT[:600], TEXT[:600], dense, TEXT[:600], dense])
        model = ByScript(script=lambda request, replies=replies: next(replies, TEXT * 9))

        result = team(model, view=view, termination=TokenBudget(budget)).run("Write.")

        assert budget / 3 < model.billed <= budget
        if budget > 4000:  # There is room to send the dense text back, and that is the risk.
            assert any(dense.strip() in text_of(request) for request in model.requests)
        assert result.stop.reason == "token_budget"


def test_a_cost_budget_holds():
    for seed in range(50):
        rng = random.Random(seed)
        model = Billing(rng.uniform(2.5, 5), price=Price(3, 15))
        budget = rng.uniform(0.002, 0.1)

        result = team(model, termination=CostBudget(budget)).run("Write.")

        assert result.stop.reason == "cost_budget"
        assert result.usage.cost == pytest.approx(sum(map(model.price, model.bills)))
        assert budget / 2 < result.usage.cost <= budget


def test_a_cost_budget_refuses_an_unknown_price_and_cannot_bound_a_free_model():
    with pytest.raises(ConfigError, match=r"needs a price for 'scripted'.*price=Price"):
        team(steady, termination=CostBudget(1)).run("Write.")

    free = ScriptedModel(steady, price=Price(0, 0))
    assert team(free, termination=CostBudget(1)).run("Write.").stop.reason == "turn_cap"


def test_if_no_reply_fits_no_call_is_made():
    chat = team(steady, termination=TokenBudget(50))

    result = chat.run("Write.")

    assert (result.stop.reason, result.output, chat.model.requests) == ("token_budget", None, [])
    assert "no room for a reply" in result.stop.detail


@pytest.mark.parametrize(
    ("refusal", "caps"),
    [
        (ModelError("Too large.", "output_cap"), [128_000, 64_000, 32_000, 32_000]),
        (ModelError("At most 40,000.", "output_cap"), [128_000, 40_000, 40_000]),
        (ValueError("Error code: 400 - max_tokens is above 40000"), [128_000, 40_000, 40_000]),
    ],
)
def test_a_cap_that_a_model_refuses_is_lowered_to_the_one_that_it_names(refusal, caps):
    def script(request):
        return refusal if request.max_tokens > 40_000 else "Hi."

    chat = team(script, termination=TokenBudget(5_000_000) | MaxTurns(2))

    assert speakers(chat.run("Write.")) == ["Writer", "Reviewer"]
    assert [request.max_tokens for request in chat.model.requests] == caps


@pytest.mark.parametrize("budget", [9000, 1_000_000])
def test_a_share_of_the_budget_does_not_cut_a_parallel_reply_that_the_whole_affords(budget):
    async def script(request):
        await asyncio.sleep(0)
        return prose(20_000) if who(request) == "Reviewer" else "Short."

    limits = TokenBudget(budget) | MaxTurns(3)
    review = team(script, selection=ParallelReview(), termination=limits).run("Write.").turns[1]

    assert (len(review.text) > 19_000, review.truncated) == (True, False)


def test_a_parallel_reply_that_its_share_cut_off_is_asked_for_again_alone():
    async def script(request):
        await asyncio.sleep(0)
        return TEXT * 16 if who(request) == "A" else "Short."

    model, agents = ScriptedModel(script), [Agent(name) for name in ("Writer", *"ABCD")]
    limits = TokenBudget(40_000) | MaxTurns(5)

    result = team(model, agents, selection=ParallelReview(), termination=limits).run("Write.")

    assert (result.turns[1].truncated, len(result.turns)) == (False, 5)
    assert [who(request) for request in model.requests].count("A") == 2
    assert 20_000 < result.usage.total_tokens <= 40_000


def test_a_server_that_ignores_the_cap_is_reported_truthfully_and_not_called_again():
    result = team([Reply("Long.", Usage(50, 900))], termination=TokenBudget(500)).run("Write.")

    assert (result.usage.total_tokens, len(of(result, Call))) == (950, 1)
    assert "ignored the output cap" in result.stop.detail


def test_a_raised_budget_goes_on():
    chat = team(Billing(), termination=TokenBudget(1000))

    result = chat.replace(termination=TokenBudget(5000)).run(resume=chat.run("Write."))

    assert 3000 < result.usage.total_tokens == chat.model.billed <= 5000


@pytest.mark.parametrize(("counts", "estimated"), [((10, 1), False), ((None, None), True)])
def test_a_model_may_report_none_for_its_cache_counts(counts, estimated):
    reply = Reply("Text.", Usage(*counts, cached_tokens=None, cache_write_tokens=None))

    usage = team(lambda request: reply, termination=MaxTurns(2)).run("Go.").usage

    assert (usage.cached_tokens, usage.cache_write_tokens, usage.estimated) == (0, 0, estimated)


def test_a_model_that_reports_text_for_a_cache_count_is_told_so_at_once():
    with pytest.raises(ConfigError, match=r"cached_tokens='3'\. Give a number"):
        team(lambda request: Reply("Text.", Usage(10, 1, cached_tokens="3"))).run("Go.")


def test_a_cost_budget_holds_when_every_prompt_is_written_to_a_dearer_cache():
    def script(request):
        tokens = len(text_of(request)) // 4
        return Reply(TEXT[:600], Usage(tokens, 1, cache_write_tokens=tokens))

    for budget in (0.02, 0.05, 0.1):
        model = ScriptedModel(script, price=Price(1, 1, cache_write=10))

        result = team(model, termination=CostBudget(budget)).run("Write.")

        assert budget / 3 < result.usage.cost <= budget


def test_parallel_replies_share_a_cost_budget():
    for budget in (0.03, 0.3, 1):
        model = Billing(
            script=lambda request: "Short." if who(request) == "Writer" else TEXT * 200,
            price=Price(0.1, 15),
        )
        limits = CostBudget(budget) | MaxTurns(5)
        chat = team(model, ["Writer", *"ABCD"], selection=ParallelReview(), termination=limits)

        assert budget / 2 < chat.run("Write.").usage.cost <= budget


def test_a_parallel_reply_is_kept_when_an_earlier_speaker_finds_no_room():
    agents = ["Writer", Agent("Wordy", TEXT * 20), "Brief"]
    chat = team(Billing(), agents, selection=ParallelReview(), termination=TokenBudget(3000))

    result = chat.run("Write.")

    assert (speakers(result), result.stop.reason) == (["Writer", "Brief"], "token_budget")
