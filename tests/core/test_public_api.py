"""What is public keeps working, so it changes only on purpose."""

import subprocess
import sys

import public_api
import pytest


def test_the_public_names_and_signatures_are_the_recorded_ones():
    pytest.importorskip("temporalio")
    pytest.importorskip("opentelemetry")

    recorded = public_api.RECORDED.read_text("utf-8")

    assert public_api.listing() == recorded, "If this is meant, run: python tests/public_api.py"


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
