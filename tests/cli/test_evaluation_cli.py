"""`groupchat eval`."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from groupchat._cli import main
from groupchat.testing import ScriptedModel

SOLO = "model: local\nagents:\n  - name: Writer\ntermination:\n  - rounds: 1\n"
TEAM = """model: local
agents:
  - name: Writer
  - name: Reviewer
termination:
  - approved: {times: 1}
"""


def script(request):
    task = request.messages[0].text
    if "You judge" in request.system:
        return "YES"
    if "Review the latest" in request.system:
        return "APPROVED"
    return RuntimeError("down") if "Break" in task else f"# Summary\n{task}"


@pytest.fixture
def model(tmp_path, monkeypatch):
    model = ScriptedModel(script)
    monkeypatch.setattr("groupchat.models._resolve.resolve", lambda _: model)
    monkeypatch.chdir(tmp_path)
    Path("solo.yaml").write_text(SOLO)
    Path("team.yaml").write_text(TEAM)
    Path("tasks.csv").write_text("task,contains\nOne.,one\nTwo.,three\n")
    return model


def run(words):
    return CliRunner().invoke(main, ["eval", *words.split()], catch_exceptions=False)


def test_eval_prints_the_comparison_and_writes_each_report(model):
    result = run("solo.yaml team.yaml tasks.csv --report out/r.html --report r.csv --report r.json")

    assert result.exit_code == 0
    assert "team minus solo" in result.stdout
    assert "<svg" in Path("out/r.html").read_text("utf-8")
    assert json.loads(Path("r.json").read_text())["differences"]["team"]["turns"]["mean"] == 1
    assert Path("r.csv").read_text("utf-8").count('"approved"') == 2


def test_checks_are_functions_sections_and_judges(model):
    Path("mine.py").write_text("def long(result):\n    return len(result.output) > 99\n")

    result = run("solo.yaml tasks.csv --check mine.py:long --section Summary --judge Good? --json")

    scores = json.loads(result.stdout)["results"][0]["scores"]
    assert scores == {"contains": 1, "long": 0, "Good?": 1, "has Summary": 1}


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        ("--fail-under 50%", 0, ""),
        ("--fail-under approved=1 --fail-under contains=0.5", 0, ""),
        ("--fail-under 0.8", 1, "team: passed is 50.0%, below 80.0%"),
        ("--token-budget 10 --fail-under 0", 3, "The budget ran out"),
    ],
)
def test_the_exit_code_is_for_ci(model, options, code, said):
    result = run(f"team.yaml tasks.csv {options}")

    assert result.exit_code == code and said in result.stderr


def test_a_failed_run_fails_the_command_once_the_rest_have_run(model):
    Path("tasks.csv").write_text("task\nBreak.\nTwo.\n")

    result = run("solo.yaml tasks.csv --json")

    assert result.exit_code == 1
    assert [row["status"] for row in json.loads(result.stdout)["results"]] == ["error", "done"]


def test_the_same_command_resumes(model):
    first, again = (run("solo.yaml team.yaml tasks.csv --save runs --json") for _ in range(2))

    reports = [json.loads(one.stdout) for one in (first, again)]
    assert [report.pop("paid")["calls"] for report in reports] == [6, 0]
    assert len(model.requests) == 6 and reports[0] == reports[1]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("solo.yaml tasks.csv --fail-under contain=1", "Did you mean 'contains'"),
        ("solo.yaml tasks.csv --fail-under 80", "from 0 to 1"),
        ("solo.yaml tasks.csv --report r.pdf", ".html, .json, .csv"),
        ("solo.yaml tasks.csv --report tasks.csv", "would overwrite"),
        ("solo.yaml tasks.csv --report tasks.csv/r.html", "Cannot write"),
        ("solo.yaml tasks.csv --check nowhere.py:f", "nowhere.py"),
        ("solo.yaml task.csv", "Did you mean tasks.csv"),
        ("solo.yaml team.yaml", "no list of tasks"),
        ("solo.yaml solo.yaml tasks.csv", "given twice"),
    ],
)
def test_a_mistake_costs_nothing(model, words, said):
    result = run(words)

    assert (result.exit_code, model.requests) == (2, [])
    assert said in result.stderr
