"""`Stalled` fires on chats that circle, and never on ones that get on."""

import random

import pytest
from teams import NAMES, team

from groupchat import Transcript, backtest
from groupchat.strategies import Approved, MaxTurns, ParallelReview, Stalled

RULE = Approved() | Stalled() | MaxTurns(90)


def review(repeated=(), new=()):
    lines = [f"MUST P{number}: Still." for number in repeated] + [f"MUST: {text}" for text in new]
    return "\n".join([*lines, "REVISE"]) if lines else "APPROVED"


def script_of(seed, rounds, closes, raises):
    """Two reviewers open with 12 points. In each round they close and raise as many as told."""
    rng, count = random.Random(seed), 12
    points = {1: [*range(1, 7)], 2: [*range(7, 13)]}
    script = [
        "Version 0.",
        *(review(new=[f"Figure {n} is off." for n in points[at]]) for at in (1, 2)),
    ]
    for number in range(1, rounds + 1):
        script.append(f"Version {number}.")
        every = [*points[1], *points[2]]
        closed, raiser = rng.sample(every, min(len(every), closes(number))), rng.choice([1, 2])
        for at in (1, 2):
            new = [*range(count + 1, count + 1 + (raises(number) if at == raiser and every else 0))]
            points[at], count = [n for n in points[at] if n not in closed], count + len(new)
            script.append(review(points[at], [f"Figure {n} is off." for n in new]))
            points[at] += new
    return script


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("closes", "raises"),
    [
        (lambda n: 1, lambda n: 0),
        (lambda n: n % 2, lambda n: 0),
        (lambda n: 2, lambda n: 1 if n < 10 else 0),
        (lambda n: 1 + (n % 4 == 0), lambda n: 1 if n < 16 else 0),
    ],
    ids=["one a round", "one in two rounds", "two for one", "a gain in four rounds"],
)
def test_it_never_fires_while_the_open_points_fall_however_slowly(seed, closes, raises):
    selection = ParallelReview() if seed % 2 else None

    result = team(script_of(seed, 28, closes, raises), selection=selection, termination=RULE).run(
        "Write."
    )

    assert result.stop.reason == "approved"


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("closes", "raises", "rounds", "words"),
    [(0, 0, 2, "closed no must-fix"), (0, 1, 2, "closed no must-fix"), (2, 2, 4, "as fast as")],
)
def test_it_fires_within_its_rounds_on_a_chat_that_circles(seed, closes, raises, rounds, words):
    script = script_of(
        seed, 8, lambda n: 1 if n == 1 else closes, lambda n: 0 if n == 1 else raises
    )

    result = team(script, termination=RULE).run("Write.")

    assert (result.stop.reason, result.stop.status, len(result.turns)) == (
        "stalled",
        "limit",
        6 + 3 * rounds,
    )
    assert words in result.stop.detail and "still to fix" in result.stop.detail


def test_it_reads_reviews_in_prose_too_and_can_be_backtested():
    script = ["One.", *["The price is missing.\nREVISE", "APPROVED", "UNCHANGED"] * 4]
    recorded = team(script, termination=MaxTurns(12)).run("Write.")

    assert backtest(Stalled(), [recorded])[0].turn == 8
    assert backtest(Stalled(3), [recorded])[0].turn == 11


LONGER = 'MUST: "30 days" is too short for audits.\nREVISE'
SHORTER = 'MUST: "90 days" is too long for privacy.\nREVISE'


@pytest.mark.parametrize("extra", ["", " Take {}."], ids=["the same draft", "other text changes"])
def test_two_reviewers_who_pull_one_passage_back_and_forth_are_both_quoted(extra):
    script = [f"Kept 30 days.{extra.format(1)}", LONGER, "APPROVED"]
    script += [f"Kept 90 days.{extra.format(2)}", "APPROVED", SHORTER]
    script += [f"Kept 30 days.{extra.format(3)}", LONGER]
    chat = team(script, termination=RULE)

    stalled = chat.run("Write.")
    settled = team(["Kept 60 days.", "APPROVED", "APPROVED"], termination=RULE).run(
        "Say 60.", resume=stalled
    )

    assert stalled.stop.reason == "stalled"
    for words in (
        "Reviewer says (P1)",
        "too short for audits",
        "RiskAuditor says (P2)",
        "too long for privacy",
    ):
        assert words in stalled.stop.detail
    assert (settled.stop.reason, settled.output) == ("approved", "Kept 60 days.")
    assert (
        team([], NAMES, termination=RULE).run(resume=Transcript(stalled.events[:-1])).stop
        == stalled.stop
    )


def test_sending_the_same_draft_again_is_no_return_to_an_earlier_version():
    script = ["One.", "REVISE", "APPROVED", "One.", "APPROVED"]

    assert team(script, termination=RULE).run("Write.").stop.reason == "approved"
