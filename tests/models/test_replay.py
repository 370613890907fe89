from dataclasses import replace

from wire.server import Error, FakeServer

from groupchat import Agent, Call, Fallback, GroupChat, Transcript
from groupchat.evaluation import evaluate
from groupchat.strategies import MaxTurns


def run(model, **options):
    return GroupChat([Agent("Writer")], model=model, termination=MaxTurns(1)).run("Go.", **options)


def test_replay_answers_only_from_the_same_servers_recording(server, tmp_path):
    run(server.model()).save(path := tmp_path / "chat.jsonl")

    with FakeServer(["Another."]) as other:
        assert run(other.model(), replay=Transcript.load(path)).output == "Another."
    assert run(server.model(), replay=Transcript.load(path)).output == "Hello."
    assert len(server.requests) == 1
    assert server.url.removeprefix("http://") not in path.read_text()


def test_a_fallback_replays_what_any_of_its_own_servers_said(server):
    with FakeServer(lambda request: Error(401)) as down, FakeServer(["Another."]) as other:
        recording = run(Fallback(down.model(), server.model()))

        assert run(Fallback(down.model(), server.model()), replay=recording).output == "Hello."
        assert run(Fallback(down.model(), other.model()), replay=recording).output == "Another."
    assert len(server.requests) == 1


def test_a_recording_that_names_no_server_is_still_replayed(server):
    events = run(server.model()).events
    old = Transcript([replace(e, server="") if isinstance(e, Call) else e for e in events])

    assert (run(server.model(), replay=old).output, len(server.requests)) == ("Hello.", 1)


def test_an_evaluation_reuses_only_the_runs_of_the_same_server(server, tmp_path, monkeypatch):
    with FakeServer(lambda request: "Another.") as other:
        for each in (server, other, server):
            monkeypatch.setenv("OPENAI_BASE_URL", f"{each.url}/v1")
            chat = GroupChat([Agent("Writer")], model="openai:any", termination=MaxTurns(1))
            evaluate(chat, ["Go."], save=tmp_path)

    assert (len(server.requests), len(other.requests)) == (1, 1)
