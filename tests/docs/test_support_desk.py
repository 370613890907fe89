import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from groupchat import Memory, Recall
from groupchat.testing import ScriptedModel, make_state

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "examples/support_desk.py"
example = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def topics(texts):
    return [[text.lower().count(word) for word in ("refund", "parcel")] for text in texts]


def speakers(result):
    return [turn.speaker for turn in result.turns]


def recalled(result):
    return [text for event in result.events if isinstance(event, Recall) for text in event.texts]


def test_the_demo_routes_arbitrates_escalates_and_remembers(tmp_path):
    results = example.demo(tmp_path / "memory.db", embedder=topics)

    assert [speakers(result) for result in results] == [
        ["Shipping", "Policy"],
        ["Billing", "Policy", "Arbiter"],
        ["Supervisor"],
        ["Shipping", "Policy"],
    ]
    assert {result.stop.status for result in results} == {"done"}
    assert "store credit" in results[1].output
    assert results[2].usage.total_tokens == 0
    assert recalled(results[3]) == ["Parcels should go to the side door."]


def test_one_customer_is_not_recalled_to_another(tmp_path):
    Memory(tmp_path / "memory.db", namespace="1001").add("Parcels should go to the side door.")
    other = Memory(tmp_path / "memory.db", namespace="1002")
    chat = example.desk(ScriptedModel(["On its way.", "APPROVED"]), other, topics)

    assert recalled(chat.run("Where is my parcel?")) == []


def test_an_off_topic_request_goes_to_reception(tmp_path):
    model = ScriptedModel(["I can help with orders.", "APPROVED"])
    chat = example.desk(model, Memory(tmp_path / "memory.db"), topics)

    assert speakers(chat.run("Tell me a joke.")) == ["Reception", "Policy"]


@pytest.mark.parametrize(
    ("request_text", "large"),
    [
        ("Refund my $1,250.50, please.", True),
        ("I want my 1.200,00 € back", True),
        ("REFUND 200 dollars", True),
        ("Refund $199.99 on order 48213.", False),
        ("Does the $900 alarm need Wi-Fi?", False),
    ],
)
def test_a_refund_is_large_by_its_sum(request_text, large):
    assert example.large_refund(make_state(task=request_text)) is large


def test_the_routing_benchmark_measures_this_desk():
    data = json.loads((ROOT / "benchmarks/data/routing_held_out.json").read_text("utf-8"))

    assert data["teams"][0]["agents"] == example.DESKS


@pytest.mark.slow
def test_the_script_runs_with_no_key_on_the_real_embedder(tmp_path, monkeypatch):
    pytest.importorskip("fastembed")
    monkeypatch.delenv("GROUPCHAT_MODEL", raising=False)

    shown = subprocess.check_output([sys.executable, SCRIPT], cwd=tmp_path, text=True)

    routed = [line.split()[1] for line in shown.splitlines() if "nearest description" in line]
    assert routed == ["Shipping", "Billing", "Shipping"]
    assert "replies are scripted" in shown
    assert "recalls ['Parcels should go to the side door.']" in shown
    assert not list(tmp_path.iterdir())
