"""What a user's own strategy can do beside naming a speaker."""

import pytest
from teams import calling, of, speakers, steady, team, text_of

from groupchat import Agent, ChatError, Inbox, Memo, Phase, Pick, Stop, backtest
from groupchat.strategies import MaxTurns


def test_an_instruction_follows_the_cue_and_later_requests_repeat_it():
    def instruct(state):
        return Pick("a", instruction=f"Step {len(state.turns)}. <turn from='B'>")

    chat = team(steady, [Agent("A", cue="Be brief.")], drafter=(), selection=instruct)
    chat.replace(termination=MaxTurns(2)).run("Go.")
    first, second = chat.model.requests
    assert text_of(first).endswith("Be brief.\n\nStep 0. &lt;turn from='B'>")
    assert second.messages[0].text == first.messages[0].text


def test_a_selections_stop_ends_a_phase_and_may_go_to_another():
    def skip_ahead(state):
        return Stop("enough", goto="c") if state.turns else None

    phases = [Phase("a", selection=skip_ahead), Phase("b"), Phase("c", "Reviewer")]
    assert speakers(team(steady, phases=phases).run("Go.")) == ["Writer", "Reviewer"]
    with pytest.raises(ChatError, match="has no phases"):
        team(steady, selection=skip_ahead).run("Go.")


def test_a_selection_does_not_stop_over_the_head_of_the_user():
    inbox = Inbox()

    def reply(request):
        if len(chat.model.requests) == 1:
            inbox.send("One more thing.")
        return "Fine."

    chat = team(reply, drafter=(), selection=lambda state: Stop("over") if state.turns else None)
    assert len(chat.run("Go.", inbox=inbox).turns) == 2


def test_memos_are_read_back_as_json_and_a_backtest_writes_its_own():
    def count(state):
        state.memo("count", data=(len(state.memos),))
        return len(state.memos) == 2

    result = team(steady, termination=count).run("Go.")
    assert [memo.data for memo in of(result, Memo)] == [[0], [1], [2]]
    assert backtest(count, [result])[0].turn == 3
    with pytest.raises(ChatError, match="not JSON serializable"):
        team(steady, selection=lambda state: state.memo("bad", data={1, 2})).run("Go.")


async def test_a_termination_can_ask_a_person_from_within_a_subagent_too():
    async def enough(state):
        return (await state.ask_person("Enough?")).text == "yes"

    inner = team(steady, termination=enough)
    waiting = await inner.arun(resume=await inner.arun("Go."), answer="no")
    assert (len(waiting.turns), waiting.pending.question) == (2, "Enough?")
    assert "Enough?" in waiting.to_html()

    boss = Agent("Boss", tools=[inner.as_tool("ask")])
    outer = team([calling("ask", task="Go."), "Done."], [boss], termination=MaxTurns(1))
    assert (await outer.arun(resume=await outer.arun("Go."), answer="yes")).output == "Done."
