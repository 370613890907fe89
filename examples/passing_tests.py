"""A Coder's module must pass its tests before a Reviewer is paid to read it.

python examples/passing_tests.py [--model openai:gpt-6-luna]

With --model, this runs what that model writes, on this computer and with no sandbox.
"""

import argparse
import subprocess
import sys

from groupchat import Agent, Check, GroupChat
from groupchat.strategies import Approved, MaxTurns
from groupchat.testing import ScriptedModel

TESTS = 'assert slug("Hello, World!") == "hello-world", slug("Hello, World!")'
SCRIPT = [
    'Here is the file:\n```python\ndef slug(s):\n    return s.lower().replace(" ", "-")\n```',
    '<edit><old>s.lower()</old><new>s.lower().replace(",", "").strip("!")</new></edit>',
    "APPROVED",
]


def run_tests(code):
    # With an empty environment, so that the code is not handed your keys.
    command = [sys.executable, "-c", f"{code}\n{TESTS}"]
    done = subprocess.run(command, env={}, capture_output=True, text=True, timeout=20)
    assert done.returncode == 0, done.stderr


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model")
model = parser.parse_args().model
if not model:
    print("These replies are scripted. Pass --model for a real model.")

chat = GroupChat(
    [Agent("Coder", "Write the Python module."), Check("Tests", run_tests), Agent("Reviewer")],
    model=model or ScriptedModel(SCRIPT),
    termination=Approved(times=1) | MaxTurns(12),
)
chat.run(f"Write slug(), so that this passes:\n{TESTS}", show=True)
