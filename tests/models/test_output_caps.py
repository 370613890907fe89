import pytest
from wire.helpers import ask, failure
from wire.server import Answer, Error, FakeServer, Fault

from groupchat import Agent, Call, ChatError, Fallback, GroupChat
from groupchat.strategies import MaxTurns, TokenBudget

DOCUMENT = "word " * 5000 + "end."  # 6,251 tokens.
REFUSALS = {
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]": 8192,
    "max_tokens: {cap} > 8192, which is the maximum allowed for claude-3-5-haiku-20241022": 8192,
    "max_tokens is too large: {cap}. This model supports at most 8,192 completion tokens.": 8192,
    "maxOutputTokens is {cap} but the supported range is 1 (inclusive) to 8193 (exclusive)": 8192,
    "The request is not valid.": 8000,
}


def limited(most, refusal, default=None):
    def script(request):
        cap = request.cap or default or most
        if cap > most:
            return Error(400, refusal.format(cap=cap))
        return Answer(DOCUMENT[: cap * 4], stop="length" if cap * 4 < len(DOCUMENT) else "end")

    return script


def write(model, budget=1_000_000):
    limits = TokenBudget(budget) | MaxTurns(1)
    return GroupChat([Agent("Writer")], model=model, termination=limits).run("Write.")


@pytest.mark.parametrize(("refusal", "learnt"), REFUSALS.items())
def test_a_budget_leaves_a_long_reply_whole_and_the_cap_is_learnt_once(
    server, wire, refusal, learnt
):
    server.script = limited(8192, refusal)
    model = server.model(wire)

    assert write(model).output == DOCUMENT
    server.requests.clear()
    assert write(model).output == DOCUMENT
    assert [request.cap for request in server.requests] == [learnt]


def test_fallbacks_of_one_name_each_have_their_own_cap(server):
    def small(request):
        return Error(400, "max_tokens is at most 1024") if request.cap > 1024 else Error(401)

    server.script = limited(8192, "max_tokens is at most 8192")
    with FakeServer(small) as first:
        assert write(Fallback(first.model(), server.model())).output == DOCUMENT


@pytest.mark.parametrize(
    "refusal",
    [
        "This model's maximum context length is 16000 tokens. However, you requested 128100 "
        "tokens (100 in the messages, 128000 in the completion).",
        "`inputs` tokens + `max_new_tokens` must be <= 16000. Given: 100 `inputs` tokens",
        "Please reduce the length of the messages or completion. (context_length_exceeded)",
    ],
)
def test_a_cap_that_overflows_the_window_is_lowered_and_the_prompt_is_kept(server, refusal):
    server.script = limited(15_900, refusal)

    assert write(server.model()).output == DOCUMENT


def test_a_cap_that_alone_passes_the_rate_limit_is_lowered_to_fit(server):
    words = "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 128100."
    server.script = [Error(429, words), "Text."]

    assert (write(server.model()).output, server.requests[1].cap) == ("Text.", 29_900)


def test_a_limit_on_tokens_a_minute_is_not_used_up_by_the_cap(server):
    busy = Error(429, "You have exceeded the token rate limit.", headers={"retry-after": "0"})
    server.script = lambda request: busy if request.cap > 10_000 else DOCUMENT

    assert write(server.model()).output == DOCUMENT


def test_a_reply_that_was_cut_to_spare_a_rate_limit_is_asked_for_again(server):
    busy = Error(429, "You have exceeded the token rate limit.", headers={"retry-after": "0"})
    server.script = [busy, Answer("Half", stop="length"), "Whole."]

    assert write(server.model()).output == "Whole."
    assert [request.cap for request in server.requests] == [128_000, 32_000, 128_000]


async def test_a_long_prompt_is_kept_while_a_lower_cap_makes_it_fit(server):
    words = "input length and `max_tokens` exceed context limit: 170000 + 128000 > 200000"
    server.script = [Error(400, words), "Text."]

    await ask(server.model("anthropic"))

    assert server.requests[1].cap == 30_000


def test_a_refusal_that_no_lower_cap_cures_is_reported_and_teaches_nothing(server):
    server.script = lambda request: Error(400, "The moon is full.")
    model = server.model()
    with pytest.raises(ChatError, match="The moon is full"):
        write(model)

    server.script = [DOCUMENT]
    assert (write(model).output, server.requests[-1].cap) == (DOCUMENT, 128_000)


async def test_the_cap_that_anthropic_requires_is_the_models_own_limit(server):
    server.script = limited(8192, "max_tokens: {cap} > 8192, which is the maximum allowed")

    assert (await ask(server.model("anthropic"))).text == DOCUMENT


@pytest.mark.parametrize("wire", ["chat", "responses"])
def test_a_reply_that_a_servers_default_cap_cut_is_asked_for_again_with_a_cap(server, wire):
    server.script = limited(8192, "max_tokens is at most 8192", default=1024)
    model = server.model(wire, max_retries=0)

    result = GroupChat([Agent("Writer")], model=model, termination=MaxTurns(1)).run("Write.")

    assert result.output == DOCUMENT
    assert result.usage.output_tokens == 1024 + 6251


async def test_a_long_call_to_claude_is_streamed_although_nobody_reads_it(server):
    for cap in (21_333, 21_334):
        assert (await ask(server.model("anthropic"), max_tokens=cap)).text == "Hello."

    assert [request.body.get("stream") for request in server.requests] == [None, True]


@pytest.mark.usefixtures("still_clock")
async def test_after_a_timeout_calls_are_streamed(server, wire):
    server.script = [Fault("hang"), "Hello."]
    model = server.model(wire, timeout=0.2)

    await failure(model, max_tokens=1000)
    model.timeout = 60  # The clock runs until the server sees that the first call is gone.

    assert (await ask(model, max_tokens=1000)).usage.output_tokens == 1
    assert [request.body.get("stream") for request in server.requests] == [None, True]


@pytest.mark.parametrize(
    ("wire", "fault", "least"),
    [("anthropic", Fault("break", DOCUMENT), 6000), ("chat", Fault("hang"), 40)],
    ids=["streamed", "silent"],
)
@pytest.mark.usefixtures("still_clock")
def test_a_call_that_never_ends_counts_what_it_may_have_written(server, wire, fault, least):
    server.script = [fault]

    with pytest.raises(ChatError) as caught:
        write(server.model(wire, timeout=0.2, max_retries=0))

    (call,) = [event for event in caught.value.transcript.events if isinstance(event, Call)]
    assert call.usage.estimated
    assert call.usage.output_tokens >= least
