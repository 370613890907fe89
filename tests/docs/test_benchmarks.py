"""The benchmarks' figures that are counts, and so the same on every computer."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.slow


def benchmark(name):
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / name)))


@pytest.mark.parametrize(
    ("setup", "turns", "most"),
    [
        ("Default view", 12, 1.1),
        ("Default view", 30, 1.1),
        pytest.param(
            "`LatestDraft()`, `Approved()`",
            12,
            0.55,
            marks=pytest.mark.xfail(reason="0.556: this Writer is invited to edit, and never does"),
        ),
        ("`LatestDraft()`, `Approved()`", 30, 0.25),
    ],
)
def test_a_view_sends_at_most_its_share_of_a_bare_loops_tokens(setup, turns, most):
    tokens = benchmark("tokens.py")

    assert tokens.revise(setup, turns).tokens <= most * tokens.bare(turns).tokens


@pytest.mark.parametrize("turns", [12, 300])
def test_the_selector_costs_at_most_400_tokens_a_turn(turns):
    assert 0 < benchmark("tokens.py").selector_tokens(turns) <= 400


def test_fallback_finishes_99_percent_of_chats_that_one_flaky_server_does_not():
    fallback = benchmark("fallback.py")

    (alone, _), (together, _) = fallback.finished(False), fallback.finished(True)

    assert alone < 198 <= together
