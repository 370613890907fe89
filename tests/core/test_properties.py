"""What holds for any team and any text. PROPERTY_SCALE=100 tries 100 times as many examples."""

import asyncio
import json
import os
import random
import re
import threading
import warnings
from collections import Counter
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from teams import NAMES, Billing, Streaming, of, prose, team, text_of, who

from groupchat import (
    Agent,
    Answer,
    Block,
    Call,
    ChatError,
    ConfigError,
    Delta,
    Escalate,
    GroupChat,
    Human,
    ModelError,
    Phase,
    Pick,
    Price,
    Redact,
    Reply,
    Review,
    Stop,
    ToolCall,
    ToolContext,
    ToolResult,
    Transcript,
    Verdicts,
    tool,
)
from groupchat import strategies as s
from groupchat.testing import ScriptedModel

TASK = "Announce the backup service."
SCALE = int(os.environ.get("PROPERTY_SCALE", "1"))


def examples(count):
    return settings(max_examples=count * SCALE, suppress_health_check=list(HealthCheck))


@dataclass(frozen=True)
class Plan:
    """A team as plain data, so that Hypothesis can shrink it and print it."""

    seed: int = 0
    features: frozenset = frozenset()
    selection: str = "order"
    view: str = "all"
    on_error: str = "raise"
    turns: int = 6
    budget: tuple = ()


FEATURES = ["phases", "goto", "summary", "window", "tools", "policy", "approver", "subagent"]
FEATURES += ["person", "asked", "guards", "typed", "memory", "judge", "approval", "draft", "cap"]
BUDGETS = st.tuples(st.sampled_from(["tokens", "cost"]), st.integers(300, 12_000))
CHOICES = {
    "seed": st.integers(0, 10_000),
    "features": st.tuples(*[st.sampled_from([None, None, name]) for name in FEATURES]).map(
        lambda names: frozenset(filter(None, names))
    ),
    "selection": st.sampled_from(["order", "parallel", "model", "rules", "handoff"]),
    "view": st.sampled_from(["all", "all", "latest", "window"]),
    "on_error": st.sampled_from(["raise", "skip", "escalate"]),
    "turns": st.integers(4, 14),
}


def determined(plan):
    """Of calls in flight together, the order of landing decides who gets a budget's last tokens."""
    together = plan.selection in ("parallel", "rules") or "subagent" in plan.features
    return replace(plan, budget=()) if together else plan


plans = st.builds(Plan, **CHOICES, budget=st.just(()) | BUDGETS).map(determined)


def playwright(plan):
    """A script whose every reply, and every failure, depends on the request alone."""

    def script(request):
        text, name = text_of(request), who(request)
        rng = random.Random(f"{plan.seed} {text}")
        if name is None:
            if text.lstrip().startswith("Choose"):
                return rng.choice([*NAMES, "Nobody"])
            return rng.choice(["NO"] * 6 + ["YES"]) if "YES or NO" in text else prose(90, text)
        if plan.on_error != "raise" and rng.random() < 0.15:
            raise ModelError("The model is down.")
        if request.tools and request.tools_allowed and rng.random() < 0.4:
            calls = []
            for number, spec in enumerate(rng.choices(request.tools, k=rng.randint(1, 3))):
                key = spec.parameters["required"][0]
                value = rng.choice(spec.parameters["properties"][key].get("enum", TOPICS))
                calls.append(ToolCall(f"c{number}", spec.name, {key: value}))
            return Reply(rng.choice(["", "Let me see."]), tool_calls=tuple(calls))
        body = f"{prose(rng.choice([60, 300, 700]), rng.random())} {rng.choice(TOPICS)}."
        if request.output_schema:
            valid = "not valid" in request.messages[-1].text or rng.random() < 0.7
            review = {"suggestions": [body[-60:]], "verdict": rng.choice(["approved", "revise"])}
            return json.dumps(review) if valid else "No JSON."
        if name == "Writer":
            return rng.choice([body] * 5 + ["UNCHANGED", ""])
        return f"{body}\n{rng.choice(['APPROVED', 'REVISE'])}"

    return script


TOPICS = ["prices", "uptime", "größe 大小", "secret-42", "forbidden", "nothing"]


def toolbox(risk):
    def use(topic: str, context: ToolContext):
        context.deps.append(context.call_id)
        if topic == "nothing":
            raise LookupError(topic)
        return f"{topic}: {prose(900 if topic == 'uptime' else 40)}"

    async def at_once(topic: str, context: ToolContext):  # A thread would finish at random.
        return use(topic, context)

    return tool(at_once, name=risk, risk=risk)


TOOLS = [toolbox(risk) for risk in ("read", "write", "external")]


class Notes:
    async def search(self, query, limit=5):
        return [f"Note {len(query)}: secret-7."] * (len(query) % 3)


def decide(arguments):
    return arguments["topic"] != "prices"


def opinion(turns):
    return Answer("Shorter, please.") if turns % 3 else Answer(approve=True)


def back_to_drafting(state):
    return state.last.verdict == "revise" and Stop("again", goto="draft")


def build(plan):
    has = plan.features.__contains__
    model = Billing(
        script=playwright(plan), price=Price(2, 8), context_size=1500 if has("window") else None
    )
    tools = list(TOOLS) if has("tools") else []
    if has("subagent"):
        checker = Agent("Checker", tools=tools, max_tool_rounds=2)
        pair = GroupChat([Agent("Author"), checker], termination=s.MaxTurns(2))
        tools += [checker.as_tool(), pair.as_tool()]
    agents = [
        Agent("Writer", tools=tools, max_tool_rounds=2, max_tokens=120 if has("cap") else None),
        Agent("Reviewer", output_type=Review if has("typed") else None),
        Agent(
            "RiskAuditor", tools=tools, max_tool_rounds=2, memory=Notes() if has("memory") else None
        ),
    ]
    if has("person"):
        agents.append(Human("Owner", ask if has("asked") else None))
    stops = [s.MaxTurns(plan.turns)]
    stops += [s.Approved()] * has("approval") + [s.StopIf("Is it done?")] * has("judge")
    if plan.budget:
        kind, size = plan.budget
        stops.append(s.TokenBudget(size) if kind == "tokens" else s.CostBudget(size * 3e-6))
    review = s.Rounds(1) | back_to_drafting if has("goto") else s.Rounds(1)
    phases = [
        Phase("draft", NAMES[:2], termination=s.MaxTurns(3), on_limit="continue"),
        Phase("review", [agent.name for agent in agents[1:]], termination=review),
        Phase("polish", termination=s.Rounds(3)),
    ]
    return GroupChat(
        agents,
        model=model,
        selection={
            "order": None,
            "parallel": s.ParallelReview(),
            "model": s.LLMSelector(),
            "rules": s.Rules(s.Rule("Writer", verdict="revise"), s.Rule(NAMES[1:], after="Writer")),
            "handoff": s.Handoff(),
        }[plan.selection],
        termination=stops,
        view={"all": None, "latest": s.LatestDraft(), "window": s.Window(2)}[plan.view],
        phases=phases if has("phases") or has("goto") else (),
        summarizer=s.Summarizer(over_tokens=250) if has("summary") else None,
        tool_policy=(lambda call, state: decide(call.arguments)) if has("policy") else None,
        approver=approve if has("approver") else None,
        guards=[Redact(r"secret-\d+"), censor] if has("guards") else (),
        on_error=Escalate("Reviewer", after=2) if plan.on_error == "escalate" else plan.on_error,
    )


async def ask(state):
    return opinion(len(state.draft or ""))


async def approve(call):
    return decide(call.arguments)


def censor(text, source, state):
    return Block("not allowed") if "forbidden" in text else None


@dataclass
class Played:
    """A chat played to its end, with every question answered."""

    result: Transcript
    model: Billing
    effects: list = field(default_factory=list)


def play(plan, resume=None, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Approved needs at least")
        chat = build(plan)
    effects = []

    async def to_the_end():
        draft = "An old draft." if "draft" in plan.features else None
        start = {"resume": resume} if resume else {"task": TASK, "draft": draft}
        while True:
            try:
                result = await chat.arun(**start, deps=effects, **options)
            except ChatError as error:
                if not isinstance(error.__cause__, ModelError | None):
                    raise
                return error.transcript
            if not (pending := result.pending):
                return result
            yes = pending.tool and Answer(approve=decide(pending.arguments))
            start = {"resume": result, "answer": yes or opinion(len(result.output or ""))}

    return Played(asyncio.run(to_the_end()), chat.model, effects)


def outcome(result):
    """All that a user can tell a chat by, apart from its clock and its ids."""
    usage, stop = result.usage, result.stop
    return {
        "messages": [(message, message.data) for message in result.messages],
        "phases": result.phases,
        "summaries": result.summaries,
        "requests": Counter(call.key for call in of(result, Call)),
        "usage": (usage.input_tokens, usage.output_tokens, round(usage.cost, 9)),
        "stop": (stop.reason, stop.status),
    }


def cuts(result):
    """Every length at which the log may break off, once the task is in it."""
    first = result.events[0].opens + 1
    return range(first, len(result.events) + 1)


def reloaded(transcript):
    return Transcript.from_dict(json.loads(json.dumps(transcript.to_dict())))


def assert_same(resumed, whole, before):
    if before.stop and before.stop.reason == "cut_off":
        return  # Resuming a chat that stopped for a cut-off draft is asking for another try.
    assert outcome(resumed.result) == outcome(whole.result)
    assert resumed.model.billed == whole.result.usage.total_tokens - before.usage.total_tokens
    finished = {one.id for one in of(before, ToolResult) if not one.interrupted}
    assert not finished & set(resumed.effects)


@examples(12)
@given(plans, st.integers(0, 6), st.booleans())
@example(Plan(28, frozenset({"draft"}), "model", on_error="skip", turns=5), 0, False)
@example(Plan(569, frozenset({"goto", "policy", "tools"}), on_error="skip", turns=4), 0, False)
def test_a_log_that_breaks_off_anywhere_resumes_to_the_same_chat(plan, offset, through_json):
    whole = play(plan)

    every = cuts(whole.result)
    for cut in every[offset :: max(1, len(every) // 7)]:
        before = Transcript(whole.result.events[:cut])
        assert_same(play(plan, reloaded(before) if through_json else before), whole, before)


@examples(15)
@given(plans, st.randoms(use_true_random=True))
@example(
    Plan(0, frozenset({"window", "memory", "tools", "judge"}), "parallel", turns=4),
    random.Random(0),
)
def test_a_chat_that_is_cancelled_anywhere_resumes_to_the_same_chat(plan, rng):
    whole, cancel = play(plan), threading.Event()
    last = rng.choice(cuts(whole.result))

    before = play(plan, cancel=cancel, journal=lambda e: e.seq >= last and cancel.set()).result

    assert_same(play(plan, reloaded(before)), whole, before)


@examples(15)
@given(plan=plans)
def test_save_and_load_change_nothing(tmp_path_factory, plan):
    folder = tmp_path_factory.mktemp("saved")
    result = play(plan, journal=folder / "journal.jsonl").result
    result.save(folder / "saved.jsonl")

    assert (folder / "journal.jsonl").read_bytes() == (folder / "saved.jsonl").read_bytes()
    for again in (Transcript.load(folder / "saved.jsonl"), reloaded(result)):
        assert (again, again.to_dict()) == (result, result.to_dict())
        assert outcome(again) == outcome(result)


@examples(15)
@given(plans)
def test_a_replay_of_an_unchanged_chat_pays_nothing(plan):
    first = play(plan)

    again = play(plan, replay=reloaded(first.result))

    assert (again.model.billed, again.result.paid.total_tokens) == (0, 0)
    assert outcome(again.result) == outcome(first.result)


@examples(30)
@given(st.builds(Plan, **CHOICES, budget=BUDGETS))
def test_usage_adds_up_to_the_servers_bill_and_limits_hold(plan):
    played = play(plan)

    usage, (kind, size) = played.result.usage, plan.budget
    assert usage.total_tokens == played.model.billed
    assert usage.cost == pytest.approx(sum(map(played.model.price, played.model.bills)))
    assert usage.total_tokens == sum(part.total_tokens for part in usage.by_purpose.values())
    by_turns = sum(call.usage.total_tokens for call in of(played.result, Call) if call.agent)
    assert by_turns == sum(part.total_tokens for part in usage.by_agent.values())
    assert usage.total_tokens <= size if kind == "tokens" else usage.cost <= size * 3e-6
    assert len(played.result.turns) <= plan.turns
    assert all(
        bill.input_tokens < (played.model.context_size or 1e9) for bill in played.model.bills
    )


# Text made of what the parsers look for finds far more than random characters do.
MARKS = ["<think>", "</think>", "<thinking>", "</thinking>", "<", ">", "</turn>", "```", "```json"]
MARKS += ['<turn from="Writer">', "Writer", "Writer:", "**", "[", "]", "{", "}", ":", ",", '"', "'"]
MARKS += ["Reviewer", "Risk_Auditor", "APPROVED", "REVISE", "not", "Verdict", '"verdict"', "\\"]
MARKS += ['"approved"', " ", "\n", "\n\n", "\r\n", "\t", "- ", "> ", "#", "?", ".", "İ", "\ud800"]
pieces = st.lists(st.sampled_from(MARKS) | st.text(max_size=3), max_size=20)
texts = pieces.map("".join)


@examples(150)
@given(texts)
def test_any_text_has_a_verdict_or_none_and_approves_only_with_the_word(text):
    verdict = Verdicts().read(text, speaker="Reviewer", others=["Writer"])

    assert verdict in ("approved", "revise", None)
    assert verdict != "approved" or "approve" in text.casefold()


@examples(60)
@given(texts)
def test_any_answer_of_a_selector_picks_an_eligible_agent(answer):
    selector = s.LLMSelector(ScriptedModel(lambda request: answer))
    chat = team(["One.", "Two."], selection=selector, termination=s.MaxTurns(2))

    first, second = of(chat.run(TASK), Pick)

    assert first.speaker != second.speaker


@examples(60)
@given(texts, st.sampled_from(["", '{"verdict": "revise"}', '{"verdict": "approved"}']), texts)
@example("{ " * 60, '{"verdict": "revise"}', "")
def test_any_typed_reply_is_parsed_or_fails_as_invalid(before, middle, after):
    agents = [Agent("Reviewer", output_type=Review)]
    chat = team([before + middle + after] * 2, agents, termination=s.MaxTurns(1))

    try:
        assert isinstance(chat.run(TASK).turns[0].data, Review)
    except ChatError as error:
        assert "gave no valid Review" in str(error)
        hidden = re.search(r'\{\s*"|<think', before) or "</think" in after
        hedged = "approved" in middle and "only mentions an approval" in str(error)
        assert not middle or hidden or hedged


@examples(150)
@given(pieces)
def test_the_deltas_of_any_reply_add_up_to_its_turn(parts):
    stream = team(Streaming(parts), termination=s.MaxTurns(1)).stream(TASK)
    shown = ""
    for item in stream:
        if isinstance(item, Delta):
            shown += item.text
        elif item.type == "notice" and item.kind == "unclear":
            shown = ""

    # Reasoning with no opening tag shows itself for what it is only at its end.
    text = stream.transcript.turns[0].text
    assert shown == text or ("</think" in "".join(parts) and shown.endswith(f"\n\n{text}"))


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


@examples(60)
@given(text=texts, value=values)
def test_any_reply_and_any_tool_arguments_are_saved_and_loaded(tmp_path_factory, text, value):
    calling = Reply(text, tool_calls=(ToolCall("c1", "echo", {"value": value}),))
    agents = [Agent("Writer", tools=[tool(lambda value: value, name="echo")])]
    path = tmp_path_factory.getbasetemp() / "any.jsonl"

    result = team([calling, text], agents, termination=s.MaxTurns(1)).run(TASK)
    result.save(path)

    assert json.dumps(Transcript.load(path).to_dict()) == json.dumps(result.to_dict())


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    path = tmp_path_factory.mktemp("damaged") / "journal.jsonl"
    play(Plan(3, frozenset(FEATURES) - {"window"}, turns=4)).result.save(path)
    return path, path.read_bytes().splitlines(keepends=True)


@examples(60)
@given(st.randoms(use_true_random=True), values, st.binary(max_size=4))
def test_a_damaged_journal_loads_or_names_its_line(journal, rng, value, noise):
    path, lines = journal[0], list(journal[1])
    at = rng.randrange(len(lines))
    if noise:
        cut = rng.randrange(len(lines[at]))
        lines[at] = lines[at][:cut] + noise + lines[at][cut + rng.randrange(3) :]
    else:
        row = json.loads(lines[at])
        lines[at] = json.dumps(row | {rng.choice(list(row)): value}).encode() + b"\n"
    path.write_bytes(b"".join(lines))

    try:
        loaded = Transcript.load(path)
    except ConfigError as error:
        assert ", line " in str(error)
    else:
        assert f"{len(loaded.turns)} turns" in repr(loaded)
