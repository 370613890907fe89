"""The commands, against `groupchat worker` processes and a scripted provider."""

import json
import signal
import sys
import time

import pytest
from click.testing import CliRunner
from wire.server import KEY, Answer, Error, FakeServer

from groupchat import Transcript
from groupchat._cli import main

from .server import free_port

pytestmark = pytest.mark.temporal

TEAM = """
schema_version: 1
model: openai:usual
agents:
  - {name: Writer, instructions: Write it.}
  - %s
termination: [approved: {times: 1}, max_turns: 4]
"""


def wait_for(text, process):
    deadline = time.monotonic() + 60
    while text not in process.log.read_text():
        assert process.poll() is None and time.monotonic() < deadline, process.log.read_text()
        time.sleep(0.05)


@pytest.fixture
def provider():
    def reply(request):
        asked = json.dumps(request.body)
        if "Fail once." in asked and len(fake.requests) == 1:
            return Error(400, "Out of credit.")
        if "Fail in review." in asked and len(fake.requests) == 2:
            return Error(400, "Out of credit.")
        text = "APPROVED" if "You are Reviewer" in asked else "The draft."
        return Answer(text, delay=0.3 * ("Slowly" in asked) + 600 * ("Never" in asked))

    with FakeServer(reply) as fake:
        yield fake


@pytest.fixture
def where(server, queue, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "news.yaml").write_text(TEAM % "{name: Reviewer}")
    (tmp_path / "sign.yaml").write_text(TEAM % "{name: Editor, human: true, ask: console}")
    return ["--temporal", server.address, "--task-queue", queue]


@pytest.fixture
def groupchat(where):
    """The command in this process, which has no provider key."""
    return lambda *words: CliRunner().invoke(main, [*words, *where], catch_exceptions=False)


@pytest.fixture
def worker(spawn, where, provider, tmp_path):
    def start(*more):
        teams = [tmp_path / "news.yaml", tmp_path / "sign.yaml"]
        command = [sys.executable, "-m", "groupchat", "worker", *teams, *where, *more]
        process = spawn(*command, OPENAI_BASE_URL=f"{provider.url}/v1", OPENAI_API_KEY=KEY)
        wait_for("Serving news, sign", process)
        return process

    return start


def test_run_takes_the_usual_options(groupchat, worker, provider, tmp_path):
    process = worker()
    (tmp_path / "old.md").write_text("An old draft.")
    (tmp_path / "facts.txt").write_text("Backups run nightly.")
    options = ["--draft", "old.md", "--file", "facts.txt", "--model", "openai:other"]

    ran = groupchat("run", "news.yaml", "Write.", *options, "--save", "chat.jsonl")

    assert (ran.exit_code, ran.stdout) == (0, "The draft.\n")
    assert "Reviewer" in ran.stderr
    assert [turn.text for turn in Transcript.load("chat.jsonl").turns] == ["The draft.", "APPROVED"]
    assert [request.body["model"] for request in provider.requests] == ["other", "other"]
    for text in ("An old draft.", "Backups run nightly."):
        assert text in json.dumps(provider.requests[0].body)
    refused = groupchat("run", "news.yaml", "Write.", "--replay", "chat.jsonl")
    assert (refused.exit_code, "--replay works only in one process" in refused.stderr) == (2, True)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0


def test_a_chat_is_answered_and_resumed_by_its_id_or_its_file(groupchat, worker):
    id = groupchat("run", "sign.yaml", "Fail once.", "--detach").stdout.strip()
    worker()

    failed = groupchat("attach", id)
    assert (failed.exit_code, "Out of credit." in failed.stderr) == (1, True)
    assert groupchat("attach", id, "--resume", "--save", "chat.jsonl").exit_code == 4
    assert groupchat("attach", id, "--reject", "--answer", "Shorter.").exit_code == 4

    stale = groupchat("resume", "sign.yaml", "chat.jsonl", "--approve")
    assert (stale.exit_code, "has gone on since this file" in stale.stderr) == (2, True)
    assert groupchat("resume", "sign.yaml", "chat.jsonl").exit_code == 4
    done = groupchat("resume", "sign.yaml", "chat.jsonl", "--approve")
    assert (done.exit_code, done.stdout) == (0, "The draft.\n")

    assert groupchat("attach", id, "--save", "copy.jsonl").exit_code == 0
    assert Transcript.load("copy.jsonl") == Transcript.load("chat.jsonl")
    assert [turn.text for turn in Transcript.load("chat.jsonl").turns[1::2]] == [
        "Shorter.",
        "APPROVED",
    ]


def test_run_waits_for_a_worker_and_ctrl_c_leaves_the_chat_running(
    groupchat, spawn, where, worker, queue, tmp_path
):
    command = ["run", tmp_path / "news.yaml", "Never.", "--id", queue, *where]
    client = spawn(sys.executable, "-m", "groupchat", *command)
    wait_for("No worker has taken team 'news'", client)
    worker()
    wait_for("Never.", client)

    client.send_signal(signal.SIGINT)

    assert client.wait(60) == 130
    assert f"groupchat attach {queue} --temporal" in client.log.read_text()
    assert groupchat("attach", queue, "--resume").stderr.count("is under way") == 1
    cancelled = groupchat("attach", queue, "--cancel", "--json")
    assert (cancelled.exit_code, json.loads(cancelled.stdout)["stop"]["status"]) == (
        130,
        "cancelled",
    )


def test_a_team_file_that_the_worker_does_not_have_is_refused(groupchat, worker, queue, tmp_path):
    worker()
    served = (tmp_path / "news.yaml").read_text()
    (tmp_path / "news.yaml").write_text(served.replace("Write it.", "Write it in French."))
    command = ["run", "news.yaml", "Write.", "--id", queue, "--save", "chat.jsonl"]

    refused = groupchat(*command)
    (tmp_path / "news.yaml").write_text(served)

    assert (refused.exit_code, "Restart the workers" in refused.stderr) == (2, True)
    assert groupchat(*command).exit_code == 0


def test_eval_spreads_tasks_over_workers_and_pays_for_none_twice(
    groupchat, worker, provider, tmp_path
):
    for name in ("one", "two"):
        worker("--max-chats", "1", "--model", f"openai:{name}")
    tasks = [json.dumps({"task": f"Slowly write part {number}."}) for number in range(6)]
    (tmp_path / "tasks.jsonl").write_text("\n".join(tasks))
    command = ["eval", "news.yaml", "tasks.jsonl", "--token-budget", "100000", "--save", "runs"]

    for _ in range(2):
        ran = groupchat(*command, "--fail-under", "approved=1")
        assert ran.exit_code == 0, ran.output

    assert len(provider.requests) == 12
    assert {request.body["model"] for request in provider.requests} == {"one", "two"}


def test_eval_goes_on_with_a_failed_run_from_its_last_turn(groupchat, worker, provider, tmp_path):
    worker()
    (tmp_path / "tasks.csv").write_text("task\nFail in review.\n")
    command = ["eval", "news.yaml", "tasks.csv", "--token-budget", "100000", "--save", "runs"]

    assert [groupchat(*command).exit_code for _ in range(3)] == [1, 0, 0]
    assert len(provider.requests) == 3


@pytest.mark.parametrize("words", [["run", "news.yaml", "Write."], ["worker", "news.yaml"]])
def test_an_unreachable_server_is_a_mistake_in_set_up(where, words):
    ran = CliRunner().invoke(main, [*words, "--temporal", f"127.0.0.1:{free_port()}"])

    assert ran.exit_code == 2
    assert "Cannot reach a Temporal server" in ran.stderr
