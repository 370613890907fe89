"""Keys stay out of all that a chat keeps, shows and sends, and nothing else is hidden."""

import json
import traceback
from urllib.parse import quote

import pytest
from teams import calling, of, team, text_of

from groupchat import Agent, ChatError, ModelError, ToolResult, tool
from groupchat.strategies import MaxTurns

KEY = "sk-proj-4f9Qz/Lm+7Tw2Xc81"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def leak(*_, **__):
    raise RuntimeError(f"401 for {KEY}")


def seen_by_the_model(function, **options):
    agent = Agent("Writer", tools=[tool(lambda: function(), name="fetch", **options)])
    chat = team([calling("fetch"), "Done."], [agent], termination=MaxTurns(1))
    (result,) = of(chat.run("Go."), ToolResult)
    assert result.text == chat.model.requests[1].messages[-1].text
    return result.text


def test_a_key_in_a_tools_exception_is_hidden():
    assert seen_by_the_model(leak) == "Error: RuntimeError: 401 for [hidden]"


@pytest.mark.parametrize("value", [KEY, {"key": KEY}, f"/v1?key={quote(KEY, safe='')}"])
def test_a_key_in_a_tools_result_is_hidden(value):
    text = seen_by_the_model(lambda: value)

    assert "[hidden]" in text and "4f9Qz" not in text


def test_a_cut_leaves_no_part_of_a_key():
    assert seen_by_the_model(lambda: f"Use {KEY}", max_chars=20) == "Use [hidden]"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("GITHUB_TOKEN", "ghp_abcdefgh", "[hidden]"),
        ("STRIPE_KEY", "rk_live_51Habc", "[hidden]"),
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG", "[hidden]"),
        ("OPENAI_API_KEY_PROD", "sk-other-one", "[hidden]"),
        ("DB_PASSWORD", 'say "open"\\', "[hidden]"),
        ("DATABASE_URL", "postgres://app:Tr0ub4dor@db/app", "postgres://app:[hidden]@db/app"),
        ("NODE_ENV", "production", None),
        ("SORT_KEY", "created_at", None),
        ("POSTGRES_PASSWORD", "postgres", None),
        ("MAX_TOKENS", "10000000", None),
        ("TOKEN_URL", "https://example.com/token", None),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__, None),
        ("GITHUB_SHA", "0e06fce0fd7cccd6f079276a5f8e62ab", None),
    ],
)
def test_only_the_variables_that_hold_secrets_are_hidden(monkeypatch, name, value, shown):
    monkeypatch.setenv(name, value)

    assert json.loads(seen_by_the_model(lambda: [value])) == [shown or value]


class Store:
    def __init__(self, search):
        self.search = search


@pytest.mark.parametrize(
    "options",
    [
        {"termination": leak},
        {"selection": leak},
        {"view": leak},
        {"journal": leak},
        {"agent": {"cue": leak}},
        {"agent": {"memory": Store(leak)}},
        {"tool_policy": leak},
        {"approver": leak},
        {"replies": leak},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_key_in_any_exception_reaches_neither_the_error_nor_the_log(options):
    agent = Agent("Writer", tools=[tool(lambda: 1, name="one")], **options.pop("agent", {}))
    replies, journal = options.pop("replies", [calling("one"), "A."]), options.pop("journal", None)

    with pytest.raises(ChatError) as caught:
        team(replies, [agent, "Reviewer"], **options).run("Go.", journal=journal)

    assert "401 for [hidden]" in str(caught.value)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert KEY not in json.dumps(caught.value.transcript.to_dict())


def test_a_key_reaches_no_notice_of_a_retry():
    replies = [ModelError(f"busy: {KEY}", "transient", retry_after=0), "Done."]

    saved = json.dumps(team(replies, termination=MaxTurns(1)).run("Go.").to_dict())

    assert "busy: [hidden]" in saved


def test_a_key_in_a_recalled_note_reaches_no_prompt():
    agent = Agent("Writer", memory=Store(lambda query, limit: [f"Log in with {KEY}."]))
    chat = team(["Done."], [agent], termination=MaxTurns(1))

    chat.run("Go.")

    assert "Log in with [hidden]." in text_of(chat.model.requests[0])
