import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")

from groupchat import Transcript

pytestmark = pytest.mark.slow

# Task N is held for ever at turn N % 6 + 1, unless the file `go` is there.
MODEL = """
import asyncio, pathlib, re
from groupchat.testing import ScriptedModel

async def play(request):
    history = str(request.messages)
    task = int(re.search(r"Task (\\d+)", history)[1])
    turn = max(map(int, re.findall(r"Turn (\\d)", history)), default=0) + 1
    if turn > task % 6 and not pathlib.Path("go").exists():
        print("held", flush=True)
        await asyncio.Event().wait()
    with open("answered", "a") as file:
        file.write(f"{task} {turn}\\n")
    return f"Turn {turn}"

model = ScriptedModel(play)
"""
TEAM = """
model: {python: "slow.py:model"}
agents: [{name: A}, {name: B}]
drafter: []
termination: {rounds: 3}
"""


@contextmanager
def served(folder):
    command = [
        sys.executable,
        "-m",
        "groupchat",
        "serve",
        "team.yaml",
        "--port=0",
        "--max-chats=50",
    ]
    environment = {k: v for k, v in os.environ.items() if k != "GROUPCHAT_TOKEN"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as server:
        try:
            link = next(line for line in server.stderr if line.startswith("Open ")).split()[1]
            address, token = link.split("#token=")
            assert address.startswith("http://127.0.0.1:")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(base_url=f"{address}api/", headers=headers, timeout=60) as client:
                yield server, client
        finally:
            server.kill()


def test_fifty_chats_outlive_a_kill_with_no_turn_lost_or_repeated(tmp_path):
    (tmp_path / "slow.py").write_text(MODEL)
    (tmp_path / "team.yaml").write_text(TEAM)
    with served(tmp_path) as (server, client):
        bodies = [{"team": "team", "task": f"Task {number}"} for number in range(50)]
        ids = [client.post("chats", json=body).json()["id"] for body in bodies]
        assert [server.stdout.readline() for _ in ids] == ["held\n"] * 50
    (tmp_path / "go").touch()
    with served(tmp_path) as (server, client):
        for id in ids:
            chat = {"state": "running", "changes": ""}
            while chat["state"] == "running":
                chat = client.get(f"chats/{id}", params={"changes": chat["changes"]}).json()
        assert client.get("chats", params={"state": "done"}).json()["count"] == 50
        server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate()[1]
    for id in ids:
        turns = Transcript.load(tmp_path / "chats" / f"{id}.jsonl").turns
        assert [turn.text for turn in turns] == [f"Turn {number}" for number in range(1, 7)]
    answered = (tmp_path / "answered").read_text().splitlines()
    assert len(answered) == len(set(answered)) == 300
