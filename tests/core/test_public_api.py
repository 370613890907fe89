"""What is public keeps working, so it changes only on purpose: `make docs` records a change."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def api():
    pytest.importorskip("temporalio")
    pytest.importorskip("opentelemetry")
    return runpy.run_path(str(ROOT / "docs/make_api.py"))


def test_the_public_names_and_signatures_are_the_recorded_ones(api):
    assert api["listing"]() == (ROOT / "tests/data/public-api.txt").read_text("utf-8")


def test_the_reference_is_current(api):
    assert api["reference"]() == (ROOT / "docs/api.md").read_text("utf-8")


def test_importing_the_package_loads_no_leaf_sdk_or_heavy_library():
    program = "import sys, groupchat; print(*sys.modules)"

    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )

    modules = set(loaded.stdout.split())
    leaves = {"_cli", "_memory", "_teamfile", "evaluation", "models", "otel", "temporal"}
    libraries = {"anthropic", "markdown_it", "openai", "pydantic", "rich", "tiktoken", "yaml"}
    assert "groupchat._engine._loop" in modules
    assert not modules & {"groupchat_strategies", *libraries, *(f"groupchat.{n}" for n in leaves)}
