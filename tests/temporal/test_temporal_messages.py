import asyncio

import pytest

from groupchat import Agent, ConfigError, GroupChat, Human, Transcript
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel

from .helpers import counted, counting, texts

pytestmark = pytest.mark.temporal


def said(transcript):
    return [message.text for message in transcript.messages]


class Held:
    """Holds turn 2 until `go` is set."""

    def __init__(self):
        self.reached, self.go = asyncio.Event(), asyncio.Event()

    async def __call__(self, turn):
        if turn == 2:
            self.reached.set()
            await self.go.wait()

    async def release(self):
        await asyncio.sleep(1)  # For the message to reach the worker.
        self.go.set()


@pytest.mark.parametrize("appends", [500, 1], ids=["one run", "continued as new"])
async def test_a_message_enters_the_log_once_before_the_next_turn(cluster, appends, monkeypatch):
    monkeypatch.setattr("groupchat.temporal._activity.APPENDS", appends)
    held = Held()
    chat = await cluster.start("team", "Count.")
    await chat.interject("Early.")  # There is no worker yet.
    assert await chat.unread() == ("Early.",)
    async with cluster.serve({"team": counting(4, held)}):
        await held.reached.wait()
        await chat.interject("Louder.")
        await held.release()
        transcript = await chat.result()

    turns = counted(4)
    assert said(transcript) == ["Count.", "Early.", *turns[:2], "Louder.", *turns[2:]]
    assert await chat.unread() == ()
    with pytest.raises(ConfigError, match="has ended"):
        await chat.interject("Late.")


def with_editor():
    agents = [Agent("Ann"), Human("Editor")]
    return GroupChat(agents, model=ScriptedModel(lambda _: "Text."), termination=MaxTurns(3))


async def test_a_message_that_a_chat_left_unread_is_read_when_it_is_resumed(cluster):
    async with cluster.serve({"team": with_editor()}):
        chat = await cluster.start("team", "Write.")
        await chat.result()
        await chat.interject("Louder.")
        await chat.cancel()
        await chat.result()
        assert await chat.unread() == ("Louder.",)
        await chat.resume()
        await chat.result()
        await chat.answer("Fine, but longer.")
        assert said(await chat.result()).count("Louder.") == 1


@pytest.fixture
def serving(cluster, tmp_path):
    pytest.importorskip("starlette")
    from groupchat.serve import Service
    from groupchat.serve.temporal import OnTemporal

    return lambda chat: Service(chat, tmp_path, runner=OnTemporal(cluster))


async def test_a_served_chat_goes_on_while_the_server_is_down(cluster, serving, tmp_path):
    held = Held()
    async with cluster.serve({"team": counting(4, held)}):
        async with serving(counting(4)) as service:
            id = await service.start("team", "Count.")
            await held.reached.wait()
            await service.say(id, "Louder.")
            await held.release()
        on_temporal = await cluster.chat(f"served-{id}").result()
        async with serving(counting(4)) as service:
            await service.result(id)
            assert Transcript.load(tmp_path / f"{id}.jsonl").events == on_temporal.events
            await service.say(id, "Again.")
            transcript = (await service.result(id)).transcript

    assert texts(transcript) == counted(8)
    assert [said(transcript).count(text) for text in ("Louder.", "Again.")] == [1, 1]


async def test_a_served_chat_is_answered_cancelled_and_carried_on(cluster, serving):
    async with cluster.serve({"team": with_editor()}), serving(with_editor()) as service:
        id = await service.start("team", "Write.")
        assert (await service.result(id)).state == "waiting"
        await service.say(id, "Louder.")
        await service.cancel(id)
        assert (await service.result(id)).state == "cancelled"
        await service.carry_on(id)
        assert (await service.result(id)).state == "waiting"
        await service.answer(id, "Fine, but longer.")
        chat = await service.result(id)

    assert said(chat.transcript) == ["Write.", "Text.", "Fine, but longer.", "Louder.", "Text."]


async def test_a_served_chat_says_that_the_workers_have_another_team(cluster, serving):
    async with cluster.serve({"team": counting(2)}), serving(with_editor()) as service:
        chat = await service.result(await service.start("team", "Write."))

    assert chat.state == "error" and "other agents" in chat.stop.detail
