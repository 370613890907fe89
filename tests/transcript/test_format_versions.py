"""What an earlier release stored opens whole."""

import shutil
from pathlib import Path

from teams import steady, team

from groupchat import Edit, Transcript
from groupchat.strategies import MaxTurns

DATA = Path(__file__).parents[1] / "data"


def test_the_version_2_sample_opens_with_its_notes_edits_points_and_best_version():
    chat = Transcript.load(DATA / "transcript-v2.jsonl")

    assert (chat.turns[0].note, chat.turns[3].edits) == (
        "Two regions, as asked.",
        (Edit("90 days", "a while"),),
    )
    assert [(point.id, point.quote, point.status) for point in chat.points] == [
        ("P1", "90 days", "open"),
        ("P2", None, "fixed"),
        ("P3", None, "open"),
    ]
    assert chat.output == chat.drafts[0] != chat.drafts[1]


def test_a_journal_of_version_1_is_carried_on_in_place(tmp_path):
    path = shutil.copy(DATA / "transcript-v1.jsonl", tmp_path / "chat.jsonl")
    old = Transcript.load(path)

    result = team(steady, termination=MaxTurns(2)).run("More.", resume=old, journal=path)

    assert Transcript.load(path) == result and result.events[: len(old.events)] == old.events
