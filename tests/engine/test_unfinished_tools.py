"""A tool call that was cut short is not run, and one that was finished is not brought up again."""

from teams import calling, team, text_of

from groupchat import Agent, Reply, ToolCall
from groupchat.strategies import MaxTurns


def sender(sent):
    def send(body: str) -> str:
        sent.append(body)
        return "Sent."

    return Agent("Writer", tools=[send])


def test_the_tool_calls_of_a_reply_that_was_cut_off_are_not_run():
    sent = []
    cut = Reply("Sending", truncated=True, tool_calls=(ToolCall("1", "send", {"body": "Dear"}),))

    team([cut, "Done."], [sender(sent)], termination=MaxTurns(1)).run("Go.")

    assert sent == []


def test_a_finished_turns_tools_are_not_called_unfinished_in_the_next():
    sent = []
    replies = [calling("send", body="Hello."), "Done.", "Nothing more."]
    chat = team(replies, [sender(sent)], termination=MaxTurns(2))

    chat.run("Go.")

    assert sent == ["Hello."]
    assert "did not finish" not in text_of(chat.model.requests[-1])
