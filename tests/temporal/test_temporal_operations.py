"""What operators do to a chat, and what the server does not forgive."""

import asyncio
import time

import pytest

from groupchat import Agent, ChatError, ConfigError, GroupChat, Human
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel

from .helpers import counted, counting, texts, until
from .test_temporal_sizes import noise

pytestmark = pytest.mark.temporal


def with_editor(turns):
    agents = [Agent("Ann"), Human("Editor")]
    model = ScriptedModel(lambda request: "Text.")
    return GroupChat(agents, model=model, drafter=(), termination=MaxTurns(turns))


async def reset(cluster, id):
    """As `temporal workflow reset --type FirstWorkflowTask` does."""
    from temporalio.api.common.v1 import WorkflowExecution
    from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

    history = await cluster.client.get_workflow_handle(id).fetch_history()
    done = [e for e in history.events if e.HasField("workflow_task_completed_event_attributes")]
    await cluster.client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace="default",
            workflow_execution=WorkflowExecution(workflow_id=id),
            workflow_task_finish_event_id=done[0].event_id,
            request_id=id,
        )
    )


async def test_a_chat_that_is_reset_goes_on_without_repeating_its_turns(cluster):
    asked = []

    async def before(turn):
        asked.append(turn)
        await asyncio.sleep(60 if asked == [1, 2, 3] else 0)

    async with asyncio.timeout(40), cluster.serve({"count": counting(4, before)}):
        chat = await cluster.start("count", "Go.")
        await until(lambda: 3 in asked)
        await reset(cluster, chat.id)
        result = await chat.result()

    assert (texts(result), asked) == (counted(4), [1, 2, 3, 3, 4])


async def test_a_waiting_chat_that_is_reset_can_be_read_answered_and_cancelled(cluster):
    async with asyncio.timeout(40), cluster.serve({"edit": with_editor(9)}):
        chat = await cluster.start("edit", "Go.")
        await chat.result()
        await chat.answer("One.")
        before = await chat.result()
        await reset(cluster, chat.id)
        assert (await chat.result()).events == before.events
        await chat.answer("Two.")
        await chat.result()
        await chat.cancel()
        result = await chat.result()

    assert (result.stop.status, texts(result)[1::2]) == ("cancelled", ["One.", "Two."])


async def test_a_chat_that_no_worker_can_read_fails_and_says_so(cluster, monkeypatch):
    def unreadable(data):
        raise ValueError("SECRET")

    monkeypatch.setattr("groupchat.temporal._activity.History", lambda *_: unreadable(b""))
    async with asyncio.timeout(40), cluster.serve({"count": counting(1)}):
        chat = await cluster.start("count", "Go.")
        with pytest.raises(ChatError, match=r"ValueError.*workers' logs") as caught:
            await chat.result()

    assert "SECRET" not in str(caught.value)


async def test_an_answer_that_the_history_has_no_room_for_is_refused_and_the_chat_waits(
    cluster, monkeypatch
):
    monkeypatch.setattr("groupchat.temporal._durable.HISTORY_ROOM", 500_000)
    async with cluster.serve({"edit": with_editor(2)}):
        chat = await cluster.start("edit", noise(200_000, 1))
        await chat.result()
        with pytest.raises(ConfigError, match="resume it in one process"):
            await chat.answer(noise(150_000, 2))
        await chat.answer("Shorter.")

        assert texts(await chat.result()) == ["Text.", "Shorter."]


async def test_a_turn_that_the_history_has_no_room_for_stops_the_chat_with_its_bill(
    cluster, monkeypatch
):
    monkeypatch.setattr("groupchat.temporal._writer.HISTORY_ROOM", 500_000)
    model = ScriptedModel(["Text.", noise(1_000_000)])
    team = GroupChat([Agent("Ann")], model=model, drafter=(), termination=MaxTurns(3))

    async with cluster.serve({"large": team}):
        result = await (await cluster.start("large", "Go.")).result()

    assert (result.stop.reason, texts(result)) == ("history_size", ["Text."])
    assert result.usage.output_tokens > 100_000 and len(model.requests) == 2


async def test_a_slower_heartbeat_gives_a_worker_longer_to_stay_silent(cluster):
    from groupchat.temporal import Cluster

    slow = Cluster(cluster.client, task_queue=cluster.task_queue, heartbeat=10)
    async with cluster.serve({"count": counting(1)}):
        chat = await slow.start("count", "Go.")
        await chat.result()

    events = (await cluster.client.get_workflow_handle(chat.id).fetch_history()).events
    timeouts = [e.activity_task_scheduled_event_attributes.heartbeat_timeout for e in events]
    assert (cluster.heartbeat, max(one.seconds for one in timeouts)) == (2, 50)


@pytest.mark.parametrize("host", ["acme.a1b2c.tmprl.cloud", "us-east-1.aws.api.temporal.io"])
async def test_temporal_cloud_gets_the_slower_heartbeat_by_default(cluster, monkeypatch, host):
    from groupchat.temporal import Cluster

    # Only the name changes: the client stays connected to the test's server, and sends nothing.
    monkeypatch.setattr(cluster.client.service_client.config, "target_host", f"{host}:7233")

    assert Cluster(cluster.client).heartbeat == 10


async def test_a_cancel_shows_at_once_though_a_slow_worker_holds_the_workflow(cluster, monkeypatch):
    """The server keeps a request out of the history until the worker's task is done."""
    from temporalio import workflow

    reason = workflow.cancellation_reason
    monkeypatch.setattr(workflow, "cancellation_reason", lambda: time.sleep(0.15) or reason())
    async with cluster.serve({"edit": with_editor(9)}):
        chat = await cluster.start("edit", "Go.")
        await chat.result()
        await asyncio.sleep(0.1)
        await chat.cancel()

        assert (await chat.result()).stop.status == "cancelled"
