"""Each limit of docs/reference/limits.md: a large input below it works, and one past it is refused.

Every test runs in a process of its own, under caps that quadratic work on its input would pass.
Temporal's limits need a server, and are in tests/temporal/test_temporal_sizes.py.
"""

import functools
import json
import os
import subprocess
import sys
import tracemalloc
from itertools import product
from pathlib import Path

import pytest
from teams import Streaming, calling, of, prose, team, text_of, who
from wire import formats
from wire.server import WIRES, Answer, FakeServer

from groupchat import (
    Agent,
    ChatError,
    ConfigError,
    Delta,
    File,
    GroupChat,
    Memory,
    ModelError,
    Notice,
    Pick,
    Recall,
    Redact,
    Reply,
    Review,
    ToolCall,
    ToolResult,
    Transcript,
    Verdicts,
    tool,
)
from groupchat.evaluation import read_tasks
from groupchat.strategies import Approved, Converged, LLMSelector, MaxTurns
from groupchat.testing import ScriptedModel

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS"),
]

MB = 2**20
MEMORY, CPU_SECONDS = 2048 * MB, 180
CHILD = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from core import test_limits
getattr(test_limits, sys.argv[1]).body()
"""


def capped(body):
    def test(tmp_path):
        # Each arena and each BLAS thread reserves address space that it never uses.
        env = os.environ | {"MALLOC_ARENA_MAX": "2", "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-c", CHILD, body.__name__]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:] or "It was killed at the CPU cap."

    test.body = body
    return test


refused = functools.partial(pytest.raises, ConfigError)


def one_turn(replies, *, guards=(), **settings):
    agents = [Agent("Writer", **settings)]
    return team(replies, agents, termination=MaxTurns(1), guards=guards)


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def sparse(name, size):
    with open(name, "wb") as file:
        file.truncate(size)
    return name


def repeated(unit, size):
    return unit * (size // len(unit))


def echo(value):
    return value


@capped
def test_a_task_and_a_draft_may_have_20_million_characters():
    text = repeated("word ", 20_000_000)

    team(["UNCHANGED", "Yes.", "Yes."], termination=MaxTurns(3)).run(text, draft=text).save(
        "chat.jsonl"
    )

    assert Transcript.load("chat.jsonl").drafts[0] == text
    with refused(match="20,000,000 is the most"):
        team([]).run(text + ".")
    with refused(match="20,000,000 is the most"):
        team([]).run("Go.", draft=text + ".")


@capped
def test_a_task_may_have_100_files_of_50_mb_together():
    files = [
        File(f"{n}.png", "image/png", b"\x89PNG" + bytes([n]) * (MB // 2 - 4)) for n in range(100)
    ]

    with FakeServer(["Seen."]) as server:
        one_turn(server.model()).run("Look.", files=files, journal="chat.jsonl")

    assert Transcript.load("chat.jsonl").messages[0].files == tuple(files)
    with refused(match="100 is the most"):
        team([]).run("Look.", files=[files[0]] * 101)
    with refused(match="passes 50 MB"):
        team([]).run("Look.", files=[*files[1:], File("x.txt", "", b"x" * (MB // 2 + 1))])
    with refused(match="passes 50 MB"):
        team([]).run("Look.", files=[sparse("huge.png", 4096 * MB)])


@capped
def test_a_line_of_a_journal_may_have_256_mb():
    one_turn(["Short."]).run("Go.").save("chat.jsonl")
    saved = Path("chat.jsonl").read_bytes()
    Path("long.jsonl").write_bytes(saved.replace(b"Short.", b"x" * (255 * MB)))

    assert len(Transcript.load("long.jsonl").output) == 255 * MB
    os.truncate("chat.jsonl", len(saved) + 256 * MB + 1)
    with refused(match="longer than 256 MB"):
        Transcript.load("chat.jsonl")
    with refused(match="line 1"):
        Transcript.load(sparse("huge.jsonl", 4096 * MB))
    Path("deep.jsonl").write_bytes(saved + b"[" * MB + b"\n")
    with refused(match="damaged"):
        Transcript.load("deep.jsonl")
    Path("long.jsonl").unlink()


@capped
def test_a_chat_of_30000_turns_is_run_saved_loaded_and_resumed():
    class Forgetful:
        async def complete(self, request):
            return Reply("It is too vague.")

    first = team(Forgetful(), termination=Approved() | MaxTurns(30_000)).run(
        "Go.", journal="a.jsonl"
    )
    longer = team(Forgetful(), termination=MaxTurns(30_001))

    assert longer.run(resume=Transcript.load("a.jsonl")).turns[:-1] == first.turns


@capped
def test_the_memory_for_a_view_of_many_versions_and_points_grows_in_step_with_them():
    def peak(turns):
        forms = ("<draft>Text {}.</draft>", "MUST: Fault{0} lacks figure{0}.\nREVISE")
        script = [form.format(n) for n in range(turns // 2) for form in forms]
        result = team(script, ["Writer", "Reviewer"], termination=MaxTurns(turns)).run("Go.")
        assert len(result.versions) == len(result.points) == turns // 2
        tracemalloc.start()
        result._repr_html_()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2)  # Imports take memory too.
    assert peak(3000) < 6 * peak(600)


@capped
def test_a_chat_may_have_1000_agents():
    names = [f"Agent {n}" for n in range(1000)]

    result = team(lambda request: "Fine.", names, termination=MaxTurns(200)).run("Go.")

    assert result.turns[-1].speaker == "Agent 199"


@capped
def test_an_unbounded_chat_ends_after_30_turns_or_10_skips():
    result = team(lambda request: "More.").run("Go.")
    failing = team(lambda request: ModelError("Down."), on_error="skip")

    assert (len(result.turns), result.stop.reason) == (30, "turn_cap")
    with pytest.raises(ChatError, match="10 turns in a row have failed"):
        failing.run("Go.")


@capped
def test_replies_of_3_million_characters_are_read_compared_and_shown():
    text = prose(3_000_000)
    replies = [Reply(text), Reply(f"{text}\nREVISE")] * 2
    chat = team(replies, ["Writer", "Reviewer"], termination=Converged())

    result = chat.run("Go.", show=True)

    assert (result.stop.reason, result.turns[-1].verdict) == ("converged", "revise")
    assert text[-100:] in result.to_html()


@capped
def test_markdown_past_300000_characters_or_16_levels_is_shown_as_it_is():
    def page(text):
        return one_turn([text]).run("Go.", show=True).to_html()

    assert "<strong>bold</strong>" in page("**bold** " + repeated("word ", 299_990))
    assert "**bold**" in page("**bold** " + repeated("word ", 300_000))
    assert "<strong>bold</strong>" in page("> " * 14 + "**bold**")
    assert "**bold**" in page("> " * 20_000 + "**bold**")


# What opens a construct and never closes it makes a careless pattern read to the end each time.
UNCLOSED = ["<think>", "<think ", "</think>", "<!--", "```\n", "`", '{"', "{", "[", '"', "“", "("]
UNCLOSED += [" ", "\n", "*", "- ", "> ", "not ", "Writer: ", "Verdict: ", "APPROVED ", "\\", "x"]


@capped
def test_a_verdict_is_read_in_linear_time():
    for unit in UNCLOSED:
        text = f"{repeated(unit, 300_000)}\nREVISE"
        assert Verdicts().read(text, speaker="Reviewer", others=["Writer"]) != "approved"


@capped
def test_a_selectors_answer_is_read_in_linear_time():
    for unit in UNCLOSED:
        selector = LLMSelector(ScriptedModel([repeated(unit, 300_000)] * 2))
        result = team(["Hi."], selection=selector, termination=MaxTurns(1)).run("Go.")
        assert len(of(result, Pick)) == 1


@capped
def test_a_typed_reply_is_sought_at_50_places_in_linear_time():
    def data(text):
        return one_turn([text] * 2, output_type=Review).run("Go.").turns[0].data

    valid = json.dumps({"must_fix": ["Vague."] * 50_000, "verdict": "revise"})
    assert len(data('{"x"} ' * 49 + valid).must_fix) == 50_000
    assert data("{ {x} " * MB + valid).verdict == "revise"
    for text in [
        '{"x"} ' * 50 + valid,
        valid + ' {"x"}' * 50,
        *(repeated(u, MB) for u in [*UNCLOSED, '{"a":', '{"a":[1,']),
    ]:
        with pytest.raises(ChatError, match="no valid Review"):
            data(text)


def streamed(pieces):
    stream = one_turn(Streaming(pieces)).stream("Go.")
    deltas = [item.text for item in stream if isinstance(item, Delta)]
    assert "".join(deltas) == stream.transcript.turns[0].text
    return "".join(deltas)


@capped
def test_a_stream_of_words_takes_linear_time():
    assert len(streamed(["Writer: ", *["word "] * 500_000])) == 2_499_999


@capped
def test_a_stream_of_reasoning_takes_linear_time():
    assert streamed(["<think>", *["a -> b "] * 300_000, "</think>", "Done."]) == "Done."
    assert streamed(["<think>Hm.</think>" * 900_000, "Done."]) == "Done."


@capped
def test_a_stream_of_blank_lines_takes_linear_time():
    assert streamed(["Start.", *["\n\n\n\n"] * 500_000, "End."]).split() == ["Start.", "End."]


@capped
def test_a_long_reply_is_streamed_on_every_wire():
    text = prose(200_000)
    with FakeServer(lambda request: text) as server:
        for wire in WIRES:
            stream = one_turn(server.model(wire)).stream("Go.")
            assert sum(1 for _ in stream) > 20_000
            assert stream.transcript.output == text


@capped
def test_a_providers_reply_may_have_20_million_characters():
    formats.pieces = functools.partial(formats.pieces, size=MB)  # In this process alone.
    most = "x" * 20_000_000
    past = [
        Answer(most + "x"),
        Answer("x", tool_calls=(ToolCall("c1", "echo", most),)),
        Answer("x", reasoning=most),
    ]
    with FakeServer() as server:
        for wire in WIRES:
            chat = one_turn(server.model(wire))
            server.script = [most, most[1000:]]
            assert sum(len(d.text) for d in chat.stream("Go.") if isinstance(d, Delta)) == len(most)
            assert chat.run("Go.").output == most[1000:]
            for answer, run in product(past, [chat.run, chat.stream]):
                server.script = [answer]
                with pytest.raises(ChatError, match="passed 20,000,000 characters") as caught:
                    list(run("Go."))
                assert caught.value.transcript.usage.estimated


@capped
def test_a_reply_may_call_64_tools_and_a_turn_may_have_8_rounds():
    calls = tuple(ToolCall(f"c{n}", "echo", {"value": n}) for n in range(20_000))

    wide = one_turn([Reply("", tool_calls=calls), "Done."], tools=[echo]).run("Go.")
    long = one_turn(lambda request: calling("echo", value=1), tools=[echo]).run("Go.")

    results = of(wide, ToolResult)
    assert (len(results), sum(not one.is_error for one in results)) == (20_000, 64)
    assert (len(of(long, ToolResult)), of(long, Notice)[0].kind) == (8, "tool_rounds")


@capped
def test_a_tools_result_is_cut_at_20000_characters():
    def result(size):
        fill = tool(lambda: "x" * size, name="fill")
        return of(one_turn([calling("fill"), "Done."], tools=[fill]).run("Go."), ToolResult)[0].text

    assert result(20_000) == "x" * 20_000
    assert result(20_001) == "x" * 20_000 + "\n[Cut: 1 more characters.]"
    assert len(result(200 * MB)) < 20_100


@capped
def test_tool_arguments_nested_too_deeply_are_an_error_for_the_model():
    def is_error(depth):
        arguments = '{"value": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"
        server.script = [Answer(tool_calls=(ToolCall("c1", "echo", arguments),)), "Done."]
        chat = one_turn(server.model(), tools=[echo], guards=[Redact("secret")])
        result = chat.run("Go.", journal=f"{depth}.jsonl")
        assert Transcript.load(f"{depth}.jsonl") == result
        return of(result, ToolResult)[0].is_error

    with FakeServer() as server:
        assert list(map(is_error, [100, 101, 600, MB])) == [False, True, True, True]


@capped
def test_subagents_nest_4_deep_and_answer_in_100000_characters():
    def script(request):
        if request.tools and len(request.messages) == 1:
            return calling(request.tools[0].name, task="Go on.")
        return "x" * MB

    agent = Agent("Level6")
    for level in range(5, 0, -1):
        agent = Agent(f"Level{level}", tools=[agent.as_tool()])
    chat = one_turn(script, tools=[agent.as_tool()])
    result = chat.run("Go.")

    assert {who(r) for r in chat.model.requests} == {"Writer", *(f"Level{n}" for n in (1, 2, 3, 4))}
    assert any("nest at most 4 deep" in text_of(request) for request in chat.model.requests)
    assert 100_000 < len(of(result, ToolResult)[-1].text) < 100_100


@capped
def test_a_memory_takes_a_million_characters_and_recalls_5_texts_of_2000():
    memory, text = Memory("memory.db"), " ".join(f"w{n}" for n in range(200_000))[:1_000_000]

    memory.add_many(f"{n} {text}"[:1_000_000] for n in range(6))
    memory.set(text, text[2:])
    (recall,) = of(one_turn(["Hi."], memory=memory).run(f"{text} " * 19), Recall)

    assert memory.get(text) == text[2:]
    assert [len(one) for one in recall.texts] == [2000] * 5
    for past in (lambda: memory.add(text + "."), lambda: memory.set("key", text)):
        with refused(match="1,000,000 is the most"):
            past()
    with refused(match="not JSON data"):
        memory.set("deep", functools.reduce(lambda inner, _: [inner], range(100_000), []))
    remember = memory.tools()[0]
    assert remember(text[:2000]) == "Remembered."
    with pytest.raises(ValueError, match="at most 2,000"):
        remember(text[:2001])


TEAM = "agents:\n  - name: Writer\n"


@capped
def test_a_team_file_and_a_prompt_file_may_have_2_million_bytes():
    inline = f"{TEAM}    instructions: ".ljust(2_000_000, "x")
    apart = written("apart.yaml", f"{TEAM}    instructions_file: prompt.md\n")

    assert len(GroupChat.from_file(written("a.yaml", inline)).agents[0].instructions) > 1_999_900
    with refused(match="2,000,000 bytes is the most"):
        GroupChat.from_file(written("a.yaml", inline + "x"))
    written("prompt.md", "x" * 2_000_000)
    assert len(GroupChat.from_file(apart).agents[0].instructions) == 2_000_000
    sparse("prompt.md", 4096 * MB)
    with refused(match="2,000,000 bytes is the most"):
        GroupChat.from_file(apart)


@capped
def test_a_team_file_may_have_50000_values_40_deep():
    def load(text, name="team.yaml"):
        return GroupChat.from_file(written(name, text))

    def examples(count, pair="[a, b]"):
        return f"{TEAM}    examples: [&pair {pair}{', *pair' * (count - 1)}]\n"

    def nested(depth):
        body = "{a: " * (depth - 2) + "1" + "}" * (depth - 2)
        return f"{TEAM}model: {{provider: openai_chat, name: m, extra_body: {body}}}\n"

    assert len(load(examples(16_600)).agents[0].examples) == 16_600
    assert len(load(examples(19, f"[a, {'b' * 10**6}]")).agents[0].examples) == 19
    assert load(nested(40)).model.extra_body
    bomb = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}, *k{n}]\n" for n in range(30))
    for text in (examples(16_700), examples(20, f"[a, {'b' * 10**6}]"), f"k0: &k0 x\n{bomb}"):
        with refused(match="more than 50,000 values or 20,000,000 characters"):
            load(text)
    for text, name in [(nested(41), "a.yaml"), ("[" * MB, "a.yaml"), ("[" * MB, "a.json")]:
        with refused(match="nested more than 40 deep"):
            load(text, name)


@capped
def test_team_files_may_use_one_another_8_deep():
    written("9.yaml", TEAM)
    for n in range(1, 9):
        written(f"{n}.yaml", f"{TEAM}    tools: [{{team: {n + 1}.yaml}}]\n")

    assert len(GroupChat.from_file("2.yaml").agents[0].tools) == 1
    with refused(match="more than 8 deep"):
        GroupChat.from_file("1.yaml")


@capped
def test_team_files_that_each_use_the_next_many_times_load_or_are_refused():
    written("8.yaml", TEAM)
    for n in range(1, 8):
        uses = ", ".join(f"{{team: {n + 1}.yaml, name: t{k}}}" for k in range(10))
        written(f"{n}.yaml", f"{TEAM}    tools: [{uses}]\n")

    try:
        assert len(GroupChat.from_file("1.yaml").agents[0].tools) == 10
    except ConfigError as error:
        assert "more than" in str(error)


@capped
def test_a_task_set_may_have_100000_tasks_in_50_million_bytes():
    row = json.dumps({"task": "x" * 487}) + "\n"

    assert len(read_tasks(written("a.jsonl", row * 100_000))) == 100_000
    assert len(read_tasks(written("a.csv", "task\n" + f"{'x' * 490}\n" * 100_000))) == 100_000
    with refused(match="50,000,000 bytes is the most"):
        read_tasks(written("a.jsonl", row * 100_000 + "\n"))
    with refused(match="more than 100,000 tasks"):
        read_tasks(iter(lambda: "Go.", None))
    with refused(match="nested too deeply"):
        read_tasks(written("a.json", "[" * MB))
    assert len(read_tasks(written("a.csv", "A title\n" * 19 + "task\nGo.\n"))) == 1
    with refused(match="lines 1 to 20"):
        read_tasks(written("a.csv", "A title\n" * 20 + "task\nGo.\n"))
