import asyncio
from contextlib import aclosing

import pytest

from groupchat import (
    Agent,
    Answer,
    ChatError,
    ConfigError,
    GroupChat,
    Human,
    Message,
    Phase,
    Reply,
    ToolCall,
    ToolContext,
    tool,
)
from groupchat.strategies import Approved, MaxTurns, Timeout, TokenBudget
from groupchat.testing import ScriptedModel

from .helpers import counted, counting, texts, until

pytestmark = pytest.mark.temporal


def newsroom():
    def look_up(topic: str) -> str:
        """Find a fact."""
        return f"{topic} run nightly"

    @tool(risk="external")
    def publish(context: ToolContext) -> str:
        """Publish the draft."""
        context.deps.append(context.draft)
        return "Published."

    def calling(name, **arguments):
        return Reply("", tool_calls=(ToolCall("1", name, arguments),))

    writer = [calling("look_up", topic="backups"), "Backups run.", "Backups run nightly."]
    return GroupChat(
        [
            Agent("Writer", model=ScriptedModel(writer), tools=[look_up]),
            Human("Editor"),
            Agent("Press", model=ScriptedModel([calling("publish"), "Out."]), tools=[publish]),
        ],
        phases=[
            Phase("write", ["Writer", "Editor"], termination=Approved()),
            Phase("publish", ["Press"]),
        ],
    )


def sign_off():
    agents = [Agent("Writer", model=ScriptedModel(lambda request: "A draft.")), Human("Editor")]
    return GroupChat(agents, termination=Approved() | MaxTurns(6))


async def test_phases_tools_and_a_person_give_the_same_chat_as_in_one_process(cluster):
    answers = ["Say when. REVISE", Answer(approve=True, by="editor"), Answer(approve=True)]
    here, there = [], []
    team = newsroom()
    local = await team.arun("Announce it.", deps=here)
    for answer in answers:
        local = await team.arun(resume=local, answer=answer, deps=here)

    async with cluster.serve({"news": newsroom()}, deps=there):
        chat, waits = await cluster.start("news", "Announce it."), []
        for answer in answers:
            waits.append((await chat.result()).stop.reason)
            await chat.answer(answer)
        remote = await chat.result()

    assert waits == ["human", "human", "tool_approval"]
    assert (remote.turns, remote.stop, remote.usage) == (local.turns, local.stop, local.usage)
    assert [event.type for event in remote.events] == [event.type for event in local.events]
    assert (remote.stop.status, len(remote.turns)) == ("done", 5)
    assert there == here == ["Backups run nightly."]


async def test_a_budget_stops_a_chat_where_it_does_in_one_process(cluster):
    team = counting(50, termination=TokenBudget(900))

    async with cluster.serve({"count": team}):
        remote = await (await cluster.start("count", "Go.")).result()

    local = await team.arun("Go.")
    assert (remote.turns, remote.stop, remote.usage) == (local.turns, local.stop, local.usage)
    assert remote.stop.reason == "token_budget"


async def test_a_timeout_ends_a_call_that_hangs(cluster):
    team = counting(9, lambda turn: asyncio.sleep(600), termination=Timeout(1))

    async with cluster.serve({"count": team}):
        result = await (await cluster.start("count", "Go.")).result()

    assert result.stop.reason == "timeout"


async def test_following_gives_each_turn_before_the_next_is_finished(cluster):
    seen = asyncio.Queue()
    seen.put_nowait(None)
    events = []

    async with cluster.serve({"count": counting(3, lambda turn: seen.get())}):
        chat = await cluster.start("count", "Go.")
        async for event in chat.follow():
            events.append(event)
            if isinstance(event, Message) and event.speaker != "user":
                seen.put_nowait(None)

    assert tuple(events) == (await chat.transcript()).events
    assert [event.seq for event in events] == list(range(len(events)))
    assert events[-1].reason == "max_turns"


async def test_a_parallel_reply_is_durable_while_its_sibling_is_still_writing(cluster):
    async def slow(request):
        await asyncio.sleep(600)

    agents = [Agent("Ann", model=ScriptedModel(["Done."])), Agent("Bo", model=ScriptedModel(slow))]
    team = GroupChat(agents, selection=lambda state: ["Ann", "Bo"])

    async with cluster.serve({"pair": team}):
        chat = await cluster.start("pair", "Go.")
        async with aclosing(chat.follow()) as events:
            async for event in events:
                if isinstance(event, Message) and event.speaker == "Ann":
                    break
        await chat.cancel()
        result = await chat.result()

    assert (texts(result), result.stop.status) == (["Done."], "cancelled")
    assert result.usage.by_agent["Bo"].estimated


async def test_a_waiting_chat_holds_no_worker_and_is_answered_without_one(cluster):
    async with cluster.serve({"sign": sign_off()}, max_chats=1):
        chats = [await cluster.start("sign", "Write.") for _ in range(3)]
        waiting = [await chat.result() for chat in chats]

    assert await cluster.chat(chats[0].id).result() == waiting[0]
    await chats[0].answer(Answer(approve=True, to=waiting[0].pending.id))
    async with cluster.serve({"sign": sign_off()}):
        assert (await chats[0].result()).stop.reason == "approved"


async def test_of_two_answers_at_once_one_counts_and_the_other_is_told(cluster):
    async with cluster.serve({"sign": sign_off()}):
        chat = await cluster.start("sign", "Write.")
        await chat.result()
        given = [Answer(approve=True, by=name) for name in ("legal", "sales")]
        errors = await asyncio.gather(*map(chat.answer, given), return_exceptions=True)
        result = await chat.result()

    winner = errors.index(None)
    assert isinstance(errors[1 - winner], ConfigError)
    assert [e.by for e in result.events if isinstance(e, Answer)] == [given[winner].by]


async def test_an_answer_that_nothing_waits_for_is_refused(cluster):
    chat = await cluster.start("sign", "Write.")
    with pytest.raises(ConfigError, match="not waiting for an answer: it is under way"):
        await chat.answer("APPROVED")
    with pytest.raises(ConfigError, match="is under way"):
        await chat.resume()

    async with cluster.serve({"sign": sign_off()}):
        await chat.result()
        with pytest.raises(ConfigError, match="The answer is to 'old'"):
            await chat.answer(Answer(approve=True, to="old"))
        await chat.answer("APPROVED")
        await chat.result()
    with pytest.raises(ConfigError, match="has stopped as done"):
        await chat.answer("APPROVED")


async def test_one_id_starts_one_chat(cluster, queue):
    team = counting(2)

    async with cluster.serve({"count": team}):
        twins = await asyncio.gather(*(cluster.start("count", "Go.", id=queue) for _ in range(2)))
        first = await twins[0].result()
        again = await (await cluster.start("count", "Go.", id=queue)).result()

    assert first == again
    assert len(team.model.requests) == 2
    with pytest.raises(ConfigError, match="belongs to a chat with another team, task"):
        await cluster.start("count", "Something else.", id=queue)


async def test_a_waiting_chat_and_one_that_never_began_can_be_cancelled(cluster):
    early = await cluster.start("sign", "Write.")
    await early.cancel()

    async with cluster.serve({"sign": sign_off()}):
        late = await cluster.start("sign", "Write.")
        await late.result()
        await late.cancel()
        results = [await early.result(), await late.result()]
        await late.cancel()

    assert [(texts(result), result.stop.status) for result in results] == [
        ([], "cancelled"),
        (["A draft."], "cancelled"),
    ]
    assert results[0].messages[0].text == "Write."
    about = await cluster.client.get_workflow_handle(late.id).describe()
    assert about.status.name == "CANCELED"


async def test_a_failed_chat_keeps_its_turns_and_resumes_under_its_id(cluster):
    calls = []

    async def before(turn):
        calls.append(turn)
        if calls == [1, 2, 3]:
            raise RuntimeError("out of credit")

    async with cluster.serve({"count": counting(4, before)}):
        chat = await cluster.start("count", "Go.")
        with pytest.raises(ChatError, match="out of credit") as failure:
            await chat.result()
        about = await cluster.client.get_workflow_handle(chat.id).describe()
        await chat.resume()
        result = await chat.result()

    assert (texts(failure.value.transcript), about.status.name) == (counted(2), "FAILED")
    assert (texts(result), calls) == (counted(4), [1, 2, 3, 3, 4])


async def test_a_chat_moves_from_one_process_to_temporal_and_takes_a_follow_up(cluster):
    local = await sign_off().arun("Write.")

    async with cluster.serve({"sign": sign_off()}):
        chat = await cluster.start("sign", resume=local, answer="APPROVED")
        approved = await chat.result()
        await chat.resume("Shorter.")
        result = await chat.result()

    assert approved.stop.reason == "approved"
    assert result.events[: len(local.events)] == local.events
    assert [m.text for m in result.messages[2:]] == ["APPROVED", "Shorter.", "A draft."]


async def test_a_mistake_on_the_worker_is_a_config_error(cluster):
    phased = await counting(1, phases=[Phase("old")]).arun("Go.")

    async with cluster.serve({"count": counting(2, phases=[Phase("new")])}):
        chat = await cluster.start("count", resume=phased)
        with pytest.raises(ConfigError, match="On the worker: The transcript is in phase 'old'"):
            await chat.result()


async def test_a_chat_that_has_brought_down_five_workers_is_not_given_a_sixth(cluster):
    async def die(turn):
        raise asyncio.CancelledError  # The activity fails, as it does when its worker is lost.

    team = counting(2, die)

    async with cluster.serve({"count": team}):
        chat = await cluster.start("count", "Go.")
        with pytest.raises(ChatError, match="5 workers in a row"):
            await asyncio.wait_for(chat.result(), 60)


async def test_a_chat_that_an_operator_terminates_keeps_its_transcript(cluster):
    async with cluster.serve({"sign": sign_off()}):
        chat = await cluster.start("sign", "Write.")
        await chat.result()
        await cluster.client.get_workflow_handle(chat.id).terminate()
        with pytest.raises(ChatError, match="was terminated") as failure:
            await chat.result()
        await chat.answer("APPROVED")
        result = await chat.result()

    assert texts(failure.value.transcript) == ["A draft."]
    assert result.stop.reason == "approved"


async def test_with_no_worker_a_follower_says_so_and_keeps_waiting(cluster, caplog):
    async with cluster.serve({"other": counting(1)}):
        following = asyncio.create_task((await cluster.start("count", "Go.")).result())
        await until(lambda: "No worker has taken team 'count'" in caplog.text)

    async with cluster.serve({"count": counting(2)}):
        assert texts(await following) == counted(2)
