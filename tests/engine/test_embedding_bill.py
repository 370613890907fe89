"""What a run embeds is in its budgets and its bill."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from teams import calling, of, steady, team

from groupchat import Agent, Call, ConfigError, Memory, Price, Reply, ToolCall, Transcript, tool
from groupchat.embedders import Embedder, OpenAIEmbeddings
from groupchat.strategies import CostBudget, MaxTurns, SemanticSelector, TokenBudget
from groupchat.testing import ScriptedModel

DESK = [Agent("Billing", description="Refunds"), Agent("Shipping", description="Parcels")]


@pytest.fixture
def server():
    seen = SimpleNamespace(requests=[], usage={"prompt_tokens": 7}, before=lambda: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
            seen.requests.append(texts)
            seen.before()
            self.send_response(200)
            self.end_headers()
            rows = [{"embedding": [1, 0]} for _ in texts]
            self.wfile.write(json.dumps({"data": rows, "usage": seen.usage}).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        url = f"http://127.0.0.1:{http.server_port}/v1"
        seen.embedder = lambda name="text-embedding-3-small", **more: OpenAIEmbeddings(
            name, base_url=url, **more
        )
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield seen
        http.shutdown()


@pytest.fixture
def memory(server, tmp_path):
    pytest.importorskip("numpy")
    memory = Memory(tmp_path / "memory.db", embedder=server.embedder())
    memory.add("Prefers email.")
    server.requests.clear()
    return memory


def embeddings(transcript):
    return [call for call in of(transcript, Call) if call.purpose == "embedding"]


def routed(embedder, termination, task="A refund."):
    chat = team([], DESK, selection=SemanticSelector(embedder), termination=termination)
    return chat.replace(model=ScriptedModel(steady, price=Price(0, 0))).run(task)


def test_a_selectors_embeddings_are_billed_at_the_listed_price(server, tmp_path):
    routed(server.embedder(), MaxTurns(2)).save(tmp_path / "chat.jsonl")

    usage = Transcript.load(tmp_path / "chat.jsonl").usage
    assert usage.by_purpose["embedding"].input_tokens == 7 * len(server.requests) == 14
    assert usage.cost == pytest.approx(14 * 0.02e-6)


def test_usage_that_the_server_leaves_out_is_estimated(server):
    server.usage = None

    (call,) = embeddings(routed(server.embedder(), MaxTurns(1)))

    assert call.usage.estimated and call.usage.input_tokens > 0


def test_a_function_as_embedder_costs_nothing():
    assert not embeddings(routed(lambda texts: [[1, 0] for _ in texts], MaxTurns(1)))


@pytest.mark.parametrize("budget", [TokenBudget(300), CostBudget(0.0003)])
def test_an_embedding_that_does_not_fit_the_budget_is_not_sent(server, budget):
    result = routed(server.embedder(price=Price(1, 0)), budget, "A refund. " * 200)

    assert (result.stop.status, server.requests) == ("limit", [])


def test_a_cost_budget_needs_the_embedders_price(server):
    with pytest.raises(ConfigError, match="needs a price for 'unlisted'"):
        routed(server.embedder("unlisted"), CostBudget(1))


def test_recall_and_memory_tools_are_charged_to_their_agent(server, memory):
    remember = ToolCall("1", "remember", {"text": "Lives in Oslo."})
    replies = [Reply("", tool_calls=(remember,)), calling("search_memory", query="Oslo")]
    writer = Agent("Writer", memory=memory, tools=memory.tools())

    result = team([*replies, "Done."], [writer], termination=MaxTurns(1)).run("Write.")

    assert server.requests == [["Write."], ["Lives in Oslo."], ["Oslo"]]
    assert [call.agent for call in embeddings(result)] == ["Writer"] * 3


def test_a_recall_that_does_not_fit_is_a_limit_and_no_failure(server, memory):
    chat = team([], [Agent("Writer", memory=memory)], termination=TokenBudget(300))

    assert (chat.run("Write. " * 300).stop.status, server.requests) == ("limit", [])


@pytest.mark.parametrize(("words", "count"), [(1, 1), (1500, 0)])
def test_a_tool_that_blocks_the_loop_to_embed_is_metered_too(server, words, count):
    @tool(risk="read")
    async def look() -> str:
        return str(Embedder(server.embedder()).embed(["word " * words]))

    agents, limits = [Agent("Writer", tools=[look])], MaxTurns(1) | TokenBudget(2000)
    result = team([calling("look"), "Done."], agents, termination=limits).run("Go.")

    assert len(embeddings(result)) == len(server.requests) == count


def test_a_cancelled_recall_is_estimated(server, memory):
    cancel, ended = threading.Event(), threading.Event()
    server.before = lambda: (cancel.set(), ended.wait(10))

    result = team([], [Agent("Writer", memory=memory)]).run("Write.", cancel=cancel)
    ended.set()

    (call,) = embeddings(result)
    assert (result.stop.status, call.usage.estimated) == ("cancelled", True)
