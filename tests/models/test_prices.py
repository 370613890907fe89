import genai_prices
import pytest
from wire.formats import FORMATS
from wire.server import Answer, Raw

from groupchat import Agent, GroupChat, Usage
from groupchat.models import Anthropic, OpenAIChat
from groupchat.strategies import CostBudget, MaxTurns


def bill(name, usage, provider="openai", context=None, **more):
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, **more
    )
    found = genai_prices.calc_price(counts, name, provider_id=provider, price_context=context)
    return float(found.total_price)


@pytest.mark.parametrize(
    ("wire", "name", "tier"),
    [
        ("chat", "gpt-5", {"service_tier": "priority"}),
        ("responses", "gpt-5", {"service_tier": "priority"}),
        ("anthropic", "claude-opus-5", {"speed": "fast"}),
    ],
)
def test_a_cost_budget_holds_at_the_tier_that_is_asked_for(server, wire, name, tier):
    server.script = lambda request: Answer("Text.", Usage(20, min(request.cap, 500)))
    model = server.model(wire, name, extra_body=tier)

    result = GroupChat([Agent("A")], model=model, termination=CostBudget(0.06)).run("Go.")

    provider = "anthropic" if wire == "anthropic" else "openai"
    real = sum(bill(name, usage, provider, tier) for usage in server.billed)
    assert result.usage.cost == pytest.approx(real)
    assert 0.03 < real <= 0.06


@pytest.mark.parametrize("wire", ["chat", "responses"])
@pytest.mark.parametrize(("asked", "served"), [("auto", "priority"), ("priority", "default")])
def test_the_cost_is_that_of_the_tier_that_served_the_call(server, wire, asked, served):
    usage = Usage(1000, 500)
    server.script = [Raw(FORMATS[wire][0](Answer("Text."), usage) | {"service_tier": served})]
    model = server.model(wire, "gpt-5", extra_body={"service_tier": asked})

    result = GroupChat([Agent("A")], model=model, termination=MaxTurns(1)).run("Go.")

    assert result.usage.cost == pytest.approx(
        bill("gpt-5", usage, context={"service_tier": served})
    )
    assert model.price(usage) > bill("gpt-5", usage)


def test_a_servers_web_searches_are_billed(server):
    name, usage = "claude-haiku-4-5", Usage(1000, 500)
    whole = FORMATS["anthropic"][0](Answer("Text."), usage)
    whole["usage"]["server_tool_use"] = {"web_search_requests": 3}
    server.script = [Raw(whole)]
    chat = GroupChat([Agent("A")], model=server.model("anthropic", name), termination=MaxTurns(1))

    assert chat.run("Go.").usage.cost == pytest.approx(bill(name, usage, "anthropic") + 0.03)


def test_a_cache_write_for_an_hour_costs_twice_the_input():
    model = Anthropic("claude-haiku-4-5", extra_body={"cache_control": {"ttl": "1h"}})

    written = model.price(Usage(1000, 0, cache_write_tokens=1000))

    assert written == pytest.approx(2 * model.price(Usage(1000, 0)))


def test_a_fee_for_each_request_is_part_of_the_price():
    price = OpenAIChat("sonar", base_url="https://api.perplexity.ai").price

    assert price(Usage(1, 1)) == pytest.approx(bill("sonar", Usage(1, 1), "perplexity"))
    assert price(Usage(1, 1)) > 0.001
