"""A Word file is a draft or a source in any run."""

import json
import zipfile

import pytest
import word_files as word
from teams import team, text_of

from groupchat import ConfigError, File
from groupchat.evaluation import evaluate
from groupchat.strategies import MaxTurns

from .helpers import reviewed, shown

POLICY = """\
# Travel policy

Staff book trips 14 days ahead.[^1]

Use [the booking site](https://example.com/a_b) for all flights.

## Costs

1. Keep every receipt.
   - (a) Paper is fine.
     - Even when faded.
   - (b) Photos are fine too.
2. Claim within a month.

| Item | Limit |
|---|---|
| Hotel | 120 a night |
| Meals | 40 a day |

Signed by the board.

[^1]: Working days."""
NOT_SHOWN = "policy.docx has parts that the agents do not see: 1 image, 1 header."


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "policy.docx").write_bytes(word.policy())
    return tmp_path / "policy.docx"


def test_agents_read_headings_lists_tables_links_and_footnotes_as_markdown(policy):
    result = reviewed(policy)

    assert result.drafts == (POLICY,)
    assert [(one.kind, one.detail) for one in result.warnings] == [("not_shown", NOT_SHOWN)]


def test_chinese_keeps_its_numbering(tmp_path):
    assert shown(tmp_path, word.chinese()) == (
        "# 差旅制度\n\n- 第一条 员工应提前十四天预订。\n- 第二条 报销须在一个月内完成。"
    )


def test_lists_count_on_across_other_paragraphs_and_restart_below_a_new_item(tmp_path):
    document = word.docx.Document()
    word.define_list(document, 90, ("upperRoman", "%1."), ("decimal", "%1.%2"))
    for level in (0, 1, None, 1, 0, 1):
        word.add(document, word.run("Aside")) if level is None else word.item(document, "A", level)

    assert shown(tmp_path, word.saved(document)) == (
        "- I. A\n  - I.1 A\n\nAside\n\n- I.2 A\n- II. A\n  - II.1 A"
    )


def test_text_that_looks_like_markdown_is_escaped_and_hidden_text_is_named():
    result = reviewed(File("odd.docx", "", word.awkward()))

    assert result.drafts[0].split("\n\n")[:4] == [
        r"1\. Typed number",
        r"\# not a heading",
        r"a\*b\*c \<br> \&amp; \[x\](y)",
        "Sign: ______",
    ]
    assert "| Wide |  | x \\| y |\n|---|---|---|\n| One | Two | Three<br>Four |" in result.output
    assert "secret" not in result.output and "Boxed" not in result.output
    assert result.warnings[0].detail.endswith(": 1 text box, hidden text.")


def test_earlier_changes_are_read_as_accepted_and_earlier_comments_reach_the_agents():
    chat = team(["Fine."], ["Writer", "Reviewer"], termination=MaxTurns(1))

    result = chat.run("Check.", draft=File("a.docx", "", word.reviewed()), review_first=True)

    assert result.drafts[0].startswith("Pay within thirty full calendar days.")
    sent = text_of(chat.model.requests[0])
    assert 'Legal, on "Interest is due on late payment.": At what rate?' in sent
    assert "2 tracked changes" in result.warnings[0].detail


def test_a_word_file_is_a_source(policy):
    chat = team(["A summary of it."], ["Writer"], termination=MaxTurns(1))

    result = chat.run("Summarise.", files=[policy])

    assert POLICY in text_of(chat.model.requests[0])
    assert result.warnings[0].detail == NOT_SHOWN


def test_a_task_file_names_a_word_file_beside_it(policy):
    tasks = policy.with_name("tasks.jsonl")
    tasks.write_text(json.dumps({"task": "Check.", "draft": "policy.docx"}))
    chat = team([f"<draft>{POLICY}</draft>"], ["Writer"], termination=MaxTurns(1))

    report = evaluate({"team": chat}, tasks)

    assert POLICY in text_of(chat.model.requests[0])
    assert report.results[0].transcript.warnings[0].detail == NOT_SHOWN


def changed(name, edit):
    parts = word.parts(word.policy())
    return word.zipped(parts | {name: edit(parts[name])})


def with_flipped_picture():
    data = bytearray(word.policy())
    data[data.index(b"word/media/image1.png") + 30] ^= 0xFF
    return bytes(data)


OLD = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
BODY = "word/document.xml"
BAD = {
    "old Word": lambda: OLD,
    "is encrypted": lambda: OLD + "EncryptedPackage".encode("utf-16-le"),
    "cut short": lambda: word.policy()[:5000],
    "image1.png cannot be unpacked": with_flipped_picture,
    "no valid XML": lambda: changed(BODY, lambda xml: xml[:-20]),
    "nests too deeply": lambda: changed(BODY, lambda _: b"<a>" * 5000 + b"</a>" * 5000),
    "document type": lambda: changed(
        BODY, lambda xml: xml.replace(b"?>", b'?><!DOCTYPE d [<!ENTITY e "x">]>', 1)
    ),
    "no Word document": lambda: word.zipped({"notes.txt": "Hello."}),
    "over 50 MB": lambda: changed(BODY, lambda xml: xml + b" " * (50 << 20)),
    "is empty": lambda: word.saved(word.docx.Document()),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(tmp_path, cause):
    (tmp_path / "bad.docx").write_bytes(BAD[cause]())

    with pytest.raises(ConfigError, match=f"(?s)(?=.*bad.docx).*{cause}"):
        reviewed(tmp_path / "bad.docx")
    with pytest.raises(ConfigError, match=cause):
        team([]).run("Go.", files=[tmp_path / "bad.docx"])


def test_a_file_that_unpacks_past_the_limit_is_refused_unread(policy):
    with zipfile.ZipFile(policy, "a") as file:
        file.writestr("word/media/film.bin", b"")
        file.getinfo("word/media/film.bin").file_size = 201 << 20

    with pytest.raises(ConfigError, match=r"unpacks to 201 MB.*the most is 200 MB"):
        reviewed(policy)
