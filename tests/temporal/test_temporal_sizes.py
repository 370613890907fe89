import base64
import random

import pytest

from groupchat import Agent, ConfigError, File, GroupChat
from groupchat.strategies import MaxTurns, Window
from groupchat.testing import ScriptedModel

from .helpers import counted, counting, texts

pytestmark = pytest.mark.temporal


def noise(size, seed=0):
    """Text that compresses by only a quarter."""
    return base64.b64encode(random.Random(seed).randbytes(size * 3 // 4)).decode()


async def test_a_task_a_file_and_a_reply_may_each_be_larger_than_a_payload(cluster, tmp_path):
    task, reply = noise(3_000_000, 1), noise(3_000_000, 2)
    picture = File("a.png", "image/png", b"\x89PNG\r\n\x1a\n" + random.Random(3).randbytes(2**21))
    model = ScriptedModel([reply, "Fine."])
    team = GroupChat([Agent("Ann"), Agent("Bo")], model=model, termination=MaxTurns(2))

    async with cluster.serve({"large": team}):
        result = await (await cluster.start("large", task, files=[picture])).result()

    assert [message.text for message in result.messages] == [task, reply, "Fine."]
    assert result.messages[0].files == (picture,)
    result.save(tmp_path / "chat.jsonl")
    assert (tmp_path / "chat.jsonl").stat().st_size > 8_000_000


async def test_a_long_chat_continues_as_new_and_needs_no_earlier_run(cluster):
    from temporalio.api.common.v1 import WorkflowExecution
    from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest

    team = counting(520, view=Window(2))
    async with cluster.serve({"count": team}):
        chat = await cluster.start("count", "Go.")
        followed = tuple([event async for event in chat.follow()])
    history = await cluster.client.get_workflow_handle(chat.id).fetch_history()
    first = history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id
    await cluster.client.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(
            namespace="default",
            workflow_execution=WorkflowExecution(workflow_id=chat.id, run_id=first),
        )
    )
    result = await chat.result()

    assert first and len(history.events) < 500
    assert result.events == followed
    assert (texts(result), len(team.model.requests)) == (counted(520), 520)


async def test_a_chat_stops_with_its_transcript_before_the_history_is_full(cluster):
    model = ScriptedModel(noise(2_000_000, seed) for seed in range(30))
    team = GroupChat([Agent("Ann")], model=model, drafter=(), view=Window(1))

    async with cluster.serve({"large": team}):
        result = await (await cluster.start("large", "Go.")).result()

    assert (result.stop.reason, result.stop.status) == ("history_size", "limit")
    assert len(result.turns) == len(model.requests) > 10


async def test_what_cannot_fit_is_refused_before_it_is_sent(cluster):
    with pytest.raises(ConfigError, match="20 MB is the most"):
        await cluster.start("large", noise(14_000_000, 1), draft=noise(14_000_000, 2))
    with pytest.raises(ConfigError, match="may take 400 kB"):
        await cluster.schedule("large", noise(10**6), id="x", cron="0 9 * * *", time_zone="UTC")
