"""Counting ballots, and the phases of a debate."""

import pytest
from pydantic import BaseModel
from teams import of, team, text_of, who

from groupchat import Agent, ConfigError, Goto, GroupChat, Phase, PhaseStart, Transcript, backtest
from groupchat.strategies import Rounds, Vote
from groupchat.testing import ScriptedModel, make_state

YES_NO = Vote(["yes", "no"])


class Ballot(BaseModel):
    vote: str


def script(request):
    choice = "no" if who(request) == "C" else "yes"
    return f'{{"vote": "{choice}"}}' if request.output_schema else f"I lean to {choice}, really."


def debate(*more):
    phases = [Phase("argue"), Phase("vote", output_type=Ballot, termination=YES_NO), *more]
    return team(script, "ABC", drafter=(), phases=phases)


@pytest.mark.parametrize(
    ("ballots", "reason", "output"),
    [
        (["Vote: yes", "I said no.\n**Vote:** YES.", "no"], "vote", "yes"),
        (["Vote: no", "It costs too much. Vote: no", "Hard to say."], "vote", "no"),
        (["Vote: yes", "Vote: no"], "tie", "No majority: 1 for yes, 1 for no."),
        (
            ["Vote: yes", "Vote: yes or no", "I would not vote yes."],
            "no_majority",
            "No majority: 1 for yes, no readable ballot from B and C.",
        ),
    ],
)
def test_the_output_is_the_majoritys_choice_or_the_count(ballots, reason, output):
    stop = YES_NO(make_state(zip("ABC", ballots, strict=False), drafter=()))

    assert (stop.reason, stop.output) == (reason, output)
    assert stop.status == ("done" if reason == "vote" else "limit")


def test_it_waits_for_every_voter_and_a_chair_breaks_a_tie():
    assert YES_NO(make_state([("A", "yes"), ("B", "yes")], agents="ABC", drafter=())) is None
    tied = make_state([("A", "yes"), ("B", "no")], drafter=())

    assert Vote(["yes", "no"], tiebreak="B")(tied).output == "no"
    assert (Rounds(1) & YES_NO)(tied).status == "limit"


def test_agents_argue_in_prose_and_vote_in_json_and_resume_from_any_event():
    whole = debate().run("Ship it?")

    assert [turn.data for turn in whole.turns][2:4] == [None, Ballot(vote="yes")]
    for count in range(2, len(whole.events) + 1):
        saved = Transcript.from_dict(Transcript(whole.events[:count]).to_dict())
        again = debate().run(resume=saved)
        assert (again.output, again.turns[-3].data) == ("yes", Ballot(vote="yes"))


def test_the_next_phase_is_told_the_result():
    chat = debate(Phase("minutes", "A"))
    chat.run("Ship it?")

    assert "The result so far: yes" in text_of(chat.model.requests[-1])


def test_one_rule_reads_typed_data_live_in_a_test_and_in_a_backtest(tmp_path):
    def dissent(state):
        return state.last.data is not None and state.last.data.vote == "no"

    def is_typed(state):
        return isinstance(state.last.data, Ballot)

    debate().run("Ship it?").save(tmp_path / "chat.jsonl")

    assert debate().replace(termination=dissent).run("Ship it?").stop.reason == "dissent"
    assert dissent(make_state([("C", Ballot(vote="no"))]))
    assert dissent(make_state([("C", '{"vote": "no"}')], agents=[Agent("C", output_type=Ballot)]))
    assert backtest(dissent, tmp_path)[0].turn == 6
    assert backtest(is_typed, tmp_path, team=debate())[0].turn == 4
    assert backtest(YES_NO, tmp_path, phase="vote")[0].output == "yes"


def test_a_phase_at_its_limit_can_go_back_in_a_team_file_too(tmp_path):
    (tmp_path / "team.yaml").write_text(
        "agents: [{name: A}, {name: B}]\ndrafter: []\nphases:\n- name: argue\n- name: vote\n"
        "  termination: {vote: {options: [yes, no]}}\n  on_limit: {goto: argue}\n"
    )
    model = ScriptedModel(["For.", "Against.", "yes", "no", "For!", "Fine.", "yes", "yes"])

    result = GroupChat.from_file(tmp_path / "team.yaml").replace(model=model).run("Ship it?")

    assert [phase.name for phase in of(result, PhaseStart)] == ["argue", "vote"] * 2
    assert result.output == "yes"


def test_a_team_file_gives_a_phase_its_output_types(tmp_path):
    (tmp_path / "team.yaml").write_text(
        "agents: [{name: A}, {name: B}]\nphases:\n- {name: one, output_type: {B: review}}\n"
    )
    model = ScriptedModel(["Backups.", '{"verdict": "approved"}'])

    result = GroupChat.from_file(tmp_path / "team.yaml").replace(model=model).run("Write.")

    assert result.turns[1].data.verdict == "approved"


def test_going_back_for_ever_meets_the_turn_cap():
    phases = [Phase("vote", termination=YES_NO, on_limit=Goto("vote"))]
    chat = team(lambda r: "yes" if who(r) == "A" else "no", "AB", drafter=(), phases=phases)

    assert chat.run("Ship it?").stop.reason == "turn_cap"


def test_mistakes_are_found_when_the_chat_is_built():
    with pytest.raises(ConfigError, match="Did you mean 'argue'"):
        debate(Phase("again", on_limit=Goto("argu")))
    with pytest.raises(ConfigError, match="no field 'pick'"):
        debate(Phase("again", output_type=Ballot, termination=Vote(["a", "b"], field="pick")))
    with pytest.raises(ConfigError, match="two or more"):
        Vote("yes")
