"""`tune`: the stop rules that no other beats."""

import json
import re

import pytest
from click.testing import CliRunner

from groupchat import (
    Agent,
    ConfigError,
    GroupChat,
    Reply,
    Transcript,
    Usage,
    backtest,
    strategies,
    tune,
)
from groupchat._cli import main
from groupchat.evaluation import Judge
from groupchat.strategies import Approved, MaxTurns
from groupchat.testing import ScriptedModel

AGENTS = [Agent("Writer"), Agent("QA")]
RULE = Approved(times=1) | MaxTurns(12)


def recorded(task, good_at, rule=RULE):
    """A chat whose draft number `good_at` is approved. With `None`, it circles on one point."""
    lines = []
    for draft in range(1, 11):
        point = "Give the price." if good_at is None else f"Mend part {'ABCDEFGHIJK'[draft] * 9}."
        is_good = good_at is not None and draft >= good_at
        lines.append(f"<draft>Draft {draft} of the notice{', at $9' * is_good}.</draft>")
        lines.append("Verdict: APPROVED" if is_good else f"MUST: {point}\nVerdict: REVISE")
    model = ScriptedModel([Reply(line, Usage(90, 10)) for line in lines])
    return GroupChat(AGENTS, model=model, termination=rule).run(task)


@pytest.fixture(scope="module")
def chats():
    return [recorded(f"Task {n}.", (1, 1, 3, None)[n % 4]) for n in range(24)]


def has_price(result):
    return "$9" in result.output


def test_the_rules_are_those_that_no_other_beats_with_the_figures_of_their_backtests(chats):
    tuning = tune(chats[:4])

    assert [(rule.chosen_on.result, rule.chosen_on.tokens) for rule in tuning.rules] == [
        (0.5, 200),
        (0.75, 350),
    ]
    assert (tuning.recorded.result, tuning.recorded.tokens) == (0.75, 550)
    for rule in tuning.rules:
        rows = backtest(rule.termination, chats[:4], checks=has_price)
        assert rows.summary.passed == 4 * rule.chosen_on.result
        assert rows.summary.tokens_saved == 4 * (550 - rule.chosen_on.tokens)
    assert "too few to hold any out" in " ".join(str(tuning).split())


def test_the_printed_text_works_in_python_and_in_a_team_file(chats, tmp_path):
    printed = str(tune(chats[:4]))
    pythons = re.findall(r"Python: +(.*)", printed)
    files = re.findall(r"Team file: +(.*)", printed)
    assert len(pythons) == len(files) == 2 and "Stalled" in pythons[1]

    for python, line, turns in zip(pythons, files, (2, 4), strict=True):
        rule = eval(f"dict({python})", vars(strategies) | {})["termination"]
        path = tmp_path / "team.yaml"
        path.write_text(f"model: local\nagents: [{{name: Writer}}, {{name: QA}}]\n{line}\n")
        for pasted in (rule, GroupChat.from_file(path).termination):
            assert len(recorded("Go.", None, pasted).turns) == turns


def test_a_rule_that_goes_on_past_a_record_is_not_ranked(chats):
    tuning = tune(chats[:4])

    # No record has a second approval. Only Rounds(1) and the least budget stop before it is due.
    assert tuning.unranked == tuning.tried // 2 - 2 * 4 and "Not ranked" in str(tuning)
    assert not any("times=2" in rule.python for rule in tuning.rules[1:])


def test_with_enough_tasks_the_choice_owes_nothing_to_those_that_are_reported(chats):
    tuning, changed = tune(chats), 0
    assert tuning.held_out == 12 and "from the other 12" in " ".join(str(tuning).split())
    assert tune(chats[::-1]) == tuning

    for at in range(3):  # A chat bears on one side or the other, never on both.
        other = tune([*chats[:at], recorded(f"Task {at}.", 2), *chats[at + 1 :]])
        chosen = [[(r.python, r.chosen_on) for r in one.rules] for one in (tuning, other)]
        assert (chosen[0] == chosen[1]) == (other.recorded != tuning.recorded)
        changed += other.recorded != tuning.recorded
    assert 0 < changed < 3


def test_repeats_of_a_few_tasks_are_too_few(chats):
    assert tune(chats[:4] * 6).held_out == 0


def test_a_held_out_chat_that_cannot_tell_is_counted_against_the_rule_and_shown():
    whole = [recorded(f"Task {n}.", 3) for n in range(20)]
    tunings = (
        tune([*whole[:at], recorded(f"Task {at}.", 3, MaxTurns(3)), *whole[at + 1 :]])
        for at in range(20)
    )

    tuning = next(one for one in tunings if one.rules[-1].held_out.unknown)

    assert (tuning.rules[-1].chosen_on.result, tuning.rules[-1].held_out.result) == (1, 0.9)
    assert "90%+" in str(tuning) and "Unknown" in tuning._repr_html_()


def test_checks_decide_the_result_and_a_judge_reads_each_output_once(chats):
    judge = ScriptedModel(lambda request: "YES" if "Draft 2" in request.messages[0].text else "NO")

    tuning = tune(chats[2:4], checks=Judge("Good?", judge))

    assert (tuning.basis, tuning.rules[-1].chosen_on.result) == ("checks", 1)
    asked = [request.messages[0].text for request in judge.requests]
    assert len(asked) == len(set(asked)) and tuning.judge_tokens


def test_imports_without_reviews_are_compared_with_their_own_output():
    rows = [{"role": "user", "content": "Greet."}]
    rows += [{"role": "assistant", "name": name, "content": "Hello there."} for name in "ABAB"]
    imported = Transcript.from_messages(rows, drafter=())

    tuning = tune([imported])

    assert (tuning.basis, tuning.rules[0].python, tuning.estimated) == ("same", "Rounds(1)", True)
    assert tune([imported], checks=lambda result: True).recorded.result == 1


def test_chats_that_cannot_be_tuned_on_are_left_out_or_refused(chats):
    broken = Transcript(chats[0].events[:-1])
    solo = GroupChat(AGENTS[:1], model=ScriptedModel(["Hi."]), termination=MaxTurns(1)).run("Go.")

    assert "Left out: 1 chat" in str(tune([chats[0], broken]))
    with pytest.raises(ConfigError, match="no finished chat"):
        tune([broken])
    with pytest.raises(ConfigError, match="different agents"):
        tune([chats[0], solo])
    with pytest.raises(ConfigError, match="gave no score"):
        tune(chats[:1], checks=lambda result: 1 / 0)


def test_the_commands_tune_and_backtest_a_folder_with_a_task_sets_checks(chats, tmp_path):
    for number, chat in enumerate(chats[:4]):
        chat.save(tmp_path / f"{number}.jsonl")
    (tasks := tmp_path / "tasks.csv").write_text(
        "task,contains\n" + "".join(f"Task {n}.,Draft 1\n" for n in range(4))
    )

    def printed(*arguments):
        done = CliRunner().invoke(
            main, [*arguments, str(tmp_path), "--tasks", str(tasks), "--json"]
        )
        return json.loads(done.stdout)

    (rule,) = printed("tune")["rules"]
    assert rule["chosen_on"]["result"] == 1
    assert printed("backtest", rule["team_file"])["summary"]["passed"] == 4
