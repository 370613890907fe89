"""The notebooks, and chats in a cell, in a real kernel."""

import re
from pathlib import Path

import pytest

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
manager = pytest.importorskip("jupyter_client.manager")

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
SET_UP = """
import asyncio
from groupchat import *
from groupchat.strategies import *
from groupchat.testing import ScriptedModel

def team(script, reviewer=Agent("Reviewer")):
    agents = [Agent("Writer"), reviewer]
    return GroupChat(agents, model=ScriptedModel(script), termination=Approved(times=1))

async def stalls(request):
    if "Draft." not in request.messages[-1].text:
        return "Draft."
    request.on_text("Half a review")
    await asyncio.sleep(60)
"""


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_committed_with_its_outputs_and_no_local_path(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]

    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any(cell.outputs for cell in code)
    assert not re.search(r"/(home|root|tmp|work|Users)/", path.read_text(encoding="utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_with_no_key(path, tmp_path):
    notebook = nbformat.read(path, 4)

    nbclient.NotebookClient(notebook, timeout=120).execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("text/html" in output.get("data", {}) for output in outputs)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


@pytest.fixture(scope="module")
def cell():
    """Runs code in one kernel, and gives the (type, content) of each message that it sends."""
    kernel, client = manager.start_new_kernel(kernel_name="python3")

    def run(code, interrupt_at=None, typed=None):
        sent = []

        def receive(message):
            nonlocal interrupt_at
            sent.append((message["msg_type"], message["content"]))
            if interrupt_at and interrupt_at in str(message["content"].get("data")):
                interrupt_at = None
                kernel.interrupt_kernel()

        client.execute_interactive(
            code, timeout=60, output_hook=receive, stdin_hook=lambda _: client.input(typed)
        )
        return sent

    try:
        run(SET_UP)
        yield run
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def printed(sent):
    assert [content for kind, content in sent if kind == "error"] == []
    return "".join(content["text"] for kind, content in sent if kind == "stream")


def views(sent):
    return [(kind, content["data"]["text/html"]) for kind, content in sent if "display" in kind]


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "result = chat.run('Go.', show=True)",
        "result = await chat.arun('Go.', show=True)",
        "for item in (stream := chat.stream('Go.', show=True)): pass\nresult = stream.transcript",
    ],
    ids=["run", "arun", "stream"],
)
def test_every_way_to_run_works_in_a_cell_and_updates_one_output(cell, call):
    for _ in range(2):  # The second cell's output must not land in the first.
        sent = cell(f"chat = team(['Draft.', 'APPROVED'])\n{call}\nprint(result.stop.reason)")

        assert printed(sent) == "approved\n"
        assert [kind for kind, _ in views(sent)].count("display_data") == 1
        assert "approved by Reviewer" in views(sent)[-1][1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "team(stalls).run('Go.', show=True)",
        "await team(stalls).arun('Go.', show=True)",
        "list(team(stalls).stream('Go.', show=True))",
    ],
    ids=["run", "arun", "stream"],
)
def test_interrupting_the_kernel_keeps_the_finished_turns(cell, call):
    sent = cell(
        f"try:\n    {call}\nexcept (KeyboardInterrupt, asyncio.CancelledError) as error:\n"
        "    print([turn.text for turn in error.transcript.turns], error.transcript.stop.status)",
        interrupt_at="Half a review",
    )

    assert printed(sent) == "['Draft.'] cancelled\n"
    last = views(sent)[-1][1]
    assert "Cancelled" in last and "Draft." in last and "Half a review" not in last


@pytest.mark.slow
def test_an_uncaught_interrupt_leaves_the_transcript_within_reach(cell):
    cell("result = team(stalls).run('Go.', show=True)", interrupt_at="Half a review")
    assert printed(cell("import sys; print(sys.last_value.transcript.output)")) == "Draft.\n"


@pytest.mark.slow
def test_a_person_can_answer_at_the_cell(cell):
    code = (
        "print(team(['Draft.'], Human('Editor', Human.console)).run('Go.', show=True).stop.reason)"
    )
    assert printed(cell(code, typed="APPROVED")).endswith("approved\n")
