"""No file is destroyed by a save, and no paid turn is lost by the command line."""

import errno
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from wire.server import Error, Fault

from cli.test_cli import CHAT, groupchat, said, server  # noqa: F401
from groupchat import Agent, ChatError, ConfigError, GroupChat, Transcript
from groupchat._cli import _state
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and permissions")
RUN = [sys.executable, "-m", "groupchat", "run", "team.yaml", "Write."]


@pytest.fixture
def provider(request):
    return request.getfixturevalue("server")


def team(script=lambda request: "Text.", turns=2):
    agents = [Agent("Writer"), Agent("Reviewer")]
    return GroupChat(agents, model=ScriptedModel(script), termination=MaxTurns(turns))


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("write", [Transcript.save, Transcript.to_html])
@pytest.mark.parametrize("content", [b"# Notice\n", b'{"task": "x"}\n', b"<!doctype html><p>Mine"])
def test_a_file_of_another_kind_is_left_as_it_is(tmp_path, write, content):
    (path := tmp_path / "notice.md").write_bytes(content)
    with pytest.raises(ConfigError, match=r"notice\.md is not .* Give another path"):
        write(team().run("Go."), path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (content, ["notice.md"])


def test_a_page_and_a_chat_replace_their_own_kind_and_not_each_other(tmp_path):
    page, chat = tmp_path / "page", tmp_path / "chat"
    page.touch()
    for task in ("First task.", "Second task."):
        result = team().run(task)
        result.save(chat)
        result.to_html(page)
    for write, path in ((result.save, page), (result.to_html, chat)):
        with pytest.raises(ConfigError):
            write(path)
    assert Transcript.load(chat) == result and "Second task." in page.read_text("utf-8")


def test_a_running_chats_journal_is_not_replaced(tmp_path):
    path, other = tmp_path / "chat.jsonl", team().run("Other.")

    def script(request):
        with pytest.raises(ConfigError, match="is running"):
            other.save(path)
        return "Text."

    assert team(script).run("Go.", journal=path) == Transcript.load(path)


@pytest.mark.parametrize("write", [Transcript.save, Transcript.to_html])
def test_a_full_disk_names_the_file_and_leaves_the_old_one(tmp_path, monkeypatch, write):
    write(team().run("First."), path := tmp_path / "kept")
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"kept cannot be written: No space.*Free some") as caught:
        write(team().run("Second."), path)
    assert caught.value.errno == errno.ENOSPC
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["kept"])


def test_a_full_disk_under_a_journal_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ChatError, match=r"chat\.jsonl cannot be written: No space") as caught:
        team().run("Go.", journal=tmp_path / "chat.jsonl")
    assert len(caught.value.transcript.turns) == 2


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    team().run("Go.").save(path)
    assert path.is_fifo() and os.read(reader, 11) == b'{"format": '
    os.close(reader)


@posix
def test_a_run_without_save_is_kept_privately_and_listed(provider, state_folder):
    result = groupchat("run", "team.yaml", "Write.")
    (kept,) = state_folder.glob("chats/*")
    assert said(kept) == CHAT and str(kept) in result.stderr
    assert (kept.stat().st_mode & 0o777, kept.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert groupchat("chats").stdout == f"{kept}\n  Approved, 4 turns: Write.\n"


def test_old_chats_go_but_finished_ones_push_out_no_unfinished_one(
    provider, state_folder, monkeypatch
):
    monkeypatch.setattr(_state, "MAX_CHATS", 1)
    provider.script = ["Unfinished.", Error(400), *(s for n in "123" for s in (n, "APPROVED"))]
    (state_folder / "chats").mkdir(parents=True)
    team().run("Mine.").save(state_folder / "chats/mine.jsonl")
    for _ in range(4):
        groupchat("run", "team.yaml", "Write.")
    kept = sorted(said(path)[0] for path in state_folder.glob("chats/*"))
    assert kept == ["2", "3", "Text.", "Unfinished."]


def test_without_a_state_folder_the_chat_goes_to_a_temporary_file(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("GROUPCHAT_STATE_DIR", "team.yaml")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = groupchat("run", "team.yaml", "Write.", "--quiet")
    (kept,) = tmp_path.glob("groupchat-*.jsonl")
    assert (result.exit_code, said(kept)) == (0, CHAT) and str(kept) in result.stderr


def test_a_chat_whose_journal_fails_is_saved_in_the_state_folder(
    provider, state_folder, monkeypatch
):
    steps = iter([full])
    monkeypatch.setattr(os, "fsync", lambda handle: next(steps, int)(handle))
    result = groupchat("run", "team.yaml", "Write.", "--save", "chat.jsonl")
    (kept,) = state_folder.glob("chats/*")
    assert said(kept) == CHAT and str(kept) in result.stderr
    assert "chat.jsonl cannot be written: No space" in result.stderr


@posix
@pytest.mark.slow
@pytest.mark.parametrize("names", [["SIGHUP"], ["SIGINT", "SIGINT"]])
def test_a_signal_loses_no_turn_of_a_run_without_save(provider, state_folder, names):
    steps, hanging = iter([*CHAT[:2], Fault("hang"), *CHAT[2:]]), threading.Event()

    def script(request):
        if isinstance(step := next(steps), Fault):
            hanging.set()
        return step

    provider.script = script
    with subprocess.Popen(RUN, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert hanging.wait(120)
            for name in names:
                process.send_signal(getattr(signal, name))
            stderr = process.communicate(timeout=60)[1]
        finally:
            process.kill()

    (kept,) = state_folder.glob("chats/*")
    assert (process.returncode, said(kept)) == (130, CHAT[:2])
    assert f"groupchat resume team.yaml {kept}" in stderr and "Traceback" not in stderr
    assert groupchat("resume", "team.yaml", str(kept)).stdout == "Second draft.\n"


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("redirect", [">/dev/full", ">&-"])
def test_a_full_or_closed_standard_output_loses_no_turn(provider, state_folder, redirect):
    command = ["sh", "-c", f'"$@" --quiet {redirect}', "sh", *RUN]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    (kept,) = state_folder.glob("chats/*")
    assert (done.returncode, said(kept)) == (1, CHAT)
    assert f"groupchat show {kept} --document" in done.stderr
    assert "Standard output cannot be written" in done.stderr
