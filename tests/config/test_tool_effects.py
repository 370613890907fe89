"""Only a tool that is declared `read` is taken to be harmless."""

from dataclasses import replace

import pytest
from teams import calling, of, team

from groupchat import (
    Agent,
    GroupChat,
    Memory,
    Reply,
    ToolCall,
    ToolContext,
    ToolResult,
    ToolStart,
    Transcript,
    tool,
)
from groupchat.strategies import EndTool, Handoff, MaxTurns
from groupchat.testing import ScriptedModel

SEND = calling("send_email", to="all")


def yes(*_):
    return True


def no(*_):
    return False


def mailer(**options):
    sent = []

    def send_email(to: str) -> str:
        sent.append(to)
        return f"Sent as number {len(sent)}."

    return tool(send_email, **options) if options else send_email, sent


def solo(replies, *tools, **options):
    return team(replies, [Agent("Writer", tools=tools)], **{"termination": MaxTurns(1), **options})


def texts(transcript):
    return [event.text for event in of(transcript, ToolResult)]


def crashed_in_the_tool(transcript):
    return Transcript(transcript.events[: of(transcript, ToolStart)[0].seq + 1])


def as_first_released(transcript):
    """The first release logged a tool with no declared risk as `read`."""
    return Transcript(
        [replace(e, risk="read") if isinstance(e, ToolStart) else e for e in transcript.events]
    )


@pytest.mark.parametrize("decorated", [{}, {"timeout": 9}])
@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ({}, 1),
        ({"tool_policy": yes}, 1),
        ({"approver": yes}, 1),
        ({"tool_policy": yes, "approver": yes}, 1),
        ({"tool_policy": no}, 0),
        ({"approver": no}, 0),
        ({"tool_policy": yes, "approver": no}, 0),
        ({"tool_policy": no, "approver": yes}, 0),
    ],
)
def test_an_undeclared_tool_needs_a_yes_from_whatever_the_chat_has(decorated, options, runs):
    send_email, sent = mailer(**decorated)

    result = solo([SEND, "Done."], send_email, **options).run("Go.")

    assert (len(sent), result.output) == (runs, "Done.")


def test_a_team_files_tool_is_undeclared(tmp_path):
    send_email, sent = mailer()
    path = tmp_path / "team.yaml"
    path.write_text("agents: [{name: Writer, tools: [send_email]}]\ntermination: {max_turns: 1}")
    chat = GroupChat.from_file(path, tools={"send_email": send_email})

    result = chat.replace(model=ScriptedModel([SEND, "Done."]), tool_policy=no).run("Go.")

    assert sent == [] and "policy does not allow" in texts(result)[0]


def test_remembering_is_undeclared_and_searching_is_free(tmp_path):
    memory, asked = Memory(tmp_path / "m.db"), []
    remember = Reply("", tool_calls=(ToolCall("1", "remember", {"text": "Likes tea."}),))
    replies = [remember, calling("search_memory", query="tea"), "Ok."]

    solo(replies, memory.tools(), approver=lambda call: asked.append((call.name, call.risk))).run(
        "Go."
    )

    assert (asked, memory.search("tea")) == ([("remember", "undeclared")], [])


def test_renaming_a_tool_keeps_its_risk():
    assert tool(mailer(risk="external")[0], name="mail").risk == "external"


def test_handing_over_and_ending_the_chat_ask_nobody():
    replies = [calling("handoff", to="Reviewer"), calling("end_chat")]
    options = {"selection": Handoff(), "termination": EndTool(), "approver": no, "tool_policy": no}

    result = team(replies, **options).run("Go.")

    assert (result.stop.reason, texts(result)[0]) == ("ended", "Handing over to Reviewer.")


def test_a_subagent_starts_unasked_and_its_own_tools_are_asked_about():
    (send_email, sent), asked = mailer(), []
    replies = [calling("Helper", task="Mail it."), SEND, "I may not.", "Done."]
    helper = Agent("Helper", tools=[send_email]).as_tool()

    solo(replies, helper, approver=lambda call: asked.append(call.name)).run("Go.")

    assert (asked, sent) == (["send_email"], [])


@pytest.mark.parametrize("saved", [lambda transcript: transcript, as_first_released])
@pytest.mark.parametrize("risk", [None, "write", "external"])
def test_a_replay_gives_the_recorded_results_in_order_and_asks_nobody(risk, saved):
    send_email, sent = mailer(risk=risk, max_chars=16)
    first = solo([SEND, SEND, "Done."], send_email, approver=yes).run("Go.")
    chat = solo([], send_email)

    again = chat.run("Go.", replay=saved(first))
    third = chat.run("Go.", replay=again)

    assert (len(sent), third.output, third.paid.total_tokens) == (2, "Done.", 0)
    assert texts(third) == texts(first) and "[Cut" in texts(first)[0]


def test_a_replay_runs_a_read_tool_again():
    send_email, sent = mailer(risk="read")
    chat = solo([SEND, "Done.", "Done again."], send_email)

    chat.run("Go.", replay=chat.run("Go."))

    assert len(sent) == 2


def test_a_replay_that_takes_another_path_runs_only_the_new_calls():
    send_email, sent = mailer()
    first = solo([SEND, "Done."], send_email).run("Go.")

    solo([calling("send_email", to="boss"), SEND, "Done."], send_email).run("Run.", replay=first)

    assert sent == ["all", "boss"]


def test_a_replay_of_a_fork_goes_on_with_the_next_recorded_result():
    send_email, sent = mailer()
    first = solo([SEND, "One.", SEND, "Two."], send_email, termination=MaxTurns(2)).run("Go.")

    again = solo([], send_email, termination=MaxTurns(2)).run(resume=first.fork(at=1), replay=first)

    assert (len(sent), texts(again)) == (2, texts(first))


def test_a_replay_reaches_the_tools_of_a_subagent():
    send_email, sent = mailer()
    helper = Agent("Helper", tools=[send_email]).as_tool()
    first = solo([calling("Helper", task="Mail it."), SEND, "Sent.", "Done."], helper).run("Go.")

    again = solo([], helper).run("Go.", replay=first)

    assert (sent, again.output) == (["all"], "Done.")


def test_a_result_for_one_draft_is_not_replayed_for_another():
    published = []

    def publish(context: ToolContext) -> str:
        published.append(context.draft)
        return "Published."

    chat = solo([calling("publish"), "UNCHANGED"] * 2, publish)
    first = chat.run("Go.", draft="Old.")

    same = chat.run("Go.", draft="Old.", replay=first)
    other = chat.run("Go.", draft="New.", replay=first)

    assert (same.pending, other.pending.may_have_run, published) == (None, True, ["Old."])
    assert chat.run(resume=other, answer="yes").pending is None and published == ["Old.", "New."]


def test_a_replay_waits_at_a_call_that_was_cut_off_and_a_no_holds():
    send_email, sent = mailer()
    chat = solo([SEND, "Done.", "Not sent."], send_email)

    waiting = chat.run("Go.", replay=crashed_in_the_tool(chat.run("Go.")))
    result = chat.run(resume=waiting, answer="no")

    assert (waiting.pending.may_have_run, sent, result.output) == (True, ["all"], "Not sent.")


@pytest.mark.parametrize("saved", [lambda transcript: transcript, as_first_released])
@pytest.mark.parametrize("options", [{}, {"tool_policy": yes}])
def test_after_a_crash_an_undeclared_tool_waits_for_a_person(options, saved):
    send_email, sent = mailer()
    chat = solo([SEND, "Done.", "Done."], send_email, **options)

    waiting = chat.run(resume=saved(crashed_in_the_tool(chat.run("Go."))))

    assert (waiting.pending.may_have_run, len(sent)) == (True, 1)
    assert chat.run(resume=waiting, answer="yes").output == "Done." and len(sent) == 2


class ReadTimeout(Exception):
    """As an HTTP client has it."""


@pytest.mark.parametrize("error", [TimeoutError, ReadTimeout, ConnectionResetError])
@pytest.mark.parametrize(("risk", "attempts"), [(None, 1), ("write", 1), ("read", 2)])
def test_only_a_read_tool_is_retried_when_the_call_may_have_got_through(error, risk, attempts):
    sent = []

    @tool(risk=risk, retries=1)
    def send_email(to: str):
        sent.append(to)
        raise error

    result = solo([SEND, "Done."], send_email, tool_policy=yes).run("Go.")

    assert (len(sent), "had its effect" in texts(result)[0]) == (attempts, risk != "read")


@pytest.mark.parametrize(("risk", "told"), [(None, True), ("read", False)])
@pytest.mark.parametrize("delegated", [False, True])
def test_after_an_abandoned_turn_the_agent_is_told_of_what_may_have_had_an_effect(
    risk, told, delegated
):
    send_email, _ = mailer(risk=risk)
    helper = Agent("Helper", tools=[send_email]).as_tool()
    first = [calling("Helper", task="Mail it."), SEND, "Sent."] if delegated else [SEND]
    chat = solo([*first, "Done.", "Done."], send_email, helper)

    chat.run("Again.", resume=as_first_released(crashed_in_the_tool(chat.run("Go."))))

    assert ("had its effect" in chat.model.requests[-1].messages[-1].text) == told
