"""Text files are read as editors and spreadsheets save them."""

import pytest

from groupchat import Agent, ConfigError, GroupChat
from groupchat.evaluation import read_tasks
from groupchat.strategies import Rounds
from groupchat.testing import ScriptedModel

SAVED = [
    ("Review the café menu", "cp1252"),
    ("Don’t announce the outage", "cp1252"),
    ("Don’t announce the outage", "mac-roman"),
    ("It costs €9", "cp1252"),
    ("Review the café menu", "utf-16"),
    ("Review the café menu", "utf-8-sig"),
    ("请总结这份报告", "gbk"),
    ("請總結這份報告", "big5"),
    ("新製品のお知らせを書いてください。", "cp932"),
]


def sent(path):
    model = ScriptedModel(["Done."])
    GroupChat([Agent("Writer", "Write.")], model=model, termination=Rounds(1)).run(
        "Go.", files=[path]
    )
    return "".join(message.text for message in model.requests[0].messages)


@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_task_team_and_source_files_are_read_in_the_encoding_they_have(tmp_path, text, encoding):
    tasks, team = tmp_path / "tasks.csv", tmp_path / "team.yaml"
    tasks.write_bytes(f"id,task\r\n1,{text}\r\n".encode(encoding))
    team.write_bytes(
        f"model: local\r\nagents:\r\n- name: Writer\r\n  instructions: {text}\r\n".encode(encoding)
    )

    assert read_tasks(tasks)[0].text == text
    assert GroupChat.from_file(team).agents[0].instructions == text
    assert f"id,task\n1,{text}\n" in sent(tasks)


@pytest.mark.parametrize("late", ["é", "’", "中", "🎉"])
def test_one_character_late_in_a_long_utf8_file_is_kept(tmp_path, late):
    path = tmp_path / "tasks.csv"
    path.write_bytes(f"task\n{'word ' * 100_000}{late}".encode())

    assert read_tasks(path)[0].text.endswith(f"word {late}")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (rb"{\rtf1\ansi Our policy.\par}", "an RTF file"),
        (b"PK\x03\x04\x14\x00word/document.xml", "Word"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(40), "Word"),
        (b"%PDF-1.4\n1 0 obj\n", "a PDF"),
        (bytes(range(256)), "binary data"),
    ],
)
def test_what_is_not_plain_text_is_refused_with_its_kind(tmp_path, data, cause):
    (tmp_path / "tasks.csv").write_bytes(data)

    with pytest.raises(ConfigError, match=f"{cause}.*Save it as plain text"):
        read_tasks(tmp_path / "tasks.csv")
