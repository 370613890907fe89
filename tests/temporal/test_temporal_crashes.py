"""Workers and the server are killed for real. A lost worker takes 10 seconds to be missed."""

import asyncio
import signal
import sys

import pytest

from groupchat import Answer, Call

from .helpers import counted, counting, texts, until
from .server import Server

pytestmark = pytest.mark.temporal


@pytest.fixture
def worker(spawn, server, queue, tmp_path):
    def start(team):
        module = "tests.temporal.worker"
        return spawn(sys.executable, "-m", module, server.address, queue, tmp_path, team)

    return start


@pytest.fixture
def ledger(tmp_path):
    (tmp_path / "ledger").touch()
    return lambda: (tmp_path / "ledger").read_text().split()


@pytest.fixture
def caught(cluster, worker, ledger, tmp_path):
    """A chat that one worker holds in the middle of `call`, with a second worker standing by."""

    async def catch(team, call):
        (tmp_path / call).touch()
        first, chat = worker(team), await cluster.start(team, "Go.")
        await until(lambda: call in ledger())
        second = worker(team)
        await until(lambda: "Serving" in second.log.read_text())
        return first, chat

    return catch


async def test_a_killed_worker_is_replaced_and_only_its_call_repeats_and_is_counted(
    caught, cluster, ledger
):
    first, chat = await caught("count", "turn-4")
    handle = cluster.client.get_workflow_handle(chat.id)
    async with asyncio.timeout(30):
        while "purpose" not in str((await handle.describe()).raw_description.pending_activities):
            await asyncio.sleep(0.2)  # Until a heartbeat has told of the call.

    first.send_signal(signal.SIGKILL)
    result = await asyncio.wait_for(chat.result(), 30)

    assert texts(result) == counted(6)
    assert ledger() == [f"turn-{number}" for number in (1, 2, 3, 4, 4, 5, 6)]
    calls = [event for event in result.events if isinstance(event, Call)]
    assert [call.reply is None for call in calls] == [False] * 3 + [True] + [False] * 3
    assert calls[3].usage.estimated and calls[3].usage.input_tokens


async def test_a_write_tool_that_was_cut_off_waits_for_a_person(caught, ledger):
    first, chat = await caught("pay", "charge")

    first.send_signal(signal.SIGKILL)
    waiting = await chat.result()

    assert (waiting.pending.tool, waiting.pending.may_have_run) == ("charge", True)
    await chat.answer(Answer(approve=False))
    assert "may have run" in (await chat.result()).output
    assert ledger() == ["decide", "charge", "report"]


async def test_a_worker_that_wakes_after_it_was_replaced_runs_no_tool_and_upsets_no_call(
    caught, ledger, tmp_path
):
    (tmp_path / "report").touch()
    first, chat = await caught("pay", "decide")

    first.send_signal(signal.SIGSTOP)
    await until(lambda: "report" in ledger())  # The second worker has charged the card.
    (tmp_path / "release-decide").touch()
    first.send_signal(signal.SIGCONT)
    await until(lambda: "Completing activity as failed" in first.log.read_text())
    await asyncio.sleep(3)  # It may now begin an attempt that it was offered while it slept.
    (tmp_path / "release-report").touch()
    result = await chat.result()

    assert texts(result) == ["Charged."]
    assert ledger() == ["decide", "decide", "charge", "report"]


async def test_chats_and_their_followers_survive_a_killed_server(installed, tmp_path):
    from groupchat.temporal import Cluster

    calls, down = [], asyncio.Event()

    async def before(turn):
        calls.append(turn)
        if turn == 3:
            await down.wait()

    with Server(tmp_path) as server:
        cluster = await Cluster.connect(server.address)
        async with cluster.serve({"count": counting(6, before)}):
            chat = await cluster.start("count", "Go.")
            following = asyncio.create_task(chat.result())
            await until(lambda: 3 in calls)
            server.kill()
            down.set()
            await asyncio.sleep(3)
            await asyncio.to_thread(server.start)
            result = await asyncio.wait_for(following, 90)

    assert texts(result) == counted(6)
    assert calls in ([1, 2, 3, 4, 5, 6], [1, 2, 3, 3, 4, 5, 6])


async def test_a_worker_that_is_stopped_finishes_its_turn_and_hands_over(cluster):
    calls = []

    async def before(turn):
        calls.append(turn)
        await asyncio.sleep(2 if turn == 3 else 0)

    async with cluster.serve({"count": counting(6, before)}):
        chat = await cluster.start("count", "Go.")
        await until(lambda: 3 in calls)
    halfway = await chat.transcript()
    async with cluster.serve({"count": counting(6, before)}):
        result = await chat.result()

    assert (texts(halfway), halfway.stop) == (counted(3), None)
    assert (texts(result), calls) == (counted(6), [1, 2, 3, 4, 5, 6])
