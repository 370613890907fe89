"""A Coder writes a function, and a Reviewer runs its tests with a tool before giving a verdict.

python examples/code_review.py [--model openai:gpt-6-luna]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from groupchat import Agent, GroupChat, Reply, ToolCall, ToolContext, tool
from groupchat.strategies import Approved, MaxTurns, Stalled
from groupchat.testing import ScriptedModel

TESTS = """\
from solution import slug

assert slug("Hello, World!") == "hello-world", slug("Hello, World!")
assert slug("  two   spaces ") == "two-spaces", slug("  two   spaces ")
print("All tests pass.")
"""


# External, because it runs what a model wrote, and a temporary folder is no sandbox.
@tool(risk="external", timeout=30)
def run_tests(context: ToolContext) -> str:
    """Run the tests on the current draft."""
    fenced = re.search(r"```\w*\n(.*?)```", context.draft or "", re.S)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "solution.py").write_text(
            fenced[1] if fenced else context.draft or "", "utf-8"
        )
        command = [sys.executable, "-c", TESTS]
        # With an empty environment, so that the code is not handed your keys.
        done = subprocess.run(
            command, cwd=folder, env={}, capture_output=True, text=True, timeout=20
        )
    return done.stdout + done.stderr


def ask(call):
    try:
        return input("Run the tests on the code above, on this computer? [y/N] ")
    except EOFError:
        return False


RUN = Reply("", tool_calls=(ToolCall("1", "run_tests", {}),))
DRAFTS = [
    '```python\ndef slug(text):\n    return text.lower().replace(" ", "-")\n```',
    "```python\nimport re\n\ndef slug(text):\n"
    '    return "-".join(re.findall(r"\\w+", text.lower()))\n```',
]


def script(request):
    """Stands in for a model. The tests really run, and the verdict follows their result."""
    last = request.messages[-1]
    if not request.tools:
        return DRAFTS["REVISE" in last.text]
    if last.role != "tool":
        return RUN
    verdict = "APPROVED" if "All tests pass" in last.text else "REVISE"
    return f"{last.text.splitlines()[-1]}\n\n{verdict}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    model = parser.parse_args().model
    if not model:
        print("These replies are scripted. Pass --model for a real model.")
    chat = GroupChat(
        [
            Agent("Coder", "Write the Python module, in one code block."),
            Agent("Reviewer", "Run the tests, then review the code.", tools=[run_tests]),
        ],
        model=model or ScriptedModel(script),
        approver=ask if model else lambda call: True,  # The scripted code is in this file.
        termination=Approved(times=1) | Stalled() | MaxTurns(8),
    )
    chat.run(f"Write solution.py so that these tests pass:\n\n{TESTS}", show=True)
