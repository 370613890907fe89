"""The examples of a score, a vote and a test run do their jobs."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("best_draft.py", ["Best: Nightly backups: never lose a day's work."]),
        ("vote.py", ["2 for ship, 1 for wait", "Decision: ship"]),
        ("passing_tests.py", ["AssertionError: hello,-world!", "approved by Reviewer and Tests"]),
    ],
    ids=["score", "vote", "tests"],
)
def test_an_example_gives_its_result(name, words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    printed = " ".join(capsys.readouterr().out.split())
    assert [one for one in ["scripted", *words] if one not in printed] == []
