"""Saving, journals, forks, replays and imports."""

import dataclasses
import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from datetime import UTC, datetime
from pathlib import Path

import pytest
from teams import NAMES, Billing, calling, of, said, speakers, steady, team, text_of, who

from groupchat import Agent, Call, ChatError, ConfigError, Message, Reply, Transcript
from groupchat.strategies import Approved, LLMSelector, MaxTurns, RoundRobin, StopIf, TokenBudget
from groupchat.testing import ScriptedModel

TESTS = Path(__file__).parents[1]


def test_a_transcript_is_plain_json_and_loads_back_equal(tmp_path):
    def now() -> datetime:
        return datetime(2026, 3, 3, tzinfo=UTC)

    odd = "Ünï 审 \u2028 \x00 \ud800 end"
    result = team(
        [calling("now"), odd], [Agent("Writer", tools=[now])], termination=MaxTurns(1)
    ).run(odd)
    result.save(tmp_path / "new" / "chat.jsonl")

    for loaded in (
        Transcript.load(tmp_path / "new" / "chat.jsonl"),
        Transcript.from_dict(json.loads(json.dumps(result.to_dict()))),
    ):
        assert (loaded, loaded.to_dict(), loaded.output, loaded.usage) == (
            result,
            result.to_dict(),
            odd,
            result.usage,
        )


def test_no_text_is_stored_twice(tmp_path):
    agents = [Agent(name, "Some instructions.", cue="A cue.") for name in NAMES]
    result = team(steady, agents, termination=MaxTurns(9)).run(
        "A singular task.", journal=tmp_path / "j"
    )
    result.save(tmp_path / "s")

    stored = (tmp_path / "s").read_text()
    assert stored == (tmp_path / "j").read_text()
    assert [
        stored.count(text)
        for text in ("A singular task.", result.drafts[0], "Some instructions.", "A cue.")
    ] == [1, 1, 0, 0]


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path):
    program = """
import resource, signal, sys
from teams import steady, team
from groupchat import ChatError
chat = team(steady)
result = chat.run("Write.")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
try: result.save(sys.argv[1] + "/chat")
except OSError: print("save failed")
try: chat.run("Write.", journal=sys.argv[1] + "/journal")
except ChatError as error:
    print(len(error.transcript.turns) == len(chat.model.requests) - 30 > 0, error)
"""
    earlier = team(steady, termination=MaxTurns(1)).run("Write.")
    earlier.save(tmp_path / "chat")

    done = subprocess.run(
        [sys.executable, "-B", "-c", program, tmp_path], cwd=TESTS, capture_output=True, text=True
    )

    assert done.stdout.startswith("save failed\nTrue The journal or display failed: OSError"), (
        done.stderr
    )
    assert Transcript.load(tmp_path / "chat") == earlier
    assert Transcript.load(tmp_path / "journal").turns
    assert sorted(os.listdir(tmp_path)) == ["chat", "journal"]


def picky():
    judge = ScriptedModel(lambda request: "NO")
    selector = ScriptedModel(lambda request: text_of(request).rsplit(" ", 1)[1])
    return team(
        steady,
        selection=LLMSelector(selector),
        termination=StopIf("Done?", judge) | TokenBudget(9000) | MaxTurns(3),
    )


def test_a_journal_cut_at_any_byte_loads_and_resumes_to_the_same_chat(tmp_path):
    chat, path = picky(), tmp_path / "cut"
    whole = chat.run("Écris 审.", journal=tmp_path / "whole")
    data, resumed = (tmp_path / "whole").read_bytes(), set()

    for size in range(1, len(data) + 1):
        if size > 700 and size % 11 and b"\n" not in data[size - 2 : size + 1]:
            continue
        path.write_bytes(data[:size])
        loaded = Transcript.load(path)
        assert loaded.events == whole.events[: max(0, data[: size + 1].count(b"\n") - 1)]
        kind = (len(loaded.events), data[size - 1 : size + 1].find(b"\n"))
        if loaded.messages and kind not in resumed:
            resumed.add(kind)
            again = picky()
            result = again.run(resume=loaded, journal=path)
            assert (said(result), result.usage, result.stop) == (
                said(whole),
                whole.usage,
                whole.stop,
            )
            assert again.model.requests == chat.model.requests[3 - len(again.model.requests) :]
            assert Transcript.load(path) == result
    assert len(resumed) > 40


def test_a_process_killed_by_sigkill_resumes_in_another(tmp_path):
    program = """
import os, signal, sys
from teams import steady, team, who
def script(request):
    if who(request) == "RiskAuditor": os.kill(os.getpid(), signal.SIGKILL)
    return "APPROVED" if who(request) == "Reviewer" else steady(request)
from groupchat.strategies import Approved
team(script, termination=Approved()).run("Write.", journal=sys.argv[1])
"""

    def build():
        return team(
            lambda r: steady(r) if who(r) == "Writer" else "APPROVED", termination=Approved()
        )

    killed = subprocess.run([sys.executable, "-c", program, tmp_path / "j"], cwd=TESTS)
    chat, unbroken = build(), build()

    result = chat.run(resume=Transcript.load(tmp_path / "j"), journal=tmp_path / "j")

    whole = unbroken.run("Write.")
    assert killed.returncode == -signal.SIGKILL
    assert chat.model.requests == unbroken.model.requests[2:]
    assert (said(result), result.usage, result.stop) == (said(whole), whole.usage, whole.stop)


def test_a_journal_never_overwrites_another_file(tmp_path):
    chat, path = team(steady, termination=MaxTurns(2)), tmp_path / "j"
    first = chat.run("Write.", journal=path)
    chat.run("More.", resume=first, journal=path)
    (tmp_path / "notes").write_text("my notes")
    before, calls = path.read_bytes(), len(chat.model.requests)

    for options, words in [
        ({"journal": path}, "another chat"),
        ({"journal": path, "resume": first}, "more of this chat"),
        ({"journal": path, "resume": first.fork(at=1)}, "another chat"),
        ({"journal": tmp_path / "notes"}, "not a groupchat transcript"),
        ({"journal": tmp_path}, "cannot be written"),
    ]:
        with pytest.raises(ConfigError, match=words):
            chat.run("Again.", **options)

    assert (path.read_bytes(), (tmp_path / "notes").read_text(), len(chat.model.requests)) == (
        before,
        "my notes",
        calls,
    )


def test_a_second_writer_gets_a_clear_error(tmp_path):
    chat = team(steady, termination=MaxTurns(2))

    with chat.stream("Write.", journal=tmp_path / "j") as stream:
        for _ in stream:
            with pytest.raises(ConfigError, match="Another run is writing"):
                chat.run("Write.", journal=tmp_path / "j")
            break


def test_a_function_can_be_the_journal():
    events = []

    assert team(steady, termination=MaxTurns(2)).run(
        "Write.", journal=events.append
    ).events == tuple(events)


@pytest.fixture
def lines(tmp_path):
    team(steady, termination=MaxTurns(2)).run("Write.").save(tmp_path / "good")
    return (tmp_path / "good").read_bytes().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda ls: [*ls[:3], ls[3][:20] + b"\n", *ls[4:]], "line 4: .*damaged.*not JSON"),
        (lambda ls: [*ls[:3], *ls[4:]], "line 4: .*missing or repeated"),
        (lambda ls: [*ls[:2], ls[2].replace(b'"user"', b"7"), *ls[3:]], "line 3: .*speaker"),
        (lambda ls: [*ls[:2], b"[" * 100_000 + b"\n"], "line 3: .*damaged"),
        (lambda ls: [ls[0].replace(b"2", b"3"), *ls[1:]], "line 1: .*version 3.*Upgrade"),
        (lambda ls: [b'{"role": "user"}\n'], "line 1: .*not a groupchat transcript"),
        (lambda ls: [b"".join(ls).decode().encode("utf-16")], "line 1: .*not UTF-8"),
        (lambda ls: [json.dumps(Transcript().to_dict()).encode()], "from_dict"),
        (lambda ls: [], "empty"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(tmp_path, lines, damage, words):
    (tmp_path / "bad").write_bytes(b"".join(damage(lines)))

    with pytest.raises(ConfigError, match=words):
        Transcript.load(tmp_path / "bad")


def test_a_file_that_an_editor_has_saved_again_loads_the_same(tmp_path, lines):
    (tmp_path / "saved").write_bytes(
        b"\xef\xbb\xbf" + b"".join(line[:-1] + b"\r\n\r\n" for line in lines).rstrip()
    )

    assert Transcript.load(tmp_path / "saved") == Transcript.load(tmp_path / "good")


def test_a_fork_goes_on_with_another_team():
    first = team(steady, termination=MaxTurns(5)).run("Write.")

    fork = first.fork(at=2)
    other = team(
        steady, ["Writer", "Legal"], selection=RoundRobin(["Legal"]), termination=MaxTurns(3)
    )

    assert (fork.stop, said(fork), len(of(fork, Call))) == (None, said(first)[:2], 2)
    assert speakers(other.run(resume=fork)) == ["Writer", "Reviewer", "Legal"]
    assert [m.text for m in first.fork(at=0).messages] == ["Write."]
    with pytest.raises(ConfigError, match="only 5 turns"):
        first.fork(at=6)


def test_a_replay_pays_only_from_the_first_call_that_differs():
    chat = team(steady, termination=MaxTurns(5))
    first = chat.run("Write.")

    same = chat.run("Write.", replay=first)
    changed = chat.replace_agent("RiskAuditor", instructions="Be harsh.").run(
        "Write.", replay=first
    )
    warmer = chat.replace_agent("Writer", temperature=1).run("Write.", replay=first)

    assert (said(same), same.usage, same.paid.total_tokens) == (said(first), first.usage, 0)
    assert [call.replayed for call in of(changed, Call)] == [True, True, False, False, False]
    assert not of(warmer, Call)[0].replayed


def test_a_replay_counts_toward_a_budget_whose_cap_is_no_change():
    chat = team(Billing(), termination=TokenBudget(2400))
    first = chat.run("Write.")
    calls = len(chat.model.requests)

    same = chat.run("Write.", replay=first)
    tighter = chat.replace(termination=TokenBudget(1000)).run("Write.", replay=first)

    assert (said(same), same.stop, len(chat.model.requests)) == (said(first), first.stop, calls)
    assert tighter.stop.reason == "token_budget" and 0 < tighter.usage.total_tokens <= 1000
    looser = chat.replace(termination=TokenBudget(9000) | MaxTurns(7)).run("Write.", replay=first)
    assert not any(turn.truncated for turn in looser.turns)


def test_an_import_reads_drafts_and_verdicts_and_can_be_resumed():
    rows = [
        {"role": "system", "content": "Be good."},
        {"role": "user", "name": "Admin", "content": "Write."},
        {"role": "assistant", "name": "Writer", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "42"},
        {"role": "assistant", "name": "Writer", "content": [{"type": "text", "text": "One."}]},
        {"role": "user", "name": "Reviewer", "content": "APPROVED"},
    ]

    imported = Transcript.from_messages(rows)

    assert (imported.stop, imported.output, imported.turns[1].verdict) == (None, "One.", "approved")
    assert Transcript.from_messages(rows, drafter="Reviewer").turns[1].verdict is None
    assert team(["APPROVED"], termination=Approved()).run(resume=imported).stop.reason == "approved"
    with pytest.raises(ConfigError, match="row 2"):
        Transcript.from_messages([rows[1], "hello"])


def test_a_failed_run_resumes_with_the_speaker_who_failed():
    chat = team(["One.", OSError("down"), Reply("Two."), "Three."], termination=MaxTurns(3))
    with pytest.raises(
        ChatError, match=r"Reviewer's model.*OSError: down\nThe 1 finished turn"
    ) as caught:
        chat.run("Write.")

    assert speakers(chat.run(resume=caught.value.transcript)) == list(NAMES)


def test_the_version_1_sample_opens_whole_and_goes_on(tmp_path):
    sample = TESTS / "data" / "transcript-v1.jsonl"

    loaded = Transcript.load(sample)

    kinds = {json.loads(line).get("type") for line in sample.read_text().splitlines()[1:]}
    assert {event.type for event in loaded.events} == kinds and len(kinds) == 14
    assert loaded.messages[0].files[0].data.startswith(b"\x89PNG")
    assert next(turn.data for turn in loaded.turns if turn.data).must_fix[0].position == "title"
    loaded.save(tmp_path / "again")
    assert Transcript.load(tmp_path / "again") == loaded
    assert isinstance(
        team(steady, termination=MaxTurns(1)).run("More.", resume=loaded).turns[-1], Message
    )


def test_runs_in_threads_share_nothing(tmp_path):
    chat = team(steady, termination=MaxTurns(6))
    threads = [
        threading.Thread(target=chat.run, args=("Write.",), kwargs={"journal": tmp_path / str(n)})
        for n in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert [said(Transcript.load(tmp_path / str(n))) for n in range(4)] == [
        said(chat.run("Write."))
    ] * 4


def test_calls_keep_their_keys_so_that_stored_transcripts_still_replay():
    agents = [
        Agent("Writer", "Write.", examples=[("Hi?", "Hi.")], cue="Go."),
        Agent("Reviewer", temperature=0.2),
    ]
    chat = team(["One.", "Why?", "Two.", "Größe."], agents, drafter=(), termination=MaxTurns(4))

    assert [call.key for call in of(chat.run("Write."), Call)] == [
        "c58cada7c4a100889208c960",
        "c20ad5e868a9d8ea635ae6d3",
        "612781df8670deb91055743c",
        "7f84c3a094c72cfdd3d1eb35",
    ]


def test_a_message_of_a_users_own_class_counts_in_a_transcript():
    class Noted(Message):
        pass

    start, *_ = team(steady, termination=MaxTurns(1)).run("Write.").events

    assert Transcript([start, Noted("Writer", "Mine.", is_draft=True)]).output == "Mine."


def test_events_and_requests_are_frozen_and_can_be_pickled():
    chat = team(steady, termination=MaxTurns(4))
    events, request = chat.run("Write.").events, chat.model.requests[-1]

    for made in (*events, request, *request.messages):
        assert made == pickle.loads(pickle.dumps(made))
        with pytest.raises(dataclasses.FrozenInstanceError):
            made.text = "Changed."
    assert [event.seq for event in events] == list(range(len(events)))


async def test_a_finished_run_is_freed_without_the_garbage_collector():
    chat, deps = team(steady, termination=TokenBudget(9000) | MaxTurns(4)), threading.Event()
    gc.disable()
    try:
        result = await chat.arun("Write.", deps=deps)
        watched = [weakref.ref(deps), weakref.ref(result.turns[0])]
        del deps, result
        assert [watch() for watch in watched] == [None, None]
    finally:
        gc.enable()


async def test_a_state_that_is_kept_stays_as_it_was_and_outlives_its_run():
    states = []
    chat = team(["One.", "Why?", "Late."], termination=[states.append, MaxTurns(2)])

    await chat.arun("Write.")

    assert [(len(state.turns), state.last.text) for state in states] == [(1, "One."), (2, "Why?")]
    assert await states[0].ask("And now?") == "Late."
