"""Every adapter passes the published suite, and the suite catches models that are at fault."""

import json
from dataclasses import replace

import pytest
from teams import hang
from wire.bridged import NAMES, OTHERS, BridgedServer
from wire.server import KEY, Answer, Error, FakeServer, Fault

from groupchat import ConfigError, ModelError, Price, Reply, Usage
from groupchat.models import Azure, Ollama
from groupchat.testing import ScriptedModel, ServerScript, check_model


def playing(script):
    def step(request):
        answer = script(json.dumps(request.body))
        if answer.status != 200:
            return Error(answer.status, answer.text)
        if answer.ending == "broken":
            return Fault("cut", answer.text)
        stop = {"filtered": "filter"}.get(answer.ending, answer.ending)
        return Answer(answer.text, answer.usage, answer.tool_calls, stop, answer.reasoning)

    return step


ADAPTERS = {
    "OpenAIChat": lambda server: server.model("chat"),
    "OpenAIResponses": lambda server: server.model("responses"),
    "Anthropic": lambda server: server.model("anthropic"),
    "Azure": lambda server: Azure("prod", base_url=server.url, api_key=KEY),
    "Azure on Responses": lambda s: Azure("prod", base_url=s.url, api_key=KEY, api="responses"),
    "Ollama": lambda s: Ollama("llama3.2", base_url=s.url, api_key=KEY, context_size=8192),
}


@pytest.mark.parametrize("adapter", ADAPTERS)
async def test_each_adapter_conforms(adapter):
    script = ServerScript(KEY)
    with FakeServer(playing(script)) as server:
        report = await check_model(ADAPTERS[adapter](server), script)

    assert [finding.outcome for finding in report.findings] == ["ok"] * 13, str(report)


@pytest.mark.parametrize("provider", [*NAMES, *OTHERS])
async def test_each_client_beneath_pydantic_ai_conforms(provider):
    # pydantic-ai sends Cohere no files, and does not read Cerebras's cached tokens.
    skip = {"cohere": ["files"], "cerebras": ["cached tokens"]}.get(provider, [])
    script = ServerScript(KEY)
    with BridgedServer(script) as server:
        report = await check_model(server.model(provider), script, skip=skip)

    passed = [finding for finding in report.findings if finding.outcome == "ok"]
    assert len(passed) == 13 - len(skip), str(report)


async def test_a_model_object_on_a_server_that_we_do_not_know_conforms():
    openai = pytest.importorskip("pydantic_ai.models.openai")
    from pydantic_ai.providers.openai import OpenAIProvider

    script = ServerScript(KEY)
    with BridgedServer(script) as server:
        provider = OpenAIProvider(base_url=server.url, api_key=KEY)
        report = await check_model(openai.OpenAIChatModel("own", provider=provider), script)

    assert report.failed == [], str(report)


class Faulty:
    """A sound model, but for what `before` does to requests and `after` to replies and errors."""

    def __init__(self, model, before=None, after=None, attempts=1):
        self.model, self.attempts = model, attempts
        self.before, self.after = before or (lambda x: x), after or (lambda x: x)

    async def complete(self, request):
        for _ in range(self.attempts):
            try:
                outcome = await self.model.complete(self.before(request))
                break
            except ModelError as error:
                outcome = error
                if error.kind != "transient" or error.billed:
                    break
        if isinstance(outcome := self.after(outcome), Exception):
            raise outcome
        return outcome


def sends(**changes):
    return {"before": lambda request: replace(request, **changes)}


def sends_messages(change):
    return {"before": lambda r: replace(r, messages=[change(message) for message in r.messages])}


def replies(change):
    return {"after": lambda x: replace(x, **change(x)) if isinstance(x, Reply) else x}


def instead_of(kind, outcome):
    return {"after": lambda x: outcome if getattr(x, "kind", None) == kind else x}


def leaking():
    error = ModelError("The key was refused.")
    error.__cause__ = ValueError(f"Bad key: {KEY}")
    return error


def twice(request):
    on_text = request.on_text and (lambda piece: request.on_text(piece * 2))
    return replace(request, on_text=on_text)


FAULTS = {
    "drops the system prompt": (sends(system=""), ["key"]),
    "streams each piece twice": ({"before": twice}, ["streaming"]),
    "reports no usage": (replies(lambda r: {"usage": None}), ["usage", "cached tokens"]),
    "forgets cached tokens": (
        replies(lambda r: {"usage": replace(r.usage, cached_tokens=0)}),
        ["cached tokens"],
    ),
    "sends no cap": (sends(max_tokens=None), ["output cap"]),
    "hides a cut": (replies(lambda r: {"truncated": False}), ["output cap"]),
    "offers no tools": (sends(tools=()), ["tools"]),
    "leaves arguments as text": (
        replies(lambda r: {"tool_calls": tuple(replace(c, arguments="{}") for c in r.tool_calls)}),
        ["tools"],
    ),
    "carries what cannot be saved": (replies(lambda r: {"carry": {"raw": b"x"}}), ["tools"]),
    "loses tool results": (
        sends_messages(lambda m: replace(m, text="done") if m.role == "tool" else m),
        ["tools"],
    ),
    "spoils JSON": (replies(lambda r: {"text": r.text.replace('"', "'")}), ["typed replies"]),
    "drops files": (sends_messages(lambda m: replace(m, files=())), ["files"]),
    "retries by itself": ({"attempts": 2}, ["passing failures"]),
    "gives up too soon": (
        instead_of("transient", RuntimeError("Busy.")),
        ["passing failures", "broken stream"],
    ),
    "bills no broken stream": (
        instead_of("transient", ModelError("Broken.", "transient")),
        ["broken stream"],
    ),
    "leaks the key in a cause": (instead_of("fatal", leaking()), ["bad key"]),
    "misreads a long prompt": (instead_of("context", ModelError("Too long.")), ["long prompt"]),
    "passes a filtered reply on": (instead_of("refused", Reply("Half a")), ["content filter"]),
    "returns a string": ({"after": lambda reply: "OK"}, ["key"]),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_faulty_model_fails_the_checks_that_concern_it_and_no_other(fault):
    options, checks = FAULTS[fault]
    script = ServerScript(KEY)
    with FakeServer(playing(script)) as server:
        report = await check_model(Faulty(server.model("chat"), **options), script)

    assert report.failed == checks, str(report)
    assert KEY not in str(report)


@pytest.mark.usefixtures("still_clock")
async def test_a_model_that_never_answers_is_called_once():
    model = ScriptedModel(hang, price=Price(1, 1))

    report = await check_model(model, timeout=0.01)

    assert [finding.outcome for finding in report.findings] == ["failed", *["skipped"] * 5]
    assert report.findings[0].detail == "No answer came in 0.01 seconds."
    assert (len(model.requests), report.usage.cost) == (1, None)


async def test_a_model_that_reasons_past_the_cap_is_not_called_faulty():
    model = ScriptedModel(lambda request: Reply("", Usage(9, request.max_tokens), truncated=True))

    report = await check_model(model)

    assert report.failed == []
    unclear = [finding.check for finding in report.findings if finding.outcome == "unclear"]
    assert unclear == ["streaming", "tools", "typed replies"]


async def test_checks_can_be_skipped_by_name():
    script = ServerScript()
    with FakeServer(playing(script)) as server:
        model = Faulty(server.model("chat"), **sends(tools=()))
        assert (await check_model(model, script, skip=["tools"])).failed == []
        with pytest.raises(ConfigError, match="Did you mean 'tools'"):
            await check_model(model, script, skip=["tool"])
