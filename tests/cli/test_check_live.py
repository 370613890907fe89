"""`groupchat check --live`, against a server that behaves as a real model would."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from wire.server import KEY, Answer, Error, FakeServer

from groupchat import ToolCall, Usage
from groupchat._cli import main

TEAM = """\
model: openai:gpt-6-luna
agents: [{name: Writer}, {name: Reviewer}]
"""


def sound(request):
    """It uses all of its cap, and has the longest prompts that the forecast allows for."""
    words, usage = json.dumps(request.messages), Usage(1000, min(request.cap or 300, 1000))
    if "58204" in words:
        return Answer("The code is 58204.", usage)
    if request.body.get("tools"):
        return Answer("", usage, (ToolCall("call_1", "locker_code", {"locker": 7}),))
    if "lighthouse" in words:
        return Answer("1 2 3", usage, stop="length")
    return Answer('{"total": 5}' if "schema" in words else "1 2 3 4 5 6 7 8 9 10 11 12", usage)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with FakeServer(sound) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


def check(team=TEAM, *options):
    Path("team.yaml").write_text(team)
    return CliRunner().invoke(main, ["check", "team.yaml", *options], catch_exceptions=False)


def outcomes(result):
    return dict(re.findall(r"^  (\S.*?)  +(ok|FAILED|unclear|skipped)", result.stdout, re.M))


def test_a_sound_model_is_called_six_times_and_costs_no_more_than_was_said_first(server):
    result = check(TEAM, "--live")

    checks = ["key", "streaming", "usage", "output cap", "tools", "typed replies"]
    assert (result.exit_code, outcomes(result)) == (0, dict.fromkeys(checks, "ok"))
    assert len(server.requests) == 6
    most, spent = map(float, re.findall(r"\$(\d+\.\d+)", result.stderr))
    assert 0 < spent <= most
    assert result.output.index("at most") < result.output.index("streaming")


def test_without_the_option_nothing_is_called(server):
    assert (check().exit_code, server.requests) == (0, [])


def test_a_bad_key_costs_one_call_and_is_not_shown(server):
    server.script = lambda request: Error(401, f"Wrong key \x1b[2J{KEY}")

    result = check(TEAM, "--live")

    assert (result.exit_code, len(server.requests)) == (1, 1)
    assert list(outcomes(result).values()) == ["FAILED", *["skipped"] * 5]
    assert "Set OPENAI_API_KEY" in result.stdout
    assert KEY not in result.output and "\x1b" not in result.output


def test_a_server_that_ignores_the_cap_fails(server):
    server.script = lambda r: Answer("1 2 3", Usage(30, 300)) if r.cap < 100 else sound(r)

    result = check(TEAM, "--live")

    assert (result.exit_code, outcomes(result)["output cap"]) == (1, "FAILED")
    assert "A budget cannot bound it" in result.stdout


@pytest.mark.parametrize(("team", "code"), [(TEAM, 0), (TEAM + "termination: end_tool\n", 1)])
def test_failing_tools_count_only_for_a_team_that_has_tools(server, team, code):
    server.script = lambda r: Error(400, "No tools here.") if r.body.get("tools") else sound(r)

    result = check(team, "--live")

    assert (result.exit_code, outcomes(result)["tools"]) == (code, "FAILED")


def test_a_missing_key_is_a_mistake_and_the_other_models_are_still_checked(server):
    team = TEAM.replace("{name: Reviewer}", "{name: Reviewer, model: 'anthropic:claude'}")

    result = check(team, "--live")

    assert (result.exit_code, len(server.requests)) == (2, 6)
    assert "Set ANTHROPIC_API_KEY" in result.stdout


def test_fallbacks_and_the_models_of_strategies_are_checked_once_each(server):
    team = TEAM.replace("Reviewer}", "Reviewer, model: [openai:gpt-6-luna, openai:spare]}")

    result = check(team + "selection: {llm_selector: {model: openai:picker}}\n", "--live")

    called = sorted(request.body["model"] for request in server.requests)
    assert called == ["gpt-6-luna"] * 6 + ["picker"] * 6 + ["spare"] * 6
    assert "tokens of spare, whose price is unknown" in result.stderr
