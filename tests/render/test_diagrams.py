import re

import pytest
from click.testing import CliRunner
from teams import steady, team

from groupchat import Check, Goto, Phase, Transcript
from groupchat._cli._check import command
from groupchat.strategies import Approved, Handoff, MaxTurns, ParallelReview, Planner, Rule, Rules


def arrows(diagram):
    """Each arrow as `from>to` or `from>to: label`, by the nodes' labels."""
    names = dict(re.findall(r'^ *(?:subgraph )?(\w+) ?[\[({]+"(.*)"', diagram, re.M))
    found = re.findall(r'(\w+) -\.?->(?:\|"(.*)"\|)? (\w+)', diagram)
    return {f"{names[a]}>{names[b]}{label and ': '}{label}" for a, label, b in found}


FLOW = Rules(
    Rule(["B", "C"], after="A"),
    Rule("A", after_all=["B", "C"], verdict="revise", times=2),
    graph=True,
)
FAN = "Task>A|A>B|A>C|B>all|C>all"


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (None, "Task>A|A>B|B>C|C>A"),
        (ParallelReview(), f"{FAN}|all>A"),
        (FLOW, f"{FAN}|all>A: revise, up to 2 times|all>End: otherwise"),
        (
            Rules(Rule("a", after="B", verdict="revise")),
            "Task>A|A>B|B>A: revise|B>C: otherwise|C>A",
        ),
        (Handoff({"A": "C"}), "Task>A|A>C: handoff|A>B: otherwise|B>C|C>A"),
        (
            Rules(Rule("B", after=["user", "A"])) | Planner(),
            "Task>B|A>B|B>Planner|C>Planner|Planner>A|Planner>B|Planner>C",
        ),
    ],
)
def test_a_teams_diagram_has_the_routes_that_can_be_taken(selection, expected):
    assert arrows(team(steady, "ABC", selection=selection).diagram()) == set(expected.split("|"))


def test_phases_and_checks_are_drawn():
    audit = Phase("audit", termination=Approved(1) | MaxTurns(4), on_limit=Goto("draft", 1))
    chat = team(
        steady, ["A", Check("C", lambda text: True), "B"], phases=[Phase("draft", "A"), audit]
    )
    assert arrows(chat.diagram()) == {
        *("Task>draft", "draft>audit: Rounds", "audit>End: Approved or MaxTurns"),
        "audit>draft: at its limit, up to 1 time",
        *("Start>A", "A>C", "C>A: fails", "C>B: otherwise", "B>A"),
    }


def test_a_runs_diagram_numbers_its_turns_and_stays_small():
    chat = team(lambda request: "Fine.", "ABC", drafter=(), selection=FLOW)
    ends = {"B>Done, graph end", "C>Done, graph end"}
    assert arrows(chat.run("Go.").diagram()) == {"Task>A: 1", "A>B: 2", "A>C: 3", *ends}
    assert "A>B: 2, 5, and 8 more up to 29" in arrows(
        chat.replace(selection=None).run("Go.").diagram()
    )
    assert arrows(Transcript().diagram()) == set()


def test_no_name_or_pattern_is_read_as_mermaid_or_html():
    odd = '"]\nclick n0 call x() <img src=x> `**b**` %% direction LR'
    chat = team(
        steady, ["end", "审稿人"], phases=[Phase(odd)], selection=Rules(Rule("end", matches="[<|]"))
    )
    for diagram in (chat.diagram(), chat.run("Go.").diagram()):
        assert '["end"]' in diagram and '["审稿人"]' in diagram
        assert not re.search(r"<|`|%%|\*|direction LR|^ *click", diagram, re.M)
        assert all(line.count('"') in (0, 2) for line in diagram.splitlines())


def test_a_notebook_and_the_command_line_get_the_same_diagram(tmp_path):
    (tmp_path / "team.yaml").write_text("agents: [{name: A}, {name: B}]")
    printed = CliRunner().invoke(command, [str(tmp_path / "team.yaml"), "--diagram"]).stdout
    assert team(steady, "AB").diagram()._repr_mimebundle_()["text/vnd.mermaid"] == printed.strip()
