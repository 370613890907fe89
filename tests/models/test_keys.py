import logging
import traceback

import pytest
from wire.helpers import ask, failure
from wire.server import KEY, Error, FakeServer

from groupchat import ConfigError
from groupchat.models import Anthropic, Azure, Ollama, OpenAIChat, OpenAIResponses

SECRETS = """OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY
ANTHROPIC_AUTH_TOKEN AZURE_OPENAI_API_KEY AZURE_OPENAI_AD_TOKEN OLLAMA_API_KEY"""


@pytest.mark.parametrize("api_key", [None, KEY])
async def test_nothing_from_the_environment_goes_to_a_base_url(server, monkeypatch, api_key):
    for name in SECRETS.split():
        monkeypatch.setenv(name, "from-environment")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Token: from-environment\nauthorization: from-environment")

    for kind in (OpenAIChat, OpenAIResponses, Anthropic, Ollama):
        await ask(kind("any", base_url=server.url, api_key=api_key))
    await ask(Azure("any", base_url=server.url, api_key=KEY))

    assert "from-environment" not in str(server.requests)
    sent = {request.headers.get("authorization") for request in server.requests[:4]}
    assert sent == {api_key and f"Bearer {KEY}"}
    with pytest.raises(ConfigError, match="never sent to a base_url"):
        Azure("any", base_url=server.url).check()


@pytest.mark.parametrize(("kind", "prefix"), [(OpenAIChat, "OPENAI"), (Anthropic, "ANTHROPIC")])
async def test_address_and_key_may_both_come_from_the_environment(
    server, monkeypatch, kind, prefix
):
    model = kind("any")
    monkeypatch.setenv(f"{prefix}_BASE_URL", server.url)
    monkeypatch.setenv(f"{prefix}_API_KEY", f" {KEY}\n")

    await ask(model)

    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


async def test_models_on_one_server_each_send_their_own_key(server, wire):
    for key in ("first-key", None, "second-key"):
        await ask(server.model(wire, api_key=key))

    sent = [request.headers.get("authorization") for request in server.requests]
    assert sent == ["Bearer first-key", None, "Bearer second-key"]


@pytest.mark.parametrize(
    ("kind", "variable"),
    [
        (OpenAIChat, "OPENAI_API_KEY"),
        (OpenAIResponses, "OPENAI_API_KEY"),
        (Anthropic, "ANTHROPIC_API_KEY"),
        (Azure, "AZURE_OPENAI_ENDPOINT"),
    ],
)
def test_missing_variable_is_named_by_the_check(kind, variable):
    model = kind("any")

    with pytest.raises(ConfigError, match=variable):
        model.check()


async def test_missing_key_is_named_by_a_call_too(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)

    with pytest.raises(ConfigError, match="AZURE_OPENAI_API_KEY"):
        await ask(Azure("any"))


@pytest.mark.parametrize("status", [200, 401])
async def test_key_that_a_server_echoes_shows_nowhere(server, wire, on_text, status, caplog):
    server.script = [Error(status, f"{'Wrong. ' * 70} {KEY}", code=KEY)]
    model = server.model(wire)

    with caplog.at_level(logging.DEBUG):
        error = await failure(model, on_text=on_text)

    shown = [repr(model), repr(vars(error.__cause__)), caplog.text, repr(error.__cause__)]
    assert KEY[:8] not in "".join(shown + traceback.format_exception(error))


@pytest.mark.parametrize(
    "options",
    [
        {"api_key": f"{KEY}\nmore"},
        {"api_key": f"{KEY}…"},
        {"api_key": KEY.encode()},
        {"base_url": KEY},
        {"base_url": f"https://me:{KEY}@example.com"},
        {"base_url": f"https://example.com/v1?key={KEY}"},
    ],
)
def test_misplaced_or_broken_key_is_refused_without_being_shown(options):
    with pytest.raises(ConfigError) as caught:
        OpenAIChat("any", **options)

    assert KEY not in str(caught.value)


async def test_redirect_does_not_take_the_key_along(server, wire):
    with FakeServer() as other:
        server.script = [Error(307, headers={"location": f"{other.url}/v1/messages"})]

        error = await failure(server.model(wire))

    assert (error.kind, other.requests) == ("fatal", [])
