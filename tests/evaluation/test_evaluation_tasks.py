"""Task sets, as people save and type them."""

from pathlib import Path

import pytest

from groupchat import ConfigError
from groupchat.evaluation import Task, read_tasks

CLEAN = [
    Task("Say no, café.", id="No", contains=["09:10", "b"], max_words=20),
    Task("Two\nlines.", id="7"),
]
ROWS = (
    '{"id": "No", "task": "Say no, café.", "contains": ["09:10", "b"], "max_words": 20}',
    '{"id": 7, "task": "Two\\nlines.", "draft": null}',
)
CSV = 'id,task,contains,max_words\nNo,"Say no, café.",09:10|b,20\n7,"Two\nlines.",,\n'
YAML = "- id: No\n  task: Say no, café.\n  contains: [09:10, b]\n  max_words: 20\n"
YAML += "- id: 7\n  task: |\n    Two\n    lines.\n"


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_tasks(tmp_path / name)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.jsonl", "\n".join(ROWS)),
        ("t.JSONL", "\ufeff\n" + "\n\n".join(ROWS).replace('"task"', '"Prompt"') + "\n\n"),
        ("t.json", f"[{','.join(ROWS)}]"),
        ("t.json", f'{{"tasks": [{",".join(ROWS)}]}}'),
        ("t.yaml", YAML),
        ("t.yml", "# Mine\n---\nTasks:\n" + YAML.replace("max_words", "Max Words")),
        ("t.csv", CSV),
        ("t.csv", "\ufeffMy tasks,,,\n,,,\n" + CSV.replace("id,task", " ID , Task") + ",,,\n"),
        ("t.csv", "Tasks\n\n" + CSV.replace(",20", ",20.0") + "id,task,contains,max_words\n"),
        (
            "t.csv",
            'sep=;\nid;task;contains;max words;\nNo;Say no, café.;09:10|b;20;\n7;"Two\nlines."',
        ),
        (
            "t.tsv",
            'id\ttask\tcontains\tmax_words\nNo\tSay no, café.\t09:10|b\t20\n7\t"Two\nlines."',
        ),
    ],
)
def test_every_form_gives_the_same_tasks(tmp_path, name, text, line_end):
    assert read(tmp_path, name, text.replace("\n", line_end)) == CLEAN


@pytest.mark.parametrize("cell", ["1200", "1200.0", "1.2E+03", '"1,200"', "1\xa0200"])
def test_a_count_is_read_as_spreadsheets_write_it(tmp_path, cell):
    assert read(tmp_path, "t.csv", f"task,max_words\nOne.,{cell}\n")[0].max_words == 1200


def test_other_columns_are_kept_for_checks(tmp_path):
    (task,) = read(tmp_path, "t.csv", "task,Expected\nAdd 2 and 2.,4\n")

    assert (task.id, task.data) == ("1", {"Expected": "4"})


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "id,task\n1,Say this, and that.\n", "line 2 has 3 cells.*quotes"),
        ("t.csv", 'id,task\n1,"Open\n2,Next\n', "line 2: a quoted cell is not closed"),
        ("t.csv", "id,tsak\n1,One.\n", "a header with a column named 'task'"),
        ("t.csv", "id,task\n1,One.\n1,Two.\n", "line 3: an earlier task has the id '1'"),
        ("t.csv", "id,task\n1,One.\nTotal,\n", "line 3: There is no text under 'task'"),
        ("t.csv", "task,Task\nOne.,Two.\n", "two columns have the same name"),
        ("t.csv", "task,max_word\nOne.,5\n", "Did you mean 'max_words'"),
        ("t.csv", "task,max_words\nOne.,few\n", "line 2: max_words is 'few'"),
        ("t.csv", "task,max_words\nOne.,1.000\n", "line 2: max_words is '1.000'"),
        ("t.csv", "task\n", "has no tasks"),
        ("t.jsonl", '{"task": "One."}\n{"task": Two}\n', "line 2, column 10 is not valid JSON"),
        ("t.jsonl", '{"task": "One.", "task": "Two."}', "line 1: the key 'task' is there twice"),
        ("t.jsonl", '{"task": "One."}\n\n{"task": 2}', "line 3: The task"),
        ("t.jsonl", "[" * 100_000, "nested too deeply"),
        ("t.yaml", "- One.\n- Note: two\n", "line 2.*quote a text that has a colon"),
        ("t.yaml", "- Fix bug #12 today\n", "line 1.*'#12'.*Quote"),
        ("t.yaml", "- task: One.\n  task: Two.\n", "line 2.*twice"),
        ("t.yaml", "task: One.\n", "no list of tasks"),
        ("t.yaml", BOMB, "aliases.*JSON Lines"),
        ("t.xlsx", "PK", "Save a spreadsheet as CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_names_its_place_and_cause(tmp_path, name, text, message):
    with pytest.raises(ConfigError, match=message) as caught:
        read(tmp_path, name, text)

    assert name in str(caught.value)


def test_the_example_set_has_thirty_tasks_whose_required_phrases_are_given():
    tasks = read_tasks(Path(__file__).parents[2] / "examples" / "tasks.jsonl")

    assert len({task.text for task in tasks}) == 30
    assert all(p.casefold() in task.text.casefold() for task in tasks for p in task.contains)


@pytest.mark.parametrize("name", ["id", "contains", "sections", "files", "draft", "max_words"])
def test_a_data_frames_empty_cell_is_blank(name):
    assert read_tasks([{"task": "Greet.", name: float("nan")}]) == [Task("Greet.", id="1")]


def test_a_tilde_is_the_home_folder_in_the_sets_path_and_in_its_cells(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "my draft.txt").write_text("We close at six.")
    (tmp_path / "tasks.csv").write_text(
        "task,draft,files\nFix.,my draft.txt,\nFix.,~/my draft.txt,~/my draft.txt\n"
    )

    first, second = read_tasks("~/tasks.csv")

    assert first.draft == second.draft == second.files[0] == tmp_path / "my draft.txt"
