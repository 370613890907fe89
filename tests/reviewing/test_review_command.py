"""`groupchat review`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from teams import who

from groupchat._cli import main

from .reviewers import CLEAN, FIXED, NOTICE, careful


def run(words):
    return CliRunner().invoke(main, ["review", *words.split()], catch_exceptions=False)


def test_points_a_table_and_the_exit_code_say_how_it_went(model):
    result = run("docs")

    assert result.exit_code == 3
    assert 'P1 line 7 (RiskAuditor, must fix)\n      "100% safe" has no source.' in result.stdout
    assert "1 of 2 files approved" in result.stdout
    assert run("docs/more").exit_code == 0
    assert run("docs gone.md").exit_code == 1
    assert len(model.requests) == 4


def test_json_has_the_points_and_the_revision(model):
    (file,) = json.loads(run("docs/notice.md --fix --json").stdout)["files"]

    assert (file["revised_text"], file["points"][0]["line"]) == (FIXED, 7)


def test_a_fix_that_goes_nowhere_says_so_and_can_be_written_for_free(model):
    assert "No file was changed" in run("docs --fix").stderr
    model.requests.clear()

    assert run("docs --fix --out docs/new").exit_code == 0
    assert run("docs --fix --out docs/new --overwrite").exit_code == 0

    written = {p.as_posix(): p.read_text() for p in Path("docs/new").rglob("*.md")}
    assert written == {"docs/new/notice.md": FIXED, "docs/new/more/hours.md": CLEAN}
    assert Path("docs/notice.md").read_text() == NOTICE and not model.requests


def test_in_place_replaces_a_file_unless_it_was_edited_meanwhile(model, monkeypatch):
    Path("docs/busy.md").write_text(NOTICE + "\nBusy.\n")

    def editing(request):
        if who(request) == "Writer" and "Busy." in str(request.messages):
            Path("docs/busy.md").write_text("Mine.")
        return careful(request)

    monkeypatch.setattr(model, "_script", editing)
    result = run("docs --fix --in-place")

    assert result.exit_code == 1 and "has changed since it was read" in result.stderr
    assert [Path("docs", name).read_text() for name in ("notice.md", "busy.md")] == [FIXED, "Mine."]


@pytest.mark.skipif(not shutil.which("git"), reason="There is no git on PATH.")
def test_git_applies_the_patch_whatever_the_encoding_and_line_ends(model):
    def saved(text):
        return f"---\ntitle: Café déjà vu\n---\n{text}".replace("\n", "\r\n").encode("cp1252")

    Path("docs/as saved.md").write_bytes(saved(NOTICE))

    subprocess.run(["git", "apply"], input=run("docs --fix --diff").stdout_bytes, check=True)

    assert Path("docs/as saved.md").read_bytes() == saved(FIXED)
    assert Path("docs/notice.md").read_text() == FIXED


@pytest.mark.parametrize("given", ["a.docx", "docs/notice.md"])
def test_a_word_file_gets_comments_and_with_a_fix_tracked_changes(model, given):
    import word_files as word

    document = word.docx.Document()
    document.add_heading("Safety", 1)
    document.add_paragraph("Your files are 100% safe.")
    Path("a.docx").write_bytes(word.saved(document))

    printed = run(f"{given} --out comments.docx").stdout
    run(f"{given} --fix --out fixed.docx")

    assert ('under "Safety"' in printed) == (given == "a.docx")
    comments, fixed = (Path(name).read_bytes() for name in ("comments.docx", "fixed.docx"))
    for file in (comments, fixed):
        assert b"has no source" in word.parts(file)["word/comments.xml"]
        assert word.as_read(file, "reject")[-2:] == ["100%", "safe."]
    assert word.as_read(comments)[-2:] == ["100%", "safe."]
    assert word.as_read(fixed)[-2:] == ["well", "protected."]


def test_what_the_agents_are_not_shown_is_in_the_output_and_the_report(model):
    import word_files as word

    Path("a.docx").write_bytes(word.policy())

    assert "1 image" in run("a.docx --report r.html").stdout
    assert "1 image" in Path("r.html").read_text("utf-8")


def test_a_models_text_is_no_command_to_github(model, monkeypatch):
    review = 'MUST: "100% safe" is 5%0A wrong ##[error]x \x1b[2J\nREVISE'
    prose = "I dislike it.\n::add-mask::a\r::stop-commands::b\nREVISE"
    monkeypatch.setattr(model, "_script", lambda r: review if who(r) == "Reviewer" else prose)
    Path("docs/notice.md").rename("a,b.md")

    printed = run("a,b.md --github").stdout

    first, second = [line for line in printed.splitlines() if line.lstrip().startswith("::")]
    assert first.startswith(
        '::error file=a%2Cb.md,line=7,title=Reviewer%3A must fix::"100%25 safe" is 5%250A wrong'
    )
    assert second.startswith("::error file=a%2Cb.md,title=") and "%0A::add-mask" in second
    assert "##[" not in printed and "\x1b" not in printed


def test_the_report_has_what_a_signer_needs_and_text_stays_text(model):
    Path("docs/notice.md").write_text(NOTICE + "\n<script>alert(1)</script>\n")

    run("docs --report r.html")
    run("docs --fix --ask <b>Promises --report r.html")

    page = Path("r.html").read_text("utf-8")
    for words in (
        "We copy each file at night.",
        "<ins>well protected.</ins>",
        "has no source",
        ">fixed<",
        "approved by Reviewer; sent back by RiskAuditor",
        "Version 2 (final)",
        "<td>scripted</td>",
        "$0.00",
    ):
        assert words in page
    assert "<script" not in page and "<b>Promises" not in page


def test_a_team_file_takes_the_place_of_the_built_in_team(model):
    Path("team.yaml").write_text("agents:\n  - name: Writer\n  - name: Lawyer\n")

    assert run("docs/notice.md --team team.yaml --model local").exit_code == 0
    assert [who(request) for request in model.requests] == ["Lawyer"]


def test_chats_that_no_review_has_used_for_long_are_deleted(model, state_folder):
    run("docs")
    for path in (state_folder / "reviews").iterdir():
        os.utime(path, (0, 0))

    run("docs/more")

    assert len(list((state_folder / "reviews").glob("*.jsonl"))) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("docs/notice.md --fix --out docs/notice.md --overwrite", "--in-place"),
        ("docs/notice.md docs/more/hours.md --fix --out docs --overwrite", "is an input"),
        ("docs/notice.md --fix --out docs/more/hours.md", "exists already"),
        ("docs/notice.md --fix --source s.md --out s.md --overwrite", "is an input"),
        ("docs --fix --out all.docx", "need a folder"),
        ("docs --out new", "nothing to write"),
        ("docs --fix --out new --in-place", "only one"),
        ("docs --diff", "Add --fix"),
        ("docs --report r.pdf", ".html"),
        ("docs --report mine.html", "left as it is"),
        ("empty", "no document in empty"),
    ],
)
def test_a_mistake_is_found_before_anything_is_paid(model, words, message):
    Path("empty").mkdir()
    Path("s.md").write_text("A source.")
    Path("mine.html").write_text("<p>Mine.</p>")

    result = run(words)

    assert (result.exit_code, model.requests) == (2, []) and message in result.stderr


def test_an_input_whose_path_begins_with_a_tilde_is_never_written_over(model, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, os.getcwd())
    Path("s.md").write_text("The facts.")

    result = run("docs/notice.md --fix --source=~/s.md --out=~/s.md --overwrite")

    assert Path("s.md").read_text() == "The facts."
    assert "is an input" in result.stderr and not model.requests


def test_a_file_to_review_may_begin_with_a_tilde(model, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, os.getcwd())

    result = run("~/docs --fix --out=fixed")

    assert result.exit_code == 0 and Path("fixed/notice.md").is_file()
