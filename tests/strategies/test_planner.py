import io
import json

import pytest
from planned import PLAN, ledger, planned, second_plan_works
from teams import of, prose, said, speakers, text_of, who

from groupchat import (
    Agent,
    Answer,
    Call,
    Check,
    ConfigError,
    GroupChat,
    Memo,
    Phase,
    Pick,
    Transcript,
)
from groupchat._render._live import replay_to
from groupchat.strategies import MaxTurns, Planner, TokenBudget


def memos(result):
    return [memo.text.splitlines()[0] for memo in of(result, Memo) if memo.text]


def test_each_speaker_gets_its_instruction_and_the_planner_ends_the_chat():
    steps = [ledger(), ledger("Writer", instruction="Write it up."), ledger(done="yes")]
    chat = planned(lambda turn, plan: steps[turn - 1])
    result = chat.run("Announce backups.")
    assert speakers(result) == ["Researcher", "Writer"]
    assert (result.stop.reason, result.stop.status) == ("plan_done", "done")
    prompts = [text_of(request) for request in chat.model.requests if who(request)]
    assert prompts[0].endswith("Look it up.")
    assert prompts[1].endswith("Write it up.") and "Look it up." not in prompts[1]


def test_it_plans_again_when_stuck_and_the_displays_show_it():
    result = planned(second_plan_works, Planner(max_stalls=2)).run("Go.")
    stalls = [f"No progress ({count} of 2). Why." for count in (1, 2)]
    assert memos(result) == ["Plan 1", *stalls, "Plan 2"]
    assert speakers(result) == ["Researcher", "Researcher", "Writer"]
    replay_to(result.events, terminal := io.StringIO())
    for shown in (terminal.getvalue(), result.to_html()):
        assert "Writer writes." in shown and "Write it up." in shown


def test_it_gives_up_as_a_limit_and_goes_on_with_more_plans():
    chat = planned(lambda turn, plan: ledger(progress="no"), Planner(max_stalls=2, max_plans=2))
    result = chat.run("Go.")
    assert (len(result.turns), result.stop.reason, result.stop.status) == (
        4,
        "plan_stalled",
        "limit",
    )
    assert chat.run(resume=result).usage == result.usage
    more = chat.replace(selection=Planner(max_stalls=2, max_plans=3)).run(resume=result)
    assert len(more.turns) == 6


def test_progress_makes_up_for_a_stall():
    chat = planned(
        lambda turn, plan: ledger(progress="yes" if turn % 2 else "no"),
        Planner(max_stalls=2, max_plans=1),
        termination=MaxTurns(8),
    )
    assert chat.run("Go.").stop.reason == "max_turns"


def test_a_person_sends_a_plan_back_and_accepts_the_next_before_any_turn():
    chat = planned(lambda turn, plan: ledger(done=turn > 1), Planner(max_plans=1, confirm=True))
    first = chat.run("Go.")
    assert (first.stop.status, first.turns, PLAN in first.pending.question) == ("waiting", (), True)
    assert chat.run(resume=first).pending == first.pending
    second = chat.run(resume=Transcript.from_dict(first.to_dict()), answer="Ask legal too.")
    assert "Ask legal too." in text_of(chat.model.requests[-1])
    with pytest.raises(ConfigError, match="waiting for"):
        chat.run(resume=second, answer=Answer(approve=True, to=first.pending.id))
    for yes in (Answer(approve=True), "Yes."):
        done = chat.run(resume=second, answer=yes)
        assert memos(done) == ["Plan 1", "Plan 2", "Plan 2 is accepted."]
        assert done.stop.reason == "plan_done"


@pytest.mark.parametrize("confirm", [False, True])
def test_it_resumes_from_any_event_and_pays_for_nothing_twice(confirm):
    chat = planned(second_plan_works, Planner(max_stalls=2, confirm=confirm))

    def finished(result):
        while result.pending:
            result = chat.run(resume=result, answer=Answer(approve=True))
        return result, (said(result), of(result, Memo), of(result, Pick), result.usage, result.stop)

    whole, expected = finished(chat.run("Go."))
    for end in range(2, len(whole.events)):
        part = Transcript.from_dict(Transcript(whole.events[:end]).to_dict())
        assert finished(chat.run(resume=part))[1] == expected, end


def test_its_calls_are_no_larger_at_200_turns_than_at_10():
    chat = planned(
        lambda turn, plan: ledger(progress="no"),
        Planner(max_stalls=5, max_plans=99),
        say=lambda request: prose(900),
        termination=MaxTurns(200),
    )
    assert len(chat.run("Go.").turns) == 200
    sizes = [len(text_of(request)) for request in chat.model.requests if not who(request)]
    assert max(sizes) <= max(sizes[:14]) + 5  # The numbers gain digits.


def test_its_calls_come_out_of_the_budget():
    result = planned(lambda turn, plan: ledger(), termination=TokenBudget(3000)).run("Go.")
    assert result.stop.reason == "token_budget"
    assert 0 < result.usage.by_purpose["selection"].total_tokens < result.usage.total_tokens <= 3000


@pytest.mark.parametrize(
    "answer",
    [
        "**Done:** No\r\n**Next:** **writer**\r\n**Instruction:** Write.",
        "Sure!\n```\n1. DONE: no\n2. NEXT: The Writer should.\n3. INSTRUCTION: Write.\n```",
        "<think>\nDONE: yes\n</think>\n- next = Writer\n- instruction = Write.",
        "DONE: yes or no\nNEXT: Writer\nINSTRUCTION: Write.\nDone: yes, when it is written.",
        json.dumps({"done": False, "Next": "Writer", "instruction": "Write."}),
    ],
)
def test_an_untidy_answer_is_understood(answer):
    result = planned(lambda turn, plan: answer, termination=MaxTurns(1)).run("Go.")
    assert of(result, Pick) == [Pick("Writer", "chosen by the planner", instruction="Write.")]


@pytest.mark.parametrize("answer", ["", "I would love to help!", ledger("Nobody"), '{"done": [1'])
def test_a_model_that_ignores_the_format_ends_at_a_limit(answer):
    result = planned(lambda turn, plan: answer, Planner(max_stalls=2, max_plans=2)).run("Go.")
    assert speakers(result) == ["Researcher", "Writer"] * 2
    assert all(pick.fallback for pick in of(result, Pick))
    assert (result.stop.status, "no usable answer" in result.stop.detail) == ("limit", True)


def test_the_task_is_not_done_without_a_draft_or_while_a_check_fails():
    drafts = iter(["Backups run.", "Backups run nightly."])
    chat = planned(
        lambda turn, plan: ledger(done="yes"),
        Planner(max_stalls=9),
        names=["Researcher", "Writer", Check("Says", lambda text: "nightly" in text)],
        say=lambda request: next(drafts),
        drafter="Writer",
    )
    result = chat.run("Go.")
    assert speakers(result) == ["Writer", "Says", "Writer", "Says"]
    assert (result.stop.reason, result.output) == ("plan_done", "Backups run nightly.")


def test_each_phase_and_each_task_has_a_plan_of_its_own():
    chat = planned(lambda turn, plan: ledger(done=turn > 1))
    phased = chat.replace(phases=[Phase(name, termination=MaxTurns(5)) for name in "ab"])
    assert memos(phased.run("Go.")) == memos(chat.run("More.", resume=chat.run("Go.")))
    assert memos(phased.run("Go.")) == ["Plan 1", "Plan 1"]


def test_a_replay_pays_for_no_call():
    chat = planned(second_plan_works, Planner(max_stalls=2))
    assert all(call.replayed for call in of(chat.run("Go.", replay=chat.run("Go.")), Call))


def test_it_works_in_a_team_file(tmp_path):
    path = tmp_path / "team.yaml"
    path.write_text("agents: [{name: A}]\nselection: {planner: {max_plans: 2, confirm: true}}")
    assert GroupChat.from_file(path).selection == Planner(max_plans=2, confirm=True)
    with pytest.raises(ConfigError, match="max_stalls"):
        GroupChat([Agent("A")], selection=Planner(max_stalls=0))
