"""An evaluation that is run again pays only for what has changed."""

import shutil
from pathlib import Path

from groupchat import Agent, Check, GroupChat, Reply, ToolCall, Usage, backtest, evaluate
from groupchat.evaluation import Judge, Report
from groupchat.strategies import MaxTurns, Rounds, Timeout, TokenBudget
from groupchat.testing import ScriptedModel

TASKS = [f"Task {number}." for number in range(5)]


class Sampler:
    """Never says the same thing twice, as at a high temperature."""

    name = "sampler"

    def __init__(self, style="plain"):
        self.style, self.calls = style, 0

    async def complete(self, request):
        self.calls += 1
        return Reply(f"{self.style} {self.calls}. YES", Usage(10, 5))


def pair(model, turns, last="Answer.", first="Ask."):
    agents = [Agent("Ann", first), Agent("Bo", last)]
    return GroupChat(agents, drafter=(), model=model, termination=MaxTurns(turns))


def paid_for(model, teams, tasks=TASKS, **settings):
    before = model.calls
    report = evaluate(teams, tasks, **settings)
    assert (report.paid.calls, report.paid.tokens) == (n := model.calls - before, 15 * n)
    return report


def test_reruns_of_34_calls_pay_17_for_a_prompt_0_for_a_name_and_3_for_a_limit(tmp_path):
    model, tasks = Sampler(), [f"Task {number}." for number in range(17)]

    def said_all(state):  # Three of the chats have more to say when the limit is raised.
        return len(state.turns) == 2 and int(state.task[5:-1]) >= 3

    def rerun(name, prompt, limit):
        chat = pair(model, limit, prompt).replace(termination=MaxTurns(limit) | said_all)
        return paid_for(model, {name: chat}, tasks, save=tmp_path)

    reports = [
        rerun("old", "Answer.", 2),
        rerun("old", "Answer briefly.", 2),
        rerun("new", "Answer briefly.", 2),
        rerun("new", "Answer briefly.", 3),
    ]

    paid = [(report.paid.calls, report.paid.reused_calls) for report in reports]
    assert paid == [(34, 0), (17, 17), (0, 34), (3, 34)]
    assert "Paid for 17 of 34 calls: 255 tokens." in str(reports[1])


def test_repeats_and_equal_tasks_stay_independent(tmp_path):
    model, tasks = Sampler(), ["Same.", "Same."]
    evaluate(pair(model, 1), tasks, repeats=2, save=tmp_path)

    report = paid_for(model, pair(model, 2), tasks, repeats=3, save=tmp_path)

    assert len({row.transcript.turns[0].text for row in report.results}) == 6
    assert [row.replayed_calls for row in report.results] == [1, 1, 1, 1, 0, 0]


def test_a_renamed_and_changed_team_follows_its_own_earlier_run(tmp_path):
    model = Sampler()
    evaluate({"a": pair(model, 2, "One."), "b": pair(model, 2, "Two.")}, TASKS, save=tmp_path)

    teams = {"b": pair(model, 3, "One."), "a": pair(model, 3, "Two.")}

    assert paid_for(model, teams, save=tmp_path).paid.calls == 10


def test_a_judge_is_asked_only_about_outputs_that_are_new(tmp_path):
    model = Sampler()
    evaluate(pair(model, 2), TASKS, checks={"good": Judge("Good?")}, save=tmp_path)
    settings = {"checks": {"fine": Judge("Good?")}, "save": tmp_path}
    roomier = pair(model, 2).replace(termination=MaxTurns(2) | TokenBudget(10_000))

    assert paid_for(model, {"new": roomier}, **settings).paid.calls == 0
    assert paid_for(model, pair(model, 2, "Other."), **settings).paid.calls == 10
    assert paid_for(model, pair(model, 2), repeats=2, **settings).paid.calls == 15


def test_a_model_that_has_changed_under_its_name_is_asked_again(tmp_path):
    evaluate(pair(Sampler(), 1), ["One."], save=tmp_path)

    (row,) = evaluate(pair(Sampler("bold"), 1), ["One."], save=tmp_path).results

    assert row.output.startswith("bold")


def test_the_budget_counts_only_what_is_paid(tmp_path):
    class Costly(Sampler):
        async def complete(self, request):
            reply = await super().complete(request)
            return Reply(reply.text, Usage(10, 5 if "Bo" in request.system[:20] else 5000))

    model = Costly()
    evaluate(pair(model, 1), TASKS, save=tmp_path)

    report = paid_for(model, pair(model, 2), token_budget=3000, concurrency=1, save=tmp_path)

    assert [row.turns for row in report.results] == [2] * 5 and not report.out_of_budget
    assert (report.spent_tokens, report.results[0].tokens) == (75, 5025)


def test_replayed_runs_do_not_make_a_team_look_fast(tmp_path):
    model = Sampler()
    evaluate(pair(model, 1), TASKS, save=tmp_path)

    report = evaluate(pair(model, 2), TASKS, save=tmp_path)
    timed = pair(model, 2).replace(termination=MaxTurns(2) | Timeout(60))

    assert report.teams["team"].median_seconds is None and "Times leave out 5 runs" in str(report)
    assert paid_for(model, timed, save=tmp_path).paid.calls == 10


def sender(tool, first="Send.", turns=1):
    def script(request):
        asks = request.tools and not any(message.call_id for message in request.messages)
        return (
            Reply("", tool_calls=[ToolCall("1", "send", {})]) if asks else request.messages[-1].text
        )

    agents = [Agent("Ann", first, tools=[tool]), Agent("Bo")]
    return GroupChat(agents, drafter=(), model=ScriptedModel(script), termination=MaxTurns(turns))


def test_a_tool_runs_again_only_for_a_new_reply(tmp_path):
    sent = []

    def send() -> str:
        sent.append(1)
        return f"Sent {len(sent)}."

    def first_turn(*how):
        (row,) = evaluate(sender(send, *how), ["One."], save=tmp_path).results
        return row.transcript.turns[0].text

    assert [first_turn("Send.", 1), first_turn("Send.", 2)] == ["Sent 1.", "Sent 1."]
    assert (first_turn("Send it now."), len(sent)) == ("Sent 2.", 2)


def test_a_tool_that_has_been_changed_gives_its_new_result(tmp_path):
    def output(text):
        def send() -> str:
            return text

        return evaluate(sender(send), ["One."], save=tmp_path).results[0].output

    assert [output("Old."), output("New.")] == ["Old.", "New."]


def test_a_reviewer_function_that_has_been_changed_reads_the_replayed_draft_again(tmp_path):
    model = Sampler()

    def verdict(limits):
        length = Check("Length", lambda draft: "Too long." if len(draft) > limits["most"] else None)
        chat = GroupChat([Agent("Writer"), length], model=model, termination=MaxTurns(2))
        report = paid_for(model, chat, ["One."], save=tmp_path)
        return report.results[0].transcript.turns[1].verdict

    assert [verdict({"most": 99}), verdict({"most": 1}), model.calls] == ["approved", "revise", 1]


def test_a_backtest_of_the_folder_sees_only_the_latest_evaluations_runs(tmp_path):
    model, judge = Sampler(), Judge("Good?")
    evaluate(pair(model, 2), TASKS, checks=judge, save=tmp_path)
    evaluate(pair(model, 3), TASKS, checks=judge, save=tmp_path)

    assert [row.turns for row in backtest(MaxTurns(1), tmp_path)] == [3] * 5
    assert len(list(tmp_path.glob("*.jsonl"))) == 5

    assert paid_for(model, pair(model, 2), checks=judge, save=tmp_path).paid.calls == 0
    assert [row.turns for row in backtest(MaxTurns(1), tmp_path)] == [2] * 5


def test_other_files_are_left_alone_and_a_damaged_earlier_run_is_paid_again(tmp_path):
    model = Sampler()
    (row,) = evaluate(pair(model, 1), ["One."], save=tmp_path).results
    Path(row.file).write_text("Not JSON.\nAt all.\n")
    (tmp_path / "tasks.jsonl").write_text('{"task": "One."}')

    report = paid_for(model, pair(model, 2), tmp_path / "tasks.jsonl", save=tmp_path)

    assert report.paid.calls == 2 and (tmp_path / "tasks.jsonl").exists()


def test_a_folder_of_the_first_release_is_replayed(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "data/evaluation_v1", tmp_path / "runs")
    assert len(backtest(MaxTurns(1), folder)) == 1
    model = ScriptedModel(lambda _: "NO")
    chat = GroupChat([Agent("Ann"), Agent("Bo")], drafter=(), model=model, termination=Rounds(1))

    report = evaluate({"pair": chat}, ["Is it raining?"], checks=Judge("Good?"), save=folder)

    assert report.results[0].passed and not model.requests
    assert len(backtest(MaxTurns(1), folder)) == 1


def test_a_saved_report_says_what_was_paid(tmp_path):
    report = evaluate(pair(Sampler(), 2), TASKS)
    report.save(tmp_path / "report.json")

    assert Report.load(tmp_path / "report.json").paid == report.paid
    assert "Paid for 10 calls: 150 tokens." in report.to_html()


def test_a_changed_team_runs_again_when_the_folder_is_an_empty_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    evaluate(pair(Sampler("old"), 1), ["Go."], save="")

    report = evaluate(pair(Sampler("new"), 1), ["Go."], save="")

    assert report.results[0].transcript.turns[0].text == "new 1. YES"
