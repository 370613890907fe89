"""The price before the run."""

import pytest

from groupchat import Agent, ConfigError, External, GroupChat, Human, Phase, Price, evaluate
from groupchat.strategies import Approved, CostBudget, MaxTurns, Rounds, Timeout, TokenBudget
from groupchat.testing import ScriptedModel
from tests.documents import policy

AGENTS = [Agent("Writer"), Agent("Reviewer"), Agent("Auditor")]
PRICE = Price(1, 5)


def chat(termination=None, agents=AGENTS, price=PRICE, **options):
    model = ScriptedModel([], price=price)  # Any call would fail.
    return GroupChat(agents, model=model, termination=termination, **options)


@pytest.mark.parametrize(
    ("termination", "turns", "limit"),
    [
        (Approved(), 30, "turn_cap"),
        (Approved() | MaxTurns(7), 7, "max_turns"),
        (Approved() | Rounds(4), 12, "rounds"),
        (Timeout(60), 300, "the limits allow more"),
    ],
)
def test_an_estimate_runs_to_the_chats_limit(termination, turns, limit):
    estimate = chat(termination).estimate("Write 50 words.")

    assert (estimate.turns, estimate.limit) == (turns, limit)
    assert estimate.at_limit.cost == pytest.approx(PRICE(estimate.at_limit))


def test_an_estimate_stays_within_a_budget():
    assert 15_000 < chat(TokenBudget(20_000)).estimate("Write.").at_limit.total_tokens <= 20_000
    assert 0.04 < chat(CostBudget(0.05)).estimate("Write.").at_limit.cost <= 0.05
    assert chat(TokenBudget(10)).estimate("Write.").turns == 0


def test_each_phase_runs_to_its_own_limit():
    phases = [Phase("draft", AGENTS[:2], termination=MaxTurns(4)), Phase("audit", "Auditor")]

    estimate = chat(phases=phases).estimate("Write.")

    assert (estimate.turns, [*estimate.at_limit.by_agent]) == (5, ["Writer", "Reviewer", "Auditor"])


@pytest.mark.parametrize(
    ("task", "options", "said"),
    [
        ("Write a 3,000-word policy.", {}, "3,000 words, as the task says"),
        ("写一份800字的通知。", {}, "800 words, as the task says"),
        ("Write 900 words.", {"words": 40}, "40 words, as given"),
        ("Revise.", {"draft": "Backups are kept for a month."}, "6 words, like the draft"),
        ("Write.", {}, "500 words, as neither"),
    ],
)
def test_an_estimate_says_what_length_it_assumes(task, options, said):
    assert said in str(chat(MaxTurns(3)).estimate(task, **options))


def test_a_long_document_is_written_once_and_then_edited():
    written = chat(MaxTurns(6)).estimate("Write 3000 words.")
    brought = chat(MaxTurns(6)).estimate("Revise.", draft=policy(3000))

    assert written.next_round.output_tokens < written.first_round.output_tokens / 4
    assert brought.first_round.output_tokens == brought.next_round.output_tokens


def test_a_drafter_who_is_not_told_of_edits_is_expected_to_rewrite():
    estimate = chat(Approved(instruct=False) | MaxTurns(6)).estimate("Write 3000 words.")

    assert estimate.next_round.output_tokens == estimate.first_round.output_tokens
    assert "sends it whole" in str(estimate)


def test_an_unknown_price_comes_with_its_remedy():
    estimate = chat(CostBudget(1), price=None).estimate("Write.")

    assert estimate.at_limit.cost is None
    assert "No price is known for scripted" in str(estimate)
    assert "price=Price(" in str(estimate)


def test_an_estimate_needs_no_key_and_no_model(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("GROUPCHAT_MODEL", raising=False)

    assert GroupChat(AGENTS, model="openai:gpt-4o").estimate("Write.").first_round.cost > 0
    assert GroupChat(AGENTS).estimate("Write.").first_round.input_tokens > 1000


@pytest.mark.parametrize("editor", [Human("Editor"), External("Editor", lambda turn: "Fine.")])
def test_a_person_or_a_function_costs_nothing(editor):
    estimate = chat(MaxTurns(4), [Agent("Writer"), editor]).estimate("Write.")

    assert estimate.at_limit.by_agent["Editor"].total_tokens == 0


@pytest.mark.parametrize("words", [0, -5, "many", 10**9])
def test_a_length_that_makes_no_sense_is_refused(words):
    with pytest.raises(ConfigError, match="words"):
        chat().estimate("Write.", words=words)


def test_check_prints_the_estimate(tmp_path):
    testing = pytest.importorskip("click.testing")
    from groupchat._cli._check import command

    team = tmp_path / "team.yaml"
    team.write_text("model: openai:gpt-4o\nagents:\n  - name: Writer\n  - name: Reviewer\n")

    said = testing.CliRunner().invoke(command, [str(team), "Write 800 words."]).stderr

    assert "First round: about" in said and "$" in said and "800 words, as the task says" in said


def test_an_evaluation_says_why_its_cost_is_unknown():
    team = GroupChat(AGENTS[:1], model=ScriptedModel(lambda _: "Done."), termination=MaxTurns(1))

    report = evaluate({"lone": team}, ["Write."])

    assert "No price is known for a model of lone" in " ".join(str(report).split())
