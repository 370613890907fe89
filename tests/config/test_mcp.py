import asyncio
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from teams import calling, of, team

from groupchat import Agent, ChatError, ConfigError, MCPServer, ToolResult
from groupchat.strategies import MaxTurns

pytest.importorskip("mcp")
pytestmark = pytest.mark.slow
COMMAND = [sys.executable, str(Path(__file__).parents[1] / "mcp_server.py")]


@pytest.fixture(params=["stdio", "http"])
def target(request):
    if request.param == "stdio":
        yield COMMAND
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number = listener.fileno()
        with subprocess.Popen([*COMMAND, str(number)], pass_fds=[number]) as process:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            # The SDK takes a server that is silent for 10 s to speak the protocol of 2025.
            httpx2.get(url, timeout=120)
            yield f"{url}/mcp"
            process.kill()


def solo(replies, server):
    return team(replies, [Agent("Writer", tools=[server])], termination=MaxTurns(1))


def test_only_allowed_tools_are_offered_and_they_are_external_by_default(target):
    chat = solo([calling("wipe"), calling("add", a=2, b=3), "Five."], MCPServer(target, ["add"]))

    waiting = chat.run("Go.")
    result = chat.run(resume=waiting, answer="yes")

    assert [(spec.name, spec.description) for spec in chat.model.requests[0].tools] == [
        ("add", "Add two numbers.")
    ]
    assert waiting.pending.tool == "add"
    assert [(event.is_error, event.text[:5]) for event in of(result, ToolResult)] == [
        (True, "Error"),
        (False, "5"),
    ]


def test_a_read_tool_runs_freely_its_errors_go_back_and_our_keys_stay_here(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine")
    server = MCPServer(COMMAND, "*", risk="read", env={"TOKEN": "a-long-token"})
    calls = [
        calling("variable", name="OPENAI_API_KEY"),
        calling("variable", name="TOKEN"),
        calling("add", a="x"),
    ]

    with pytest.raises(ChatError, match="no reply left") as caught:
        solo(calls, server).run("Go.")

    results = of(caught.value.transcript, ToolResult)
    assert [event.text for event in results[:2]] == ["unset", "[hidden]"] and results[2].is_error


def test_only_the_secrets_among_a_servers_variables_are_hidden():
    env = {"NODE_ENV": "production", "MODEL": "gpt-5-mini-2025", "STRIPE": "rk_51HqLyjWDarjtT1zdp7"}
    calls = [calling("variable", name=name) for name in env]

    result = solo([*calls, "Done."], MCPServer(COMMAND, "*", risk="read", env=env)).run("Go.")

    texts = [event.text for event in of(result, ToolResult)]
    assert texts == ["production", "gpt-5-mini-2025", "[hidden]"]


def test_a_call_whose_connection_drops_may_have_had_its_effect_and_is_not_replayed():
    chat = solo([calling("vanish"), "Unsure."], MCPServer(COMMAND, "*"))

    first = chat.replace(approver=lambda call: True).run("Go.")
    again = chat.run("Go.", replay=first)

    assert of(first, ToolResult)[0].text.endswith("It may still have had its effect.")
    assert (again.pending, again.output) == (None, "Unsure.")


def test_a_command_that_has_ended_is_started_again_for_the_next_call():
    server = MCPServer(COMMAND, "*", risk="read")

    result = solo([calling("vanish"), calling("add", a=2, b=3), "Five."], server).run("Go.")

    assert of(result, ToolResult)[1].text == "5"


@pytest.mark.parametrize(
    ("target", "options"),
    [("stdio", {}), ("http", {}), ("http", {"headers": {"slow": "yes"}})],
    ids=["stdio", "http", "slow to subscribe"],
    indirect=["target"],
)
def test_a_tool_that_the_server_adds_is_offered_in_a_later_turn(target, options):
    first, last = [calling("unlock")], [calling("extra")]

    async def script(request):
        if first:
            return first.pop()
        if "extra" in [spec.name for spec in request.tools]:
            return last.pop() if last else "Done."
        await asyncio.sleep(0.1)  # Over HTTP, the news may arrive after the call's result.
        return "Waiting."

    chat = solo(script, MCPServer(target, "*", risk="read", **options))
    result = chat.replace(termination=MaxTurns(200) | (lambda state: not last)).run("Go.")

    assert [event.text for event in of(result, ToolResult)] == ["Unlocked.", "Extra."]


@pytest.mark.parametrize(
    ("server", "words"),
    [
        (lambda: MCPServer(COMMAND, ["ad"]), "Did you mean 'add'"),
        (lambda: MCPServer(["no-such-program"], "*"), "no-such-program cannot be used"),
        (
            lambda: MCPServer([sys.executable, "-c", "raise SystemExit('no licence')"], "*"),
            "no licence",
        ),
        (
            lambda: MCPServer(
                [sys.executable, "-c", "import sys; sys.stdin.read()"], "*", timeout=0.5
            ),
            "did not answer",
        ),
        (lambda: MCPServer("python server.py", "*"), "command as a list"),
    ],
)
def test_a_server_that_cannot_be_used_is_a_mistake_in_set_up(server, words):
    with pytest.raises(ConfigError, match=f"(?s){words}"):
        solo([], server()).run("Go.")
