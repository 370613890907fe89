"""A model's Python is run in a sandbox, and whatever it does, the chat goes on."""

import runpy
import socket
from pathlib import Path

import pytest
from teams import calling, of, team

from groupchat import Agent, GroupChat, ToolResult
from groupchat.strategies import MaxTurns

pytest.importorskip("pydantic_monty")


def outcome(code, **limits):
    from groupchat.sandbox import python_tool

    auditor = Agent("Auditor", tools=[python_tool(**limits)])
    script = [calling("run_python", code=code), "UNCHANGED"]
    chat = team(script, [auditor], termination=MaxTurns(1), approver=lambda call: False)

    result = chat.run("Check.", draft="12 and 30")

    assert result.stop.reason == "max_turns"
    (given,) = of(result, ToolResult)
    assert given.text == chat.model.requests[1].messages[-1].text
    return given


def test_it_gives_what_is_printed_and_the_last_value_and_can_read_the_draft():
    given = outcome("import re\nprint('Sum:')\nsum(int(n) for n in re.findall(r'\\d+', draft))")

    assert (given.text, given.is_error) == ("Sum:\n42", False)


@pytest.mark.parametrize(
    ("code", "limits", "words"),
    [
        ("while True: pass", {"seconds": 0.2}, "Time"),
        ("import time\ntime.sleep(60)", {"seconds": 0.2}, "Time"),
        ("x = 'a' * 10**10", {}, "MemoryError"),
        ("while True: print('a' * 1000)", {"max_chars": 1000, "seconds": 1}, "MemoryError"),
        ("def f(): f()\nf()", {}, "RecursionError"),
        ("print('so far')\n1 / 0", {}, "so far"),
        ("def (", {}, "SyntaxError"),
        ("import numpy", {}, "numpy"),
    ],
)
def test_an_error_or_a_limit_comes_back_to_the_model(code, limits, words):
    given = outcome(code, **limits)

    assert given.is_error and words in given.text and len(given.text) < 3000


def test_it_has_no_files_no_environment_and_no_network(tmp_path, monkeypatch):
    monkeypatch.setenv("COLOUR", "mauve")
    (tmp_path / "in").write_text("mauve")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        attempts = [
            f"open({str(tmp_path / 'in')!r}).read()",
            f"open({str(tmp_path / 'out')!r}, 'w').write('x')",
            "import os\nos.environ['COLOUR']",
            f"import socket\nsocket.create_connection({server.getsockname()!r})",
        ]

        results = [outcome(code) for code in attempts]

        with pytest.raises(BlockingIOError):
            server.accept()
    assert all(given.is_error and "mauve" not in given.text for given in results)
    assert not (tmp_path / "out").exists()


def test_a_small_value_with_an_endless_repr_is_shown_in_short():
    given = outcome("x = [1]\nfor _ in range(12): x = [x] * 9\nx")

    assert not given.is_error and given.text.startswith("[[[")


def test_a_team_file_can_name_it(tmp_path):
    (tmp_path / "team.yaml").write_text(
        "agents:\n- name: A\n  tools: [groupchat.sandbox:run_python]\n"
    )

    assert GroupChat.from_file(tmp_path / "team.yaml").agents[0].tools[0].name == "run_python"


def test_the_examples_auditor_finds_the_wrong_total_by_computing_it(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["check_totals.py"])

    runpy.run_path(str(Path(__file__).parents[2] / "examples/check_totals.py"), run_name="__main__")

    assert "| Total | 18,350 |" in capsys.readouterr().out
