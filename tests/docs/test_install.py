"""The package works where users put it: outside the checkout, with no extra."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from wire.server import KEY, FakeServer

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_main_job(source, tmp_path):
    python, pins = tmp_path / "venv/bin/python", ("-c", ROOT / "constraints.txt")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    if source == "wheel":
        run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", tmp_path, ROOT)
        (wheel,) = tmp_path.glob("*.whl")
        run(sys.executable, "-m", "uv", "pip", "install", "--python", python, *pins, wheel)
    else:
        pip = (sys.executable, "-m", "pip", "--python", python)
        run(*pip, "install", "--no-compile", *pins, f"git+{ROOT.as_uri()}")
    (tmp_path / "main.py").write_text((ROOT / "examples/launch_notice.py").read_text())
    (tmp_path / "strategies.py").write_text("raise SystemExit('a user file shadowed the package')")

    with FakeServer(["A short notice.", "APPROVED", "APPROVED"]) as server:
        env = os.environ | {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": KEY}
        printed = run(python, "main.py", "--model", "openai:gpt-6-luna", cwd=tmp_path, env=env)

    assert "approved by Reviewer and RiskAuditor" in printed
    assert "Usage" in run(tmp_path / "venv/bin/groupchat", "--help")
    assert len(list(tmp_path.glob("venv/lib/*/site-packages/groupchat*/py.typed"))) == 2
    keyless = subprocess.run([python, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    assert '".[local]"' in keyless.stderr and "Traceback" not in keyless.stderr
