"""The real MCP client against a server with sessions, which the tests make misbehave."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import clock
import pytest
from teams import calling, of, team

from groupchat import Agent, ConfigError, MCPServer, ToolResult
from groupchat.strategies import MaxTurns

pytest.importorskip("mcp")
PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)


def text(words):
    return {"type": "text", "text": words}


def listed(*names, **more):
    return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names], **more}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server, method = self.server, asked["method"]
        if server.status or "id" not in asked:
            return self.answer(server.status or 202)
        if method == "initialize":
            server.session += 1
            about = {"name": "notes", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}
        elif method == "tools/list":
            result = server.pages[asked.get("params", {}).get("cursor")]
        elif method != "tools/call":
            return self.answer(400)
        elif self.headers["mcp-session-id"] != str(server.session):
            return self.answer(404)
        else:
            server.calls.append(asked["params"]["name"])
            result = server.results.pop(0)
            result = result() if callable(result) else result
        if result is not None:  # Else the connection drops.
            self.answer(200, *server.notices, {"id": asked["id"], "result": result})
        return None

    def do_GET(self):
        self.answer(405)

    def do_DELETE(self):
        with clock.running():
            self.server.may_close.wait()
        self.answer(200)

    def answer(self, status, *messages):
        self.send_response(status)
        self.send_header("content-type", "text/event-stream")
        self.send_header("mcp-session-id", str(self.server.session))
        self.end_headers()
        for message in messages:
            self.wfile.write(f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n".encode())
        self.server.notices = []

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.url = f"http://127.0.0.1:{http.server_port}/mcp"
        http.pages, http.results, http.calls, http.notices = {None: listed("search")}, [], [], []
        http.session, http.status, http.may_close = 0, 0, threading.Event()
        http.may_close.set()
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.may_close.set()
        http.shutdown()


def solo(replies, *servers, turns=1):
    agents = [Agent("Writer", tools=servers)]
    return team(replies, agents, termination=MaxTurns(turns), approver=lambda call: True)


def searched(server, *results):
    server.results += results
    chat = solo([*[calling("search")] * len(results), "Done."], MCPServer(server.url, "*"))
    return of(chat.run("Go."), ToolResult)


def offered(chat):
    return [spec.name for spec in chat.model.requests[-1].tools]


def test_a_prefix_tells_two_servers_tools_apart(server):
    plain, other = MCPServer(server.url, "*"), MCPServer(server.url, ["search"], prefix="web_")
    server.results.append({"content": [text("Found.")]})
    chat = solo([calling("web_search"), "Done."], plain, other)

    chat.run("Go.")

    assert (offered(chat), server.calls) == (["search", "web_search"], ["search"])
    with pytest.raises(ConfigError, match=r"two tools named 'search'.*prefix="):
        solo([], plain, MCPServer(server.url, "*")).run("Go.")


@pytest.mark.parametrize(
    ("content", "data", "expected"),
    [
        ([text("1 row.")], {"city": "北京"}, '1 row.\n{"city": "北京"}'),
        ([text('{"n":1}')], {"n": 1}, '{"n":1}'),
        ([text("a"), text("b")], {"result": ["a", "b"]}, "a\nb"),
        ([], {"result": []}, '{"result": []}'),
        ([], None, "[No output.]"),
        ([{"type": "resource_link", "name": "Q3", "uri": "a://b"}], None, "[Link to Q3: a://b]"),
        ([{"type": "audio", "data": "", "mimeType": "audio/wav"}], None, "[audio, left out]"),
    ],
)
def test_all_of_a_result_reaches_the_model_once(server, content, data, expected):
    (result,) = searched(server, {"content": content, "structuredContent": data})

    assert result.text == expected


def test_images_and_embedded_files_reach_the_model(server):
    data = base64.b64encode(PNG).decode()
    image = {"type": "image", "data": data, "mimeType": "image/jpeg"}
    embedded = {"type": "resource", "resource": {"uri": "a://chart", "blob": data}}

    (result,) = searched(server, {"content": [text("See:"), image, embedded]})

    assert result.text == "See:\n[image 2, attached.]\n[a://chart, attached.]"
    assert [(file.media_type, file.data) for file in result.files] == [("image/png", PNG)] * 2


def test_a_result_of_megabytes_is_cut(server):
    (result,) = searched(server, {"content": [text("x" * 2_020_000)]})

    assert not result.is_error and result.text.endswith("2,000,000 more characters.]")


def test_a_dropped_connection_costs_only_its_own_call(server):
    dropped, later = searched(server, None, {"content": [text("Found.")]})

    assert dropped.text.endswith("It may still have had its effect.")
    assert (later.text, len(server.calls)) == ("Found.", 2)


def test_an_expired_session_is_replaced_and_the_call_runs_once(server):
    def expire():
        server.session += 1
        return {"content": [text("One.")]}

    results = searched(server, expire, {"content": [text("Two.")]})

    assert ([result.text for result in results], len(server.calls)) == (["One.", "Two."], 2)


def test_an_empty_cursor_is_followed_and_a_circle_of_pages_ends(server):
    server.pages = {None: listed("a", nextCursor=""), "": listed("b", nextCursor="")}
    chat = solo(["Done."], MCPServer(server.url, "*"))

    chat.run("Go.")

    assert offered(chat) == ["a", "b"]


def test_a_changed_list_of_tools_holds_from_the_next_turn_within_what_is_allowed(server):
    def change():
        server.pages = {None: listed("search", "wipe")}
        server.notices = [{"method": "notifications/tools/list_changed"}]
        return {"content": []}

    server.pages, server.results = {None: listed("search", "old")}, [change]
    chat = solo([calling("search"), "A.", "B."], MCPServer(server.url, ["search", "old"]), turns=2)

    chat.run("Go.")

    assert offered(chat) == ["search"]


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_key_is_named_as_the_cause(server, status):
    server.status = status

    with pytest.raises(ConfigError, match=f"refused access with {status}.*Authorization"):
        solo([], MCPServer(server.url, "*")).run("Go.")


@pytest.mark.usefixtures("still_clock")
def test_a_server_that_never_agrees_to_close_does_not_hold_the_run(server):
    server.may_close.clear()

    assert solo(["Done."], MCPServer(server.url, "*", timeout=0.1)).run("Go.").output == "Done."


def test_a_servers_bare_or_alternative_schemas_reach_a_provider_as_plain_objects(server):
    from groupchat.models import OpenAIChat

    either = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in "ab"]
    server.pages[None]["tools"].append(
        {"name": "either", "inputSchema": {"type": "object", "oneOf": either}}
    )
    bodies = []

    class Provider(Handler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            choice = {"message": {"content": "Done."}, "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        model = OpenAIChat("any", base_url=f"http://127.0.0.1:{http.server_port}/v1")
        solo([], MCPServer(server.url, "*")).replace(model=model).run("Go.")
        http.shutdown()

    assert [one["function"]["parameters"] for one in bodies[0]["tools"]] == [
        {"type": "object", "properties": {}},
        {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}},
    ]
