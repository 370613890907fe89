import socket
import time
from email.utils import formatdate

import pytest
from wire.helpers import failure
from wire.server import FAULTS, Answer, Error, Fault, Raw

from groupchat import Usage
from groupchat.models import OpenAIChat

VLLM = "This model's maximum context length is 4096 tokens. However, you requested"
ERRORS = [
    ("transient", Error(429, "Rate limit reached: maximum 3 max_tokens per minute.")),
    ("transient", Error(408)),
    ("transient", Error(500)),
    ("transient", Error(529, "Overloaded", type="overloaded_error")),
    ("transient", Error(400, headers={"x-should-retry": "true"})),
    ("fatal", Error(503, headers={"x-should-retry": "false"})),
    ("fatal", Error(429, "You exceeded your current quota.", code="insufficient_quota")),
    ("fatal", Error(429, code="enforced_spend_limit_reached")),
    ("fatal", Error(400, "Your credit balance is too low to access the API.")),
    ("fatal", Error(429, code="organization_usage_limit_exceeded")),
    ("fatal", Error(429, "Request too large for gpt on tokens per min (TPM): Limit 30000.")),
    ("fatal", Error(402)),
    ("fatal", Error(401)),
    ("fatal", Error(404)),
    ("fatal", Error(400)),
    ("fatal", Error(200, "Invalid API key", type="authentication_error")),
    ("fatal", Error(400, "max_tokens: integer below minimum value, but got 1 instead.")),
    ("fatal", Error(400, "The image exceeds the maximum context size.", code="image_too_large")),
    ("fatal", Error(413, "messages.0.content.0.image.source.base64: image exceeds 5 MB maximum")),
    ("fatal", Error(500, "Failed to load image or audio file")),
    ("refused", Error(400, "The prompt was filtered.", code="content_filter")),
    ("context", Error(400, "Too long.", code="context_length_exceeded")),
    ("context", Error(400, "prompt is too long: 210000 tokens > 200000 maximum")),
    ("context", Error(500, "Too long.", type="exceed_context_size_error")),
    ("context", Error(400, "Prompt contains 40000 tokens, too large for model", code="3051")),
    ("context", Error(400, "Longer than the maximum model length. For image inputs, see below.")),
    ("context", Error(413)),
    ("context", Error(400, f"{VLLM} 5000 tokens (4900 in the messages, 100 in the completion).")),
    ("output_cap", Error(400, f"{VLLM} 4196 tokens (100 in the messages, 4096 in the completion)")),
    ("output_cap", Error(400, "max_tokens: 100000 > 64000, which is the maximum allowed")),
    ("output_cap", Error(400, "max_tokens is too large: 9000. Larger values are not supported.")),
    ("output_cap", Error(400, "Invalid max_tokens value, the valid range is [1, 8192]")),
]


async def test_each_error_is_classified_after_one_unbilled_attempt(server, wire, on_text):
    server.script = [error for _, error in ERRORS]
    model = server.model(wire)

    found = [await failure(model, max_tokens=100, on_text=on_text) for _ in ERRORS]

    assert [(f.kind, error) for f, (_, error) in zip(found, ERRORS, strict=True)] == ERRORS
    assert len(server.requests) == len(ERRORS)
    assert not any(error.billed for error in found)


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.usefixtures("still_clock")
async def test_broken_reply_is_a_passing_failure_and_never_a_reply(server, wire, on_text, kind):
    server.script = [Fault(kind)]
    model = server.model(wire, timeout=0.06)

    error = await failure(model, on_text=on_text, max_tokens=100)

    nothing_generated = kind == "html" or (kind == "error" and not on_text)
    assert (error.kind, error.billed, error.usage) == ("transient", not nothing_generated, None)


async def test_error_names_model_cause_and_remedy_and_keeps_the_sdks_exception(server, wire):
    server.script = [Error(404, "No such model.")]

    error = await failure(server.model(wire, "gpt-typo"))

    assert "'gpt-typo'" in str(error)
    assert "404: No such model. Check the model's name" in str(error)
    assert type(error.__cause__).__name__ == "NotFoundError"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
async def test_retry_after_is_passed_on_in_seconds(server, wire, headers, seconds):
    server.script = [Error(429, headers=headers)]

    assert (await failure(server.model(wire))).retry_after == seconds


@pytest.mark.usefixtures("still_clock")
async def test_retry_after_may_be_a_date(server):
    server.script = [Error(503, headers={"retry-after": formatdate(time.time() + 30, usegmt=True)})]

    assert 25 < (await failure(server.model())).retry_after <= 30


@pytest.mark.parametrize("stop", ["refusal", "filter"])
async def test_refusal_is_a_failure_with_its_usage(server, wire, on_text, stop):
    server.script = [Answer("I cannot help.", Usage(10, 4), stop=stop)]

    error = await failure(server.model(wire), on_text=on_text)

    assert (error.kind, error.usage) == ("refused", Usage(10, 4))


async def test_json_of_the_wrong_shape_is_a_passing_failure(server, wire, on_text):
    wrong = dict.fromkeys(["choices", "output", "content"], [7])  # noqa: RUF024
    bodies = [{}, [], 7, "text", None, b"", b"[" * 100_000, wrong]
    steps = [*map(Raw, bodies), *([Raw(events=["7"]), Raw(events=[])] if on_text else [])]
    server.script = list(steps)

    kinds = {(await failure(server.model(wire), on_text=on_text)).kind for _ in steps}

    assert kinds == {"transient"}


async def test_error_body_may_be_a_list_or_a_page(server):
    server.script = [
        Raw([{"error": {"message": "The input token count (9) exceeds the maximum."}}], 400),
        Raw(b"<html>Bad gateway" + b"!" * 10_000, 502, content_type="text/html"),
    ]

    first, second = await failure(server.model()), await failure(server.model())

    assert (first.kind, second.kind) == ("context", "transient")
    assert len(str(second)) < 700


async def test_error_about_an_image_refuses_no_setting(server, wire):
    server.script = [Error(400, "Could not process image temperature.png"), "Seen."]

    assert (await failure(server.model(wire), temperature=0.5)).kind == "fatal"


async def test_failed_response_keeps_what_it_billed(server, on_text):
    usage = {"input_tokens": 9, "output_tokens": 3}
    response = {"error": {"code": "server_error", "message": "Oops"}, "usage": usage}
    events = [{"type": "response.failed", "response": response}]
    server.script = [Raw(response, events=events if on_text else None)]

    error = await failure(server.model("responses"), on_text=on_text)

    assert (error.kind, error.usage) == ("transient", Usage(9, 3))


async def test_server_that_is_down_bills_nothing():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"

        error = await failure(OpenAIChat("any", base_url=url))

    assert (error.kind, error.billed) == ("transient", False)
    assert url in str(error)
