"""A computer that has run out of file handles."""

import errno
import socket

import pytest
from wire.server import FakeServer

from groupchat import Agent, ChatError, GroupChat


async def test_running_out_of_file_handles_is_not_blamed_on_the_server(monkeypatch):
    class Exhausted(socket.socket):
        def __init__(self, *args, **kwargs):
            raise OSError(errno.EMFILE, "Too many open files")

    with FakeServer(["Hello."]) as server, monkeypatch.context() as patch:
        chat = GroupChat([Agent("Writer")], model=server.model(max_retries=0))
        patch.setattr(socket, "socket", Exhausted)
        with pytest.raises(ChatError, match=r"too many open files.*ulimit -n"):
            await chat.arun("Go.")
