"""The processes of the speed benchmark, and the peers' environments."""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def python_for(contender, folder):
    """The contender's interpreter. A peer's environment is made on first use, from its pins."""
    pins = HERE / f"{contender}.txt"
    if not pins.exists():
        return sys.executable
    home = folder.resolve() / f".venv-{contender}"
    python, installed = home / "bin" / "python", home / pins.name
    if not installed.exists() or installed.read_text() != pins.read_text():
        print(f"Installing {' '.join(pins.read_text().split())} in {home}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", pins], check=True)
        installed.write_text(pins.read_text())
    return python


class Child:
    """A script that answers each line of JSON with one, and ends with its input."""

    def __init__(self, python, script, *arguments, folder):
        ours = ("OPENAI_", "AZURE_", "OTEL_", "SEMANTICKERNEL_", "PYTHONDONTWRITEBYTECODE")
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(ours) and not name.upper().endswith("_PROXY")
        }
        environment |= {"AUTOGEN_DISABLE_RUNTIME_TRACING": "true", "AZURE_TELEMETRY_DISABLED": "1"}
        self._what = " ".join([script, *arguments])
        self._process = subprocess.Popen(
            [python, HERE / script, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=environment,
        )

    def ask(self, question=None):
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return self.read()

    def read(self):
        if not (line := self._process.stdout.readline()):
            raise SystemExit(f"{self._what} failed; its error is above.")
        return json.loads(line)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            self._process.kill()
        self._process.communicate()
