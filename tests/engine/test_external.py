"""Agents that users already have, each with its own library and that library's fake model."""

import subprocess
import sys

import pytest
from teams import of, speakers, team

from groupchat import (
    Block,
    Call,
    ChatError,
    ConfigError,
    External,
    GroupChat,
    Price,
    Reply,
    Review,
    Transcript,
    Usage,
)
from groupchat.external import from_langgraph, from_openai_agents, from_pydantic_ai
from groupchat.strategies import Approved, CostBudget, MaxTurns, TokenBudget

ONCE = Approved(1) | MaxTurns(8)


def plain(name, answer, **options):
    return External(
        name, lambda turn: Reply(answer(turn.prompt), Usage(100, 10)), llm=True, **options
    )


def pydantic_ai(name, answer, **options):
    library = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.function import FunctionModel

    async def reply(messages, info):
        part = library.TextPart(answer(messages[-1].parts[-1].content))
        usage = library.RequestUsage(input_tokens=100, output_tokens=10)
        return library.ModelResponse([part], usage=usage)

    return from_pydantic_ai(name, library.Agent(FunctionModel(reply)), **options)


def openai_agents(name, answer, **options):
    agents = pytest.importorskip("agents")
    from agents.testing import ModelStep, ScriptedModel, assistant_message

    def reply(call):
        usage = agents.Usage(requests=1, input_tokens=100, output_tokens=10, total_tokens=110)
        return ModelStep(output=[assistant_message(answer(call.input[-1]["content"]))], usage=usage)

    agent = agents.Agent(name, model=ScriptedModel([ModelStep.respond(reply)] * 40))
    config = agents.RunConfig(tracing_disabled=True)
    return from_openai_agents(name, agent, run_config=config, **options)


def langgraph(name, answer, **options):
    graphs = pytest.importorskip("langgraph.graph")
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver

    async def reply(state):
        (asked,) = state["messages"]
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        said = AIMessage(
            answer(asked.text), usage_metadata=usage, response_metadata={"model_name": "fake"}
        )
        return {"messages": [await GenericFakeChatModel(messages=iter([said])).ainvoke([asked])]}

    builder = graphs.StateGraph(graphs.MessagesState).add_node(reply).set_entry_point("reply")
    return from_langgraph(name, builder.compile(InMemorySaver()), **options)


@pytest.fixture(params=[plain, pydantic_ai, openai_agents, langgraph], ids=lambda one: one.__name__)
def own(request, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    return request.param


def writes(prompt):
    assert "Announce backups." in prompt and "<draft>" in prompt
    return f"Done.\n<draft>{'Nightly backups.' if 'how often' in prompt else 'Backups.'}</draft>"


def reviews(prompt):
    return "APPROVED" if "Nightly" in prompt else "MUST: Say how often.\nREVISE"


def test_it_drafts_and_reviews_and_its_usage_counts(own):
    agents = [own("Writer", writes, price=Price(1, 10)), own("Legal", reviews, price=Price(1, 10))]

    result = GroupChat(agents, termination=ONCE | CostBudget(1)).run("Announce backups.")

    assert (result.output, result.stop.reason) == ("Nightly backups.", "approved")
    assert [(point.text, point.status) for point in result.points] == [("Say how often.", "fixed")]
    assert (result.usage.total_tokens, result.usage.estimated) == (440, False)
    assert result.usage.cost == pytest.approx(0.0008)


def test_a_resume_or_a_replay_does_not_call_it_again(own):
    asked = []
    legal = own("Legal", lambda prompt: asked.append(prompt) or "APPROVED")
    chat = team(lambda request: "Backups.", ["Writer", legal], termination=ONCE)
    whole = chat.run("Announce backups.")

    answered = Transcript(whole.events[: of(whole, Call)[-1].seq + 1])

    assert chat.run(resume=answered).stop.reason == "approved"
    assert chat.run("Announce backups.", replay=whole).stop.reason == "approved"
    assert len(asked) == 1


def test_guards_apply_to_what_it_says(own):
    def no_secrets(text, source, state):
        return Block("private") if "hunter2" in text else None

    legal = own("Legal", lambda prompt: "The password is hunter2.\nAPPROVED")
    chat = team(
        ["Backups."], ["Writer", legal], termination=Approved(1) | MaxTurns(2), guards=[no_secrets]
    )

    result = chat.run("Announce backups.")

    assert result.stop.reason == "max_turns" and "hunter2" not in str(result.to_dict())


def test_its_failure_keeps_the_chat_or_is_skipped(own):
    chat = team(
        lambda request: "Backups.",
        ["Writer", own("Legal", lambda prompt: 1 / 0)],
        termination=MaxTurns(2),
    )

    with pytest.raises(ChatError, match="Legal raised ZeroDivisionError") as failure:
        chat.run("Announce backups.")
    assert failure.value.transcript.output == "Backups."
    assert speakers(chat.replace(on_error="skip").run("Announce backups.")) == ["Writer"] * 2


def test_what_it_used_before_failing_is_billed():
    library = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.test import TestModel

    agent = library.Agent(TestModel())
    agent.tool_plain(name="divide")(lambda: 1 / 0)

    with pytest.raises(ChatError, match="ZeroDivisionError") as failure:
        GroupChat([from_pydantic_ai("Writer", agent)]).run("Announce backups.")
    assert failure.value.transcript.usage.input_tokens > 0


def test_a_changed_agent_is_not_answered_for_by_a_replay():
    library = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.test import TestModel

    def run(instructions, **options):
        writer = from_pydantic_ai("Writer", library.Agent(TestModel(), instructions=instructions))
        return GroupChat([writer], termination=MaxTurns(1)).run("Announce backups.", **options)

    first = run("Be brief.")

    assert of(run("Be brief.", replay=first), Call)[0].replayed
    assert not of(run("Be warm.", replay=first), Call)[0].replayed


def test_a_plain_function_is_free_and_its_reply_is_the_draft():
    writer = External("Writer", lambda turn: f"{turn.state.deps} {len(turn.state.turns)}?")

    result = GroupChat([writer], termination=TokenBudget(100)).run("Announce.", deps="Backups")

    assert (result.output, result.stop.reason, result.usage.cost) == ("Backups 29?", "turn_cap", 0)


def test_a_missing_verdict_is_asked_for_and_typed_replies_are_parsed():
    legal = plain("Legal", lambda prompt: "APPROVED" if "verdict alone" in prompt else "I read it.")
    typed = plain("Risk", lambda prompt: '{"verdict": "approved"}', output_type=Review)

    result = team(["Backups."], ["Writer", legal, typed], termination=Approved(2)).run("Announce.")

    assert result.stop.detail == "approved by Legal and Risk"


def test_it_does_not_begin_a_turn_that_the_budget_has_no_room_for():
    chat = GroupChat([plain("Writer", lambda prompt: 1 / 0)], termination=TokenBudget(40))

    assert chat.run("Announce backups.").stop.reason == "token_budget"
    with pytest.raises(ConfigError, match="needs a price for Writer"):
        chat.replace(termination=CostBudget(1)).run("Announce backups.")


def test_mistakes_name_the_remedy():
    with pytest.raises(ConfigError, match=r"see groupchat\.external"):
        External("Legal", object())
    with pytest.raises(ConfigError, match="takes no temperature"):
        External("Legal", str.upper, temperature=0.5)
    with pytest.raises(ConfigError, match="compiled graph"):
        from_langgraph("Legal", object())
    with pytest.raises(ChatError, match="returned a NoneType"):
        GroupChat([External("Writer", lambda turn: None)]).run("Announce.")


def test_it_can_be_named_in_a_team_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from groupchat import External\n"
        "write = lambda turn: 'Backups.'\n"
        "legal = External('Any', lambda turn: 'APPROVED' * ('Be strict' in turn.prompt))\n"
    )
    (tmp_path / "team.yaml").write_text(
        "agents:\n- {name: Writer, external: 'mine.py:write'}\n"
        "- {name: Legal, external: 'mine.py:legal', instructions: Be strict.}\n"
        "termination: {approved: 1}"
    )

    result = GroupChat.from_file(tmp_path / "team.yaml").run("Announce.")

    assert result.stop.detail == "approved by Legal"


def test_importing_loads_none_of_the_libraries():
    code = "import sys, groupchat.external; print(*{m.split('.')[0] for m in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"agents", "langgraph", "langchain_core", "pydantic_ai"}.intersection(loaded)
