"""Teams and models that many tests share."""

import asyncio
import math
import random

import clock

from groupchat import Agent, GroupChat, Reply, ToolCall, Usage
from groupchat.testing import ScriptedModel

NAMES = ("Writer", "Reviewer", "RiskAuditor")
WORDS = [
    "the",
    "backup",
    "keeps",
    "each",
    "file",
    "safe",
    "for",
    "thirty",
    "days",
    "and",
    "restores",
    "it",
    "within",
    "minutes",
]


def team(replies, names=NAMES, **options):
    """A chat whose agents all play one script. The model is `chat.model`."""
    model = replies if hasattr(replies, "complete") else ScriptedModel(replies)
    agents = [Agent(name) if isinstance(name, str) else name for name in names]
    return GroupChat(agents, model=model, **options)


def speakers(transcript):
    return [turn.speaker for turn in transcript.turns]


def said(transcript):
    return [(turn.speaker, turn.text) for turn in transcript.turns]


def of(transcript, kind):
    return [event for event in transcript.events if isinstance(event, kind)]


def text_of(request):
    return "\n".join([request.system, *(message.text for message in request.messages)])


def who(request):
    """The agent that a request is for; `None` for a strategy's."""
    return (
        request.system[8:].split(",")[0].split(".")[0] if request.system[:8] == "You are " else None
    )


def calling(name, /, text="", **arguments):
    return Reply(text, tool_calls=(ToolCall(f"id-{name}", name, arguments),))


def prose(chars, seed=0):
    rng = random.Random(seed)
    return " ".join(rng.choices(WORDS, k=chars // 3 + 1))[:chars].strip()


def steady(request):
    """A reply that depends on the request alone, so that reruns can be compared."""
    size = len(text_of(request))
    if who(request) == "Writer":
        return Reply(f"Draft {size}. {prose(120, size)}", Usage(size // 4, 30))
    return Reply(f"Point {size}. {prose(80, size)}\nREVISE", Usage(size // 4, 20))


async def hang(request):
    with clock.running():
        await asyncio.Event().wait()


class Streaming:
    """A model that streams its reply in these pieces."""

    def __init__(self, pieces):
        self.pieces = pieces

    async def complete(self, request):
        for piece in self.pieces:
            request.on_text(piece)
        return Reply("".join(self.pieces))


class Billing:
    """A server that bills by the character, obeys the output cap and keeps its own books."""

    name = "billing"

    def __init__(self, per_token=4.0, script=None, overhead=4, **attributes):
        self.per_token, self.overhead = per_token, overhead
        self.script = script or (lambda request: prose(600))
        self.bills, self.requests = [], []
        vars(self).update(attributes)

    @property
    def billed(self):
        return sum(bill.total_tokens for bill in self.bills)

    def count(self, request):
        extra = str(request.tools or "") + "".join(
            str(m.tool_calls or "") for m in request.messages
        )
        chars = len(text_of(request)) + len(extra)
        return math.ceil(chars / self.per_token) + self.overhead * len(request.messages)

    async def complete(self, request):
        self.requests.append(request)
        reply = self.script(request)
        reply = Reply(reply) if isinstance(reply, str) else reply
        await asyncio.sleep(0)
        tokens = math.ceil((len(reply.text) + len(str(reply.tool_calls or ""))) / self.per_token)
        cut = request.max_tokens is not None and tokens > request.max_tokens
        usage = Usage(self.count(request), request.max_tokens if cut else tokens)
        self.bills.append(usage)
        if cut:
            return Reply(reply.text[: int(request.max_tokens * self.per_token)], usage, True)
        return Reply(reply.text, usage, tool_calls=reply.tool_calls)
