import asyncio
import copy
import gc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from wire.helpers import ask, until
from wire.server import Answer, Fault

from groupchat import RequestMessage
from groupchat.models import Azure


async def test_calls_in_turn_share_one_connection(server, wire, on_text):
    for _ in range(3):
        await ask(server.model(wire), on_text=on_text)

    assert {request.connection for request in server.requests} == {1}


def test_connections_close_with_their_loop_and_the_model_lives_on(server, wire):
    model = server.model(wire)

    for _ in range(2):
        assert asyncio.run(ask(model)).text == "Hello."

    asyncio.run(until(lambda: server.open_connections == 0))


async def test_calls_at_once_each_get_their_own_reply(server, wire):
    server.script = lambda request: request.messages[-1]["content"]
    model = server.model(wire)

    replies = await asyncio.gather(*(ask(model, RequestMessage("user", str(n))) for n in range(20)))

    assert [reply.text for reply in replies] == [str(n) for n in range(20)]


async def test_a_burst_of_calls_starts_a_few_at_a_time_and_leaves_the_loop_free(server):
    passes, started = 0, Counter()

    async def token():
        started[passes] += 1
        return "token"

    server.script = lambda request: "Hello."
    model = Azure("any", base_url=server.url, token_provider=token)
    calls = asyncio.gather(*(ask(model) for _ in range(40)))
    while started.total() < 40:
        passes += 1
        await asyncio.sleep(0)

    assert (len(await calls), max(started.values())) == (40, 4)


async def test_a_slow_server_gets_every_call_of_a_burst_though_some_are_cancelled(server):
    server.script = lambda request: Fault("hang")
    model = server.model()
    calls = [asyncio.create_task(ask(model)) for _ in range(60)]
    await asyncio.sleep(0)

    for call in calls[10:30]:  # These are still waiting to start.
        call.cancel()
    await until(lambda: len(server.requests) == 40)

    for call in calls:
        call.cancel()
    await asyncio.gather(*calls, return_exceptions=True)
    assert len(server.requests) == 40


def test_max_concurrency_holds_across_threads_and_copies(server):
    server.script = lambda request: Answer("Hello.", delay=0.02)
    model = server.model(max_concurrency=2)

    async def three(model):
        await asyncio.gather(ask(model), ask(model), ask(model))

    with ThreadPoolExecutor(3) as threads:
        copies = [model, copy.copy(model), copy.deepcopy(model)]
        list(threads.map(lambda model: asyncio.run(three(model)), copies))

    assert (len(server.requests), server.most_at_once) == (9, 2)


async def test_cancelling_closes_the_connection_and_frees_its_place(server, wire, on_text):
    server.script = [Fault("stall"), "Hello."]
    model = server.model(wire, max_concurrency=1)
    running, waiting = (asyncio.create_task(ask(model, on_text=on_text)) for _ in range(2))
    await until(lambda: server.requests)

    for task in (running, waiting):
        task.cancel()
    for task in (running, waiting):
        with pytest.raises(asyncio.CancelledError):
            await task

    await until(lambda: server.open_connections == 0)
    assert (await ask(model)).text == "Hello."


def test_cancelling_at_any_step_leaks_no_socket(server):
    async def run():
        for steps in range(40):
            call = asyncio.create_task(ask(server.model(), on_text=len))
            for _ in range(steps):
                await asyncio.sleep(0)
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)

    asyncio.run(run())
    gc.collect()

    asyncio.run(until(lambda: server.open_connections == 0))
