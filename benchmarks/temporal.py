"""Time chats on a Temporal dev server, with a model that answers at once.

Needs the temporal extra, psutil, and the `temporal` program on PATH. Server, workers and client
all run on this machine.

Run: python benchmarks/temporal.py
"""

import asyncio
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import psutil

from groupchat import Agent, GroupChat
from groupchat.strategies import MaxTurns
from groupchat.temporal import Cluster
from groupchat.testing import ScriptedModel

CHATS, TURNS = 200, 10


def team():
    """Each reply is about 1 kB of words, which compress as prose does."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(500)]
    model = ScriptedModel(lambda request: " ".join(rng.choices(words, k=170)))
    return GroupChat([Agent("Ann"), Agent("Bo")], model=model, termination=MaxTurns(TURNS))


async def work(address, queue):
    cluster = await Cluster.connect(address, task_queue=queue)
    async with cluster.serve({"bench": team()}):
        print("ready", flush=True)
        await asyncio.Event().wait()


def start_worker(stack, address, queue):
    command = [sys.executable, __file__, address, queue]
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stack.callback(process.kill)
    assert process.stdout.readline() == b"ready\n"
    return process


def cpu(processes):
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


async def one_chat(cluster):
    chat = await cluster.start("bench", "Discuss.")
    # Waits for the workflow alone: following every turn would be load of its own.
    await cluster.client.get_workflow_handle(chat.id).result()
    return chat


async def alone(cluster):
    gaps, wholes = [], []
    for _ in range(10):
        began = time.perf_counter()
        chat = await one_chat(cluster)
        wholes.append(time.perf_counter() - began)
        gaps += [b.time - a.time for a, b in pairwise((await chat.transcript()).turns)]
    about = await cluster.client.get_workflow_handle(chat.id).describe()
    print(
        f"One chat at a time: a turn takes {statistics.median(gaps) * 1000:.0f} ms and the chat "
        f"{statistics.median(wholes) * 1000:.0f} ms (medians). Its history has "
        f"{about.history_length} events in {about.raw_info.history_size_bytes / 1000:.0f} kB."
    )


async def together(cluster, server, workers):
    groups = ([server.process], workers)
    before, began = [cpu(group) for group in groups], time.perf_counter()
    chats = await asyncio.gather(*(one_chat(cluster) for _ in range(CHATS)))
    seconds = time.perf_counter() - began
    spent = [cpu(group) - earlier for group, earlier in zip(groups, before, strict=True)]
    results = [await chat.transcript() for chat in chats]
    turns = sum(len(result.turns) for result in results)
    assert turns == CHATS * TURNS
    takeovers = sum(event.type == "start" for result in results for event in result.events) - CHATS
    memory = max(psutil.Process(worker.pid).memory_info().rss for worker in workers)
    server_ms, workers_ms = (part / turns * 1000 for part in spent)
    print(
        f"{CHATS} chats on {len(workers)} worker(s): {seconds:.1f} s, {turns / seconds:.0f} "
        f"turns/s, {takeovers} takeovers. CPU a turn: server {server_ms:.1f} ms, workers "
        f"{workers_ms:.1f} ms. A worker takes {memory / 1e6:.0f} MB."
    )


async def main():
    sys.path.append(str(Path(__file__).parents[1]))
    from tests.temporal.server import Server

    print(f"{os.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}; {TURNS} turns a chat.")
    chat, began = team(), time.process_time()
    await asyncio.gather(*(chat.arun("Discuss.") for _ in range(CHATS)))
    print(f"In one process: {(time.process_time() - began) / CHATS / TURNS * 1000:.2f} ms a turn.")
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            server = stack.enter_context(Server(Path(folder)))
            cluster = await Cluster.connect(server.address)
            workers = [start_worker(stack, server.address, "groupchat") for _ in range(count)]
            await one_chat(cluster)
            if count == 1:
                await alone(cluster)
            await together(cluster, server, workers)


if __name__ == "__main__":
    asyncio.run(work(*sys.argv[1:]) if sys.argv[1:] else main())
