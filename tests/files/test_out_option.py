"""`--out` writes the document to a file."""

import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from wire.server import Error, FakeServer

from groupchat._cli import main

TEAM = """\
model: openai:fake
agents:
  - {name: Writer, instructions: Write it.}
  - {name: Reviewer, instructions: Check it.}
termination: [approved: 1, max_turns: 4]
"""
CHAT = ["<draft>We close at six.</draft>", "APPROVED"]
RUN = ("run", "team.yaml", "Fix it.", "--draft", "a.md")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("team.yaml").write_text(TEAM)
    Path("a.md").write_bytes(b"We close at five.\r\n")
    with FakeServer(list(CHAT)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
        yield server


def groupchat(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_document_goes_to_the_file_in_place_of_standard_output(server):
    result = groupchat(*RUN, "--out", "new/b.md")

    assert (result.exit_code, result.stdout) == (0, "")
    assert Path("new/b.md").read_bytes() == b"We close at six.\r\n"


def test_a_word_file_comes_back_with_tracked_changes_and_can_be_written_again_later(server):
    import word_files as word

    document = word.docx.Document()
    document.add_paragraph("We close at five.")
    document.save("a.docx")

    groupchat("run", "team.yaml", "Fix.", "--draft", "a.docx", "--out", "b.docx", "--save", "c")
    groupchat("show", "c", "--out", "c.docx", "--original", "a.docx")

    for name in ("b.docx", "c.docx"):
        data = Path(name).read_bytes()
        assert [word.as_read(data, how)[-1] for how in ("accept", "reject")] == ["six.", "five."]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "a.md"], "or --overwrite"),
        (["--out", "b.pdf"], "cannot be written as .pdf"),
        (["--out", "."], "is a folder"),
        (["--out", "a.md/b.md"], "cannot be written"),
        (["--out", "c", "--save", "c"], "the chat itself"),
        (["--overwrite"], "go with --out"),
    ],
)
def test_a_bad_path_is_found_before_a_model_is_called(server, arguments, cause):
    result = groupchat(*RUN, *arguments)

    assert (result.exit_code, server.requests) == (2, []) and cause in result.stderr
    assert Path("a.md").read_bytes() == b"We close at five.\r\n"


def test_the_draft_is_replaced_when_asked(server):
    assert groupchat(*RUN, "--out", "a.md", "--overwrite").exit_code == 0
    assert Path("a.md").read_bytes() == b"We close at six.\r\n"


@pytest.mark.parametrize("path", ["a.md", "~/a.md"])
def test_a_draft_that_was_edited_during_the_run_is_kept_and_so_is_the_result(
    server, path, tmp_path, monkeypatch
):
    def script(request):
        Path("a.md").write_text("Edited meanwhile.")
        return CHAT[len(server.requests) > 1]

    server.script = script
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))

    # A shell leaves a ~ after = as it is.
    result = groupchat(*RUN[:3], f"--draft={path}", f"--out={path}", "--overwrite")

    assert result.exit_code == 1 and Path("a.md").read_text() == "Edited meanwhile."
    assert "has changed since it was read" in result.stderr and "groupchat show" in result.stderr


def test_the_command_that_resumes_a_failed_run_writes_the_same_file(server):
    replies = iter([CHAT[0], Error(400), CHAT[1]])
    server.script = lambda request: next(replies)

    failed = groupchat(*RUN, "--out", "b.md")
    assert not Path("b.md").exists()
    command = next(line for line in failed.stderr.splitlines() if "groupchat resume" in line)
    groupchat(*shlex.split(command)[1:])

    assert Path("b.md").read_bytes() == b"We close at six.\r\n"
