"""Our side of the cost benchmark, against the bills that AutoGen ran up in it."""

import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def test_five_rounds_meet_their_targets_and_their_estimate(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setattr(sys, "path", [*sys.path])  # The script adds to it.
    cost = SimpleNamespace(**runpy.run_path(str(BENCHMARKS / "cost.py")))
    kept = json.loads((BENCHMARKS / "cost.json").read_text("utf-8"))["autogen"][cost.MAIN]

    with cost.serving() as server:
        chats = cost.play(server, cost.on_groupchat, cost.MAIN)
        estimate = cost.estimated(server, cost.MAIN)

    ours = cost.bill(*chats)
    assert ours.calls == kept["calls"]
    for ratio, most in zip(cost.ratios(ours, type(ours)(**kept)), cost.TARGETS, strict=True):
        assert ratio <= most
    assert estimate.cost * 1e6 == pytest.approx(ours.money / len(chats), rel=0.1)
