"""Stopping when a score stops rising."""

import re

import pytest
from teams import of, team, text_of, who

from groupchat import Call, Check, ConfigError, GroupChat, Phase, Score, Transcript, backtest
from groupchat.strategies import Approved, MaxTurns, Plateau, Rounds, TokenBudget
from groupchat.testing import ScriptedModel, make_state

SCORES = [5, 7, 9, 6, 4, 3, 2]


def script(request):
    text = text_of(request)
    if who(request) is None:
        return f"It has 2 faults.\n**Score:** {worth(text)}/10"
    if who(request) == "Writer":
        done = sum(message.role == "assistant" for message in request.messages)
        return f"<draft>Worth {SCORES[done]}.</draft>"
    return "MUST: Try again.\nREVISE"


def worth(draft):
    return int(re.findall(r"Worth (\d)", draft)[-1])


def chat_with(termination, **options):
    return team(script, ["Writer", "Critic"], termination=termination, **options)


def judged(result):
    return [call for call in of(result, Call) if call.purpose == "termination"]


def test_the_best_version_wins_and_each_is_judged_once():
    result = chat_with(Plateau("How clear is it?")).run("Write.")

    assert (result.output, result.stop.reason, result.stop.status) == (
        "Worth 9.",
        "plateau",
        "done",
    )
    assert "5, 7, 9, 6, 4" in result.stop.detail
    assert len(judged(result)) == 5
    assert [score.value for score in of(result, Score)] == [5, 7, 9, 6, 4]


def test_a_function_scores_each_version_once_and_needs_no_chat_model():
    seen = []
    chat = chat_with(Plateau(lambda draft: seen.append(draft) or worth(draft)))
    own = [agent.replace(model=chat.model) for agent in chat.agents]

    assert chat.replace(agents=own, model=None).run("Write.").output == "Worth 9."
    assert len(seen) == 5


@pytest.mark.parametrize("limit", [MaxTurns(8), Rounds(4), TokenBudget(1500)], ids=repr)
def test_the_best_version_wins_when_a_limit_comes_first(limit):
    result = chat_with(Plateau(worth, patience=9) | limit).run("Write.")

    assert len(result.drafts) > 3 and result.output == "Worth 9."


def test_the_chosen_output_survives_and():
    rule = MaxTurns(2) & Plateau(worth) & (lambda state: True)

    assert chat_with(rule | MaxTurns(13)).run("Write.").output == "Worth 9."


def test_the_next_phase_goes_on_from_the_best_version(tmp_path):
    phases = [
        Phase("draft", ["Writer"], termination=Plateau(worth)),
        Phase("audit", ["Critic"], termination=Approved(1)),
    ]
    chat = team(
        lambda r: "APPROVED" if who(r) == "Critic" else script(r),
        ["Writer", "Critic"],
        phases=phases,
    )

    result = chat.run("Write.")
    result.save(tmp_path / "chat.jsonl")

    assert worth(text_of(chat.model.requests[-1])) == 9
    assert (result.output, result.stop.reason) == ("Worth 9.", "approved")
    assert result.versions[-1].author == "Writer"
    assert Transcript.load(tmp_path / "chat.jsonl").output == "Worth 9."


def test_a_version_that_fails_a_check_cannot_win():
    check = Check("NoNine", lambda draft: "9" not in draft)
    result = team(script, ["Writer", check], termination=Plateau(worth)).run("Write.")

    assert result.output == "Worth 7."


def test_it_resumes_from_any_event_without_judging_again():
    whole = chat_with(Plateau("Clear?")).run("Write.")
    for count in range(2, len(whole.events)):
        again = chat_with(Plateau("Clear?")).run(resume=Transcript(whole.events[:count]))

        assert (again.output, len(judged(again)), len(again.turns)) == ("Worth 9.", 5, 9)


def test_it_backtests_on_the_recorded_answers(tmp_path):
    chat_with(Plateau("Clear?", patience=3)).run("Write.").save(tmp_path / "chat.jsonl")

    (row,) = backtest(Plateau("Clear?", patience=1), tmp_path)
    assert (row.turn, row.output, len(judged(row.transcript))) == (7, "Worth 9.", 4)
    assert Transcript.from_dict(row.transcript.to_dict()).output == "Worth 9."
    assert backtest(Plateau(worth, 9) | MaxTurns(8), tmp_path)[0].output == "Worth 9."
    with pytest.raises(ConfigError, match="not recorded"):
        backtest(Plateau("Short?"), tmp_path)


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("Score: 7.5", 7.5),
        ("8", 8),
        ("Score: 7.", 7),
        ('{"score": 6}', 6),
        ("评分：9", 9),
        ("Score: 4/5", None),
        ("Score: 85", None),
        ("Score: 0 to 10", None),
        ("It has 3 faults.", None),
    ],
)
async def test_a_judges_score_is_read_or_left_out(answer, score):
    state = make_state([("Writer", "One.")], model=ScriptedModel(lambda request: answer))

    await Plateau("Clear?")(state)

    assert await state.score("Clear?", state.versions[0], lambda draft: -1) == score


async def test_a_drafter_who_changes_nothing_has_reached_the_plateau():
    state = make_state([("Writer", "Worth 5."), ("Writer", "UNCHANGED"), ("Writer", "UNCHANGED")])

    assert (await Plateau(worth)(state)).output == "Worth 5."


def test_it_can_be_written_in_a_team_file(tmp_path):
    (tmp_path / "marks.py").write_text("def worth(draft):\n    return int(draft[6])\n")
    for rule in ("How clear is it?", "{score: {python: marks.py:worth}, patience: 2}"):
        (tmp_path / "team.yaml").write_text(
            f"agents: [{{name: Writer}}, {{name: Critic}}]\ntermination:\n  plateau: {rule}\n"
        )
        chat = GroupChat.from_file(tmp_path / "team.yaml").replace(model=ScriptedModel(script))

        assert chat.run("Write.").output == "Worth 9."
