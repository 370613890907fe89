"""How quickly a served team lists many stored chats, and how many chats it finishes a second.

    python benchmarks/serve.py [--stored 10000] [--at-once 200] [--chats 400]

The model answers at once, and the client shares the server's process, so this measures the
server's own work, over HTTP on loopback and with the real files. It needs the extra `serve`.
"""

import argparse
import asyncio
import os
import socket
import tempfile
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from statistics import median

import httpx2
import uvicorn

from groupchat import Agent, GroupChat
from groupchat.serve import App, Service
from groupchat.strategies import Rounds
from groupchat.testing import ScriptedModel

DOCUMENT = "We back up every file each night, and keep it for thirty days. " * 40


def team(gate):
    async def play(request):
        await gate.wait()
        return "APPROVED" if "You are Reviewer" in request.system else f"<draft>{DOCUMENT}</draft>"

    agents = [Agent("Writer"), Agent("Reviewer")]
    return GroupChat(agents, model=ScriptedModel(play), termination=Rounds(2))


@asynccontextmanager
async def client_of(service):
    app = App(service)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/api/"
        headers = {"Authorization": f"Bearer {app.token}"}
        client = httpx2.AsyncClient(base_url=address, headers=headers, timeout=60)
        async with app.lifespan(), client:
            serving = asyncio.create_task(server.serve([listener]))
            yield client
            server.should_exit = True
            await serving


async def throughput(folder, at_once, chats):
    """In waves: the model is held until all of a wave's chats are running."""
    gate = asyncio.Event()
    service = Service(team(gate), folder, max_chats=at_once)
    async with client_of(service) as client:
        began, cpu, done = time.perf_counter(), time.process_time(), 0
        while done < chats:
            gate.clear()
            body = {"team": "team", "task": "Write the backup policy."}
            ids = [(await client.post("chats", json=body)).json()["id"] for _ in range(at_once)]
            gate.set()
            ended = await asyncio.gather(*map(service.result, ids))
            assert all(len(chat.transcript.turns) == 4 for chat in ended)
            done += at_once
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(f"{done} chats of 4 turns, {at_once} at once: {done / seconds:.0f} a second, ", end="")
    print(f"{1000 * cpu / done:.0f} ms of CPU each")
    return ended[0]


async def listing(folder, chat, stored):
    """Copies of one chat, over 100 days and 5 versions."""
    service = Service(team(None), folder)
    async with service:
        for number in range(stored - service.index.count({})):
            created = time.time() - number % 100 * 86_400
            notes = replace(chat.notes, created=created, version=str(number % 5))
            copy = replace(chat, id=f"copy-{number}", notes=notes)
            os.link(service.folder.journal(chat.id), service.folder.journal(copy.id))
            service.index.put(copy, service.folder.stamp(copy.id))
    began = time.perf_counter()
    async with client_of(service) as client:
        print(f"{service.index.count({}):,} stored: starts in {time.perf_counter() - began:.2f} s")
        for path in ("chats", "chats?q=thirty", "overview"):
            times = []
            for _ in range(3):
                began = time.perf_counter()
                (await client.get(path)).raise_for_status()
                times.append(time.perf_counter() - began)
            print(f"  {path}: median {median(times):.2f} s, slowest {max(times):.2f} s")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--stored", 10_000), ("--at-once", 200), ("--chats", 400)):
        parser.add_argument(name, type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        await listing(folder, await throughput(folder, given.at_once, given.chats), given.stored)


if __name__ == "__main__":
    asyncio.run(main())
