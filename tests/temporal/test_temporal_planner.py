import pytest
from planned import planned, second_plan_works
from teams import of, said

from groupchat import Answer, Memo
from groupchat.strategies import Planner

pytestmark = pytest.mark.temporal


async def test_a_planned_chat_waits_for_each_plan_and_is_the_same_as_in_one_process(cluster):
    team, yes = (
        planned(second_plan_works, Planner(max_stalls=2, confirm=True)),
        Answer(approve=True),
    )
    local = await team.arun("Go.")
    async with cluster.serve({"planned": team}):
        chat = await cluster.start("planned", "Go.")
        for number in (1, 2):
            assert f"plan {number}?" in (await chat.result()).pending.question
            await chat.answer(yes)
            local = await team.arun(resume=local, answer=yes)
        remote = await chat.result()

    assert (said(remote), of(remote, Memo)) == (said(local), of(local, Memo))
    assert (remote.stop.reason, remote.usage) == ("plan_done", local.usage)
