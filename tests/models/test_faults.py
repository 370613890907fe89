"""Whole chats on the real SDKs, against a server that fails, or is strict, as real ones are."""

import asyncio
import base64
import gc
import json
import logging
import os
import random
import re
import threading
import traceback
from collections import Counter
from itertools import pairwise

import pytest
from teams import NAMES, of, said, speakers, team
from wire.helpers import until
from wire.server import KEY, WIRES, Answer, Error, FakeServer, Fault, Raw

from groupchat import (
    Agent,
    Call,
    ChatError,
    Delta,
    Fallback,
    File,
    Message,
    Notice,
    Pick,
    Review,
    Stop,
    ToolCall,
    ToolResult,
    Transcript,
    Trim,
    Usage,
)
from groupchat.strategies import Approved, LLMSelector, MaxTurns, ParallelReview, TokenBudget

TASK = "Announce the backup service."
REPLIES = {"Writer": "We keep your files.", "Reviewer": "APPROVED", "RiskAuditor": "APPROVED"}
PASSING = {
    "429": Error(429, "Rate limit reached."),
    "500": Error(500),
    "overload": Error(529, "Overloaded", type="overloaded_error"),
    "hang": Fault("hang"),
    "stall": Fault("stall"),
    "dropped": Fault("drop"),
    "broken": Fault("break"),
    "cut": Fault("cut"),
    "error inside": Fault("error"),
    "html": Fault("html"),
    "malformed": Fault("malformed"),
}
FINAL = {
    "refusal": Answer("I cannot help.", stop="refusal"),
    "filtered reply": Answer("Half a rep", stop="filter"),
    "filtered prompt": Error(400, "The prompt was filtered.", code="content_filter"),
    "empty account": Error(429, "You exceeded your current quota.", code="insufficient_quota"),
}
OVERFLOW = Error(400, "prompt is too long", code="context_length_exceeded")


@pytest.fixture
def server():
    with FakeServer(healthy) as running:
        yield running


@pytest.fixture(params=WIRES)
def wire(request):
    return request.param


@pytest.fixture(params=["whole", "streamed"])
def run(request):
    return streamed if request.param == "streamed" else whole


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between attempts, noted instead of sat out."""
    asked, sleep = [], asyncio.sleep

    async def note(seconds):
        if seconds > 0.1:
            asked.append(seconds)
        await sleep(0 if seconds > 0.1 else seconds)

    monkeypatch.setattr(asyncio, "sleep", note)
    return asked


async def whole(chat, task=None, **options):
    return await chat.arun(task, **options)


async def streamed(chat, task=None, **options):
    """Run as a reader who clears a reply on a notice, and so must end up with each turn's text."""
    shown = {}
    async with chat.stream(task, **options) as stream:
        async for item in stream:
            if isinstance(item, Delta):
                shown[item.speaker] = shown.get(item.speaker, "") + item.text
            elif isinstance(item, Notice | ToolResult):
                shown.pop(item.agent, None)
            elif isinstance(item, Message) and item.speaker != "user":
                assert shown.pop(item.speaker, "") == item.text
    return stream.transcript


async def failure(running):
    with pytest.raises(ChatError) as caught:
        await running
    return caught.value


def dump(request):
    return json.dumps(request.body, ensure_ascii=False)


def speaker(request):
    found = re.search(r"You are (.+?)(?:, in a group chat|\. Speak)", dump(request))
    return found and found[1]


def dialogue(request):
    return [row for row in request.messages if row.get("role") != "system"]


def healthy(request):
    return REPLIES[speaker(request)]


def third_turn(*faults):
    """A script that plays `faults` to RiskAuditor, and is healthy otherwise."""
    left = list(faults)
    return lambda r: left.pop(0) if left and speaker(r) == "RiskAuditor" else healthy(r)


def assert_approved(result):
    assert said(result) == list(REPLIES.items())
    assert (result.stop.reason, result.output) == ("approved", REPLIES["Writer"])


def short_timeout(model, fault):
    """A journal that shortens the timeout for the call that hangs, so that no other can miss it."""
    silent = getattr(fault, "kind", None) in ("hang", "stall")

    def journal(event):
        doomed = silent and isinstance(event, Pick) and event.speaker == "RiskAuditor"
        model.timeout = 0.02 if doomed else 60

    return journal


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
async def test_a_passing_fault_is_retried_or_else_resumed(server, wire, run, fault):
    model = server.model(wire)
    chat, journal = team(model, termination=Approved()), short_timeout(model, fault)

    server.script = third_turn(fault)
    retried = await run(chat, TASK, journal=journal)
    server.script, model.max_retries = third_turn(fault), 0
    error = await failure(run(chat, TASK, journal=journal))
    resumed = await run(chat, resume=error.transcript)

    assert [(n.kind, n.agent) for n in of(retried, Notice)] == [("retry", "RiskAuditor")]
    assert "RiskAuditor" in str(error)
    assert (speakers(error.transcript), error.transcript.stop.status) == ([*NAMES[:2]], "error")
    assert [speaker(request) for request in server.requests] == [*NAMES, "RiskAuditor"] * 2
    assert not any("Half a rep" in dump(request) for request in server.requests)
    assert_approved(retried)
    assert_approved(resumed)


@pytest.mark.parametrize("fault", FINAL.values(), ids=FINAL)
async def test_a_refusal_a_filter_or_an_empty_account_is_not_retried(server, wire, run, fault):
    server.script = third_turn(fault)
    chat = team(server.model(wire), termination=Approved())

    error = await failure(run(chat, TASK))

    assert (len(server.requests), speakers(error.transcript)) == (3, [*NAMES[:2]])
    assert re.search("RiskAuditor.*(Reword the task|no credit left)", str(error))
    assert error.transcript.usage.total_tokens == sum(u.total_tokens for u in server.billed)
    assert_approved(await run(chat, resume=error.transcript))


async def test_an_overflow_shortens_the_history_and_keeps_task_and_draft(server, wire, run):
    def small_window(request):
        if len(json.dumps(request.messages)) > 4000:
            return OVERFLOW
        return "The draft." if speaker(request) == "Writer" else "Too vague. " * 80

    server.script = small_window
    result = await run(team(server.model(wire), termination=MaxTurns(9)), TASK)

    assert (speakers(result), result.stop.reason) == ([*NAMES] * 3, "max_turns")
    assert of(result, Trim)
    assert all(TASK in dump(r) and "The draft." in dump(r) for r in server.requests[1:])


async def test_an_overflow_that_nothing_cures_ends_at_once_and_resumes(server, wire, run):
    server.script = third_turn(*[OVERFLOW] * 50)
    chat = team(server.model(wire), termination=Approved())

    error = await failure(run(chat, TASK))
    attempts, server.script = len(server.requests) - 2, healthy

    assert "RiskAuditor's prompt does not fit" in str(error)
    assert (type(error.__cause__).__name__, attempts <= 3) == ("BadRequestError", True)
    assert_approved(await run(chat, resume=error.transcript))


async def test_a_dead_provider_falls_back_to_one_on_another_wire(server, run):
    server.script = lambda r: Fault("cut") if r.wire == "responses" else healthy(r)
    model = Fallback(server.model("responses", "first"), server.model("anthropic", "second"))

    assert_approved(await run(team(model, termination=Approved()), TASK))
    assert [request.wire for request in server.requests] == ["responses"] * 3 + ["anthropic"] * 3


async def test_retry_after_is_obeyed_and_the_turn_is_recorded_once(server, wire, run, waits):
    server.script = third_turn(*[Error(429, headers={"retry-after": "1"})] * 2)

    result = await run(team(server.model(wire), termination=Approved()), TASK)

    assert_approved(result)
    assert waits == [1, 1]
    assert [call.usage.total_tokens for call in of(result, Call)] == [
        usage.total_tokens for usage in server.billed
    ]


async def test_a_wait_of_over_a_minute_is_refused_and_not_sat_out(server, wire, waits):
    server.script = third_turn(*(Error(429, headers={"retry-after": s}) for s in ("60", "61")))

    error = await failure(whole(team(server.model(wire), termination=Approved()), TASK))

    assert waits == [60]
    assert "asked for a wait of 61 s" in str(error)


@pytest.mark.parametrize("retries", [0, 6])
async def test_retries_are_bounded_and_the_sdks_error_is_the_cause(server, wire, waits, retries):
    server.script = third_turn(*[Error(429)] * (retries + 1))
    chat = team(server.model(wire, max_retries=retries), termination=Approved())

    error = await failure(whole(chat, TASK))

    kind, sdk = type(error.__cause__), "anthropic" if wire == "anthropic" else "openai"
    assert (kind.__module__.partition(".")[0], kind.__name__) == (sdk, "RateLimitError")
    assert "RiskAuditor" in str(error)
    assert (len(server.requests), len(waits)) == (3 + retries, retries)
    assert all(
        0.75 * most <= wait <= most for wait, most in zip(waits, [0.5, 1, 2, 4, 8, 8], strict=False)
    )
    assert_approved(await whole(chat, resume=error.transcript))


@pytest.mark.parametrize("usage", ["auto", None], ids=["reported", "never reported"])
async def test_the_budget_stops_the_chat_with_or_without_usage(server, wire, run, usage):
    server.script = lambda request: Answer("It is too vague.", usage)

    result = await run(team(server.model(wire), termination=TokenBudget(500)), TASK)

    assert (result.stop.reason, result.usage.estimated) == ("token_budget", usage is None)
    assert 250 < result.usage.total_tokens <= 500
    assert all(call.usage.input_tokens and call.usage.output_tokens for call in of(result, Call))


async def test_a_server_that_refuses_stream_options_is_asked_once(server):
    refusal = Error(400, "Unrecognized request argument supplied: stream_options")
    server.script = lambda r: refusal if "stream_options" in r.body else "It is too vague."

    result = await streamed(team(server.model(), termination=TokenBudget(500)), TASK)

    assert (result.stop.reason, result.usage.estimated) == ("token_budget", True)
    assert len(server.requests) == len(result.turns) + 1


@pytest.mark.parametrize("selection", [None, ParallelReview()], ids=["in order", "in parallel"])
async def test_a_server_that_demands_alternation_and_no_names(server, wire, selection):
    def strict(request):
        roles = [row["role"] for row in dialogue(request)]
        if any(row.keys() - {"type"} != {"role", "content"} for row in request.messages):
            return Error(422, "Extra inputs are not permitted")
        if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
            return Error(400, "Conversation roles must alternate")
        return f"{speaker(request)} in round {len(roles) // 2 + 1}."

    server.script = strict
    chat = team(server.model(wire), selection=selection, termination=MaxTurns(7))
    result = await whole(chat, TASK)

    assert len(server.requests) == 7
    assert said(result)[:6] == [(name, f"{name} in round {n}.") for n in (1, 2) for name in NAMES]
    assert [row["content"] for row in dialogue(server.requests[-1])][:3] == [
        TASK,
        "<draft>\nWriter in round 1.\n</draft>",
        '<turn from="Reviewer">\nReviewer in round 1.\n</turn>\n\n'
        '<turn from="RiskAuditor">\nRiskAuditor in round 1.\n</turn>',
    ]


def restricted(value):
    """The values of all the fields in which providers take only ASCII letters and digits."""
    if isinstance(value, dict):
        yield from (value[k] for k in ("name", "id", "call_id", "tool_call_id") if k in value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from restricted(item)


async def test_no_name_goes_raw_into_a_restricted_field(server, wire):
    names = ["审稿人", "Rédactrice", "Risk Auditor"]
    picks = iter(reversed(names))

    def ascii_only(request):
        if not all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", v) for v in restricted(request.body)):
            return Error(400, "String does not match pattern.")
        if speaker(request) is None:
            return next(picks)
        if "tools" in request.body and len(dialogue(request)) == 1:
            (name,) = restricted(request.body["tools"])
            return Answer(tool_calls=(ToolCall("c1", name, {"task": "Check it."}),))
        return f"From {speaker(request)}."

    server.script = ascii_only
    agents = [Agent(name, tools=[Agent("核查员").as_tool()]) for name in names]
    chat = team(server.model(wire), agents, selection=LLMSelector(), termination=MaxTurns(3))
    result = await whole(chat, TASK)

    assert said(result) == [(name, f"From {name}.") for name in reversed(names)]
    assert ["From 核查员." in one.text for one in of(result, ToolResult)] == [True] * 3


def lookup_rate(plan: str) -> str:
    """The price of a plan."""
    return f"{plan} costs $5"


LOOKUP = Answer(
    tool_calls=(ToolCall("c1", "lookup_rate", {"plan": "Basic"}),), reasoning="my private thoughts"
)


async def test_reasoning_returns_to_its_provider_after_a_save_and_to_no_other(
    server, wire, run, tmp_path
):
    other = WIRES[WIRES.index(wire) - 1]
    writer = Agent("Writer", model=server.model(wire), tools=[lookup_rate])
    chat = team(server.model(other), [writer, "Reviewer"], termination=MaxTurns(2))
    server.script = [LOOKUP, Error(401), "It is $5.", "Fine.", "It is $5.", "Fine."]

    (await failure(run(chat, TASK))).transcript.save(tmp_path / "chat.jsonl")
    saved = Transcript.load(tmp_path / "chat.jsonl")
    same = await run(chat, resume=saved)
    moved = await run(chat.replace_agent("Writer", model=None), resume=saved)

    assert said(same) == said(moved) == [("Writer", "It is $5."), ("Reviewer", "Fine.")]
    assert server.requests[2].body == server.requests[1].body
    returned = [LOOKUP.reasoning in dump(request) for request in server.requests]
    assert returned == [False, True, True, False, False, False]
    assert "Basic costs $5" in dump(server.requests[4])


async def test_an_agent_is_not_sent_anothers_tool_calls_and_cannot_make_them(server, wire, run):
    server.script = [LOOKUP, "It is $5.", LOOKUP, "I cannot check that."]
    agents = [Agent("Writer", tools=[lookup_rate]), "Reviewer"]

    result = await run(team(server.model(wire), agents, termination=MaxTurns(2)), TASK)

    assert said(result) == [("Writer", "It is $5."), ("Reviewer", "I cannot check that.")]
    assert [(one.agent, one.is_error) for one in of(result, ToolResult)] == [
        ("Writer", False),
        ("Reviewer", True),
    ]
    assert [row.keys() for row in dialogue(server.requests[2])] == [{"role", "content"}]
    assert not re.search("lookup_rate|costs", dump(server.requests[2]))
    assert "you have no tool 'lookup_rate'" in dump(server.requests[3])


async def test_anthropic_gets_no_tool_blocks_without_tools(server):
    def strict(request):
        if "tool_use" in dump(request) and "tools" not in request.body:
            return Error(400, "Requests with `tool_use` blocks must define `tools`.")
        return LOOKUP if len(server.requests) == 1 else "I cannot check that."

    server.script = strict
    result = await whole(team(server.model("anthropic"), termination=MaxTurns(1)), TASK)

    assert said(result) == [("Writer", "I cannot check that.")]


@pytest.mark.parametrize("blank", ["", " \n", "<think>Hm.</think>"])
async def test_a_blank_turn_counts_and_never_reaches_anthropic(server, run, blank):
    def refuses_blanks(request):
        rows = request.messages
        if request.wire == "anthropic" and (
            not all(row["content"].strip() for row in rows)
            or any(a["role"] == b["role"] for a, b in pairwise(rows))
        ):
            return Error(400, "text content blocks must contain non-whitespace text")
        return blank

    server.script = refuses_blanks
    agents = [Agent("Writer", model=server.model("chat")), *NAMES[1:]]
    chat = team(server.model("anthropic"), agents, termination=Approved() | MaxTurns(6))
    result = await run(chat, TASK)

    assert said(result) == [(name, "") for name in NAMES] * 2
    assert (result.stop.reason, result.output) == ("max_turns", None)


async def test_a_typed_reply_is_asked_for_repaired_and_read(server, wire, run):
    server.script = ["The draft.", '{"verdict": "maybe"}', '{"verdict": "approved"}']
    agents = ["Writer", Agent("Reviewer", output_type=Review)]

    result = await run(team(server.model(wire), agents, termination=Approved(1)), TASK)

    assert (result.stop.reason, result.turns[1].data) == ("approved", Review(verdict="approved"))
    field = {"chat": "response_format", "responses": "text", "anthropic": "output_config"}[wire]
    assert "must_fix" in json.dumps(server.requests[1].body[field])
    assert "That is not valid" in dump(server.requests[2])


async def test_every_agent_is_sent_each_file_once_also_after_a_save(server, wire, run):
    files = [
        File("chart.png", "image/png", b"\x89PNG\r\n\x1a\n" + bytes(range(256))),
        File("terms.pdf", "application/pdf", b"%PDF-1.7 \xff\xfe terms"),
        File("notes.txt", "text/plain", b"Thirty days."),
    ]
    server.script = third_turn(Error(401))
    chat = team(server.model(wire), termination=Approved())

    saved = (await failure(run(chat, TASK, files=files))).transcript.to_dict()

    assert_approved(await run(chat, resume=Transcript.from_dict(json.loads(json.dumps(saved)))))
    sent = [*(base64.b64encode(file.data).decode() for file in files[:2]), "Thirty days."]
    assert [[dump(r).count(one) for one in sent] for r in server.requests] == [[1, 1, 1]] * 4


async def test_a_key_that_the_server_echoes_is_in_no_record_error_or_log(
    server, wire, run, tmp_path, caplog, capsys
):
    caplog.set_level(logging.DEBUG, "groupchat")
    server.script = third_turn(*(Error(status, f"Bad key: {KEY}") for status in (500, 200, 401)))
    chat = team(server.model(wire), termination=Approved())

    error = await failure(run(chat, TASK, journal=tmp_path / "chat.jsonl", show=True))

    places = {
        "traceback": "".join(traceback.format_exception(error)),
        "cause": repr(error.__cause__.body),
        "journal": (tmp_path / "chat.jsonl").read_text(encoding="utf-8"),
        "page": error.transcript.to_html(),
        "display": "".join(capsys.readouterr()),
    }
    assert KEY in server.requests[0].headers["authorization"]
    assert [place for place, text in places.items() if KEY in text or "[key]" not in text] == []
    assert "RiskAuditor failed" in caplog.text
    assert KEY not in caplog.text + repr(chat)


@pytest.mark.parametrize(
    "call",
    [ToolCall("c1", "functions.lookup rate", {}), ToolCall("c1", "lookup_rate", '{"plan": NaN}')],
    ids=["name", "arguments"],
)
async def test_a_garbled_tool_call_goes_back_in_a_form_that_servers_take(server, wire, call):
    def strict(request):
        names = restricted(request.messages)
        if not all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name) for name in names):
            return Error(400, "String does not match pattern.")
        return Answer(tool_calls=(call,)) if len(server.requests) == 1 else "I cannot check that."

    server.script = strict
    chat = team(server.model(wire), [Agent("Writer", tools=[lookup_rate])], termination=MaxTurns(1))
    result = await streamed(chat, TASK)

    assert result.output == "I cannot check that."
    json.dumps(result.to_dict(), allow_nan=False)


async def test_a_failed_response_counts_what_it_billed(server, run):
    response = {"status": "failed", "output": [], "error": {"code": "server_error"}}
    response["usage"] = {"input_tokens": 900, "output_tokens": 30}
    events = [{"type": "response.failed", "response": response}]
    server.script = [Raw(response, events=events if run is streamed else None)]

    error = await failure(run(team(server.model("responses", max_retries=0)), TASK))

    assert error.transcript.usage.total_tokens == 930


def test_a_run_cancelled_at_any_moment_of_connecting_ends(server, run):
    async def cancel_after(ticks):
        running = asyncio.create_task(run(team(server.model()), TASK))
        for _ in range(ticks):
            await asyncio.sleep(0)
        running.cancel()
        await until(running.done)
        return running.cancelled()

    server.script = lambda request: Fault("hang")

    assert all(asyncio.run(cancel_after(ticks)) for ticks in range(1, 15))


async def test_a_cancel_after_the_stop_does_not_replace_it(server):
    events = []

    def journal(event):
        events.append(event)
        if isinstance(event, Stop):
            running.cancel()

    chat = team(server.model(), termination=Approved())
    running = asyncio.create_task(chat.arun(TASK, cancel=asyncio.Event(), journal=journal))
    await asyncio.wait([running])

    assert [event.reason for event in events if isinstance(event, Stop)] == ["approved"]


class Storm:
    """Answers by the request alone, unless the seed of the chat, which is its task, says fail."""

    def __init__(self):
        self.attempts, self.calm, self.interrupt = Counter(), False, {}

    def __call__(self, request):
        text = json.dumps(request.messages)
        seed, name = int(re.search(r"Chat (\d+)", text)[1]), speaker(request)
        self.attempts[seed, name] += 1
        rng = random.Random(f"{seed} {name} {self.attempts[seed, name]}")
        if not self.calm and rng.random() < 0.25:
            fault = rng.choice([*PASSING.values(), *FINAL.values()])
            if getattr(fault, "kind", None) in ("hang", "stall"):
                self.interrupt[seed]()
            return fault
        if name == "Writer" and "costs $5" not in text:
            return LOOKUP
        return Answer(f"{name} after {text.count('<turn')} in chat {seed}.", Usage(100, 10))


async def weather(storm, chat, seed, path):
    """Run a chat to its end through faults and every kind of cancellation, by its journal."""
    rng, loop, endings = random.Random(seed), asyncio.get_running_loop(), Counter()
    run, saved = rng.choice([whole, streamed]), None
    while saved is None or not saved.stop or saved.stop.status != "limit":
        cancel = asyncio.Event()
        task = None if saved else f"Chat {seed}."
        running = asyncio.create_task(run(chat, task, resume=saved, cancel=cancel, journal=path))
        stop = rng.choice([cancel.set, running.cancel])
        storm.interrupt[seed] = lambda stop=stop: loop.call_soon_threadsafe(stop)
        timer = loop.call_later(rng.choice([rng.uniform(0, 0.1), 600]), stop)
        await asyncio.wait([running], timeout=60)
        assert running.done(), f"chat {seed} hangs"
        (outcome,) = await asyncio.gather(running, return_exceptions=True)
        timer.cancel()
        if not isinstance(outcome, Transcript | ChatError | asyncio.CancelledError):
            raise outcome
        endings[type(outcome).__name__] += 1
        if path.exists() and (loaded := Transcript.load(path)).messages:
            assert loaded.turns[: len(saved.turns) if saved else 0] == (
                saved.turns if saved else ()
            )
            saved = loaded
        else:
            path.unlink(missing_ok=True)
    return saved, endings


@pytest.mark.slow
def test_1000_chats_in_a_storm_lose_and_repeat_no_turn_and_leak_nothing(tmp_path):
    async def chats(server, storm):
        agents = [Agent("Writer", tools=[lookup_rate]), *NAMES[1:]]
        teams = [
            team(server.model(wire, max_retries=1), agents, selection=one, termination=MaxTurns(6))
            for wire in WIRES
            for one in (None, ParallelReview())
        ]
        storm.calm = True
        expected = [said(await chat.arun("Chat 0.")) for chat in teams]
        storm.calm, endings, places = False, Counter(), asyncio.Semaphore(10)

        async def check(seed):
            async with places:
                chat, path = teams[seed % 6], tmp_path / f"{seed}.jsonl"
                result, ended = await weather(storm, chat, seed, path)
            turns = [
                (who, text.replace("chat 0", f"chat {seed}")) for who, text in expected[seed % 6]
            ]
            assert said(result) == turns, seed
            assert sum(not one.interrupted for one in of(result, ToolResult)) == 2, seed
            endings.update(ended)

        await asyncio.gather(*map(check, range(1, 1001)))
        assert min(endings[kind] for kind in ("ChatError", "CancelledError")) > 200
        await until(lambda: len(asyncio.all_tasks()) == 1)
        # Idle connections are kept: for each SDK, at most one for each call that was in flight.
        await until(lambda: server.open_connections <= 2 * 20)

    def held():
        gc.collect()
        return set(threading.enumerate()), len(os.listdir("/dev/fd"))

    with FakeServer(storm := Storm()) as server:
        before = held()
        asyncio.run(chats(server, storm))
        asyncio.run(until(lambda: server.open_connections == 0))
        assert held() == before
