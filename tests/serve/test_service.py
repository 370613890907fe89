import asyncio
import shutil

import pytest

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")

from groupchat import Agent, Answer, ConfigError, Delta, File, Human, Transcript, tool
from groupchat.serve import Busy, Conflict, NotFound, Service, TooLarge, Trial
from groupchat.strategies import MaxTurns

from .served import Held, team, team_file


def said(chat):
    return [(message.speaker, message.text) for message in chat.transcript.messages]


async def test_a_chat_is_an_ordinary_journal(tmp_path):
    async with Service(team(), tmp_path) as service:
        id = await service.start("team", "Write.")
        chat = await service.result(id)
    assert chat.state == "done"
    assert [path.name for path in tmp_path.rglob("*.jsonl")] == [f"{id}.jsonl"]
    assert Transcript.load(tmp_path / f"{id}.jsonl") == chat.transcript


async def test_watching_begins_at_any_event_and_shows_a_reply_being_written(tmp_path):
    held = Held()
    async with Service(team(held), tmp_path) as service:
        id, items = await service.start("team", "Write."), []
        async for item in service.watch(id, 1):
            items.append(item)
            if isinstance(item, Delta):
                held.go.set()
        events = [item for item in items if not isinstance(item, Delta)]
        assert events == list(service.chat(id).transcript.events[1:])
        assert [item async for item in service.watch(id, 3)] == events[2:]


async def test_a_message_outlives_a_restart_and_is_heard_once(tmp_path):
    held = Held()
    async with Service(team(held), tmp_path) as service:
        id = await service.start("team", "Write.")
        await held.reached.wait()
        for _ in range(2):
            await service.say(id, "Name the price.", key="one")
        assert service.chat(id).unread == ["Name the price."]
    async with Service(team(), tmp_path) as service:
        chat = await service.result(id)
    assert (chat.state, chat.unread) == ("done", [])
    assert [text for who, text in said(chat) if who == "user"] == ["Write.", "Name the price."]
    assert [event.type for event in chat.transcript.events].count("stop") == 1


async def test_a_chat_that_never_began_begins_after_a_restart(tmp_path):
    async with Service(team(), tmp_path) as service:
        id = await service.start("team", "Check.", draft="policy.md")
    async with Service(team(), tmp_path) as service:
        assert said(await service.result(id))[:2] == [("user", "Check."), ("user", "policy.md")]


async def test_a_message_to_an_ended_chat_starts_a_new_run(tmp_path):
    async with Service(team(), tmp_path) as service:
        id = await service.start("team", "Write.")
        before = said(await service.result(id))
        await service.say(id, "Shorter.")
        after = said(await service.result(id))
    assert after[: len(before) + 1] == [*before, ("user", "Shorter.")]
    assert after[-1] == ("Reviewer", "APPROVED")


async def test_a_request_that_is_sent_twice_starts_one_chat(tmp_path):
    async with Service(team(), tmp_path) as service:
        ids = {await service.start("team", "Write.", key="../k") for _ in range(2)}
        assert len(ids) == service.index.count({}) == 1


async def test_a_person_answers_once_and_is_never_asked_at_the_servers_terminal(tmp_path):
    chat = team().replace(agents=[Agent("Writer"), Human("Owner", ask=Human.console)])
    async with Service(chat.replace(termination=MaxTurns(2)), tmp_path) as service:
        id = await service.start("team", "Write.")
        assert (await service.result(id)).state == "waiting"
        with pytest.raises(Conflict):
            await service.answer(id, Answer("Old.", to="another question"))
        await service.answer(id, "Add a date.")
        with pytest.raises(Conflict):
            await service.answer(id, "Again.")
        assert said(await service.result(id))[-1] == ("Owner", "Add a date.")


@pytest.mark.parametrize("yes", [True, False])
async def test_a_tool_runs_only_after_a_yes(tmp_path, yes):
    sent = []

    @tool(risk="external")
    def publish(text: str) -> str:
        """Publish."""
        return sent.append(text) or "Published."

    async with Service(team().replace_agent("Writer", tools=[publish]), tmp_path) as service:
        id = await service.start("team", "Write.")
        assert (await service.result(id)).stop.pending.tool == "publish"
        await service.answer(id, Answer(approve=yes))
        assert (await service.result(id)).state == "done"
    assert len(sent) == yes


@pytest.mark.parametrize("begun", [True, False])
async def test_a_cancelled_chat_stays_so_until_it_is_carried_on(tmp_path, begun):
    held = Held()
    async with Service(team(held), tmp_path) as service:
        id = await service.start("team", "Write.")
        if begun:
            await held.reached.wait()
        await service.cancel(id)
        assert (await service.result(id)).state == "cancelled"
    async with Service(team(), tmp_path) as service:
        assert service.chat(id).state == "cancelled"
        await service.carry_on(id)
        chat = await service.result(id)
    assert [who for who, _ in said(chat)] == ["user", *["Writer", "Reviewer"] * 2]


async def test_a_waiting_chat_can_be_cancelled(tmp_path):
    chat = team().replace(agents=[Agent("Writer"), Human("Owner")])
    async with Service(chat, tmp_path) as service:
        id = await service.start("team", "Write.")
        await service.result(id)
        await service.cancel(id)
        await service.result(id)
    assert Transcript.load(tmp_path / f"{id}.jsonl").stop.status == "cancelled"


async def test_carrying_on_after_a_limit_gives_the_limit_anew(tmp_path):
    async with Service(team(turns=2), tmp_path) as service:
        id = await service.start("team", "Write.")
        assert (await service.result(id)).state == "limit"
        await service.carry_on(id)
        assert len((await service.result(id)).transcript.turns) == 4


async def test_limits_and_bad_requests_are_refused_and_leave_nothing(tmp_path):
    async with Service(team(Held()), tmp_path, max_chats=1, max_upload=100) as service:
        for error, arguments in [
            (NotFound, {"team": "../other.yaml"}),
            (TooLarge, {"draft": "é" * 60}),
            (ConfigError, {"task": " "}),
            (ConfigError, {"draft": tmp_path}),
            (ConfigError, {"files": [str(tmp_path)]}),
            (ConfigError, {"draft": File("a.docx", "", b"\xd0\xcf\x11\xe0")}),
        ]:
            with pytest.raises(error):
                await service.start(**{"team": "team", "task": "Write."} | arguments)
        await service.start("team", "Write.")
        with pytest.raises(Busy):
            await service.start("team", "Write.")
        with pytest.raises(NotFound):
            service.chat("../chat")
        with pytest.raises(ConfigError, match="served already"):
            await Service(team(), tmp_path).__aenter__()
    assert len(list(tmp_path.glob("*.jsonl"))) == 1


async def test_a_changed_prompt_is_a_new_version_and_a_chat_keeps_its_own(tmp_path):
    path, folder = team_file(tmp_path, "Be brief."), tmp_path / "chats"
    async with Service(path, folder) as service:
        old = await service.start("review", "Write.")
        (tmp_path / "writer.md").write_text("Be very thorough.")
        new = await service.start("review", "Write.")
    async with Service(path, folder) as service:
        old, new = await asyncio.gather(service.result(old), service.result(new))
    assert "Be brief." in old.transcript.output
    assert "Be very thorough." in new.transcript.output
    assert old.notes.version != new.notes.version


async def test_a_broken_file_keeps_the_last_good_version_and_says_why(tmp_path):
    path = team_file(tmp_path)
    text, served = path.read_text(), Service(path, tmp_path / "chats").teams["review"]
    good = served.current
    path.write_text(text + "terminaton: approved\n")
    assert served.current is good
    assert "terminaton" in served.sources[0].error
    path.write_text(text)
    assert (served.current.id, served.sources[0].error) == (good.id, "")


def test_a_second_version_takes_its_share(tmp_path):
    served = Service(Trial(team(), team(turns=4), 0.2), tmp_path).teams["team"]
    second = sum(served.for_new_chat() is not served.current for _ in range(2000))
    assert 280 < second < 520


@pytest.mark.parametrize("damage", [b"not a database" * 100, None])
async def test_the_index_is_rebuilt_from_the_folder(tmp_path, damage):
    async with Service(team(), tmp_path) as service:
        id = await service.start("team", "Write about Ölpreise.")
        await service.result(id)
        await service.rate(id, False, "Too long.")
        rows = service.index.rows({"q": "ölpreise", "feedback": "bad"})
    index = tmp_path / ".serve" / "index.sqlite"
    index.write_bytes(damage) if damage else index.unlink()
    shutil.copy(tmp_path / f"{id}.jsonl", tmp_path / "by-hand.jsonl")
    (tmp_path / "other.jsonl").write_text('{"task": "No chat."}\n')
    async with Service(team(), tmp_path) as service:
        assert service.index.rows({"feedback": "bad"}) == rows != []
        assert service.index.count({}) == 2
