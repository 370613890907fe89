import asyncio
import re
import time
import zlib

from groupchat import Agent, GroupChat
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel


def turn_of(request):
    """Which turn a request asks for, so that a script needs no memory and can change workers."""
    said = re.findall(r"Turn (\d+)\.", "".join(message.text for message in request.messages))
    return 1 + max(map(int, said), default=0)


def counting(turns, before=None, **more):
    """A chat whose turns say their number. `before(number)` is awaited within each call."""

    async def reply(request):
        if before:
            await before(turn_of(request))
        return f"Turn {turn_of(request)}."

    agents = [Agent("Ann"), Agent("Bo")]
    settings = {"drafter": (), "termination": MaxTurns(turns), **more}
    return GroupChat(agents, model=ScriptedModel(reply), **settings)


def texts(transcript):
    return [turn.text for turn in transcript.turns]


def counted(turns):
    return [f"Turn {number}." for number in range(1, turns + 1)]


async def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.05)


async def stored(cluster, id):
    """Every byte in a chat's history, with what is compressed there unpacked beside it."""
    history = await cluster.client.get_workflow_handle(id).fetch_history()
    found = b""
    for event in history.events:
        found += event.SerializeToString()
        for payload in (
            *event.workflow_execution_started_event_attributes.input.payloads,
            *event.workflow_execution_signaled_event_attributes.input.payloads,
            *event.workflow_execution_update_accepted_event_attributes.accepted_request.input.args.payloads,
        ):
            if payload.metadata["encoding"] == b"binary/plain":
                found += zlib.decompress(payload.data)
    return found
