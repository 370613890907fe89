"""The user adds a message while a chat runs, or changes the team before it goes on."""

import threading

import pytest
from teams import of, speakers, team, text_of, who

from groupchat import Block, ConfigError, Inbox, Message, Notice, Phase, Transcript
from groupchat.strategies import Approved, MaxTurns, ParallelReview, Rounds

SCRIPT = ["Backups.", "APPROVED", "Backups, $4.", "APPROVED", "APPROVED"]


def everyone(result):
    return [message.speaker for message in result.messages]


def test_a_message_from_a_stream_enters_before_the_next_turn_and_the_drafter_answers():
    chat = team(SCRIPT, termination=Approved())

    with chat.stream("Write.") as stream:
        for item in stream:
            if isinstance(item, Message) and item.verdict and len(stream.transcript.turns) == 2:
                stream.interject("Mention the price.")

    result = stream.transcript
    assert everyone(result)[:5] == ["user", "Writer", "Reviewer", "user", "Writer"]
    assert result.output == "Backups, $4." and "Mention the price." in text_of(
        chat.model.requests[2]
    )
    with pytest.raises(ConfigError, match="has ended"):
        stream.interject("More.")


@pytest.mark.parametrize("selection", [None, ParallelReview()])
def test_a_message_from_another_thread_during_the_last_approval_clears_the_approvals(selection):
    inbox, replies = (
        Inbox(),
        ["Backups.", "APPROVED", "APPROVED", "UNCHANGED", "APPROVED", "APPROVED"],
    )

    def play(request):
        if len(replies) == 4:
            sender = threading.Thread(target=inbox.send, args=["Is that true?"])
            sender.start()
            sender.join()
        return replies.pop(0)

    result = team(play, selection=selection, termination=Approved()).run("Write.", inbox=inbox)

    assert (result.stop.reason, replies, inbox.unread) == ("approved", [], ())
    assert everyone(result)[4:6] == ["user", "Writer"]


def test_a_limit_still_holds_and_the_message_is_answered_on_resuming():
    inbox = Inbox()

    def on_event(event):
        if isinstance(event, Message) and event.speaker == "Reviewer":
            inbox.send("Mention the price.")

    first = team(SCRIPT, termination=MaxTurns(2)).run("Write.", inbox=inbox, journal=on_event)
    resumed = team(SCRIPT[2:], termination=Approved()).run(
        resume=Transcript.from_dict(first.to_dict())
    )

    assert (first.stop.reason, first.messages[-1].text) == ("max_turns", "Mention the price.")
    assert (resumed.stop.reason, resumed.output) == ("approved", "Backups, $4.")


@pytest.mark.parametrize("signers", [["Reviewer"], ["Writer", "Reviewer"]], ids=len)
def test_the_stop_says_if_no_drafter_has_answered_the_message(signers):
    inbox, messages = Inbox(), ["Mention the price."]

    def play(request):
        if who(request) == "Writer":
            return "<draft>Backups.</draft>"
        if messages:
            inbox.send(messages.pop())
        return "APPROVED"

    phases = [Phase("write", ["Writer"]), Phase("sign", signers, termination=Approved(1))]

    stop = team(play, ["Writer", "Reviewer"], phases=phases).run("Write.", inbox=inbox).stop

    assert stop.reason == "approved"
    assert ("no drafter has answered your last message" in stop.detail) == ("Writer" not in signers)


def test_a_message_that_a_guard_blocks_is_not_passed_on_and_the_chat_goes_on():
    inbox = Inbox()
    inbox.send("The SECRET is 42.")
    guard = lambda text, source, state: Block("a secret") if "SECRET" in text else None  # noqa: E731

    result = team(["A.", "B.", "C."], guards=[guard], termination=Rounds(1)).run(
        "Write.", inbox=inbox
    )

    assert result.stop.reason == "rounds" and "SECRET" not in str(result.to_dict())
    assert "a secret" in of(result, Notice)[0].detail
    with pytest.raises(ConfigError, match="Give some text"):
        inbox.send(" ")


def test_a_chat_goes_on_with_an_agent_added_and_another_removed_and_the_log_says_so():
    first = team(["Backups.", "APPROVED", "MUST: Why?\nREVISE"], termination=MaxTurns(3)).run(
        "Write."
    )
    other = team(
        ["UNCHANGED", "APPROVED", "APPROVED"],
        ["Writer", "Reviewer", "Lawyer"],
        termination=Approved(),
    )

    result = other.run(resume=first)

    assert [(n.kind, n.detail) for n in of(result, Notice)] == [
        ("team", "Lawyer has joined. RiskAuditor has left.")
    ]
    assert (result.stop.reason, speakers(result)[-1]) == ("approved", "Lawyer")
    assert [point.status for point in result.points] == ["withdrawn"]
