"""The example that compares six teams."""

import runpy
import sys
from pathlib import Path

import pytest
from wire.server import KEY, FakeServer

EXAMPLE = Path(__file__).parents[2] / "examples/six_teams.py"


@pytest.fixture
def server(monkeypatch):
    def script(request):
        return "A short notice." if "You are Writer" in str(request.body) else "APPROVED"

    with FakeServer(script) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


def test_six_teams_are_compared_and_paid_for_once(server, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, "openai:gpt-6-luna"])

    runpy.run_path(str(EXAMPLE))
    first, calls = capsys.readouterr().out, len(server.requests)
    runpy.run_path(str(EXAMPLE))

    assert "6 teams on 5 tasks" in first and "termination=Approved(" in first
    assert f"Paid for 0 of {calls} calls" in capsys.readouterr().out
    assert len(server.requests) == calls
    assert "Quality against cost" in (tmp_path / "report.html").read_text()
