"""A report replaces only a report."""

import pytest
from click.testing import CliRunner
from wire.server import FakeServer

from groupchat import Agent, ConfigError, GroupChat, backtest
from groupchat._cli import _state, main
from groupchat.evaluation import Report, evaluate
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel


@pytest.mark.parametrize("suffix", ["html", "json", "csv"])
def test_a_report_is_saved_again_but_replaces_no_other_file(tmp_path, suffix):
    chat = GroupChat([Agent("Writer")], model=ScriptedModel(["Hi."]), termination=MaxTurns(1))
    report = evaluate(chat, ["Greet."])
    for _ in range(2):
        report.save(tmp_path / f"report.{suffix}")
    (tasks := tmp_path / f"tasks.{suffix}").write_text("task\nGreet.\n")
    with pytest.raises(ConfigError, match="left as it is"):
        report.save(tasks)
    assert tasks.read_text() == "task\nGreet.\n"


def test_an_evaluation_without_save_keeps_its_runs(tmp_path, monkeypatch, state_folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_state, "MAX_EVALUATIONS", 1)
    (tmp_path / "team.yaml").write_text("agents: [name: Writer]\ntermination: {max_turns: 1}\n")
    (tmp_path / "tasks.jsonl").write_text('{"task": "Greet."}\n')
    command = ["eval", "team.yaml", "tasks.jsonl", "--model", "openai:fake"]
    with FakeServer(["Hi."] * 3) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
        *_, second = (CliRunner().invoke(main, command) for _ in range(2))
        (kept,) = state_folder.glob("evaluations/*")
        assert str(kept) in second.stderr
        assert CliRunner().invoke(main, [*command, "--save", str(kept)]).exit_code == 0
        assert len(server.requests) == 2


def test_what_is_saved_under_a_tilde_is_read_by_the_same_path(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    chat = GroupChat([Agent("Writer")], model=ScriptedModel(["Hi."]), termination=MaxTurns(1))
    report = evaluate(chat, ["Greet."], save="~/runs")
    report.save("~/report.json")

    assert Report.load("~/report.json").results == report.results
    assert [row.task for row in backtest(MaxTurns(1), "~/runs")] == ["Greet."]
