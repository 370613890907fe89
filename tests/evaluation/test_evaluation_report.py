"""The report: its figures, its intervals and its formats."""

import csv
import io
import json
import random
import re
import runpy
import sys
from pathlib import Path

import pytest

from groupchat import ConfigError
from groupchat.evaluation import Report, Result
from groupchat.testing import ScriptedModel

EXAMPLES = Path(__file__).parents[2] / "examples"


def report_of(field, **teams):
    """Each team has a list of values for each task, one for each repeat."""
    rows = [
        Result(team, str(task), repeat, "done", "rounds", output="Text.", **{field: value})
        for team, tasks in teams.items()
        for task, values in enumerate(tasks)
        for repeat, value in enumerate(values if isinstance(values, list) else [values], 1)
    ]
    return Report(rows, 0, 0.0, False)


def test_a_paired_interval_matches_the_textbook():
    # Cushny and Peebles's hours of sleep, for which R's t.test gives 0.7001 to 2.4599.
    one = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    two = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]

    found = report_of("seconds", one=one, two=two).compare("two")["seconds"]

    assert (found.mean, found.low, found.high) == pytest.approx((1.58, 0.7001, 2.4599), abs=1e-4)


def test_a_rate_has_wilsons_interval():
    found = report_of("passed", a=[True] * 8 + [False] * 2).teams["a"].measures["passed"]

    assert (found.mean, found.low, found.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


def test_repeats_that_agree_add_no_confidence():
    a, b = [True, False, False, True, False], [True, True, False, True, True]
    once = report_of("passed", a=a, b=b)
    often = report_of("passed", a=[[x] * 20 for x in a], b=[[x] * 20 for x in b])

    assert often.compare("b")["passed"] == once.compare("b")["passed"]
    assert often.teams["b"].measures["passed"] == once.teams["b"].measures["passed"]


def test_a_few_ties_do_not_prove_two_teams_equal_and_one_task_gives_no_interval():
    tied = report_of("passed", a=[True] * 5, b=[True] * 5).compare("b")["passed"]
    single = report_of("passed", a=[False], b=[True])

    assert tied.low < -0.3 and tied.high > 0.3
    assert single.compare("b")["passed"].low is None and "too few tasks" in str(single)


@pytest.mark.slow
@pytest.mark.parametrize(("tasks", "repeats", "gain"), [(8, 1, 0), (30, 1, 0.2), (15, 4, 0.1)])
def test_the_interval_of_a_difference_holds_the_truth_95_times_in_100(tasks, repeats, gain):
    chance, hits = random.Random(1), 0
    for _ in range(400):
        ease = [chance.uniform(0.2, 0.6) for _ in range(tasks)]
        better = [p + gain + chance.uniform(-0.2, 0.2) for p in ease]
        a, b = (
            [[chance.random() < p for _ in range(repeats)] for p in ps] for ps in (ease, better)
        )
        found = report_of("passed", a=a, b=b).compare("b")["passed"]
        hits += found.low <= gain <= found.high

    assert hits >= 0.93 * 400


def test_only_tasks_that_both_teams_finished_are_compared():
    rows = [*report_of("tokens", a=[10, 20, 900], b=[11, 23]).results, Result("b", "2", 1)]

    found = Report(rows, 0, 0, True).compare("b")["tokens"]

    assert (found.mean, found.tasks) == (2, 2)


def test_time_is_given_as_median_and_95th_percentile():
    team = report_of("seconds", a=[*range(1, 20), 500]).teams["a"]

    assert (team.median_seconds, team.p95_seconds) == (10.5, 19)


def test_one_unknown_price_makes_the_cost_unknown():
    report = report_of("cost", a=[0.5, 0.25], b=[0.5, None])

    assert [team.total_cost for team in report.teams.values()] == [0.75, None]
    assert re.search(r"Total cost +\$0.7500 +unknown", str(report))


def test_a_threshold_fails_for_a_low_rate_or_for_unfinished_runs():
    report = report_of("passed", a=[True, False], b=[True, True])
    report.require(0.5)
    report.require(1, team="b")

    with pytest.raises(AssertionError, match=r"^a: passed is 50.0%, below 80.0%\.$"):
        report.require(0.8)
    with pytest.raises(AssertionError, match="b has 1 unfinished run"):
        Report([*report.results, Result("b", "9", 1)], 0, 0, True).require(0.5)
    with pytest.raises(ConfigError, match="Did you mean 'approved'"):
        report.require(0.5, "aproved")
    with pytest.raises(ConfigError, match="from 0 to 1"):
        report.require(80)


NASTY = ["=1+1", " +1", "-1", "@A1", "\t=1", "a;=1", "\x1b]0;x\x07", "<script>", "[/b]", "\ud800"]


@pytest.mark.parametrize("text", NASTY, ids=ascii)
def test_text_stays_text_in_every_format(tmp_path, text):
    rows = [
        Result(team, text, 1, "error", text, text, False, {text: 0}, {text: text}, output=text)
        for team in ("a", text)
    ]
    report = Report(rows, 0, 0, False)
    for suffix in ("csv", "html", "json"):
        report.save(tmp_path / f"r.{suffix}")

    table, page = ((tmp_path / name).read_text("utf-8-sig") for name in ("r.csv", "r.html"))
    cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert "\x1b" not in table + page + str(report)
    assert "<script" not in page + report._repr_html_()
    assert Report.load(tmp_path / "r.json").results == report.results


def test_the_notebook_view_has_a_chart_and_the_differences():
    html = report_of("tokens", a=[10, 20], b=[30, 50])._repr_html_()

    assert "<svg" in html and "b minus a" in html and "+25" in html


def test_a_file_that_is_no_report_is_refused(tmp_path):
    (tmp_path / "r.json").write_text("[]")

    with pytest.raises(ConfigError, match="as a report"):
        Report.load(tmp_path / "r.json")


def test_the_docs_show_the_recorded_report():
    shown = str(Report.load(EXAMPLES / "compare_teams.json"))

    assert shown in (EXAMPLES.parent / "docs/how-to/evaluation.md").read_text()


def test_the_example_compares_both_teams_on_the_whole_set(monkeypatch, tmp_path, capsys):
    def script(request):
        return "Yes.\nAPPROVED" if "APPROVED" in request.system else request.messages[0].text

    monkeypatch.setattr("groupchat.models._resolve.resolve", lambda _: ScriptedModel(script))
    monkeypatch.setattr(sys, "argv", ["compare_teams.py", "--report", str(tmp_path / "r.json")])

    runpy.run_path(str(EXAMPLES / "compare_teams.py"), run_name="__main__")

    teams = json.loads((tmp_path / "r.json").read_text())["teams"]
    assert [team["stops"] for team in teams.values()] == [{"rounds": 30}, {"approved": 30}]
    assert "team minus single" in capsys.readouterr().out
