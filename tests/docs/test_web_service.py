"""The web example, over HTTP and in a browser."""

import asyncio
import json
import re
import runpy
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from chromium import browser_page

from groupchat import Transcript
from groupchat.testing import ScriptedModel

uvicorn = pytest.importorskip("uvicorn")
TestClient = pytest.importorskip("fastapi.testclient").TestClient

EXAMPLE = Path(__file__).parents[2] / "examples" / "web_service.py"


@pytest.fixture
def serve(tmp_path):
    """Each call is a new app on the same folder, as after a restart."""
    example = runpy.run_path(str(EXAMPLE))

    def client(*replies):
        app = example["make_app"](example["make_chat"](ScriptedModel(replies)), tmp_path)
        return TestClient(app, base_url="http://localhost")

    return client


def items(response):
    assert response.status_code == 200
    return [json.loads(line) for line in response.text.splitlines()]


def start(client):
    response = client.post("/chats", json={"task": "Announce it."})
    return f"/chats/{response.headers['Chat']}", items(response)


def test_a_sign_off_arrives_in_a_later_request_after_a_restart(serve):
    url, first = start(serve("It is here.", "APPROVED"))
    answer = {"to": first[-1]["pending"]["id"], "approve": True}

    second = items(serve().post(url, json=answer))

    pieces = [i["text"] for i in first if i["type"] == "delta" and i["speaker"] == "Writer"]
    assert len(pieces) > 1 and "".join(pieces) == "It is here."
    assert (first[-1]["status"], second[-1]["reason"]) == ("waiting", "approved")
    assert "approved by Reviewer and Editor" in serve().get(f"{url}/transcript").text


def test_a_stale_answer_cannot_approve_a_newer_draft(serve):
    client = serve("One.", "APPROVED", "Two.", "APPROVED")
    url, first = start(client)
    asked = first[-1]["pending"]["id"]
    client.post(url, json={"to": asked, "approve": False, "text": "Again."})

    assert client.post(url, json={"to": asked, "approve": True}).status_code == 409
    assert items(client.get(url))[-1]["status"] == "waiting"


def test_a_failed_chat_reports_the_error_and_can_be_continued(serve):
    url, first = start(serve("Draft.", RuntimeError("Down.")))
    assert [item["status"] for item in first if item["type"] == "stop"] == ["error"]
    assert items(serve("APPROVED").post(url))[-1]["status"] == "waiting"


async def test_a_browser_that_goes_away_cancels_the_run(tmp_path):
    example, called = runpy.run_path(str(EXAMPLE)), asyncio.Event()

    async def stalls(request):
        called.set()
        await asyncio.Event().wait()

    app = example["make_app"](example["make_chat"](ScriptedModel(stalls)), tmp_path)
    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        _, browser = await asyncio.open_connection(*listener.getsockname())
        browser.write(
            b"POST /chats HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b'Content-Length: 14\r\n\r\n{"task":"Go."}'
        )
        async with asyncio.timeout(20):
            await called.wait()
            browser.close()
            server.should_exit = True  # It waits for the request to end.
            await serving

    assert Transcript.load(next(tmp_path.glob("*.jsonl"))).stop.status == "cancelled"


def test_bad_requests_are_refused(serve):
    client = serve()
    assert client.post("/chats", json={"task": " "}).status_code == 422
    assert client.get("/chats/notes").status_code == 422
    assert client.get(f"/chats/{uuid.uuid4()}").status_code == 404


@pytest.fixture
def address(tmp_path):
    command = [sys.executable, "-u", EXAMPLE, "--port", "0", "--folder", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            assert "scripted" in server.stdout.readline()
            yield next(m[0] for line in server.stdout if (m := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_person_objects_reloads_and_approves_in_a_browser(address):
    markup = '<img src=x onerror="window.ran = 1">'
    with browser_page() as page:
        page.goto(address)
        page.get_by_label("Task").fill(markup)
        page.get_by_role("button", name="Start").click()
        page.get_by_label("Comment").fill("Shorter.")
        page.get_by_role("button", name="Ask for changes").click()
        page.get_by_text("Scripted draft 2").wait_for()
        page.get_by_text("waiting for Editor").wait_for()
        page.reload()
        page.get_by_role("button", name="Approve").click()
        page.get_by_text("approved by Reviewer and Editor (done)").wait_for()

        assert page.locator("article p").first.inner_text() == markup
        assert page.locator("article").count() == 7 and page.locator("img").count() == 0
        page.get_by_role("link", name="Full transcript").click()
        page.get_by_text("What changed").wait_for()
