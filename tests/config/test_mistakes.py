"""Bad input names its cause and its remedy, before any model is called."""

import pytest
from teams import steady, team

from groupchat import Agent, ChatError, ConfigError, Escalate, GroupChat, Human, Phase, Stop
from groupchat.strategies import (
    Approved,
    Converged,
    CostBudget,
    Keyword,
    LLMSelector,
    MaxTurns,
    Only,
    RoundRobin,
    Rule,
    Rules,
    StopIf,
    Timeout,
    TokenBudget,
)
from groupchat.testing import ScriptedModel

MISTAKES = {
    "needs agents": lambda: GroupChat([]),
    "Give a list": lambda: GroupChat(Agent("A")),
    "Give Agent": lambda: GroupChat(["Writer"]),
    "Two agents are named 'a'": lambda: GroupChat([Agent("A"), Agent("a")]),
    "agent's name is ' '. Give some text": lambda: Agent(" "),
    "reserved": lambda: Agent("User"),
    "number from 0 to 2": lambda: Agent("A", temperature="hot"),
    "not two texts": lambda: Agent("A", examples=["Q", "A"]),
    "Did you mean 'temperature'": lambda: Agent("A").replace(temprature=1),
    "A Human has no 'model'": lambda: Human("A").replace(model="local"),
    "openai": lambda: team(steady).replace(model="opnai:gpt-6-luna"),
    "anthropic": lambda: team(steady, selection=LLMSelector("antropic:x")),
    "async def complete": lambda: Agent("A", model=object()),
    "drafter=.*Did you mean 'Writer'": lambda: team(steady, drafter="Writr"),
    "by.*Did you mean 'Reviewer'": lambda: team(steady, termination=Approved(by="Reviwer")),
    "Keyword's by": lambda: team(steady, termination=Keyword("DONE", by="Nobody")),
    "order": lambda: team(steady, selection=RoundRobin(["Nobody"])),
    "Rule 1's after": lambda: team(steady, selection=Rules(Rule("Writer", after="Nobody"))),
    "Only: there is no agent": lambda: team(steady, view=Only("Writr")),
    "Escalate's to": lambda: team(steady, on_error=Escalate("Boss")),
    "'raise', 'skip'": lambda: team(steady, on_error="ignore"),
    "drafts and so gives no verdict": lambda: team(steady, termination=Approved(by="Writer")),
    "no reviewer": lambda: team(steady, ["Solo"], termination=Approved()),
    r"Write Approved\(": lambda: team(steady, termination=Approved),
    "as termination=": lambda: team(steady, selection=MaxTurns(3)),
    "function of the state": lambda: team(steady, termination=9),
    "whole number": lambda: MaxTurns(0),
    "TokenBudget's n": lambda: TokenBudget("8000"),
    "above 0": lambda: CostBudget(float("nan")),
    "Timeout's seconds": lambda: Timeout(-1),
    "up to 1": lambda: Converged(90),
    "no regular expression": lambda: Rule("Writer", matches="("),
    "'approved' or 'revise'": lambda: Rule("Writer", verdict="yes"),
    "Did you mean 'limit'": lambda: Stop("x", status="limited"),
    "phase 'audit'.*Did you mean 'RiskAuditor'": lambda: team(
        steady, phases=[Phase("audit", ["RiskAuditer"])]
    ),
    "Two phases": lambda: team(steady, phases=[Phase("a"), Phase("A")]),
    "Did you mean 'continue'": lambda: Phase("a", on_limit="contine"),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_refused_when_it_is_made(words):
    with pytest.raises(ConfigError, match=words):
        MISTAKES[words]()


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        (" \n", {}, "task is blank"),
        (None, {}, "task is blank"),
        (["a"], {}, "task is a list"),
        ("x" * 20_000_001, {}, "20,000,000 is the most"),
        ("Go.", {"draft": ""}, "draft= is blank"),
        ("Go.", {"resume": "chat.jsonl"}, "Transcript.load"),
        ("Go.", {"cancel": True}, "threading.Event"),
        ("Go.", {"journl": "x"}, "Did you mean 'journal'"),
        ("Go.", {"answer": "yes"}, "transcript that is waiting"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_run_calls_no_model(task, options, words):
    chat = team(steady)

    with pytest.raises(ConfigError, match=words):
        chat.run(task, **options)

    assert chat.model.requests == []


def test_with_no_model_nothing_is_downloaded_or_billed(monkeypatch):
    chat = GroupChat([Agent("Writer")])
    with pytest.raises(ConfigError, match=r"Writer has no model.*GROUPCHAT_MODEL.*'local'"):
        chat.run("Go.")

    monkeypatch.setenv("GROUPCHAT_MODEL", "anthropic:claude-haiku-4-5")
    with pytest.raises(ConfigError, match="ANTHROPIC_API_KEY"):
        chat.run("Go.")


@pytest.mark.parametrize(
    "change",
    [
        lambda chat: chat.replace_agent("RiskAuditor", model="openai:gpt-6-luna"),
        lambda chat: chat.replace(termination=StopIf("Done?", "openai:gpt-6-luna")),
        lambda chat: chat.replace_agent(
            "Reviewer", tools=[Agent("Sub", model="openai:gpt-6-luna").as_tool()]
        ),
    ],
)
def test_a_key_that_is_needed_later_is_missed_before_the_first_call(change):
    chat = change(team(steady))

    with pytest.raises(ConfigError, match="OPENAI_API_KEY"):
        chat.run("Go.")

    assert chat.model.requests == []


def test_a_model_that_returns_nonsense_is_named():
    class Lazy:
        async def complete(self, request):
            return "just text"

    with pytest.raises(ChatError, match=r"Writer's model 'Lazy'.*Return Reply"):
        team(Lazy()).run("Go.")


def test_a_script_that_runs_out_says_so():
    with pytest.raises(ChatError, match="no reply left for call 2"):
        team(ScriptedModel(["One."])).run("Go.")


def test_an_async_view_or_journal_is_refused_and_not_left_unawaited():
    async def never_awaited(*arguments):
        return []

    with pytest.raises(ConfigError, match="view is async"):
        team([], view=never_awaited)
    with pytest.raises(ConfigError, match="view is async"):
        Agent("Writer", view=never_awaited)
    with pytest.raises(ConfigError, match="journal= is async"):
        team([]).run("Write.", journal=never_awaited)
