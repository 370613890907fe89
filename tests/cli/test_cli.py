import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner
from wire.server import Error, FakeServer, Fault

from groupchat import Transcript
from groupchat._cli import main

ROOT = Path(__file__).parents[2]
TEAM = """\
model: openai:fake
agents:
  - {name: Writer, instructions: Write it.}
  - {name: Reviewer, instructions: Check it.}
termination: [approved: 1, max_turns: 4]
"""
CHAT = ["First draft.", "Too dull.\nREVISE", "Second draft.", "APPROVED"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("team.yaml").write_text(TEAM)
    with FakeServer(CHAT) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
        yield server


def groupchat(*arguments, input=None):
    return CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)


def said(path):
    return [turn.text for turn in Transcript.load(path).turns]


def test_the_document_alone_goes_to_standard_output(server):
    result = groupchat("run", "team.yaml", "Write.")
    assert (result.exit_code, result.stdout) == (0, "Second draft.\n")
    assert "Too dull." in result.stderr
    assert os.listdir() == ["team.yaml"]


def test_what_the_teams_own_code_prints_stays_out_of_the_document(server):
    Path("noisy.py").write_text("print('loaded')\ndef rule(state):\n    print('asked')")
    Path("team.yaml").write_text(TEAM.replace("max_turns: 4", "noisy:rule"))
    result = groupchat("run", "team.yaml", "Write.")
    assert result.stdout == "Second draft.\n"
    assert "loaded" in result.stderr and "asked" in result.stderr


def test_a_limit_has_its_own_code_and_still_prints_the_document(server):
    server.script = [*CHAT[:3], "REVISE"]
    result = groupchat("run", "team.yaml", "Write.", "--quiet")
    assert (result.exit_code, result.stdout) == (3, "Second draft.\n")
    assert result.stderr.startswith("Stopped (max_turns)")


@pytest.mark.parametrize("how", [[], ["-"], ["--task-file", "task.txt"], ["--task-file", "-"]])
def test_the_task_may_come_from_a_file_or_standard_input(server, how):
    typed = "\ufeffWrite\r\ncafé.".encode()
    Path("task.txt").write_bytes(typed)
    assert groupchat("run", "team.yaml", *how, input=typed).exit_code == 0
    assert server.requests[0].messages[-1]["content"] == "Write\ncafé."


def test_a_draft_and_files_reach_the_model(server):
    Path("old.md").write_text("The old notice.")
    Path("facts.txt").write_text("It costs $4.")
    groupchat("run", "team.yaml", "Mend.", "--draft", "old.md", "--file", "facts.txt")
    sent = json.dumps(server.requests[0].messages)
    assert "The old notice." in sent and "It costs $4." in sent


def test_with_review_first_a_good_draft_needs_no_drafter(server):
    Path("old.md").write_text("The old notice.")
    server.script = ["APPROVED"]
    result = groupchat("run", "team.yaml", "Check.", "--draft", "old.md", "--review-first")
    assert (result.exit_code, result.stdout, len(server.requests)) == (0, "The old notice.\n", 1)


def test_a_quiet_run_still_says_that_a_section_was_removed(server):
    body = "We keep your records for as long as the law requires, and no longer than that."
    Path("old.md").write_text(f"# Records\n\n{body}\n\n# Refunds\n\nAsk us.")
    server.script = [f"Shorter.\n<draft>\n# Records\n\n{body}\n</draft>", "APPROVED"]
    result = groupchat("run", "team.yaml", "Cut it.", "--draft", "old.md", "--quiet")
    assert result.stdout == f"# Records\n\n{body}\n"
    assert result.stderr.startswith("Warning: Removed") and "Refunds" in result.stderr


def test_model_replaces_every_model_in_the_file(server):
    own = TEAM.replace("Check it.", "Check it., model: 'anthropic:dear'")
    Path("team.yaml").write_text(
        own.replace("max_turns: 4", "stop_if: {question: Q, model: local}")
    )
    server.script = ["Draft.", "NO", "APPROVED"]
    assert groupchat("run", "team.yaml", "Write.", "--model", "openai:cheap").exit_code == 0
    assert [request.body["model"] for request in server.requests] == ["cheap"] * 3


def test_json_has_the_result_and_can_be_read_as_a_chat(server):
    printed = groupchat("run", "team.yaml", "Write.", "--json").stdout
    data = json.loads(printed)
    assert (data["output"], data["stop"]["reason"], data["turns"]) == (
        "Second draft.",
        "approved",
        4,
    )
    assert data["usage"]["total_tokens"] == sum(usage.total_tokens for usage in server.billed)
    Path("chat.json").write_text(printed)
    assert groupchat("show", "chat.json", "--json").stdout == printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "taem.yaml", "Write."], "Did you mean team.yaml?"),
        (["rnu", "team.yaml"], "Did you mean 'run'?"),
        (["run", "team.yaml"], "Standard input is empty"),
        (["run", "team.yaml", "team.yaml"], "--task-file team.yaml"),
        (["run", "team.yaml", "Write.", "--model", "opnai:x"], "Did you mean 'openai'?"),
        (["run", "team.yaml", "Write.", "--draft", "none.md"], "There is no file none.md"),
        (["run", "team.yaml", "Write.", "--save", "."], "--save needs a file"),
        (["run", "team.yaml", "Write.", "--save", "team.yaml/chat.jsonl"], "cannot be written"),
        (["run", "team.yaml", "Write.", "--save", "team.yaml"], "would be lost"),
        (["run", "team.yaml", "Go.", "--save", "a.jsonl", "--model", "anthropic:x"], "API_KEY"),
        (["run", "team.yaml", "Write.", "--detach"], "needs --temporal"),
        (["run", "team.yaml", "Write.", "--review-first"], "--draft"),
        (["resume", "team.yaml", "none.jsonl"], "cannot be read"),
        (["show", "team.yaml"], "not a groupchat transcript"),
        (["backtest", "max_trns: 2", "."], "Did you mean 'max_turns'?"),
        (["init"], "exists already"),
    ],
)
def test_a_mistake_is_explained_and_costs_nothing(server, arguments, cause):
    result = groupchat(*arguments)
    assert (result.exit_code, result.stdout, server.requests) == (2, "", [])
    assert cause in result.stderr
    assert (os.listdir(), Path("team.yaml").read_text()) == (["team.yaml"], TEAM)


def test_a_failed_run_is_saved_and_resumed_without_paying_twice(server):
    server.script = [*CHAT[:2], Error(400, "Out of credit."), *CHAT[2:]]
    failed = groupchat("run", "team.yaml", "Write.", "--save", "out/chat.jsonl")
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert "Out of credit." in failed.stderr and "error.transcript" not in failed.stderr
    assert "groupchat resume team.yaml out/chat.jsonl" in failed.stderr

    resumed = groupchat("resume", "team.yaml", "out/chat.jsonl")

    assert (resumed.exit_code, resumed.stdout) == (0, "Second draft.\n")
    assert (said("out/chat.jsonl"), len(server.requests)) == (CHAT, 5)


def test_a_failed_run_is_kept_even_without_save(server, state_folder):
    server.script = [CHAT[0], Error(400)]
    result = groupchat("run", "team.yaml", "Write.")
    (kept,) = state_folder.glob("chats/*")
    assert kept.name in result.stderr
    assert said(kept) == CHAT[:1]


def test_a_person_answers_a_waiting_chat(server):
    Path("team.yaml").write_text(TEAM.replace("instructions: Check it.", "human: true"))
    server.script = ["First draft.", "Second draft."]
    waiting = groupchat("run", "team.yaml", "Write.", "--save", "chat.jsonl")
    assert (waiting.exit_code, waiting.stdout) == (4, "")
    assert "groupchat resume team.yaml chat.jsonl --approve" in waiting.stderr
    resume = ("resume", "team.yaml", "chat.jsonl")

    assert groupchat(*resume, "--approve", "--to", "stale").exit_code == 2
    assert groupchat(*resume, "--reject", "--answer", "Livelier.").exit_code == 4
    done = groupchat(*resume, "--approve", "--by", "editor")

    assert (done.exit_code, done.stdout) == (0, "Second draft.\n")
    assert "not waiting" in groupchat(*resume, "--approve").stderr


def test_a_follow_up_saved_elsewhere_leaves_the_first_chat_as_it_is(server):
    server.script = [*CHAT, "Short.", "APPROVED"]
    groupchat("run", "team.yaml", "Write.", "--save", "a.jsonl")
    assert groupchat("run", "team.yaml", "Again.", "--save", "a.jsonl").exit_code == 2

    result = groupchat("resume", "team.yaml", "a.jsonl", "Shorter.", "--save", "b.jsonl")

    assert result.stdout == "Short.\n"
    assert (said("a.jsonl"), said("b.jsonl")) == (CHAT, [*CHAT, "Short.", "APPROVED"])


def test_a_saved_chat_is_shown_replayed_and_backtested_with_no_call(server):
    groupchat("run", "team.yaml", "Write.", "--save", "chats/a.jsonl")

    assert "Too dull." in groupchat("show", "chats/a.jsonl").stdout
    assert groupchat("show", "chats/a.jsonl", "--document").stdout == "Second draft.\n"
    assert "Too dull." in groupchat("show", "chats/a.jsonl", "--html").stdout
    groupchat("show", "chats/a.jsonl", "--html", "a.html")
    assert "Too dull." in Path("a.html").read_text("utf-8")
    assert groupchat("show", "chats/a.jsonl", "--html", "chats/a.jsonl").exit_code == 2
    replayed = groupchat("run", "team.yaml", "Write.", "--replay", "chats/a.jsonl")
    assert replayed.stdout == "Second draft.\n"
    assert "fires in 1 of 1 chat " in groupchat("backtest", "team.yaml", "chats").stdout
    (row,) = json.loads(groupchat("backtest", "max_turns: 2", "chats", "--json").stdout)["rows"]
    assert (row["turn"], row["stop"], row["same_output"]) == (2, "max_turns", False)
    assert len(server.requests) == 4


def test_model_text_sends_no_escape_sequence_to_the_terminal(server):
    text = "Hi \x1b]0;title\x07 \x1b[2J \x9b31m \x7f"
    server.script = [text, "APPROVED", Error(400, text)]
    results = [
        groupchat("run", "team.yaml", text, "--save", "a.jsonl"),
        groupchat("run", "team.yaml", "Fail."),
        groupchat("check", "team.yaml", text),
        groupchat("backtest", "team.yaml", "a.jsonl"),
        *(
            groupchat("show", "a.jsonl", *how)
            for how in ([], ["--document"], ["--html"], ["--json"])
        ),
    ]
    for result in results:
        assert "Hi" in result.output
        assert not set(result.output) & set("\x1b\x07\x9b\x7f")
    assert json.loads(results[-1].stdout)["output"] == text


def test_a_redirected_document_is_utf_8_whatever_the_systems_encoding(server):
    server.script = ["保留期限\fCafé", "APPROVED"]
    result = CliRunner("cp1252").invoke(main, ["run", "team.yaml", "Write."])
    assert result.stdout_bytes.decode().strip() == "保留期限\fCafé"


def test_check_prints_each_prompt_with_no_call_and_no_key(server):
    result = groupchat("check", "team.yaml", "Write.", "--model", "anthropic:x")
    assert (result.exit_code, server.requests) == (0, [])
    assert "== Writer (drafter, anthropic:x)" in result.stdout and "Check it." in result.stdout
    assert "is valid" in result.stderr and "ANTHROPIC_API_KEY" in result.stderr


@pytest.mark.parametrize(
    "arguments", [["new.yaml"], ["new.json"], ["new.yaml", "--model", "openai:fake"]]
)
def test_the_starter_team_runs(server, arguments):
    server.script = ["A notice.", "APPROVED", "APPROVED"]
    assert groupchat("init", *arguments).exit_code == 0
    result = groupchat("run", arguments[0], "Write.", "--model", "openai:fake")
    assert (result.exit_code, result.stdout) == (0, "A notice.\n")


def test_the_example_team_runs(server):
    server.script = ["A notice.", "APPROVED", "APPROVED"]
    result = groupchat("run", str(ROOT / "examples/team.yaml"), "Write.", "--model", "openai:fake")
    assert (result.exit_code, result.stdout) == (0, "A notice.\n")


def test_every_command_has_help():
    for name in main.list_commands(None):
        assert groupchat(name, "--help").stdout.startswith(f"Usage: groupchat {name}")


def test_help_imports_no_provider_sdk():
    command = [sys.executable, "-X", "importtime", "-m", "groupchat", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and "Usage: groupchat" in done.stdout
    assert not imported & {"openai", "anthropic", "temporalio", "tiktoken", "pydantic", "rich"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_a_signal_in_mid_call_loses_no_turn(server, name, code):
    steps, hanging = iter([*CHAT[:2], Fault("hang"), *CHAT[2:]]), threading.Event()

    def script(request):
        if isinstance(step := next(steps), Fault):
            hanging.set()
        return step

    server.script = script
    start = "from groupchat._cli import main; main()"
    command = [sys.executable, "-c", start, "run", "team.yaml", "Write.", "--save", "a.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert hanging.wait(120)
            process.send_signal(getattr(signal, name))
            stderr = process.communicate(timeout=60)[1]
        finally:
            process.kill()

    assert (process.returncode, said("a.jsonl")) == (code, CHAT[:2])
    assert "Traceback" not in stderr
    assert groupchat("resume", "team.yaml", "a.jsonl").stdout == "Second draft.\n"
    assert len(server.requests) == 5


@pytest.mark.slow
def test_an_installed_plug_in_is_found_by_name(server, tmp_path):
    Path("team.yaml").write_text(
        TEAM.replace("approved: 1, max_turns: 4", "NothingNew: {turns: 2}")
    )
    server.script = ["Draft.", "Why?"] * 2
    assert "There is no termination 'NothingNew'" in groupchat("check", "team.yaml").stderr
    install = ["pip", "install", "-q", "--target", "site", str(ROOT / "examples/plugin")]
    subprocess.run([sys.executable, "-m", *install], check=True)

    done = subprocess.run(
        [sys.executable, "-m", "groupchat", "run", "team.yaml", "Write.", "--json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
    )

    assert (done.returncode, json.loads(done.stdout)["stop"]["reason"]) == (3, "nothing_new")
