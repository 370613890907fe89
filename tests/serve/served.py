"""Teams to serve, on scripted models."""

import asyncio
import socket
import threading
from contextlib import contextmanager

from groupchat import Agent, GroupChat, Price, Reply, ToolCall
from groupchat.strategies import Approved, MaxTurns, TokenBudget
from groupchat.testing import ScriptedModel

TOKEN = "a-token-for-the-tests"


def play(request):
    """The reviewer objects once. The writer adds a line, and first calls any tool that it has."""
    history = str(request.messages)
    if "You are Reviewer" in request.system:
        return "APPROVED" if "30 days" in history else "1. Say how long files are kept.\nREVISE"
    if request.tools and "how long" not in history and "call-1" not in history:
        return Reply("", tool_calls=(ToolCall("call-1", "publish", {"text": "Hi."}),))
    more = " Files are kept for 30 days." * ("how long" in history)
    return f"<draft># Backups\n\nWe back up **every night**.{more}</draft>"


class Held:
    """Holds the reviewer in the middle of a reply until `go` is set."""

    def __init__(self):
        self.reached, self.go = asyncio.Event(), asyncio.Event()

    async def __call__(self, request):
        if "You are Reviewer" in request.system:
            request.on_text("Reading")
            self.reached.set()
            await self.go.wait()
        return play(request)


def team(script=play, turns=12):
    return GroupChat(
        [Agent("Writer"), Agent("Reviewer")],
        model=ScriptedModel(script, price=Price(3, 15)),
        termination=Approved(times=1) | MaxTurns(turns) | TokenBudget(20_000),
    )


def team_file(folder, prompt="Be brief."):
    """A team of one, whose document is its own system prompt."""
    (folder / "writer.md").write_text(prompt)
    (folder / "echo.py").write_text(
        "from groupchat.testing import ScriptedModel\n"
        'model = ScriptedModel(lambda r: f\'<draft>{r.system.replace("<", "")}</draft>\')\n'
    )
    (folder / "review.yaml").write_text(
        "model: {python: 'echo.py:model'}\n"
        "agents: [{name: Writer, instructions_file: writer.md}]\n"
        "termination: {rounds: 1}\n"
    )
    return folder / "review.yaml"


@contextmanager
def listening(app):
    """`app` on a port of its own, in a thread. Gives its address."""
    import uvicorn

    config = uvicorn.Config(app, ws="none", log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
