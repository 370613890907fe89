"""Models that are reached through pydantic-ai, with the providers' real clients on loopback."""

import asyncio
import json
import pickle
import re
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import clock
import pytest
from pydantic import BaseModel
from wire.bridged import NAMES, OTHERS, SIGNATURE, BridgedServer, need
from wire.server import KEY

from groupchat import (
    Agent,
    ChatError,
    ConfigError,
    Fallback,
    File,
    GroupChat,
    ModelError,
    Request,
    RequestMessage,
    ToolCall,
    ToolSpec,
    Transcript,
    Usage,
)
from groupchat.models import PydanticAI
from groupchat.strategies import CostBudget, MaxTurns, TokenBudget
from groupchat.testing import ServerAnswer

USED = Usage(40, 10)
BOTH = pytest.mark.parametrize("provider", ["google", "bedrock"])
EVERY = pytest.mark.parametrize("provider", NAMES)
LOOKUP = ServerAnswer("", USED, (ToolCall("call12345", "stock", {"item": "nails"}),), "Hm.")


@pytest.fixture
def server():
    with BridgedServer(lambda body: "Hello.") as running:
        yield running


def ask(*files, **options):
    return Request("Be brief.", [RequestMessage("user", "Hi.", files)], **options)


def solo(model, termination=None, **options):
    agent = Agent("Clerk", **options)
    return GroupChat([agent], model=model, termination=termination or MaxTurns(1))


def sent(server, at=-1):
    return json.dumps(server.requests[at].body)


def config(request):
    return request.body.get("generationConfig") or request.body.get("inferenceConfig") or {}


def caps(server):
    return [config(r).get("maxOutputTokens") or config(r).get("maxTokens") for r in server.requests]


def stock(item: str) -> str:
    """How many there are."""
    return "412 in stock"


@pytest.mark.parametrize("provider", ["google", "google-cloud", "bedrock", "cohere"])
def test_a_string_is_enough_and_the_chat_is_priced(server, provider):
    need(provider)
    chat = solo(f"{provider}:{NAMES[provider]}", MaxTurns(1) | CostBudget(1))

    results = [chat.run("Hi.") for _ in range(2)]  # Each run has an event loop of its own.

    assert [result.output for result in results] == ["Hello."] * 2
    assert (results[0].usage.total_tokens, results[0].usage.estimated) == (50, False)
    assert 0 < results[0].usage.cost < 0.001


def test_one_model_serves_several_threads(server):
    chat = solo(server.model("google"))
    with ThreadPoolExecutor(3) as pool:
        assert [result.output for result in pool.map(chat.run, "abc")] == ["Hello."] * 3


def google_object(server, key=KEY):
    need("google")
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel(NAMES["google"], provider=GoogleProvider(api_key=key, base_url=server.url))


@pytest.mark.parametrize("place", ["chat", "agent", "fallback"])
def test_a_pydantic_ai_model_object_is_a_model(server, place):
    model = google_object(server)
    model = Fallback(model, server.model("google")) if place == "fallback" else model
    agent = Agent("Clerk", model=model if place == "agent" else None)
    chat = GroupChat([agent], model=None if place == "agent" else model, termination=MaxTurns(1))

    results = [chat.run("Hi.") for _ in range(2)]

    assert [result.output for result in results] == ["Hello."] * 2
    assert results[0].usage.cost > 0


async def test_pydantic_ais_test_model_streams_although_it_names_no_ending():
    test = pytest.importorskip("pydantic_ai.models.test")
    pieces = []
    model = PydanticAI(test.TestModel(custom_output_text="One two three."))

    reply = await model.complete(ask(on_text=pieces.append))

    assert reply.text == "".join(pieces) == "One two three."


async def test_vertex_takes_an_accounts_credentials_and_they_stay_out_of_errors(server):
    need("google-cloud")
    from google.oauth2.credentials import Credentials
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    token = "fake-token-9f8e7d6c5b4a"
    provider = GoogleCloudProvider(
        credentials=Credentials(token), project="shop", location="global", base_url=server.url
    )
    model = PydanticAI(GoogleModel(NAMES["google"], provider=provider))
    server.script = ["Hello.", ServerAnswer(f"Bad token {token}", status=403)]

    assert (await model.complete(ask())).text == "Hello."
    assert "/projects/shop/" in server.requests[0].path
    assert server.requests[0].headers["authorization"] == f"Bearer {token}"
    with pytest.raises(ModelError) as caught:
        await model.complete(ask())
    assert token not in "".join(traceback.format_exception(caught.value))


async def test_the_key_of_a_given_object_stays_out_of_errors(server):
    key = "only-the-object-has-4711"
    server.script = [ServerAnswer(f"API key not valid: {key}", status=400)]

    with pytest.raises(ModelError, match="Check the credentials") as caught:
        await PydanticAI(google_object(server, key)).complete(ask())

    assert key not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("provider", ["google", "google-cloud", "cohere"])
async def test_no_key_from_the_environment_goes_to_an_address_given_in_code(server, provider):
    await server.model(provider, api_key=None).complete(ask())

    assert KEY not in str(server.requests)


@BOTH
def test_signed_reasoning_goes_back_even_after_a_resume(server, provider, tmp_path):
    server.script = [LOOKUP, ServerAnswer("Denied.", status=403), "We have 412."]
    with pytest.raises(ChatError):
        solo(server.model(provider), tools=[stock]).run("Nails?", journal=tmp_path / "chat.jsonl")

    result = solo(server.model(provider), tools=[stock]).run(
        resume=Transcript.load(tmp_path / "chat.jsonl")
    )

    assert (result.output, len(server.requests)) == ("We have 412.", 3)
    assert SIGNATURE in sent(server) and "412 in stock" in sent(server)


@BOTH
async def test_a_carry_holds_no_text_that_a_guard_could_rewrite_and_suits_one_model(
    server, provider
):
    model, tools = server.model(provider), (ToolSpec("stock", "Count.", {"type": "object"}),)
    server.script = [ServerAnswer("Private.", USED, LOOKUP.tool_calls, "Hm."), "Done."]
    reply = await model.complete(ask(tools=tools))
    assert "Private" not in str(reply.carry) and "nails" not in str(reply.carry)

    called = RequestMessage("assistant", "", tool_calls=reply.tool_calls, carry=reply.carry)
    result = RequestMessage("tool", "412", call_id=reply.tool_calls[0].id)
    other = server.model(provider, NAMES[provider].replace("us.", "eu.").replace("3.8", "3.7"))
    await other.complete(Request("", [*ask().messages, called, result], tools=tools))

    assert SIGNATURE not in sent(server)


@pytest.mark.parametrize("provider", ["google", "bedrock", "mistral"])
async def test_a_tools_image_and_a_pdf_are_sent_while_no_tool_is_on_offer(server, provider):
    messages = [
        RequestMessage("user", "Read.", (File("plan (1).pdf", "application/pdf", b"%PDF-1.7 "),)),
        RequestMessage("assistant", "", tool_calls=LOOKUP.tool_calls),
        RequestMessage("tool", "Shelf", (File("a", "image/png", b"PICTUR"),), call_id="call12345"),
    ]
    tools = (ToolSpec("stock", "Count.", {"type": "object"}),)

    await server.model(provider).complete(Request("", messages, tools=tools, tools_allowed=False))

    assert all(words in sent(server) for words in ("JVBERi0xLjcg", "UElDVFVS", "Shelf"))


async def test_a_model_that_takes_no_images_gets_a_tools_text_alone(server):
    image = File("a", "image/png", b"PICTUR")
    messages = [
        *ask().messages,
        RequestMessage("assistant", "", tool_calls=LOOKUP.tool_calls),
        RequestMessage("tool", "Shelf", (image,), call_id="call12345"),
    ]
    model = server.model("cohere")

    assert (await model.complete(Request("", messages))).left_out == (
        "the files in tools' results",
    )
    assert "Shelf" in sent(server) and "cannot be shown" in sent(server)
    with pytest.raises(ModelError, match="cannot take this request"):  # The task's own.
        await model.complete(ask(image))


@EVERY
async def test_a_cache_point_goes_where_later_requests_stop_repeating_this_one(server, provider):
    message = RequestMessage("user", "The task. This turn only.", cache_at=9)

    await server.model(provider).complete(Request("", [message], cache_key="chat"))

    if provider == "bedrock":
        blocks = server.requests[0].body["messages"][0]["content"]
        assert [block.get("text", *block) for block in blocks] == [
            "The task.",
            "cachePoint",
            " This turn only.",
        ]
    else:  # They cache unasked, or not at all.
        assert message.text in sent(server)


async def test_an_error_quotes_the_status_that_was_sent(server):
    server.script = [ServerAnswer("The security token is invalid.", status=403)]

    with pytest.raises(ModelError, match=r"answered 403: The security token.*Sign in"):
        await server.model("bedrock").complete(ask())


def test_the_guides_example_of_a_model_object_runs(server):
    need("google")
    page = (Path(__file__).parents[2] / "docs/how-to/more-providers.md").read_text()
    example = {}
    exec(re.search(r'title="own_client.py"\n(.*?)```', page, re.S)[1], example)
    assert example["gemini"].base_url.startswith(server.url)
    server.script = lambda body: "A notice." if b"You are Writer" in body else "APPROVED"

    assert example["chat"].run("Write.").output == "A notice."


@EVERY
async def test_a_streamed_tool_call_arrives_whole(server, provider):
    server.script, pieces = [LOOKUP], []
    tools = (ToolSpec("stock", "Count.", {"type": "object"}),)

    reply = await server.model(provider).complete(ask(tools=tools, on_text=pieces.append))

    assert [(c.name, c.arguments) for c in reply.tool_calls] == [("stock", {"item": "nails"})]
    assert (pieces, reply.usage) == ([], USED)


class Count(BaseModel):
    nails: int


@BOTH
def test_a_typed_reply_is_enforced_or_else_left_to_the_prompt(server, provider):
    server.script = [ServerAnswer("The schema is too deep.", status=400), '{"nails": 4}']

    result = solo(server.model(provider), output_type=Count).run("Count.")

    assert result.turns[0].data == Count(nails=4)
    field = {"google": "responseJsonSchema", "bedrock": "outputConfig"}[provider]
    assert [field in sent(server, at) for at in (0, 1)] == [True, False]


@pytest.mark.parametrize(
    ("provider", "refusal", "limit"),
    [
        (
            "google",
            "It has a maxOutputTokens value of 60000 but the supported range is from "
            "1 (inclusive) to 8193 (exclusive).",
            8192,
        ),
        ("bedrock", "The maximum tokens you requested exceeds the model limit of 8192.", 8192),
    ],
)
async def test_the_output_cap_is_learnt_from_a_refusal(server, provider, refusal, limit):
    server.script = [ServerAnswer(refusal, status=400), "One.", "Two."]
    model = server.model(provider)

    replies = [await model.complete(ask(max_tokens=60_000)) for _ in range(2)]

    assert [reply.text for reply in replies] == ["One.", "Two."]
    assert caps(server) == [60_000, limit, limit]


@BOTH
def test_a_budget_caps_the_call(server, provider):
    solo(server.model(provider), MaxTurns(1) | TokenBudget(2000)).run("Hi.")

    assert 0 < caps(server)[0] < 2000


@BOTH
def test_the_chat_retries_and_logs_it(server, provider):
    server.script = [ServerAnswer("Slow down.", status=429), "Hello."]
    server.error_headers = {"retry-after": "0"}

    result = solo(server.model(provider)).run("Hi.")

    assert [event.kind for event in result.events if type(event).__name__ == "Notice"] == ["retry"]
    assert (result.output, len(server.requests)) == ("Hello.", 2)


@pytest.mark.parametrize(
    ("provider", "ending", "kind"),
    [
        ("google", "MALFORMED_FUNCTION_CALL", "transient"),
        ("google", "OTHER", "transient"),
        ("google", "RECITATION", "refused"),
        ("bedrock", "malformed_model_output", "transient"),
        ("bedrock", "tool_use", "transient"),
        ("mistral", "error", "transient"),
        ("cohere", "TIMEOUT", "transient"),
    ],
)
async def test_an_abnormal_ending_is_a_billed_failure(server, provider, ending, kind, on_text):
    server.script = [ServerAnswer("Half a", USED, ending=ending)]

    with pytest.raises(ModelError) as caught:
        await server.model(provider).complete(ask(on_text=on_text))

    assert (caught.value.kind, caught.value.usage) == (kind, USED)


@pytest.mark.parametrize("provider", ["google", "bedrock", "mistral", "cohere"])
async def test_a_body_that_is_no_reply_is_a_passing_failure(server, provider, on_text):
    model = server.model(provider)
    for body in (b"<html>Sign in</html>", b"{}", b'{"half', b""):
        server.script = [body]
        with pytest.raises(ModelError) as caught:
            await model.complete(ask(on_text=on_text))
        assert caught.value.kind == "transient", (body, caught.value)


async def test_bedrock_without_a_region_says_what_to_set(server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("AWS_REGION")
        with pytest.raises(ConfigError, match="Set AWS_REGION"):
            await server.model("bedrock").prepare()


@BOTH
async def test_effort_is_sent(server, provider):
    reply = await server.model(provider).complete(ask(effort="low"))

    assert ("thinking" in sent(server), reply.left_out) == (True, ())


async def test_an_effort_that_does_not_fit_one_cap_is_left_out_of_that_call_only(server):
    refusal = "`max_tokens` must be greater than `thinking.budget_tokens`."
    server.script = [ServerAnswer(refusal, status=400), "One.", "Two."]
    model = server.model("bedrock")

    replies = [await model.complete(ask(effort="high", max_tokens=cap)) for cap in (900, 60_000)]

    assert [reply.left_out for reply in replies] == [("effort",), ()]
    assert caps(server) == [900, 900, 60_000]


async def test_settings_that_a_model_does_not_take_are_left_out_and_named(server):
    plain, strict = server.model("cohere"), server.model("bedrock", "us.anthropic.claude-opus-4-7")

    assert (await plain.complete(ask(effort="high", temperature=0.3))).left_out == ("effort",)
    assert server.requests[-1].body["temperature"] == 0.3
    assert (await plain.complete(ask(effort="none"))).left_out == ()
    assert (await strict.complete(ask(temperature=0.3))).left_out == ("temperature",)
    thinking = await server.model("bedrock").complete(ask(temperature=0.3, effort="low"))
    assert (thinking.left_out, "temperature" in sent(server)) == (("temperature",), False)


async def test_a_temperature_that_is_refused_beside_an_effort_is_still_sent_alone(server):
    refusal = ServerAnswer("`temperature` may only be 1 when thinking is enabled.", status=400)
    server.script = [refusal, "One.", "Two.", "Three."]
    model = server.model("google", "gemini-3.1-pro-preview")

    replies = [await model.complete(ask(temperature=0.3, effort=e)) for e in ("low", "low", None)]

    assert [reply.left_out for reply in replies] == [("temperature",), ("temperature",), ()]
    assert [config(one).get("temperature") for one in server.requests] == [0.3, None, None, 0.3]


@BOTH
async def test_a_call_to_a_server_that_is_down_is_not_billed(server, provider):
    with socket.socket() as down, pytest.MonkeyPatch.context() as monkeypatch:
        down.bind(("127.0.0.1", 0))
        server.url = f"http://127.0.0.1:{down.getsockname()[1]}"
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url)
        with pytest.raises(ModelError, match="not reach") as caught:
            await server.model(provider).complete(ask())

    assert (caught.value.kind, caught.value.billed) == ("transient", False)


@BOTH
@pytest.mark.usefixtures("still_clock")
async def test_a_call_that_was_sent_and_timed_out_may_be_billed(server, provider):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.MonkeyPatch.context() as patch:
        silent.settimeout(60)

        def listen():
            with silent.accept()[0] as client:
                client.settimeout(60)
                client.recv(1)
                with clock.running(), suppress(ConnectionError):
                    while client.recv(4096):
                        pass

        server.url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        patch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url)
        model = server.model(provider, timeout=0.1)
        listening = asyncio.create_task(asyncio.to_thread(listen))
        with pytest.raises(ModelError, match="timed out") as caught:
            await model.complete(ask())
        await listening

    assert (caught.value.kind, caught.value.billed) == ("transient", True)


@BOTH
@pytest.mark.parametrize("error", [KeyError, asyncio.CancelledError])
async def test_an_error_of_the_listener_is_not_blamed_on_the_server(server, provider, error):
    def listener(piece):
        raise error

    with pytest.raises(error):
        await server.model(provider).complete(ask(on_text=listener))


async def test_a_model_that_has_been_used_can_be_pickled(server):
    model = server.model("google", max_concurrency=2)
    await model.complete(ask())

    copy = pickle.loads(pickle.dumps(model))

    assert (await copy.complete(ask())).text == "Hello."
    assert copy.price(USED) == model.price(USED)


def test_a_team_file_names_such_a_model_with_its_settings(server, tmp_path, monkeypatch):
    need("mistral")
    monkeypatch.setenv("SHOP_KEY", KEY)
    (tmp_path / "team.yaml").write_text(
        "agents: [{name: Clerk}]\ntermination: {max_turns: 1}\n"
        f"model: {{provider: mistral, name: {NAMES['mistral']}, base_url: '{server.url}',\n"
        "  api_key_env: SHOP_KEY, settings: {seed: 7}}"
    )

    assert GroupChat.from_file(tmp_path / "team.yaml").run("Hi.").output == "Hello."
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert server.requests[0].body["random_seed"] == 7


def test_a_missing_key_is_named_before_any_client_is_made(server, monkeypatch):
    need("google")
    with monkeypatch.context() as patch:
        patch.delenv("GOOGLE_API_KEY")
        with pytest.raises(ConfigError, match="Set GOOGLE_API_KEY"):
            PydanticAI("google:gemini").check()


@pytest.mark.parametrize(("provider", "module"), [("bedrock", "boto3"), ("google", "pydantic_ai")])
def test_a_missing_extra_says_what_to_install(server, provider, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(ConfigError, match=rf'pip install ".\[{provider}\]"'):
        solo(f"{provider}:some-model").run("Hi.")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("gemini-x", "google:gemini-x"),
        ("gemini:x", "google:x"),
        ("vertex_ai:x", "google-cloud:x"),
        ("bedrok:x", "bedrock"),
    ],
)
def test_a_mistaken_string_gets_a_suggestion(given, meant):
    with pytest.raises(ConfigError, match=f"Did you mean '{meant}'"):
        Agent("Clerk", model=given)


@pytest.mark.parametrize("provider", OTHERS)
def test_the_other_providers_keys_are_read_from_where_pydantic_ai_reads_them(provider, monkeypatch):
    need(provider)
    from pydantic_ai import providers

    (variable, *_) = providers.infer_provider_class(provider).credential_env_vars
    monkeypatch.delenv(variable, raising=False)

    with pytest.raises(ConfigError, match=f"Set {variable} "):
        PydanticAI(f"{provider}:some-model").check()


def test_naming_such_a_model_imports_none_of_the_libraries():
    program = (
        "import sys, groupchat, groupchat.testing\n"
        "groupchat.Agent('A', model='google:a'), groupchat.Agent('B', model='bedrock:b')\n"
        "print({'pydantic_ai', 'boto3', 'google.genai', 'pytest'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert done.stdout.strip() == "set()", done.stderr
