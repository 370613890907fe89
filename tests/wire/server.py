"""A scripted server on loopback that speaks Chat Completions, Responses and Anthropic Messages.

    with FakeServer([Error(429, headers={"retry-after": "1"}), "Hello."]) as server:
        model = server.model("anthropic")
        ...
        assert server.requests[1].body["max_tokens"] == 100

A script is a list of steps, or a function from a `Received` to a step. A step is text, an
`Answer`, an `Error`, a `Fault` or a `Raw`. The path of a request decides its wire format.
"""

import asyncio
import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field

import clock

from groupchat import Usage
from groupchat.models import Anthropic, OpenAIChat, OpenAIResponses

from .formats import FORMATS, error_body

WIRES = tuple(FORMATS)
FAULTS = ("hang", "stall", "drop", "break", "cut", "error", "html", "malformed")
KEY = "sk-test-0123456789"


@dataclass(frozen=True)
class Answer:
    """A reply. `usage` is a `Usage`, `None` for none, or "auto" for characters / 4.

    `stop` is "end", "length", "refusal" or "filter". `reasoning` comes in the wire's own field,
    signed. `delay` is in seconds.
    """

    text: str = ""
    usage: object = "auto"
    tool_calls: tuple = ()
    stop: str = "end"
    reasoning: str = ""
    delay: float = 0


@dataclass(frozen=True)
class Error:
    """An error in the wire's own form. With status 200 it is an error body all the same."""

    status: int
    message: str = "Something went wrong."
    code: str | None = None
    type: str | None = None
    param: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Fault:
    """A broken reply, one of `FAULTS`.

    hang: no answer. stall: part of one, then silence. drop: closed with no answer. break: closed
    part of the way through. cut: ended cleanly, but early. error: overloaded, with status 200,
    after `text` if streamed. html: a web page with status 200. malformed: invalid JSON.
    """

    kind: str
    text: str = "Half a rep"


@dataclass(frozen=True)
class Raw:
    """Exactly this: `body` as JSON unless it is bytes, or else `events` as a stream."""

    body: object = None
    status: int = 200
    events: list | None = None
    content_type: str = "application/json"


@dataclass(frozen=True)
class Received:
    """A request. Header names are in lower case; `connection` numbers the socket."""

    wire: str
    path: str
    headers: dict
    body: dict
    connection: int

    @property
    def messages(self):
        return self.body["input" if self.wire == "responses" else "messages"]

    @property
    def cap(self):
        fields = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in fields if name in self.body), None)


class FakeServer:
    """Serves from its own thread inside `with`. A script that has run out answers 400.

    Attributes:
        script: May be replaced at any time.
        requests: Every `Received`, in order.
        billed: The `Usage` that each `Answer` reported.
        open_connections: How many clients are connected.
        most_at_once: The most requests that were ever being answered together.
    """

    def __init__(self, script=()):
        self.script = script if callable(script) else list(script)
        self.requests = []
        self.billed = []
        self.open_connections = self.most_at_once = self._at_once = self._connections = 0

    def __enter__(self):
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def model(self, wire="chat", name="test-model", **options):
        """A model of the class that speaks `wire`, pointed at this server."""
        kind = {"chat": OpenAIChat, "responses": OpenAIResponses, "anthropic": Anthropic}[wire]
        url = self.url if wire == "anthropic" else f"{self.url}/v1"
        return kind(name, **{"base_url": url, "api_key": KEY, **options})

    def _run(self):
        with self._socket, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._listen())

    async def _listen(self):
        tasks, sockets = set(), []

        def accept():
            with suppress(BlockingIOError):
                while True:
                    sockets.append(self._socket.accept()[0])
                    tasks.add(asyncio.create_task(self._serve(sockets[-1])))

        # By hand, because `start_server` leaks a connection that arrives while it is closing.
        self._socket.setblocking(False)
        self._loop.add_reader(self._socket, accept)
        await self._stopping.wait()
        self._loop.remove_reader(self._socket)
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.sleep(0)
        for client in sockets:
            client.close()
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome

    async def _serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader, writer = await asyncio.open_connection(sock=client)
        self._connections += 1
        self.open_connections += 1
        number = self._connections
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                while await self._answer(await _receive(reader, number), reader, writer):
                    await writer.drain()
        finally:
            self.open_connections -= 1
            writer.close()

    async def _answer(self, request, reader, writer):
        """Play the next step, and say whether the connection stays open."""
        if request is None:
            writer.write(_whole({}, 404))
            return True
        self.requests.append(request)
        if callable(self.script):
            step = self.script(request)
        else:
            step = self.script.pop(0) if self.script else Error(400, "The script has run out.")
        if isinstance(step, str):
            step = Answer(step)
        if isinstance(step, Answer):
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            await asyncio.sleep(step.delay)
            self._at_once -= 1
            writer.write(self._reply(step, request))
        elif isinstance(step, Error):
            kind = step.type or ("api_error" if step.status >= 500 else None)
            body = error_body(request.wire, step.message, step.code, kind, step.param)
            writer.write(_whole(body, step.status, headers=step.headers))
        elif isinstance(step, Raw):
            streamed = step.events is not None
            writer.write(
                _stream(step.events)
                if streamed
                else _whole(step.body, step.status, step.content_type)
            )
        else:
            writer.write(_broken(step, request))
            if step.kind in ("hang", "stall"):
                with clock.running():
                    await reader.read()
            return step.kind not in ("hang", "stall", "drop", "break")
        return True

    def _reply(self, answer, request):
        usage = answer.usage
        if usage == "auto":
            prompt = _characters([request.body.get("system"), request.messages])
            usage = Usage(max(prompt // 4, 1), max(len(answer.text) // 4, 1))
        if usage:
            self.billed.append(usage)
        write, events = FORMATS[request.wire]
        whole = write(answer, usage)
        if not request.body.get("stream"):
            return _whole(whole)
        body, ending = events(whole, request.body)
        return _stream(body + ending)


async def _receive(reader, connection):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    if first.startswith("GET "):  # Ollama's adapter asks which models are loaded.
        return None
    headers = {name.lower(): value.strip() for name, value in (x.split(":", 1) for x in lines)}
    body = json.loads(await reader.readexactly(int(headers["content-length"])))
    path = first.split()[1]
    endpoint = path.partition("?")[0].rpartition("/")[2]
    wire = {"completions": "chat", "responses": "responses", "messages": "anthropic"}[endpoint]
    return Received(wire, path, headers, body, connection)


def _characters(value):
    if isinstance(value, dict):
        return _characters([value.get(key) for key in ("content", "text", "output")])
    if isinstance(value, list):
        return sum(map(_characters, value))
    return len(value or "")


def _broken(fault, request):
    assert fault.kind in FAULTS, fault.kind
    if fault.kind in ("hang", "drop"):
        return b""
    if fault.kind == "html":
        return _whole(b"<!doctype html><title>Sign in</title>", content_type="text/html")
    write, events = FORMATS[request.wire]
    whole = write(Answer(fault.text), Usage(10, 5))
    error = error_body(request.wire, "Overloaded", type="overloaded_error")
    if request.body.get("stream"):
        body, _ = events(whole, request.body)
        if request.wire == "responses":
            error = {"type": "error", "code": "server_error", "message": "Overloaded"}
        extra = {"error": [error], "malformed": ['{"type": ']}.get(fault.kind, [])
        return _stream(body + extra, finish=fault.kind not in ("stall", "break"))
    if fault.kind in ("stall", "break"):
        return _whole(whole)[:-20]
    return _whole(error if fault.kind == "error" else json.dumps(whole).encode()[:-20])


def _head(status, headers):
    lines = [f"HTTP/1.1 {status} Status", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def _whole(body, status=200, content_type="application/json", headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = {"content-type": content_type, "content-length": len(data), **(headers or {})}
    return _head(status, fields) + data


def _stream(events, finish=True):
    chunks = [_head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})]
    for event in events:
        if isinstance(event, str):
            name, data = (None if event == "[DONE]" else "message"), event
        else:
            name, data = event.get("type"), json.dumps(event)
        frame = ((f"event: {name}\n" if name else "") + f"data: {data}\n\n").encode()
        chunks.append(b"%x\r\n%s\r\n" % (len(frame), frame))
    return b"".join(chunks) + (b"0\r\n\r\n" if finish else b"")
