"""Reasoning effort, the settings that a model does not take, and reasoning that fills the cap."""

import pytest
from teams import of, said, team
from wire.helpers import ask
from wire.server import Answer, Error

from groupchat import (
    Agent,
    Call,
    ChatError,
    ConfigError,
    GroupChat,
    Notice,
    Reply,
    ToolSpec,
    Usage,
)
from groupchat.strategies import MaxTurns, TokenBudget

TOOLS = (ToolSpec("look", "Look.", {"type": "object", "properties": {}}),)


def effort_of(request):
    body = request.body
    if body.get("thinking") == {"type": "disabled"}:
        return "none"
    inner = body.get("reasoning") or body.get("output_config") or {}
    return body.get("reasoning_effort") or inner.get("effort")


def notices(transcript, kind):
    return [notice.detail for notice in of(transcript, Notice) if notice.kind == kind]


@pytest.mark.parametrize("effort", [None, "none", "low", "high"])
def test_an_agents_effort_reaches_every_api(server, wire, effort):
    transcript = team(server.model(wire), [Agent("A", effort=effort)], termination=MaxTurns(1)).run(
        "Go."
    )

    assert [effort_of(request) for request in server.requests] == [effort]
    assert not of(transcript, Notice)


def test_a_team_file_sets_effort_and_a_wrong_level_names_the_right_ones(tmp_path):
    (tmp_path / "team.yaml").write_text("agents:\n  - name: A\n    effort: None\n")

    assert GroupChat.from_file(tmp_path / "team.yaml").agents[0].effort == "none"
    with pytest.raises(ConfigError, match="'none', 'low', 'medium', 'high'"):
        Agent("A", effort="max")


def test_a_replay_does_not_answer_for_another_effort():
    def run(effort, **options):
        chat = team(["Hi."], [Agent("A", effort=effort)], termination=MaxTurns(1))
        return chat.run("Go.", **options)

    first = run("low")

    assert of(run("low", replay=first), Call)[0].replayed
    assert not of(run("high", replay=first), Call)[0].replayed


def test_each_setting_that_is_not_taken_gets_one_notice_in_each_run(server, wire):
    def script(request):
        names = ("temperature", "reasoning_effort", "reasoning", "thinking")
        sent = [name for name in names if name in request.body]
        return Error(400, f"Unsupported parameter: '{sent[0]}'") if sent else "Hi."

    server.script = script
    agents = [Agent(name, effort="low", temperature=0.2, top_p=0.9) for name in "AB"]
    chat = team(server.model(wire), agents, termination=MaxTurns(4))

    for _ in range(2):
        server.requests.clear()
        assert notices(chat.run("Go."), "left_out") == [
            f"test-model does not take {name} here, so it is left out."
            for name in ("temperature", "effort")
        ]
    assert [request.body["top_p"] for request in server.requests] == [0.9] * 4


async def test_a_model_that_always_reasons_gets_its_lowest_effort(server, wire):
    refusal = Error(400, "This model does not support that effort, or thinking.type disabled.")
    server.script = lambda request: refusal if effort_of(request) in ("none", "minimal") else "Hi."
    model = server.model(wire)

    assert (await ask(model, effort="none")).left_out == ()
    assert effort_of(server.requests[-1]) == "low"
    await ask(model, effort="high")
    assert effort_of(server.requests[-1]) == "high"


async def test_a_claude_without_levels_gets_a_budget_under_its_cap(server):
    server.script = [Error(400, "adaptive thinking is not supported on this model"), "A.", "B."]
    model = server.model("anthropic")

    await ask(model, effort="high", max_tokens=6000)
    assert server.requests[-1].body["thinking"] == {"type": "enabled", "budget_tokens": 3000}
    assert (await ask(model, effort="high", max_tokens=500)).left_out == ("effort",)


async def test_a_refused_temperature_is_still_sent_where_it_is_taken(server):
    def script(request):
        limit = 1 if effort_of(request) == "none" else -1
        return Error(400, "Bad temperature") if request.body.get("temperature", -1) > limit else "A"

    server.script, model = script, server.model()
    settings = [("high", 0.2), ("none", 1.5), ("none", 0.2)]
    replies = [await ask(model, effort=effort, temperature=t) for effort, t in settings]

    assert [reply.left_out for reply in replies] == [("temperature",), ("temperature",), ()]


async def test_an_agents_effort_comes_before_the_models_extra_body(server):
    model = server.model(
        "responses", extra_body={"reasoning": {"effort": "low", "summary": "auto"}}
    )

    await ask(model, effort="high")

    assert server.requests[0].body["reasoning"] == {"effort": "high", "summary": "auto"}


async def test_effort_is_left_out_only_of_the_calls_whose_tools_forbid_it(server):
    server.script = [Error(400, "Function tools with reasoning_effort are not supported"), "A", "B"]
    model = server.model()

    with pytest.warns(UserWarning, match="reasoning is off"):
        assert (await ask(model, effort="high", tools=TOOLS)).left_out == ("effort",)
    await ask(model, effort="high")
    assert [effort_of(request) for request in server.requests] == ["high", "none", "high"]


def test_a_budget_that_lowers_the_cap_below_a_thinking_budget_ends_as_a_limit(server):
    def script(request):
        if (
            not 1024
            <= request.body.get("thinking", {}).get("budget_tokens", 1024)
            < max(request.cap, 1025 * ("thinking" not in request.body))
        ):
            return Error(400, "`max_tokens` must be greater than `thinking.budget_tokens`")
        return Answer("Hi.", Usage(100, min(900, request.cap)))

    server.script = script
    thinking = {"type": "enabled", "budget_tokens": 4000}
    model = server.model("anthropic", extra_body={"thinking": thinking})

    transcript = team(model, ["A", "B"], termination=TokenBudget(6000)).run("Go.")

    assert transcript.stop.status == "limit"
    assert len(server.requests) == len(transcript.turns)
    assert server.requests[0].body["thinking"] == thinking
    assert "thinking budget" in notices(transcript, "left_out")[0]


def reasoner(needs, can_stop=True):
    def script(request):
        if (can_stop and effort_of(request) == "none") or (request.cap or 4**9) > needs:
            return Answer("Done.", Usage(20, 2))
        return Answer("", Usage(20, request.cap or 9000), stop="length", reasoning="Hm.")

    return script


@pytest.mark.parametrize(
    ("effort", "can_stop", "lost", "last"),
    [(None, True, 1, ("none", 50)), (None, False, 2, ("none", 16_434)), ("high", True, 1, None)],
)
def test_reasoning_that_fills_the_cap_costs_no_turn(server, wire, effort, can_stop, lost, last):
    server.script = reasoner(500, can_stop)
    agent = Agent("A", max_tokens=50, effort=effort)
    chat = team(server.model(wire), [agent], drafter=[], termination=MaxTurns(3))

    transcript = chat.run("Go.")

    assert said(transcript) == [("A", "Done.")] * 3
    assert len(server.requests) == 3 + lost
    assert (effort_of(server.requests[-1]), server.requests[-1].cap) == (last or ("high", 16_434))
    assert transcript.usage.output_tokens == 6 + 50 * lost
    assert said(chat.run("Go.", replay=transcript)) == said(transcript)
    assert len(server.requests) == 3 + lost


def test_a_model_that_never_gets_to_an_answer_fails_and_does_not_loop():
    chat = team([Reply("<think>Hm", truncated=True)] * 9, [Agent("A", max_tokens=50)])

    with pytest.raises(ChatError, match=r"before it began to answer\. Raise max_tokens"):
        chat.run("Go.")
    assert len(chat.model.requests) == 3


def test_reasoning_that_uses_up_the_budget_ends_as_a_limit_with_no_blank_turn(server, wire):
    server.script = reasoner(10**6, can_stop=False)

    transcript = team(server.model(wire), termination=TokenBudget(2000)).run("Go.")

    assert (transcript.stop.status, len(transcript.turns)) == ("limit", 0)
    assert transcript.usage.total_tokens <= 2000
