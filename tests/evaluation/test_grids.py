"""Many teams in one report: grids, measures, rows, and views that stay legible."""

import json
import re

import pytest

from groupchat import Agent, ConfigError, GroupChat, Reply, Usage, evaluate
from groupchat.evaluation import Report, grid
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel

TASKS = [{"id": f"t{n}", "task": f"Give price {n}.", "contains": ["$9"]} for n in range(3)]


def script(request):
    text = "It is <b>$9</b>." if request.temperature == 0 else "It is cheap."
    return Reply(text, Usage(1_234_000, 567))


CHAT = GroupChat([Agent("Ann"), Agent("Bo")], drafter=(), model=ScriptedModel(script))
LIMITS = {f"at most {n} turns in all": MaxTurns(n) for n in (1, 2, 3)}


def words(result):
    return len(result.output.split())


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    teams = grid(CHAT, termination=LIMITS, temperature=[0, 0.7])
    return evaluate(teams, TASKS, measures=[words], save=tmp_path_factory.mktemp("runs"))


def test_rows_are_flat_with_a_column_for_each_setting_check_and_measure(report, tmp_path):
    rows = report.to_rows()

    assert len({tuple(row) for row in rows}) == 1
    assert all(isinstance(v, str | int | float | None) for row in rows for v in row.values())
    wanted = ("termination", "temperature", "turns", "check: contains", "words")
    assert [rows[3][name] for name in wanted] == ["at most 2 turns in all", 0.7, 2, 0, 3]
    report.save(tmp_path / "report.json")
    assert Report.load(tmp_path / "report.json").to_rows() == json.loads(json.dumps(rows))


def test_a_grid_of_a_function_keeps_its_columns_beside_another_team():
    teams = grid(lambda limit: CHAT.replace(termination=MaxTurns(limit)), limit=[1, 2])

    rows = evaluate({"plain": teams["1"], **teams}, TASKS[:1]).to_rows()

    assert [(row["limit"], row["turns"]) for row in rows] == [(None, 1), (1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"temprature": [0]}, "Did you mean 'temperature'"),
        ({"model": "local"}, "Give a list"),
        ({"temperature": []}, "no value"),
        ({"cue": [lambda _: "A", lambda _: "B"]}, "two values with one label"),
        ({"turns": [1]}, "column 'turns' already"),
        ({"max_tokens": range(1, 2000)}, "The most is 1,000"),
    ],
)
def test_a_mistaken_grid_is_refused(settings, message):
    with pytest.raises(ConfigError, match=message):
        grid(CHAT, **settings)


def test_a_measure_is_reported_and_decides_nothing():
    measures = {"drift": lambda _: -250, "broken": lambda _: "many"}

    report = evaluate(grid(CHAT, termination=LIMITS, temperature=[0]), TASKS, measures=measures)

    assert all(row.passed for row in report.results) and report.checks == ("contains",)
    assert re.search(r"\ndrift +-250 ", str(report))
    assert "The measure 'broken' failed: It returned 'many'" in str(report)


def test_six_teams_fit_80_columns_with_every_figure_whole(report, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    tables = str(report).partition("\nTask ")[0]

    assert max(map(len, tables.splitlines())) <= 80
    totals = re.findall(r"^Total tokens(.*)", tables, re.M)
    assert "".join(totals).split() == [f"{3 * n * 1_234_567:,}" for n in (1, 1, 2, 2, 3, 3)]
    assert all(line.count("(") == line.count(")") for line in tables.splitlines())


def test_the_plot_and_the_overview_mark_the_team_that_no_other_beats(report):
    plot = re.search(r'aria-label="Quality against cost".*?</svg>', report.to_html())[0]

    assert re.findall(r'fill="#\w+"><title>([^:]*)', plot) == ["at most 1 turns in all, 0"]
    assert plot.count("<circle") == 6 and len(re.findall(r" yes$", str(report), re.M)) == 1


def test_a_failed_run_names_its_check_and_leads_to_its_chat(report):
    page, row = report.to_html(), report.results[1]

    assert f"Task t0 by {row.team!r} failed: contains\n  {row.file}" in str(report)
    links = re.findall(r'<b>contains</b>\. <a href="#([\w-]+)"', page)
    assert len(set(links)) == 9
    assert "Give price 2." in page.partition(f'id="{links[-1]}"')[2].partition("Every run")[0]
    assert "<b>$9" not in page
