"""A scripted server on loopback for the clients that pydantic-ai uses: Google's, AWS's,
Mistral's and Cohere's. A script is a list of `ServerAnswer`s, or a function from a body to one.
Bytes in place of an answer are sent as they are.
"""

import base64
import json
import os
import struct
import threading
import zlib
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from typing import NamedTuple

import pytest

from groupchat import Usage
from groupchat.models import PydanticAI
from groupchat.testing import ServerAnswer

from . import formats
from .formats import pieces
from .server import KEY, Answer

SIGNATURE = base64.b64encode(b"signed-thoughts").decode()
NAMES = {
    "google": "gemini-3.8-flash",
    "google-cloud": "gemini-3.8-flash",
    "bedrock": "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    "mistral": "mistral-large-latest",
    "cohere": "command-a-03-2025",
}
OTHERS = ("groq", "cerebras", "deepseek", "fireworks", "moonshotai", "openrouter", "together")
_SDKS = dict.fromkeys(OTHERS, "openai")
_SDKS |= {"bedrock": "boto3", "mistral": "mistralai", "cohere": "cohere", "groq": "groq"}


def need(provider):
    """Skip the test without the provider's extra."""
    sdk = _SDKS.get(provider, "google.genai")
    if not all(map(find_spec, ("pydantic_ai", sdk.partition(".")[0], sdk))):
        pytest.skip(f"needs the extra for {provider}")


def _environment(url):
    """Every client is sent to `url` with a fake key, so that none looks for real credentials."""
    urls = (
        "GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL AWS_ENDPOINT_URL_BEDROCK_RUNTIME CO_BASE_URL"
    )
    keys = "GOOGLE_API_KEY AWS_SECRET_ACCESS_KEY CO_API_KEY"
    return {
        **dict.fromkeys(urls.split(), url),
        **dict.fromkeys(keys.split(), KEY),
        **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull),
        "AWS_ACCESS_KEY_ID": "AKIAFAKE",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


class Received(NamedTuple):
    path: str
    headers: dict
    body: dict


class BridgedServer:
    """Serves from its own thread inside `with`. `requests` holds what it has received.

    Meanwhile the environment points the clients at it.
    """

    def __init__(self, script=()):
        self.script, self.requests, self.error_headers = script, [], {}

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        self._patch = pytest.MonkeyPatch()
        for name in list(os.environ):
            if name.startswith(("AWS_", "GOOGLE_", "GEMINI_", "MISTRAL_", "CO_")):
                self._patch.delenv(name)
        for name, value in _environment(self.url).items():
            self._patch.setenv(name, value)
        return self

    def __exit__(self, *error):
        self._patch.undo()
        self._server.shutdown()
        self._server.server_close()

    def model(self, provider, name=None, **options):
        need(provider)
        if provider != "bedrock":  # AWS's client sends such a key over HTTPS only.
            options = {"base_url": self.url, "api_key": KEY, **options}
        return PydanticAI(
            f"{provider}:{name or NAMES.get(provider, 'maker/some-model')}", **options
        )

    def answer(self, body):
        answer = self.script(body) if callable(self.script) else self.script.pop(0)
        return ServerAnswer(answer, Usage(40, 10)) if isinstance(answer, str) else answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner, raw = self.server.owner, self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(raw)
        headers = {name.lower(): value for name, value in self.headers.items()}
        owner.requests.append(Received(self.path, headers, body))
        answer = owner.answer(raw)
        if isinstance(answer, bytes):
            return self.send(200, "application/json", answer, {})
        write = next(write for mark, write in _WRITERS.items() if mark in self.path.lower())
        streams = "stream" in self.path or bool(body.get("stream"))
        content, kind, more = write(answer, streams), "application/json", {}
        if answer.status != 200:
            more = {"x-amzn-errortype": _AWS_ERRORS[answer.status], **owner.error_headers}
        elif streams:
            events = content[0] + ([] if answer.ending == "broken" else content[1])
            content = b"".join(map(_aws_frame if write is _bedrock else _sse_frame, events))
            kind = "text/event-stream"
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        return self.send(answer.status, kind, data, more)

    def send(self, status, kind, data, more):
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **more}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _sse_frame(event):
    return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()


def _aws_frame(event):
    ((kind, payload),) = event.items()
    fields = {":message-type": "event", ":event-type": kind, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
    return frame + struct.pack(">I", zlib.crc32(frame))


# Each writer gives a whole body, or for a stream its events and then its last events. An ending
# that it does not know is sent as the finish reason.


def _google(answer, streams):
    if answer.status != 200:
        return {"error": {"code": answer.status, "message": answer.text, "status": "ERROR"}}
    parts = [{"text": answer.reasoning, "thought": True}] if answer.reasoning else []
    parts += [{"text": piece} for piece in pieces(answer.text)]
    for call in answer.tool_calls:
        parts.append({"functionCall": {"name": call.name, "args": call.arguments}})
        parts[-1] |= {"thoughtSignature": SIGNATURE} if answer.reasoning else {}
    endings = {"end": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY"}
    usage = answer.usage and {
        "promptTokenCount": answer.usage.input_tokens,
        "cachedContentTokenCount": answer.usage.cached_tokens,
        "candidatesTokenCount": answer.usage.output_tokens - bool(answer.reasoning),
        "thoughtsTokenCount": int(bool(answer.reasoning)),
    }

    def chunk(parts, **more):
        candidate = {"content": {"role": "model", "parts": parts}, **more}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-test"}

    finish = endings.get(answer.ending, answer.ending)
    if streams:
        return [chunk([part]) for part in parts], [chunk([{"text": ""}], finishReason=finish)]
    return chunk(parts, finishReason=finish)


_AWS_ERRORS = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}


def _bedrock(answer, streams):
    if answer.status != 200:
        return {"message": answer.text}
    blocks = []  # Each whole, as it starts, and as deltas.
    if answer.reasoning:
        thought = {"text": answer.reasoning, "signature": SIGNATURE}
        deltas = [{"reasoningContent": {name: value}} for name, value in thought.items()]
        blocks.append(({"reasoningContent": {"reasoningText": thought}}, None, deltas))
    if answer.text:
        blocks.append(({"text": answer.text}, None, [{"text": p} for p in pieces(answer.text)]))
    for call in answer.tool_calls:
        use = {"toolUseId": call.id, "name": call.name}
        deltas = [{"toolUse": {"input": p}} for p in pieces(formats.arguments_text(call))]
        blocks.append(({"toolUse": {**use, "input": call.arguments}}, {"toolUse": use}, deltas))
    end = "tool_use" if answer.tool_calls else "end_turn"
    endings = {"end": end, "length": "max_tokens", "filtered": "guardrail_intervened"}
    stop = {"stopReason": endings.get(answer.ending, answer.ending)}
    usage = {
        "inputTokens": answer.usage.input_tokens - answer.usage.cached_tokens,
        "cacheReadInputTokens": answer.usage.cached_tokens,
        "outputTokens": answer.usage.output_tokens,
        "totalTokens": answer.usage.total_tokens,
    }
    if not streams:
        message = {"role": "assistant", "content": [whole for whole, _, _ in blocks]}
        return {"output": {"message": message}, "usage": usage, **stop}
    events = [{"messageStart": {"role": "assistant"}}]
    for index, (_, start, deltas) in enumerate(blocks):
        at = {"contentBlockIndex": index}
        events += [{"contentBlockStart": {**at, "start": start}}] if start else []
        events += [{"contentBlockDelta": {**at, "delta": delta}} for delta in deltas]
        events.append({"contentBlockStop": at})
    return events, [{"messageStop": stop}, {"metadata": {"usage": usage}}]


def _chat(answer, streams, is_mistral=False):
    if answer.status != 200:
        return {"object": "error", "message": answer.text}
    whole = formats.chat(Answer(answer.text, tool_calls=answer.tool_calls), answer.usage)
    whole |= {"id": "reply-1", "object": "chat.completion", "created": 1, "model": "test"}
    whole["provider"] = "Maker"  # OpenRouter's.
    if is_mistral:
        details = whole["usage"].pop("prompt_tokens_details")
        whole["usage"]["num_cached_tokens"] = details["cached_tokens"]
    (choice,) = whole["choices"]
    if answer.ending != "end":
        choice["finish_reason"] = {"filtered": "content_filter"}.get(answer.ending, answer.ending)
    if not streams:
        return whole

    def chunk(delta, finish=None, **more):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        about = {name: whole[name] for name in ("id", "model", "created", "provider")}
        return {**about, "object": "chat.completion.chunk", "choices": choices, **more}

    last = {"tool_calls": choice["message"].get("tool_calls"), "content": ""}
    used = {"usage": whole["usage"]}
    ending = [chunk(last, choice["finish_reason"], **used, x_groq=used), "[DONE]"]
    return [chunk({"content": piece}) for piece in pieces(answer.text)], ending


def _cohere(answer, streams):
    if answer.status != 200:
        return {"message": answer.text}
    chat = formats.chat(Answer(tool_calls=answer.tool_calls), None)
    calls = chat["choices"][0]["message"].get("tool_calls", [])
    end = "TOOL_CALL" if calls else "COMPLETE"
    endings = {"end": end, "length": "MAX_TOKENS", "filtered": "ERROR_TOXIC"}
    tokens = {
        "input_tokens": answer.usage.input_tokens,
        "output_tokens": answer.usage.output_tokens,
    }
    usage = {"billed_units": tokens, "tokens": tokens, "cached_tokens": answer.usage.cached_tokens}
    last = {"finish_reason": endings.get(answer.ending, answer.ending), "usage": usage}
    if not streams:
        content = [{"type": "text", "text": answer.text}] if answer.text else []
        message = {"role": "assistant", "content": content, "tool_calls": calls}
        return {"id": "reply-1", "message": message, **last}

    def event(kind, **message):
        return {"type": kind, "index": 0, "delta": {"message": message}}

    events = [{**event("message-start", role="assistant"), "id": "reply-1"}]
    events += [event("content-delta", content={"text": piece}) for piece in pieces(answer.text)]
    for call in calls:
        name, arguments = call["function"]["name"], pieces(call["function"]["arguments"])
        start = {**call, "function": {"name": name, "arguments": ""}}
        events.append(event("tool-call-start", tool_calls=start))
        events += [
            event("tool-call-delta", tool_calls={"function": {"arguments": p}}) for p in arguments
        ]
        events.append({"type": "tool-call-end", "index": 0})
    return events, [{"type": "message-end", "delta": last}]


_WRITERS = {
    "generatecontent": _google,
    "/converse": _bedrock,
    "/openai/v1/chat/completions": _chat,
    "/v1/chat/completions": partial(_chat, is_mistral=True),
    "/chat/completions": _chat,
    "/v2/chat": _cohere,
}
