"""Edits, points, versions and the best version, in every view."""

import io
import json
import re

import pytest
from chromium import browser_page
from cli.test_cli import groupchat
from documents import policy
from teams import NAMES, team

from groupchat import ConfigError, Delta, Notice, Pick, Start, Stop, evaluate
from groupchat._core._record import Record
from groupchat._render._live import replay_to
from groupchat._render._streams import Streams
from groupchat.strategies import Consensus, MaxTurns

from .test_html import HOSTILE, Parsed, assert_inactive, drafts, marked
from .test_showing_drafts import Screen

FIRST = f"Backups are 100% safe.\n\n{policy(400)}\n\nLogs stay for 90 days."
SECOND = FIRST.replace("100% safe", "encrypted")
SCRIPT = [
    FIRST,
    'MUST: "100% safe" has no source.\nREVISE',
    "MUST: Add a date.\nREVISE",
    "<edit><old>100% safe</old><new>encrypted</new></edit>\nNo more overclaim.",
    "APPROVED",
    "MUST: 90 days is too long.\nREVISE",
    "<edit><old>for 90 days.</old><new>for ever.</new></edit>\nSimpler now.",
    "MUST: For ever is unlawful.\nREVISE",
    "MUST: For ever is worse.\nREVISE",
]


def chat():
    return team(SCRIPT, termination=Consensus() | MaxTurns(9))


@pytest.fixture(scope="module")
def result():
    return chat().run("Write the policy.")


@pytest.fixture
def saved(result, tmp_path):
    result.save(tmp_path / "chat.jsonl")
    return str(tmp_path / "chat.jsonl")


def test_a_revision_shows_its_note_and_its_change_but_not_the_whole_text(saved, result):
    shown, html = groupchat("show", saved).stdout, result.to_html()

    assert "Version 2, by 1 edit: 1 word added, 2 removed" in shown
    assert "Backups are [-100% safe.-]{+encrypted.+}\n" in shown
    assert (marked("del", html), marked("ins", html)) == (
        ["100% safe.", "90 days."],
        ["encrypted.", "ever."],
    )
    for view in (shown, html):
        assert "No more overclaim." in view
        assert view.count("4. Backups") == 2  # The first version, and the output.


def test_the_live_display_is_what_show_prints(saved, capsys):
    chat().run("Write the policy.", show=True)
    assert capsys.readouterr().out == groupchat("show", saved).stdout


@pytest.mark.parametrize("no_colour, expected", [("", "\x1b[4;32mever."), ("1", "{+ever.+}")])
def test_a_terminal_marks_a_change_with_or_without_colour(result, monkeypatch, no_colour, expected):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_colour)
    replay_to(result.events, screen := Screen())
    assert expected in screen.getvalue()


def test_a_long_draft_sent_whole_is_shown_as_its_change_unless_it_is_a_rewrite():
    for after, whole in ((SECOND, False), ("Nothing is as it was. " * 80, True)):
        replay_to(drafts(FIRST, after).events, out := io.StringIO())
        assert (after in out.getvalue().partition("== Document")[0]) == whole


def test_every_view_says_what_became_of_each_point(saved, result):
    shown, page = groupchat("show", saved).stdout, Parsed(result.to_html()).text
    data = json.loads(groupchat("show", saved, "--json").stdout)

    assert 'P1 [fixed] Reviewer on version 1, must fix: "100% safe" has no source.' in shown
    assert "P4 open Reviewer on version 3, must fixFor ever is unlawful." in page
    for view in (shown, page):
        assert "Fixed: P1." in view and "New: P4." in view and "Add a date." in view
    assert data["points"] == result.to_rows()
    assert [(row["id"], row["status"]) for row in data["points"]] == [
        (point.id, point.status) for point in result.points
    ]


def test_every_view_gives_the_best_version_and_says_which_it_is(saved, result):
    shown, page = groupchat("show", saved).stdout, Parsed(result.to_html()).text
    data = json.loads(groupchat("show", saved, "--json").stdout)
    alone, which = groupchat("show", saved, "--document"), "version 2 of 3, not the last"

    assert f"== Document ({which})\n{SECOND}\n" in shown
    assert re.search(r"2 \[output\] Writer, \d+ words: approved by Reviewer; sent back by R", shown)
    assert "Logs stay for 90 days." in page.partition(which)[2]
    assert (alone.stdout, alone.stderr) == (f"{SECOND}\n", f"The document is {which}.\n")
    assert (data["output_version"], data["note"]) == (2, "No more overclaim.")
    assert [row["is_output"] for row in data["versions"]] == [False, True, False]


def test_a_view_says_why_a_cost_is_unknown(saved, result):
    for view in (groupchat("show", saved).stdout, Parsed(result.to_html()).text):
        assert "scripted" in view.rpartition("Total")[2]


def test_an_evaluation_counts_open_and_closed_points(result):
    (row,) = evaluate({"team": chat()}, ["Write the policy."]).results
    still = sum(point.status == "open" for point in result.points)
    assert still and (row.open_points, row.closed_points) == (still, len(result.points) - still)


def test_a_diff_is_from_the_first_version_to_the_output_unless_told_otherwise(result):
    diff = result.diff()

    assert (diff.before.number, diff.after.number, diff.added, diff.removed) == (1, 2, 1, 2)
    assert str(diff) == (
        "Version 1 to version 2: 1 word added, 2 removed\n\n"
        "Backups are [-100% safe.-]{+encrypted.+}"
    )
    assert result.diff(3, result.versions[1]) == result.diff(3)
    assert marked("ins", result.diff(3)._repr_html_()) == ["90 days."]
    assert str(result.diff(2, 2)).endswith(": no change")
    assert str(drafts("a b", "a\n  b").diff()).endswith(": only the spacing changed")


@pytest.mark.parametrize("number", [0, 4, -1, True, "1"])
def test_a_diff_names_the_versions_that_there_are(result, number):
    with pytest.raises(ConfigError, match="from 1 to 3"):
        result.diff(number)


def test_an_output_that_is_no_version_is_said_to_be_none():
    result = team(["One."], termination=lambda state: Stop("mine", output="Two.")).run("Go.")
    assert str(result.diff()).startswith("Version 1 to the output: 1 word added")
    assert "not one of the versions" in result.to_html()


@pytest.mark.parametrize("text", [*HOSTILE, "\x1b[2J {0} {x}"])
def test_changes_and_points_stay_text(text):
    script = ["One.", f"MUST: {text}\nREVISE", f"<draft>Two\n{text}\n</draft>"]
    result = team(script, NAMES[:2], termination=MaxTurns(3)).run("Go.")
    assert result.points and len(result.versions) == 2
    assert_inactive(result._repr_html_() + result.diff()._repr_html_().partition("</style>")[2])
    assert "\x1b" not in str(result.diff())


def test_a_reply_starts_again_after_its_edits_failed():
    record = Record([Start("id", ("Writer",), ("Writer",)), Pick("Writer")])
    streams = Streams(record)
    for item in (
        Delta("Writer", "Old."),
        Notice("edit_failed", "", "Writer"),
        Delta("Writer", "N"),
    ):
        streams.take(item)
    assert streams.texts == {"Writer": "N"}


def test_a_long_list_keeps_the_output_and_says_what_it_leaves_out():
    long = drafts(*(f"Text {n}." for n in range(40)))
    assert "10 earlier versions not listed" in long._repr_html_()
    assert long.to_html().count('class="gc-row"') == 40


@pytest.mark.slow
def test_on_a_phone_no_text_is_in_a_scroller_and_the_chart_needs_no_style_sheet(result):
    scrollers = """[...document.querySelectorAll(".gc-text, .gc-scroll")].filter((one) =>
        one.scrollHeight > one.clientHeight + 1 || one.scrollWidth > one.clientWidth + 1).length"""
    with browser_page(viewport={"width": 360, "height": 700}) as page:
        page.set_content(result.to_html())
        assert page.evaluate(scrollers) == 0
        page.set_content(re.sub("(?s)<style>.*?</style>", "", result._repr_html_()))
        bars = [bar.bounding_box() for bar in page.locator(".gc-bar").all()]
        assert len(bars) == 9 and 0 < bars[0]["width"] < bars[-1]["width"] and bars[0]["height"]
