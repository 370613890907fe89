"""An evaluation takes the real task and checks, or refuses and names the columns."""

import pytest

from groupchat import Agent, ConfigError, GroupChat, evaluate
from groupchat.evaluation import Judge, Sections, Task, read_tasks
from groupchat.strategies import Rounds
from groupchat.testing import ScriptedModel


def saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


def outcome(reply, tasks, **settings):
    chat = GroupChat(
        [Agent("Writer", "Write.")], model=ScriptedModel([reply]), termination=Rounds(1)
    )
    return evaluate(chat, tasks, progress=False, **settings).results[0]


@pytest.mark.parametrize(
    ("name", "text", "tasks"),
    [
        ("t.jsonl", '{"instruction": "Translate", "input": "Hello"}', ["Translate\n\nHello"]),
        ("t.jsonl", '{"instruction": "Name a colour", "input": ""}', ["Name a colour"]),
        ("t.csv", "Task,,\nid,prompt,contains\na,Announce it,x\n", ["Announce it"]),
        ("t.csv", "Task,Notices,\n,,\nid,prompt,contains\na,Announce it,x\n", ["Announce it"]),
        ("t.csv", "Prompts\nFor May\nprompt,owner\nAnnounce it,ops\n", ["Announce it"]),
        ("t.csv", "Tasks\nprompt\nAnnounce it\n", ["Announce it"]),
        ("t.csv", "Tasks\nAnnounce it\nQuestion\n", ["Announce it", "Question"]),
        (
            "t.csv",
            "task\nInput, output: explain\nPay 1,200\n",
            ["Input, output: explain", "Pay 1,200"],
        ),
        ("t.csv", 'task\n"One,\ntwo"\n"Hi", in French\n', ["One,\ntwo", '"Hi", in French']),
        ("t.csv", "任务\n写一份通知,语气要正式一些\n", ["写一份通知,语气要正式一些"]),
        ("t.csv", ",task\n0,Announce it\n", ["Announce it"]),
        ("t.tsv", 'id\ttask\n1\t"Hi" in French\n2\t"Tis late\n', ['"Hi" in French', '"Tis late']),
        ("t.tsv", 'id\ttask\n1\t"Say ""hi""\ttwice"\n', ['Say "hi"\ttwice']),
    ],
)
def test_the_real_task_is_taken(tmp_path, name, text, tasks):
    assert [task.text for task in read_tasks(saved(tmp_path, name, text))] == tasks


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("t.csv", "Task,Prompt\n1,Announce the outage\n", "'Task' and 'Prompt'"),
        ("t.jsonl", '{"task": "summarization", "input": "Long."}', "'task' and 'input'"),
        ("t.csv", "Task,Details\nTask 1,Announce the outage\n", "'Task 1'.*'Details'"),
        ("t.csv", "任务,内容\n摘要,请总结这份报告\n", "'摘要'.*'内容'"),
        ("t.csv", "Task,,\nid,description,contains\na,Announce it,x\n", "'description'.*'Task'"),
        ("t.csv", "Tasks\nid,description\na,Announce it\n", "'id', 'description'"),
        ("t.csv", "id,description\na,Announce it\n", "'id', 'description'"),
        ("t.csv", 'task\n"Open\nNext\n', "not closed"),
        ("t.csv", "task,max_words,Word limit\nGo.,5,9\n", "'Word limit' gives 'max_words'"),
        ("t.csv", "task,contains,Must not contain\nGo.,a,b\n", "'Must not contain'"),
        ("t.csv", "task,contains,Max length\nGo.,a,5\n", "'Max length'"),
        ("t.csv", "task,Pflichtwörter\nGo.,a\n", "'Pflichtwörter'"),
        ("t.jsonl", '{"question": "Who won?", "context": "We did."}', "'context'"),
        ("t.jsonl", '{"task": "Go.", "checks": {"contains": "a"}}', "'checks'"),
        ("t.json", '{"max_words": 5, "tasks": ["Go."]}', "'max_words' stands beside"),
        ("t.yaml", "instructions: In French.\ntasks: [Go.]", "'instructions' stands beside"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_columns(tmp_path, name, text, named):
    with pytest.raises(ConfigError, match=named):
        outcome("Done.", saved(tmp_path, name, text))


@pytest.mark.parametrize(
    "header",
    ["Task,Must contain,Word limit", "prompt,mustInclude,Max. words", "任务,必须包含,字数上限"],
)
def test_checks_under_everyday_names_are_made(tmp_path, header):
    path = saved(tmp_path, "t.csv", f"{header}\nAnnounce it.,refund,2\n")

    assert outcome("We are sorry.", path).missed == ["contains", "max_words"]


def test_notes_and_columns_that_a_check_reads_are_accepted():
    def exact(result, task):
        return result.output == task.data["expected"]

    assert outcome("4", [{"task": "Add 2 and 2.", "Category": "sums", "x-input": "2"}]).passed
    assert outcome("4", [{"task": "Add 2 and 2.", "expected": "4"}], checks=exact).passed


@pytest.mark.parametrize(("length", "passed"), [(300, True), (301, False), (2732, False)])
def test_each_chinese_character_counts_as_a_word(length, passed):
    assert outcome("据" * length + "。", [Task("写政策。", max_words=300)]).passed is passed


@pytest.mark.parametrize(
    "line",
    [
        *(
            "## 二、保留期限",
            "（二）保留期限",
            "# 第二章 保留期限",
            "### 2.1 保留期限",
            "2.1保留期限",
        ),
        *(
            "**第十二条　保留期限**",
            "② 保留期限",
            "【保留期限】",
            "二、保留期限：三十日",
            "2、保留期限",
        ),
    ],
)
def test_a_chinese_heading_is_found_under_any_numbering(line):
    assert outcome(f"总则\n\n{line}\n\n正文。", [Task("写政策。", sections=["保留期限"])]).passed


@pytest.mark.parametrize(
    "text",
    [
        "保留期限为三十日。",
        "## 二、保留期限的例外",
        "````\n```\n# 保留期限\n```\n````",
        "- a\n  ```\n  # 保留期限\n  ```",
    ],
)
def test_a_mention_or_a_line_of_code_is_no_heading(text):
    assert not outcome(f"总则\n\n{text}", ["写政策。"], checks=Sections("保留期限")).passed


def test_a_judge_is_understood_after_chinese_punctuation():
    judge = Judge("完整吗？", ScriptedModel(["内容完整。结论：YES。"]))

    assert outcome("政策", ["写政策。"], checks=judge).passed
