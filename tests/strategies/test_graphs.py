import pytest
from teams import speakers, team, text_of, who

from groupchat import ConfigError, Goto, GroupChat, ModelError, Phase, Transcript
from groupchat.strategies import Approved, LLMSelector, MaxTurns, Rule, Rules


def graph(*rules, names="ABCD", says=None, **options):
    """Each agent's nth turn is the nth of its `says`, or the last of them."""

    def reply(request):
        own = (says or {}).get(who(request), ["Fine."])
        turn = sum(message.role == "assistant" for message in request.messages)
        return own[min(turn, len(own) - 1)]

    return team(reply, names, **{"drafter": (), "selection": Rules(*rules, graph=True), **options})


def ending(result):
    return "".join(speakers(result)), result.stop.reason, result.stop.status


def review(says, **options):
    """A drafts, B and C review at once, and D has the last word."""
    return graph(
        Rule(["B", "C"], after="A"),
        Rule("D", after_all=["B", "C"], verdict="approved"),
        Rule("A", after_all=["B", "C"], verdict="revise", times=2),
        says={"A": ["Backups run.", "Backups run daily.", "Backups run nightly."], **says},
        drafter="A",
        **options,
    )


def test_a_join_waits_for_the_longer_branch():
    rules = Rule(["B", "C"], after="A"), Rule("D", after="B"), Rule("E", after_all=["C", "D"])
    assert ending(graph(*rules, names="ABCDE").run("Go.")) == ("ABCDE", "graph_end", "done")


def test_a_join_needs_every_approval_in_the_same_round():
    says = {"B": ["APPROVED", "REVISE", "APPROVED"], "C": ["REVISE", "APPROVED"]}
    assert ending(review(says).run("Go.")) == ("ABCABCABCD", "graph_end", "done")


def test_an_approval_that_waited_does_not_count_for_a_later_draft():
    chat = graph(
        Rule(["B", "C"], after="user"),
        Rule("A", after="B", verdict="revise"),
        Rule("B", after="A"),
        Rule("D", after_all=["B", "C"], verdict="approved"),
        says={"A": ["Backups run daily."], "B": ["REVISE", "APPROVED"], "C": ["APPROVED"]},
        drafter="A",
    )
    assert ending(chat.run("Go.", draft="Backups run.")) == ("BCAB", "graph_stuck", "limit")


def test_a_loop_that_uses_up_its_bound_is_a_limit():
    result = review({"B": ["REVISE"], "C": ["APPROVED"]}).run("Go.")
    assert ending(result) == ("ABCABCABC", "graph_stuck", "limit")
    assert "rule 3 still holds, but has used up times=2" in result.stop.detail


def test_a_bound_passes_the_turn_to_the_next_rule():
    rules = Rule("B", after="A"), Rule("A", after="B", times=2), Rule("C", after="B")
    assert ending(graph(*rules, names="ABC").run("Go.")) == ("ABABABC", "graph_end", "done")


def test_a_branch_ends_at_the_user_and_a_condition_may_be_async():
    async def enough(state):
        return len(state.turns) == 4

    rules = Rule("B", after="A"), Rule("user", after="B", when=enough), Rule("A", after="B")
    assert ending(graph(*rules, names="AB").run("Go.")) == ("ABAB", "graph_end", "done")


@pytest.mark.parametrize(
    ("rules", "says", "detail"),
    [
        ([Rule("B", after="A")], {"B": ["REVISE"]}, "B objects"),
        ([Rule(["A", "B"], after="user", matches="x")], {}, "no rule follows the task"),
        ([Rule("B", after="A", verdict="revise"), Rule("user", after_all=["A", "B"])], {}, "join"),
        ([Rule("B", after="A")], {"B": [ModelError("No.", "refused")]}, "B's turn failed"),
    ],
)
def test_a_dead_end_is_no_success(rules, says, detail):
    stop = graph(*rules, names="AB", says=says, on_error="skip").run("Go.").stop
    assert (stop.status, detail in stop.detail) == ("limit", True)


def test_an_objection_that_is_taken_back_in_a_later_round_is_no_dead_end():
    rules = Rule(["B", "C"], after="A"), Rule("A", after="B", verdict="revise")
    says = dict.fromkeys("BC", ("REVISE", "APPROVED"))
    assert ending(graph(*rules, names="ABC", says=says).run("Go."))[1:] == ("graph_end", "done")


def test_a_skipped_turn_holds_up_no_join_and_approves_nothing():
    says = {"B": [ModelError("No.", "refused")], "C": ["APPROVED"]}
    assert ending(review(says, on_error="skip").run("Go.")) == ("AC", "graph_stuck", "limit")


def test_a_run_that_opens_with_a_review_starts_after_the_drafter():
    chat = review({"B": ["APPROVED"], "C": ["APPROVED"]})
    assert ending(chat.run("Go.", draft="Backups.", review_first=True))[0] == "BCD"


def test_a_graph_resumes_from_any_event_and_pays_for_nothing_twice():
    chat = review({"B": ["REVISE"], "C": ["APPROVED"]})
    whole = chat.run("Go.")
    for end in range(2, len(whole.events) + 1):
        part = Transcript.from_dict(Transcript(whole.events[:end]).to_dict())
        resumed = chat.run(resume=part)
        assert (ending(resumed), resumed.usage) == (ending(whole), whole.usage), end


def test_a_fan_out_that_a_limit_cut_short_is_finished_on_resuming():
    chat = review({"B": ["APPROVED"], "C": ["APPROVED"]})
    first = chat.replace(termination=MaxTurns(2)).run("Go.")
    assert ending(chat.run(resume=first)) == ("ABCD", "graph_end", "done")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([Rule("B", after="A")], "never reaches C"),
        ([Rule("B", after="A"), Rule("C", after="A", matches="x")], "never reaches C"),
        ([Rule("C", after_all=["A", "B"]), Rule("B", after="C")], "never reaches B and C"),
        ([Rule(["B", "C"], after="A"), Rule("A", after="B")], "no way out"),
        ([Rule("C", after="A", times=1), Rule("B", after=["A", "B", "C"])], "no way out"),
        ([Rule("C", after_all=["A", "Bee"])], "after_all: there is no agent 'Bee'"),
    ],
)
def test_a_graph_that_cannot_work_is_refused_when_it_is_built(rules, message):
    with pytest.raises(ConfigError, match=message):
        graph(*rules, names="ABC")


@pytest.mark.parametrize("rule", [Rule("A", times=1), Rule("A", after_all="B"), Rule("user")])
def test_what_only_a_graph_follows_needs_one(rule):
    with pytest.raises(ConfigError, match="graph=True"):
        Rules(rule)


def test_plain_rules_may_loop_and_leave_agents_to_others():
    loop = Rules(Rule("B", after="A"), Rule("A", after="B"))
    assert graph(Rule("A"), selection=loop | LLMSelector(), names="ABC").max_turns == 30


def test_a_graph_ends_its_phase_and_starts_afresh_in_the_next():
    line = Rules(Rule("B", after="A"), Rule("A", after="B", times=1), graph=True)
    phases = [Phase(name, ["A", "B"], selection=line, termination=MaxTurns(9)) for name in "12"]
    chat = team(lambda request: "Fine.", "AB", drafter=(), phases=phases)
    assert ending(chat.run("Go.")) == ("ABABABAB", "graph_end", "done")


def test_a_loop_of_phases_can_be_bounded():
    audit = Phase("audit", "B", termination=Approved(1) | MaxTurns(1), on_limit=Goto("draft", 2))
    chat = team(
        lambda request: "REVISE" if who(request) == "B" else f"Draft {len(text_of(request))}.",
        "AB",
        phases=[Phase("draft", "A"), audit],
    )
    assert ending(chat.run("Go.")) == ("ABABAB", "max_turns", "limit")


def test_a_team_file_holds_a_graph_and_a_bounded_goto(tmp_path):
    path = tmp_path / "team.yaml"
    path.write_text("""
agents: [{name: A}, {name: B}, {name: C}]
phases:
  - name: all
    on_limit: {goto: all, times: 2}
    selection:
      rules:
        graph: true
        rules:
          - {after: A, then: [B, C]}
          - {after_all: [B, C], then: user, verdict: approved}
          - {after_all: [B, C], then: A, times: 1}
""")
    (phase,) = GroupChat.from_file(path).phases
    assert (phase.on_limit, phase.selection.graph) == (Goto("all", 2), True)
    assert phase.selection.rules[2] == Rule("A", after_all=["B", "C"], times=1)
