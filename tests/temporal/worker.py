"""A worker to kill: `python -m tests.temporal.worker ADDRESS QUEUE FOLDER TEAM`.

Each model call and tool run adds a line to FOLDER/ledger. The first to come upon a file that is
named after it removes the file and waits for FOLDER/release-NAME.
"""

import asyncio
import sys
from pathlib import Path

from groupchat import Agent, GroupChat, Reply, ToolCall, tool
from groupchat.strategies import MaxTurns
from groupchat.temporal import Cluster
from groupchat.testing import ScriptedModel

from .helpers import counting


def teams(folder):
    async def note(what):
        held = (folder / what).exists()
        (folder / what).unlink(missing_ok=True)
        with (folder / "ledger").open("a") as ledger:
            ledger.write(f"{what}\n")
        while held and not (folder / f"release-{what}").exists():
            await asyncio.sleep(0.05)

    @tool
    async def charge(cents: int) -> str:
        """Charge the card."""
        await note("charge")
        return "Charged."

    async def clerk(request):
        if request.messages[-1].role == "tool":
            await note("report")
            return request.messages[-1].text
        await note("decide")
        return Reply("", tool_calls=(ToolCall("1", "charge", {"cents": 500}),))

    return {
        "count": counting(6, lambda turn: note(f"turn-{turn}")),
        "pay": GroupChat(
            [Agent("Clerk", tools=[charge])],
            model=ScriptedModel(clerk),
            tool_policy=lambda call, state: True,
            termination=MaxTurns(1),
        ),
    }


async def main(address, queue, folder, team):
    cluster = await Cluster.connect(address, task_queue=queue)
    async with cluster.serve({team: teams(Path(folder))[team]}):
        print("Serving", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
