import json
import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from groupchat import Agent, ConfigError, GroupChat, Memory, ModelError, Pick
from groupchat.embedders import Embedder, MiniLM, OpenAIEmbeddings
from groupchat.strategies import LLMSelector, MaxTurns, Rule, Rules, SemanticSelector
from groupchat.testing import ScriptedModel, make_state

needs_extra = pytest.mark.skipif(not find_spec("fastembed"), reason="needs the extra semantic")

TEAM = [
    Agent("Reception"),
    Agent("Billing", description="refunds and invoices"),
    Agent("Shipping", description="parcels"),
]


def topics(texts):
    return [[text.count(word) for word in ("refund", "invoice", "parcel")] for text in texts]


def asking(task, *turns):
    return make_state(turns, task=task, agents=TEAM)


def picks(transcript):
    return [event for event in transcript.events if isinstance(event, Pick)]


def test_the_nearest_description_gets_the_task_with_no_model_call_and_the_scores_logged():
    model = ScriptedModel(["Sent."])
    chat = GroupChat(TEAM, model=model, selection=SemanticSelector(topics), termination=MaxTurns(1))

    result = chat.run("A refund, please.", draft="About a parcel.")

    # The mean of 0.71 for the whole description and 1 for its topic "refunds".
    assert picks(result) == [Pick("Billing", "nearest description: Billing 0.85, Shipping 0.00")]
    assert len(model.requests) == 1


async def test_below_the_threshold_it_picks_the_fallback_or_has_no_opinion():
    state = asking("A refund, please.")

    assert await SemanticSelector(topics, 0.9)(state) is None
    assert await SemanticSelector(topics, 0.9, "reception")(state) == Pick(
        "Reception", "no description reaches 0.9: Billing 0.85, Shipping 0.00", fallback=True
    )


async def test_later_it_matches_the_last_message_but_not_to_its_author():
    state = asking("A refund.", ("Billing", "No refund, no refund: find the parcel."))

    assert (await SemanticSelector(topics)(state)).speaker == "Shipping"
    assert (await SemanticSelector(topics, allow_repeat=True)(state)).speaker == "Billing"
    assert await SemanticSelector(topics, -1)(asking("A refund.", ("Reception", " "))) is None


@pytest.mark.parametrize(
    ("task", "speaker", "asked"),
    [("URGENT parcel", "Reception", 0), ("My parcel", "Shipping", 0), ("Hello", "Billing", 1)],
)
def test_a_chain_goes_from_the_cheapest_selection_to_the_dearest(task, speaker, asked):
    judge = ScriptedModel(["Billing"])
    rules = Rules(Rule(then="Reception", matches="URGENT"))
    selection = rules | SemanticSelector(topics) | LLMSelector(judge)
    chat = GroupChat(
        TEAM, model=ScriptedModel(["Yes."]), selection=selection, termination=MaxTurns(1)
    )

    assert (chat.run(task).turns[0].speaker, len(judge.requests)) == (speaker, asked)


async def test_descriptions_are_embedded_once_and_never_on_the_loop():
    batches, threads = [], set()

    def embed(texts):
        batches.append(texts)
        threads.add(threading.current_thread())
        yield from topics(texts)

    selector = SemanticSelector(embed)
    await selector(asking("A refund."))
    await selector(asking("A parcel."))

    assert batches[1:] == [["A parcel."]]
    assert threading.current_thread() not in threads


async def test_an_async_function_is_an_embedder():
    async def embed(texts):
        return topics(texts)

    assert (await SemanticSelector(embed)(asking("A parcel."))).speaker == "Shipping"
    assert Embedder(embed).embed(["parcel parcel", "none"]) == [[0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: SemanticSelector(topics, threshold=50), "from -1 to 1"),
        (lambda: SemanticSelector("minilm"), "Give 'local', 'openai:NAME'"),
        (lambda: SemanticSelector("openai:"), "needs a model's name"),
        (lambda: SemanticSelector(MiniLM), r"Write MiniLM\(...\)"),
        (lambda: SemanticSelector(topics, fallback=LLMSelector()), "one agent's name"),
        (lambda: GroupChat(TEAM[:1], selection=SemanticSelector(topics)), "no agent has one"),
        (
            lambda: GroupChat(TEAM, selection=SemanticSelector(topics, fallback="Biling")),
            "Did you mean 'Billing'",
        ),
    ],
)
def test_a_mistake_is_named_when_the_chat_is_built(build, message):
    with pytest.raises(ConfigError, match=message):
        build()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "a NoneType"),
        ([0.1, 0.2], "other than lists of numbers"),
        ([[1.0]], "1 vectors for 2 texts"),
        ([[1.0], [1.0, 2.0]], "different lengths"),
        ([[1.0], [float("nan")]], "NaN"),
    ],
)
def test_an_answer_that_is_no_vectors_is_named(answer, message):
    with pytest.raises(ConfigError, match=message):
        Embedder(lambda texts: answer).embed(["one", "two"])


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)

    with pytest.raises(ConfigError, match=r'pip install "\.\[semantic\]"'):
        SemanticSelector()


@needs_extra
def test_nothing_heavy_is_imported_before_the_first_pick():
    code = (
        "import sys; from groupchat.strategies import SemanticSelector; SemanticSelector(); "
        "print({'numpy', 'fastembed', 'onnxruntime', 'openai', 'sqlite3'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@needs_extra
def test_a_folder_without_the_model_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"has no tokenizer\.json"):
        MiniLM(tmp_path)


@needs_extra
@pytest.mark.slow
async def test_the_real_embedder_routes_and_recalls_with_no_word_in_common(tmp_path):
    selector, memory = SemanticSelector(), Memory(tmp_path / "memory.db", embedder="local")
    memory.add_many(["Is allergic to peanuts.", "Drives a red van.", "Works night shifts."])

    assert (await selector(asking("I want my money back"))).speaker == "Billing"
    assert (await selector(asking("The courier lost my package " * 9999))).speaker == "Shipping"
    assert await selector(asking("Explain photosynthesis\0\ud800")) is None
    assert memory.search("Which food must we avoid?")[0] == "Is allergic to peanuts."


@pytest.fixture
def server(monkeypatch):
    """An embeddings server. It plays its `faults`, each a status and a body, and then answers."""
    seen = SimpleNamespace(requests=[], faults=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            seen.requests.append(SimpleNamespace(path=self.path, headers=self.headers, **body))
            rows = [{"index": n, "embedding": v} for n, v in enumerate(topics(body["input"]))]
            status, answer = seen.faults.pop(0) if seen.faults else (200, {"data": rows[::-1]})
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-from-the-environment")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        seen.url = f"http://127.0.0.1:{http.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", seen.url)
        thread = threading.Thread(target=http.serve_forever, args=(0.01,))
        thread.start()
        yield seen
        http.shutdown()
        thread.join()


async def test_openai_embeddings_route_with_the_usual_variables_and_a_retry(server):
    server.faults.append((503, {}))

    pick = await SemanticSelector("openai:small")(asking("A parcel."))

    last = server.requests[-1]
    assert (pick.speaker, len(server.requests)) == ("Shipping", 2)
    assert (last.path, last.model) == ("/v1/embeddings", "small")
    assert last.headers["authorization"] == "Bearer sk-from-the-environment"


@pytest.mark.parametrize(("key", "sent"), [(None, None), ("sk-mine", "Bearer sk-mine")])
def test_nothing_from_the_environment_goes_to_a_base_url_given_in_code(server, key, sent):
    Embedder(OpenAIEmbeddings("small", base_url=server.url, api_key=key)).embed(["parcel"])

    assert server.requests[0].headers["authorization"] == sent
    assert "environment" not in str(server.requests[0].headers)


def test_many_or_long_texts_stay_within_openais_limits(server):
    vectors = Embedder("openai:small").embed(["猫" * 9000, *["refund"] * 39, "parcel"])

    assert (len(vectors), vectors[-1]) == (41, [0, 0, 1])
    assert [len(request.input) for request in server.requests] == [32, 9]
    assert server.requests[0].input[0] == "猫" * 2666


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((401, {"error": {"message": "Bad key sk-from-the-environment"}}), "Set OPENAI_API_KEY"),
        ((404, {"error": {"message": "No such model"}}), "No such model. Check the model's name"),
        ((200, {"choices": []}), "no embeddings"),
    ],
)
def test_a_failure_gives_the_remedy_and_never_the_key(server, fault, message):
    server.faults.append(fault)

    with pytest.raises(ModelError, match=message) as failure:
        Embedder("openai:small").embed(["parcel"])
    assert "sk-from" not in "".join(traceback.format_exception(failure.value))


def test_openai_without_a_key_is_refused_before_any_request(monkeypatch):
    monkeypatch.setattr("openai.AsyncOpenAI", lambda **_: pytest.fail("A client was made."))

    with pytest.raises(ConfigError, match=r"OpenAIEmbeddings\('small'\) has no key"):
        Embedder("openai:small").embed(["parcel"])
