"""Spans, as the real OpenTelemetry SDK exports them."""

import asyncio
import json

import pytest
from teams import hang

from groupchat import Agent, ChatError, GroupChat, ModelError, Price, Reply, ToolCall, Usage, tool
from groupchat.strategies import Approved, Rounds, StopIf, Timeout
from groupchat.testing import ScriptedModel

sdk = pytest.importorskip("opentelemetry.sdk.trace")
from opentelemetry.sdk.trace.export import SimpleSpanProcessor  # noqa: E402
from opentelemetry.sdk.trace.export.in_memory_span_exporter import (  # noqa: E402
    InMemorySpanExporter,
)

from groupchat import otel  # noqa: E402


class Traces:
    def __init__(self):
        self.exporter, self.provider = InMemorySpanExporter(), sdk.TracerProvider()
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.tracer = self.provider.get_tracer("app")

    @property
    def spans(self):
        return sorted(self.exporter.get_finished_spans(), key=lambda span: span.start_time)

    def named(self, name):
        return next(span for span in self.spans if span.name == name)

    def tree(self, parent=None, depth=0):
        return [
            line
            for span in self.spans
            if (span.parent and span.parent.span_id) == parent
            for line in ["  " * depth + span.name, *self.tree(span.context.span_id, depth + 1)]
        ]


@pytest.fixture
def traces(caplog):
    traces = Traces()
    otel.instrument(traces.provider)
    yield traces
    otel.uninstrument()
    traces.provider.shutdown()
    assert not [r for r in caplog.get_records("call") if r.name != "groupchat"]


def solo(*replies, name="Writer", **agent):
    return GroupChat([Agent(name, model=ScriptedModel(replies), **agent)], termination=Rounds(1))


def calling(name, **arguments):
    return Reply("", tool_calls=(ToolCall("1", name, arguments),))


def test_a_run_has_a_span_for_each_turn_and_call_under_the_callers_span(traces):
    model = ScriptedModel(
        [Reply("Text.", Usage(10, 5, cached_tokens=4)), "NO", "APPROVED", "NO"], price=Price(1, 2)
    )
    agents = [Agent("Writer", max_tokens=50), Agent("Reviewer")]
    chat = GroupChat(agents, model=model, termination=Approved(times=1) | StopIf("Done?"))

    with traces.tracer.start_as_current_span("request"):
        result = chat.run("Write.")

    assert traces.tree() == [
        "request",
        "  invoke_workflow groupchat",
        "    invoke_agent Writer",
        "      chat scripted",
        "    chat scripted",
        "    invoke_agent Reviewer",
        "      chat scripted",
    ]
    call = traces.named("chat scripted")
    assert call.kind.name == "CLIENT"
    assert dict(call.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": result.events[0].chat_id,
        "gen_ai.provider.name": "custom",
        "gen_ai.request.model": "scripted",
        "gen_ai.request.max_tokens": 50,
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
        "gen_ai.usage.cache_read.input_tokens": 4,
        "gen_ai.usage.cache_write.input_tokens": 0,
        "groupchat.purpose": "turn",
        "groupchat.replayed": False,
        "groupchat.usage.cost": pytest.approx(20e-6),
        "groupchat.usage.estimated": False,
    }
    assert traces.named("invoke_agent Reviewer").attributes["groupchat.verdict"] == "approved"
    run = traces.named("invoke_workflow groupchat")
    assert run.attributes["groupchat.stop.reason"] == "approved"


def test_subagents_and_a_tools_own_spans_nest_under_the_tool(traces):
    def lookup(word: str) -> str:
        with traces.tracer.start_as_current_span("SELECT"):
            return word

    inner = solo(calling("lookup", word="x"), "Found.", name="Clerk", tools=[lookup])
    middle = solo(
        calling("files", task="Find."), "Done.", name="Aide", tools=[inner.as_tool("files")]
    )
    solo(calling("ask", task="Help."), "Text.", tools=[middle.as_tool("ask")]).run("Write.")

    assert [line for line in traces.tree() if "chat scripted" not in line] == [
        "invoke_workflow groupchat",
        "  invoke_agent Writer",
        "    execute_tool ask",
        "      invoke_workflow ask",
        "        invoke_agent Aide",
        "          execute_tool files",
        "            invoke_workflow files",
        "              invoke_agent Clerk",
        "                execute_tool lookup",
        "                  SELECT",
    ]
    depths = [line.index("chat") for line in traces.tree() if "chat scripted" in line]
    assert depths == [4, 10, 16, 16, 10, 4]


def secret_run():
    def lookup(word: str) -> str:
        return "SECRET result"

    busy = ModelError("SECRET busy", "transient", retry_after=0)
    replies = busy, calling("lookup", word="SECRET word"), "SECRET reply"
    chat = solo(*replies, ModelError("SECRET error"), tools=[lookup])
    with pytest.raises(ChatError):
        chat.replace(termination=Rounds(2)).run("SECRET task")


def test_content_is_off_by_default(traces):
    secret_run()

    assert "SECRET" not in "".join(span.to_json() for span in traces.spans)
    assert traces.named("invoke_workflow groupchat").status.status_code.name == "ERROR"
    assert traces.named("invoke_agent Writer").events[0].name == "groupchat.retry"


def test_content_can_be_switched_on(traces):
    otel.instrument(traces.provider, content=True)

    secret_run()

    (run,) = [span for span in traces.spans if span.parent is None]
    assert json.loads(run.attributes["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "SECRET task"}]}
    ]
    assert "SECRET error" in run.status.description
    assert (
        "SECRET reply" in traces.named("invoke_agent Writer").attributes["gen_ai.output.messages"]
    )
    attributes = traces.named("execute_tool lookup").attributes
    assert json.loads(attributes["gen_ai.tool.call.arguments"]) == {"word": "SECRET word"}
    assert attributes["gen_ai.tool.call.result"] == "SECRET result"


@pytest.mark.usefixtures("still_clock")
def test_a_timeout_inside_a_subagent_ends_every_span(traces):
    helper = Agent("Helper", model=ScriptedModel(hang)).as_tool()
    solo(calling("Helper", task="Go."), tools=[helper]).replace(termination=Timeout(0.3)).run("Go.")

    assert len(traces.tree()) == len(traces.spans) == 7
    assert traces.spans[-1].attributes["error.type"] == "interrupted"


def test_a_resumed_run_is_a_new_trace_of_the_same_conversation(traces):
    @tool(risk="external")
    def publish() -> str:
        return "Out."

    chat = solo(calling("publish"), "Text.", tools=[publish])
    chat.run(resume=chat.run("Write."), answer="yes")

    assert traces.tree()[3:] == [
        "invoke_workflow groupchat",
        "  invoke_agent Writer",
        "    execute_tool publish",
        "    chat scripted",
    ]
    assert len({span.attributes["gen_ai.conversation.id"] for span in traces.spans}) == 1


async def test_runs_at_once_and_parallel_turns_keep_their_own_spans(traces):
    async def reply(request):
        await asyncio.sleep(0)
        return "Text."

    chat = GroupChat(
        [Agent("A"), Agent("B")],
        model=ScriptedModel(reply),
        selection=lambda state: ["A", "B"],
        termination=Rounds(1),
    )

    await asyncio.gather(chat.arun("One."), chat.arun("Two."))

    turns = ["  invoke_agent A", "    chat scripted", "  invoke_agent B", "    chat scripted"]
    assert traces.tree() == ["invoke_workflow groupchat", *turns] * 2


def test_a_replayed_call_names_its_provider_and_bills_nothing(traces):
    from groupchat.models import Anthropic

    chat = GroupChat([Agent("Writer")], termination=Rounds(1))
    real = Anthropic("claude-x")
    stand_in = ScriptedModel(["Text."], name=real.name)
    stand_in.extra_body, stand_in.base_url = real.extra_body, real.base_url

    chat.replace(model=real).run("Write.", replay=chat.replace(model=stand_in).run("Write."))

    attributes = traces.spans[-1].attributes
    assert attributes["gen_ai.provider.name"] == "anthropic"
    assert attributes["groupchat.replayed"] and "gen_ai.usage.input_tokens" not in attributes


def test_uninstrument_ends_tracing(traces):
    otel.uninstrument()

    solo("Text.").run("Write.")

    assert not traces.spans


def test_a_call_names_its_server_its_answer_and_the_tools_that_it_asks_for(traces):
    def lookup(word: str) -> str:
        return word

    otel.instrument(traces.provider, content=True)
    calls = tuple(ToolCall(f"call_{word}", "lookup", {"word": word}) for word in "ab")
    first = Reply("", tool_calls=calls, response_model="big-0613", response_id="chatcmpl-7")
    chat = solo(first, "Text.", tools=[lookup], temperature=0.2)
    chat.agents[0].model.base_url = "https://me:SECRET@models.example/v1?key=SECRET"

    chat.run("Write.")

    attributes = traces.named("chat scripted").attributes
    assert (attributes["server.address"], attributes["server.port"]) == ("models.example", 443)
    assert attributes["gen_ai.request.temperature"] == 0.2
    assert attributes["gen_ai.response.model"] == "big-0613"
    assert attributes["gen_ai.response.id"] == "chatcmpl-7"
    assert json.loads(attributes["gen_ai.output.messages"])[0]["parts"][1] == {
        "type": "tool_call",
        "id": "call_b",
        "name": "lookup",
        "arguments": {"word": "b"},
    }
    tools = [span.attributes for span in traces.spans if span.name == "execute_tool lookup"]
    assert {one["gen_ai.tool.call.result"]: one["gen_ai.tool.call.id"] for one in tools} == {
        "a": "call_a",
        "b": "call_b",
    }
    assert "SECRET" not in "".join(span.to_json() for span in traces.spans)


def test_each_failed_attempt_has_a_span_with_its_cause_and_its_length(traces):
    class Unauthorized(Exception):
        status_code = 401

    errors = [ModelError("Cut.", "transient", retry_after=0, billed=True), ModelError("Bad key.")]
    errors[1].__cause__ = Unauthorized()

    async def fail(request):
        await asyncio.sleep(0.02)
        raise errors.pop(0)

    helper = Agent("Helper", model=ScriptedModel(fail, name="broken")).as_tool(retries=0)
    solo(calling("Helper", task="Go."), "Text.", tools=[helper]).run("Write.")

    cut, refused = (span for span in traces.spans if span.name == "chat broken")
    assert [span.attributes["error.type"] for span in (cut, refused)] == ["transient", "401"]
    assert all(span.end_time - span.start_time > 1e7 for span in (cut, refused))
    assert refused.parent.span_id == traces.named("invoke_agent Helper").context.span_id
    assert "gen_ai.usage.input_tokens" in cut.attributes
    assert "gen_ai.usage.input_tokens" not in refused.attributes
