import base64
import io
import json
import zipfile
from contextlib import asynccontextmanager

import httpx2
import pytest
from click.testing import CliRunner

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")

from starlette.applications import Starlette
from starlette.routing import Mount

from groupchat import ConfigError, Redact
from groupchat._cli import main
from groupchat.evaluation import evaluate
from groupchat.serve import App, Service, Trial

from .served import TOKEN, Held, team

WRITE = {"team": "team", "task": "Write."}


@asynccontextmanager
async def client_of(teams, folder, **settings):
    """The app is mounted under a prefix, so every test shows that this works."""
    app = App(Service(teams, folder, **settings), token=TOKEN, hosts=["teams.example"])
    site = httpx2.ASGITransport(Starlette(routes=[Mount("/under", app)]))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with (
        app.lifespan(),
        httpx2.AsyncClient(
            transport=site, base_url="http://localhost/under/api/", headers=headers
        ) as client,
    ):
        client.service = app.service
        yield client


async def finished(client, **body):
    response = await client.post("chats", json=WRITE | body)
    assert response.status_code == 200, response.text
    await client.service.result(id := response.json()["id"])
    return id


def upload(name, data):
    return {"name": name, "data": base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": f"Bearer {TOKEN}x"}, 401),
        ({"Host": "other.example"}, 421),
        ({"Host": "localhost.other.example"}, 421),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Teams.example:8443", "Origin": "https://teams.example:8443"}, 200),
    ],
)
async def test_a_chat_needs_the_token_and_a_known_host_and_origin(tmp_path, headers, status):
    async with client_of(team(), tmp_path) as client:
        assert (await client.post("chats", json=WRITE, headers=headers)).status_code == status
    assert len(list(tmp_path.glob("*.jsonl"))) == (status == 200)


async def test_only_the_page_itself_is_open_to_all_and_it_may_load_nothing_foreign(tmp_path):
    async with client_of(team(), tmp_path) as client:
        del client.headers["Authorization"]
        page = await client.get("http://localhost/under/")
        assert page.status_code == 200
        assert "default-src 'none'; script-src 'self'" in page.headers["Content-Security-Policy"]
        for path in ("teams", "chats", "overview", "tasks"):
            assert (await client.get(path)).status_code == 401


def test_a_short_token_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUPCHAT_TOKEN", "short")
    with pytest.raises(ConfigError, match="16 or more"):
        App(Service(team(), tmp_path))


async def test_a_client_chooses_no_model_and_keeps_to_the_limits(tmp_path):
    async def endless():
        for _ in range(100):
            yield b" " * 10_000

    async with client_of(team(Held()), tmp_path, max_chats=1, max_upload=1000) as client:
        for request, status in [
            ({"json": WRITE | {"model": "openai:other"}}, 400),
            ({"json": WRITE | {"files": ["notes.txt"]}}, 400),
            ({"json": WRITE | {"team": "other.yaml"}}, 404),
            ({"json": WRITE | {"draft": upload("a.md", b"x" * 1001)}}, 413),
            ({"content": b" " * 100_000}, 413),
            ({"content": endless()}, 413),
            ({"content": b"[" * 10_000}, 400),
            ({"json": WRITE}, 200),
            ({"json": WRITE}, 429),
        ]:
            response = await client.post("chats", **request)
            assert response.status_code == status, request
            assert status == 200 or response.json()["error"]["message"]
        for path in ("chats?order=x", "chats?colour=red", "chats?skip=-1"):
            assert (await client.get(path)).status_code == 400


async def test_a_word_file_comes_back_with_tracked_changes(tmp_path):
    docx = pytest.importorskip("docx")
    document = docx.Document()
    document.add_heading("Backups", 1)
    document.add_paragraph("We back up weekly.")
    document.save(given := io.BytesIO())
    async with client_of(team(), tmp_path) as client:
        id = await finished(client, draft=upload("C:\\mine\\Política.docx", given.getvalue()))
        response = await client.get(f"chats/{id}/document.docx")
    assert response.headers["Content-Disposition"].endswith("''Pol%C3%ADtica-revised.docx")
    body = zipfile.ZipFile(io.BytesIO(response.content)).read("word/document.xml")
    assert b"<w:ins " in body
    assert b"30 days" in body


async def test_each_figure_of_the_overview_leads_to_as_many_chats(tmp_path):
    async with client_of(Trial(team(), team(turns=2), 0.0), tmp_path) as client:
        ids = [await finished(client) for _ in range(3)]
        client.service.teams["team"].share = 1
        ids.append(await finished(client))
        await client.post(f"chats/{ids[0]}/feedback", json={"good": False})
        found = (await client.get("overview")).json()
        figures = [(v["chats"], v["approved"], v["rounds"], v["bad"]) for v in found["versions"]]
        assert figures == [(1, 0, 1, 0), (3, 3, 2, 1)]
        spent = sum(client.service.chat(id).transcript.usage.cost for id in ids)
        assert found["all"]["cost"] == pytest.approx(spent)
        for group in (found["all"], *found["days"], *found["versions"]):
            leads = [({}, group["chats"]), ({"approved": "yes"}, group["approved"])]
            leads += [({"feedback": "bad"}, group["bad"]), ({"slower": group["p95"]}, 1)]
            leads += [({"reason": reason}, count) for reason, count in group["reasons"]]
            for more, count in leads:
                listed = await client.get("chats", params=group["filter"] | more)
                assert listed.json()["count"] == count, more


async def test_bad_chats_become_a_task_set_that_names_no_file_of_the_owners(tmp_path):
    (private := tmp_path / "private.md").write_text("The owner's own.")
    folder, out = tmp_path / "chats", tmp_path / "tasks.jsonl"
    async with client_of(team(), folder) as client:
        assert (await client.get("tasks")).status_code == 400
        good, bad = await finished(client), await finished(client, draft="One.\n\nTwo.")
        await client.post(f"chats/{good}/feedback", json={"good": True})
        await client.post(f"chats/{bad}/feedback", json={"good": False, "comment": "Dull."})
        row = json.loads((await client.get("tasks")).content)
        assert (row["id"], row["draft"], row["x_comment"]) == (bad, "One.\n\nTwo.", "Dull.")
        odd = await finished(client, draft=str(private), files=[upload("../a.txt", b"A source.")])
        await client.post(f"chats/{odd}/feedback", json={"good": False})
        archive = zipfile.ZipFile(io.BytesIO((await client.get("tasks")).content))
        done = CliRunner().invoke(main, ["tasks", str(out), "--chats", str(folder)])
    assert done.exit_code == 0, done.output
    assert all(archive.read(name) == (tmp_path / name).read_bytes() for name in archive.namelist())
    chat = team()
    assert len(evaluate({"team": chat}, out).results) == 2
    assert "A source." in str(chat.model.requests)
    assert "The owner's own." not in str(chat.model.requests)


async def test_what_a_guard_redacts_from_a_task_is_in_no_file_once_the_chat_has_ended(tmp_path):
    async with client_of(team().replace(guards=[Redact(r"\w+@\S+")]), tmp_path) as client:
        await finished(client, task="Write to someone@example.com.")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if b"someone@" in path.read_bytes()] == []
