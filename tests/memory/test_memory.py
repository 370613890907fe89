import gc
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groupchat import (
    Agent,
    ChatError,
    ConfigError,
    GroupChat,
    Memory,
    Recall,
    Reply,
    ToolCall,
    ToolResult,
    Transcript,
)
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel

needs_numpy = pytest.mark.skipif(not find_spec("numpy"), reason="needs the extra semantic")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def memory(path):
    return Memory(path)


@pytest.fixture
def wait(monkeypatch):
    def wait(seconds):
        later = time.time() + seconds
        monkeypatch.setattr(time, "time", lambda: later)

    return wait


def pets(texts):
    kinds = (("cat", "kitten"), ("dog", "puppy"))
    return [[float(any(word in text for word in kind)) for kind in kinds] for text in texts]


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def test_results_are_strings_with_an_id_and_a_score_best_first(memory):
    memory.add("The invoice is late.")
    best = memory.add("Prefers invoices by email.")
    memory.add("The cat is black.")

    found = memory.search("Where is the invoice email?")

    assert found == ["Prefers invoices by email.", "The invoice is late."]
    assert (found[0].id, found[0].text, type(found[0].text)) == (best, found[0], str)
    assert 1 == found[0].score > found[1].score > 0
    assert memory.search("invoice email", limit=1) == found[:1]
    assert memory.search("invoice", limit=0) == memory.search(" ") == memory.search("?!") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Order A-1043 is late.", '"a-1043'),
        ("Uses C++ daily.", "c++ AND (NOT"),
        ("Lives near Oslo.", "terms: NEAR(oslo*, ^2) -{x}"),
        ("Don't phone.", "don't'; DROP TABLE entries; --"),
        ("Before\0after.", "\0after\0"),
        ("Meets at the Café Müller.", "CAFE muller"),
        ("Wohnt in der Hauptstraße.", "HAUPTSTRASSE"),
        ("Sings with The Who.", "the who"),
        ("她的猫叫小白。", "猫"),
        ("客户要求退款。", "退款"),
        ("他买了iPhone手机。", "iphone"),
        ("コーヒーが好きです。", "ｺｰﾋｰ"),
        ("환불을 요청했습니다.", "환불"),
        ("ลูกค้าขอคืนเงิน", "คืนเงิน"),
        ("ग्राहक को किताब चाहिए", "किताब"),
        ("Просит ВОЗВРАТ.", "возврат"),
        ("Loves 🍕.", "🍕\ud800"),
    ],
)
def test_a_query_is_words_in_any_script_and_never_syntax(memory, text, query):
    memory.add_many([text, "Something else.", "这个款式很好。"])

    assert memory.search(query) == [text]


def test_a_chinese_sentence_ranks_a_shared_word_above_a_shared_character(memory):
    memory.add_many(["客户要求退款。", "这个款式很好。", "她的猫叫小白。"])

    assert memory.search("请问我的退款什么时候到账？") == ["客户要求退款。", "这个款式很好。"]


def test_any_text_can_be_added_and_asked(memory):
    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(st.text())
    def check(text):
        entry = memory.add(f"{text} needle")
        assert memory.search(f"{text} needle")[0] == f"{text} needle"
        assert memory.forget(entry)

    check()


def test_a_whole_draft_finds_an_entry_by_one_word_in_its_middle(memory):
    memory.add_many(["Zanzibar needs a visa.", "Something else."])
    words = [f"word{n}" for n in range(5000)]

    assert memory.search(" ".join([*words[:2500], "zanzibar", *words[2500:]])) == [
        "Zanzibar needs a visa."
    ]


def test_no_method_reaches_another_namespace(path):
    ada, bob = Memory(path, namespace="ada"), Memory(path, namespace="ada\0' OR 1 --")
    entry = ada.add("The door code is 4711.")
    ada.set("plan", "pro")

    assert (bob.search("door code"), bob.get("plan")) == ([], None)
    assert not any(bob.forget(what) for what in (entry, "plan", "The door code is 4711."))
    assert bob.add("The door code is 4711.") != entry
    assert bob.set("plan", "free", expect=None)
    bob.clear()

    assert (bob.search("door code"), bob.get("plan")) == ([], None)
    assert (ada.search("door code"), ada.get("plan")) == (["The door code is 4711."], "pro")


def test_set_with_expect_writes_only_over_that_value(memory):
    assert memory.get("cart", "none") == "none"
    assert memory.set("cart", {"a": 1, "b": [2]}, expect=None)
    assert not memory.set("cart", "lost", expect=None)
    assert not memory.set("cart", "lost", expect={"a": 1})
    assert memory.set("cart", 0, expect={"b": (2,), "a": 1})
    assert not memory.set("cart", "lost", expect=None)
    assert memory.get("cart", "none") == 0


def test_what_has_expired_is_gone_and_the_next_write_deletes_it(memory, path, wait):
    memory.add("Room 4 today.", ttl=60)
    memory.add("Room 9 always.")
    memory.set("lock", "mine", ttl=60)
    assert (len(memory.search("room")), memory.get("lock")) == (2, "mine")

    wait(61)

    assert (memory.search("room today", limit=1), memory.get("lock")) == (["Room 9 always."], None)
    assert memory.set("lock", "yours", expect=None)
    assert sql(path, "SELECT count(*) FROM entries UNION ALL SELECT count(*) FROM words") == [
        (1,),
        (1,),
    ]


def test_adding_a_text_again_keeps_one_entry_and_the_later_expiry(memory, wait):
    assert memory.add("Room 1.", ttl=10) == memory.add("Room 1.", ttl=100)
    assert memory.add("Room 2.") == memory.add("Room 2.", ttl=10)
    wait(50)

    assert memory.search("room") == ["Room 2.", "Room 1."]


def test_forget_takes_an_id_a_result_a_key_or_a_text(memory):
    first, *_ = memory.add_many(["Note one.", "Note two.", "Note three."])
    memory.set("plan", "pro")
    targets = [first, memory.search("two")[0], "Note three.", "plan"]

    assert [memory.forget(what) for what in targets] == [True] * 4
    assert [memory.forget(what) for what in targets] == [False] * 4
    assert (memory.search("note"), memory.get("plan")) == ([], None)
    assert memory.add("Note four.") > first + 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: m.add(" \n"), "blank"),
        (lambda m: m.add(b"bytes"), "Give a string"),
        (lambda m: m.add("x" * 1_000_001), "1,000,000 is the most"),
        (lambda m: m.add("Text.", ttl=0), "ttl is 0"),
        (lambda m: m.add_many("Text."), "one string"),
        (lambda m: m.search(None), "Give a string"),
        (lambda m: m.search("text", limit=-1), "limit is -1"),
        (lambda m: m.set("key", {1, 2}), "not JSON data"),
        (lambda m: m.set("\ud800", 1), "not valid Unicode"),
        (lambda m: m.forget(None), "Give an id"),
        (lambda m: m.reembed(), "no embedder"),
        (lambda m: Memory(m.path, namespace=7), "namespace is 7"),
        (lambda m: Memory(":memory:"), "Give a file"),
        (lambda m: Memory(m.path.parent), "Give a file"),
        (lambda m: Memory(m.path / "inner.db"), "Cannot make the folder"),
    ],
)
def test_a_mistake_is_named(memory, mistake, message):
    with pytest.raises(ConfigError, match=message):
        mistake(memory)


def test_threads_lose_no_write(memory):
    def work(number):
        memory.add(f"Note {number}.")
        while not memory.set("count", ((seen := memory.get("count")) or 0) + 1, expect=seen):
            pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(20)))

    assert (len(memory.search("note", limit=99)), memory.get("count")) == (20, 20)


WRITER = """
import sys
from groupchat import Memory
print(flush=True)
sys.stdin.read()
memory = Memory(sys.argv[1])
for number in range(100):
    memory.add(f"Note {number} of writer {sys.argv[2]}.")
    while not memory.set("count", ((seen := memory.get("count")) or 0) + 1, expect=seen):
        pass
"""


@pytest.mark.slow
def test_four_processes_that_create_one_file_at_once_lose_no_write(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, n], **pipes) for n in "abcd"]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()

    assert [writer.wait() for writer in writers] == [0] * 4
    memory = Memory(path)
    assert (len(set(memory.search("note", limit=999))), memory.get("count")) == (400, 400)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts open files in /proc")
def test_no_file_stays_open_after_a_call_or_an_error(path):
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    memory = Memory(path)
    memory.add("Note.")
    memory.search("note")
    memory.set("key", 1, expect=2)
    sql(path, "PRAGMA user_version = 2")
    with pytest.raises(ConfigError) as held:  # The traceback keeps every frame alive.
        memory.get("key")

    assert held.traceback
    assert len(os.listdir("/proc/self/fd")) <= before


def test_a_file_of_version_1_is_read_and_written(path):
    shutil.copy(Path(__file__).parents[1] / "data/memory_v1.db", path)
    memory = Memory(path, namespace="ada")

    assert memory.search("invoice") == ["Prefers invoices by email."]
    assert memory.search("小白") == ["她的猫叫小白。"]
    assert memory.search("cafe") == ["Meets at the Café Müller."]
    assert memory.get("plan") == {"name": "pro", "seats": 3}
    assert memory.add("Prefers invoices by email.") == 1
    if find_spec("numpy"):
        assert Memory(path, namespace="pets", embedder=pets).search("puppy") == ["Has a dog."]


def newer(path):
    Memory(path)
    sql(path, "PRAGMA user_version = 2")


def cut_short(path):
    Memory(path).add("Note.")
    path.write_bytes(path.read_bytes()[:9000])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer, "version 2.*Upgrade groupchat"),
        (lambda path: sql(path, "CREATE TABLE orders (id)"), "another program's database"),
        (lambda path: path.write_text("name,note\n" * 50), "not a memory file"),
        (cut_short, "is damaged"),
    ],
)
def test_a_wrong_file_is_refused_and_left_as_it_was(path, make, message):
    make(path)
    before = path.read_bytes()

    with pytest.raises(ConfigError, match=message):
        Memory(path)
    assert path.read_bytes() == before


@needs_numpy
class TestByMeaning:
    def test_it_finds_what_shares_no_word_and_what_shares_only_words(self, path, wait):
        memory = Memory(path, embedder=pets)
        memory.add_many(["Has a cat.", "Has a dog.", "Order 1043."])
        memory.add("Minds a cat today.", ttl=60)
        Memory(path, namespace="other", embedder=pets).add("Another's cat.")
        wait(61)

        assert memory.search("kitten") == ["Has a cat."]
        assert memory.search("kitten 1043") == ["Has a cat.", "Order 1043."]

    def test_entries_that_were_added_without_an_embedder_are_embedded_once(self, path):
        Memory(path).add_many([*(f"Note {n}." for n in range(200)), "Has a cat."])
        seen = []
        memory = Memory(path, embedder=lambda texts: seen.extend(texts) or pets(texts))

        assert memory.search("kitten") == memory.search("kitten") == ["Has a cat."]
        assert len(seen) == 201 + 2

    async def test_an_async_embedder_works_inside_a_running_loop(self, path):
        async def embed(texts):
            return pets(texts)

        memory = Memory(path, embedder=embed)
        memory.add("Has a cat.")

        assert memory.search("kitten") == ["Has a cat."]

    def test_a_text_outlives_a_failure_of_the_embedder(self, path):
        def down(texts):
            raise ConnectionError("down")

        with pytest.raises(ConnectionError):
            Memory(path, embedder=down).add("Has a cat.")

        assert Memory(path, embedder=pets).search("kitten") == ["Has a cat."]

    @pytest.mark.parametrize("change", [lambda v: v[::-1], lambda v: [*v, 0]])
    def test_another_embedder_is_refused_until_reembed(self, path, change):
        Memory(path, embedder=pets).add("Has a cat.")
        memory = Memory(path, embedder=lambda texts: [change(v) for v in pets(texts)])

        for call in (memory.search, memory.add):
            with pytest.raises(ConfigError, match=r"another embedder.*reembed"):
                call("puppy")
        memory.reembed()

        assert memory.search("kitten or puppy") == ["Has a cat."]


def solo(replies, **settings):
    model = ScriptedModel(replies)
    return GroupChat([Agent("Desk", **settings)], model=model, termination=MaxTurns(1)), model


def remembering(**arguments):
    return [Reply("", tool_calls=(ToolCall("1", "remember", arguments),)), "Noted."]


def recalled(transcript):
    return [event.texts for event in transcript.events if isinstance(event, Recall)]


def test_an_agent_with_the_tools_remembers_for_the_next_chat_with_no_policy(memory):
    first, _ = solo(remembering(text="Parcels go to the side door."), tools=memory.tools())
    second, model = solo(["It is on its way."], memory=memory)

    assert first.run("Use the side door.").stop.reason == "max_turns"
    assert recalled(second.run("Where is my parcel?")) == [("Parcels go to the side door.",)]
    assert "side door" in model.requests[0].messages[-1].text
    assert not model.requests[0].tools


def test_with_the_write_tier_remembering_waits_for_a_person(memory):
    chat, _ = solo(remembering(text="Likes tea."), tools=memory.tools(risk="write"))

    assert chat.run("I like tea.").pending.tool == "remember"
    assert memory.search("tea") == []


def test_a_model_cannot_choose_the_namespace(path):
    tools = Memory(path, namespace="ada").tools()
    chat, model = solo(remembering(text="Likes tea.", namespace="bob"), tools=tools)

    chat.run("I like tea.")

    offered = {tool.name: [*tool.parameters["properties"]] for tool in model.requests[0].tools}
    assert offered == {"remember": ["text"], "search_memory": ["query"]}
    assert Memory(path, namespace="bob").search("tea") == []


def test_the_tools_search_expire_and_refuse_a_long_note(memory, wait):
    calls = [
        ToolCall("1", "remember", {"text": "Likes tea."}),
        ToolCall("2", "remember", {"text": "tea " * 501}),
        ToolCall("3", "search_memory", {"query": "tea"}),
    ]
    replies = [*(Reply("", tool_calls=(call,)) for call in calls), "Done."]
    chat, _ = solo(replies, tools=memory.tools(ttl=60))

    results = [e for e in chat.run("I like tea.").events if isinstance(e, ToolResult)]
    wait(61)

    assert [result.is_error for result in results] == [False, True, False]
    assert results[2].text == "- Likes tea."
    assert memory.search("tea") == []


def test_a_resumed_turn_recalls_the_same_though_the_memory_has_changed(memory, tmp_path):
    old = memory.add("Parcels go to the side door.")
    chat, model = solo([RuntimeError("down"), "On its way."], memory=memory)
    with pytest.raises(ChatError) as failure:
        chat.run("Where is my parcel?")
    failure.value.transcript.save(tmp_path / "chat.jsonl")
    memory.forget(old)
    memory.add("Parcels go to the office.")

    result = chat.run(resume=Transcript.load(tmp_path / "chat.jsonl"))

    assert recalled(result) == [("Parcels go to the side door.",)]
    assert model.requests[1].messages == model.requests[0].messages


def test_a_replay_recalls_the_same_though_the_memory_has_changed(memory):
    old = memory.add("Parcels go to the side door.")
    chat, model = solo(["On its way."], memory=memory)
    first = chat.run("Where is my parcel?")
    memory.forget(old)
    memory.add("Parcels go to the office.")

    again = chat.run("Where is my parcel?", replay=first)

    assert recalled(again) == recalled(first) == [("Parcels go to the side door.",)]
    assert (again.output, len(model.requests)) == ("On its way.", 1)


@pytest.mark.parametrize("erase", [lambda memory: memory.forget(2), Memory.clear])
def test_no_word_of_a_forgotten_text_stays_in_the_file(tmp_path, erase):
    memory = Memory(tmp_path / "m.db")
    for text in ("Likes tea.", "Takes zolpidem.", "Pays by card."):
        memory.add(text)

    erase(memory)

    assert b"olpidem" not in memory.path.read_bytes()


def test_a_note_that_is_too_long_to_recall_whole_says_so(tmp_path):
    memory = Memory(tmp_path / "m.db")
    memory.add("Refunds are allowed. " * 200 + "Except in May.")
    model = ScriptedModel(["Done."])
    chat = GroupChat([Agent("Desk", memory=memory)], model=model, termination=MaxTurns(1))

    chat.run("Refunds?")

    assert "[Cut: the note goes on.]" in chat.model.requests[0].messages[-1].text
