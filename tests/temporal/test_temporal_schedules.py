"""A schedule after an outage."""

import asyncio
from datetime import timedelta

import pytest

from .helpers import counting

pytestmark = pytest.mark.temporal


async def test_a_server_that_was_down_starts_only_the_latest_missed_chat(cluster, queue):
    for cron, gap in (("0 * * * *", timedelta(hours=1)), ("0 9 * * *", timedelta(days=1))):
        schedule = await cluster.schedule("count", "Go.", id=queue, cron=cron, time_zone="UTC")

        assert (await schedule.describe()).schedule.policy.catchup_window == gap
    await schedule.delete()


async def test_chats_that_piled_up_while_no_worker_ran_call_no_model(cluster, queue):
    schedule = await cluster.schedule("count", "Go.", id=queue, cron="@every 1s", time_zone="UTC")
    async with asyncio.timeout(60):
        while len(actions := (await schedule.describe()).info.recent_actions) < 3:
            await asyncio.sleep(0.2)
        await schedule.delete()
        async with cluster.serve({"count": counting(2)}):
            result = await cluster.chat(actions[0].action.workflow_id).result()

    assert (result.stop.reason, result.usage.total_tokens) == ("missed", 0)
