import subprocess
import sys

import genai_prices
import pytest
from wire.helpers import ask, failure
from wire.server import KEY

from groupchat import ConfigError, Price, Usage
from groupchat.models import Anthropic, Azure, Local, Ollama, OpenAIChat, OpenAIResponses
from groupchat.models._resolve import resolve


def test_making_and_checking_models_imports_nothing_heavy():
    code = """if True:
        import sys
        from groupchat.models import *
        for kind in (Anthropic, Azure, Ollama, OpenAIChat, OpenAIResponses):
            kind("any", base_url="http://localhost:1", api_key="key").check()
        assert not {"openai", "anthropic", "genai_prices", "httpx2"} & set(sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("spec", "kind", "name"),
    [
        ("openai:gpt-6-luna", OpenAIResponses, "gpt-6-luna"),
        (" Anthropic : claude-haiku-4-5 ", Anthropic, "claude-haiku-4-5"),
        ("azure:Prod", Azure, "Prod"),
        ("ollama:llama3:8b", Ollama, "llama3:8b"),
    ],
)
def test_model_string_gives_its_class(spec, kind, name):
    assert (type(resolve(spec)), resolve(spec).name) == (kind, name)


def test_local_needs_no_name():
    assert type(resolve("LOCAL")) is type(resolve("local:owner/repo")) is Local


def test_openai_string_speaks_chat_completions_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:8000/v1")

    assert type(resolve("openai:mine")) is OpenAIChat


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("opnai:gpt-6-luna", "Did you mean 'openai'"),
        ("gpt-6-luna", "Did you mean 'openai:gpt-6-luna'"),
        ("claude-opus-5", "Did you mean 'anthropic:claude-opus-5'"),
        ("llama3:8b", "Choose from 'openai'"),
        ("", "Choose from 'openai'"),
        ("openai", "no name"),
        ("local: ", "no name"),
    ],
)
def test_bad_model_string_says_what_to_write(spec, hint):
    with pytest.raises(ConfigError, match=hint):
        resolve(spec)


@pytest.mark.parametrize(
    "options",
    [
        {"name": " "},
        {"base_url": "localhost:8000"},
        {"base_url": "http://localhost:port"},
        {"timeout": 0},
        {"max_retries": -1},
        {"max_concurrency": 0},
        {"context_size": "8k"},
        {"max_output_tokens": 1.5},
        {"price": (1, 2)},
        {"extra_body": {"max_tokens": 9}},
        {"extra_body": {"n": 2}},
        {"extra_body": {"x": {1}}},
        {"api": "response"},
        {"api_version": 2024},
        {"token_provider": "token"},
        {"token_provider": str, "api_key": KEY},
    ],
    ids=str,
)
def test_bad_argument_is_named(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        Azure(**{"name": "any", **options})


@pytest.mark.parametrize("prompt", [10_000, 400_000])
@pytest.mark.parametrize("spec", ["openai:gpt-6-luna", "azure:gpt-5.5", "anthropic:claude-opus-5"])
def test_price_is_the_tables_with_caches_and_long_prompts(spec, prompt):
    provider, name = spec.split(":")
    theirs = genai_prices.Usage(
        input_tokens=prompt, output_tokens=500, cache_read_tokens=6000, cache_write_tokens=3000
    )

    resolve(spec).price(Usage(410_000 - prompt, 500))  # The rate of another length must not stick.
    cost = resolve(spec).price(Usage(prompt, 500, cached_tokens=6000, cache_write_tokens=3000))

    table = genai_prices.calc_price(theirs, name, provider_id=provider)
    assert cost == pytest.approx(float(table.total_price))
    assert resolve(spec).context_size == table.model.context_window


def test_unknown_model_has_no_price_until_it_is_given():
    unknown = OpenAIChat("my-local-model")
    stated = OpenAIChat("gpt-6-luna", price=Price(1, 2), context_size=8000)

    assert (unknown.price, unknown.context_size, unknown.max_output_tokens) == (None, None, None)
    assert (stated.price, stated.context_size) == (Price(1, 2), 8000)


def test_price_follows_a_known_address_and_otherwise_the_name():
    assert OpenAIChat("deepseek-chat", base_url="https://api.deepseek.com/v1").price
    assert OpenAIChat("gpt-6-luna", base_url="http://localhost:4000").price


def test_ollama_is_free_only_on_this_computer():
    assert Ollama("llama3").price == Price(0, 0)
    assert Ollama("llama3", base_url="https://example.com").price is None
    assert Ollama("gpt-oss:120b-cloud").price is None


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9000", "http://127.0.0.1:9000/v1"),
        ("box", "http://box:11434/v1"),
        ("[::1]:9000", "http://[::1]:9000/v1"),
        ("https://example.com/", "https://example.com/v1"),
    ],
)
def test_ollama_host_is_read_in_each_of_its_forms(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)

    assert Ollama("llama3").base_url == url


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({}, "/openai/v1/chat/completions"),
        ({"api": "responses"}, "/openai/v1/responses"),
        ({"api_version": "2025"}, "/openai/deployments/my%20gpt/chat/completions?api-version=2025"),
        ({"api_version": "2025", "api": "responses"}, "/openai/responses?api-version=2025"),
    ],
)
async def test_azure_reaches_its_deployment(server, monkeypatch, options, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.url}/openai/v1/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)

    await ask(Azure("my gpt", **options))

    request = server.requests[0]
    assert (request.path, request.body["model"]) == (path, "my gpt")
    assert (request.headers["api-key"], request.headers.get("authorization")) == (KEY, None)


async def test_azure_asks_a_sync_or_async_provider_for_each_token(server):
    tokens = iter("abcd")

    async def async_token():
        return next(tokens)

    for provider in (lambda: next(tokens), async_token):
        model = Azure("prod", base_url=server.url, token_provider=provider)
        await ask(model)
        await ask(model)

    assert [r.headers["authorization"] for r in server.requests] == [f"Bearer {t}" for t in "abcd"]


async def test_failed_sign_in_is_fatal_and_keeps_its_cause(server):
    error = await failure(Azure("prod", base_url=server.url, token_provider=lambda: 1 / 0))

    assert (error.kind, type(error.__cause__)) == ("fatal", ZeroDivisionError)


async def test_a_call_names_its_client_and_takes_compressed_json(server, wire, on_text):
    await ask(server.model(wire), on_text=on_text)

    headers = server.requests[0].headers
    assert headers["accept"] == headers["content-type"] == "application/json"
    assert "/Python" in headers["user-agent"] and "gzip" in headers["accept-encoding"]
