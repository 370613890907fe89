"""What every model must do. Each check returns what it saw, or raises.

The first checks ask questions that any real model can answer, so that they hold for a real
server and a scripted one alike. The others need a server that fails when it is told to.
"""

from __future__ import annotations

import base64
import json
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from .._core._model import File, Reply, Request, RequestMessage, ToolCall, ToolSpec
from .._core._usage import Usage
from ._server_script import ServerAnswer
from ._trial import OUTPUT_CAP, Trial, Unclear, require

Check = Callable[[Trial], Awaitable[str]]

_SYSTEM = "Do as you are asked and add nothing."
_USAGE = Usage(41, 13)
_TINY_CAP = 23
_PROMPT = 1000  # More tokens than any prompt here, with what servers add for tools.
_COUNT = "1 2 3 4 5 6 7 8 9 10 11 12"
_IMAGE = base64.b64decode(  # One pixel. Its first bytes are enough to know it by in a request.
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
_TOOL = ToolSpec(
    "locker_code",
    "Look up the code of a locker.",
    {"type": "object", "properties": {"locker": {"type": "integer"}}, "required": ["locker"]},
)
_CALL = ToolCall("call12345", _TOOL.name, {"locker": 7})


def _request(question: str = "Say OK.", **options: Any) -> Request:
    return Request(_SYSTEM, [RequestMessage("user", question)], **options)


def _require_whole(reply: Reply) -> None:
    if reply.truncated:
        raise Unclear(f"The reply did not end within {OUTPUT_CAP:,} tokens, reasoning included.")


async def _key(trial: Trial) -> str:
    reply = await trial.ask(_request(), ServerAnswer("OK ✓", _USAGE, reasoning="Easy."))
    trial.require_sent("The system prompt", _SYSTEM)
    trial.require_sent("The message", "Say OK.")
    if trial.script:
        require(reply.text == "OK ✓", f"The server said 'OK ✓', but the text is {reply.text!r}.")
        require(not reply.truncated, "A whole reply is marked as truncated.")
    require(reply.text or reply.truncated, "The reply is blank.")
    return "The server answers."


async def _streaming(trial: Trial) -> str:
    pieces: list[str] = []
    request = _request("Count from 1 to 12, on one line.", on_text=pieces.append)
    reply = await trial.ask(request, ServerAnswer(_COUNT, _USAGE, reasoning="Easy."))
    _require_whole(reply)
    require(pieces, "No text reached on_text.")
    require("".join(pieces) == reply.text, "The pieces given to on_text are not the reply's text.")
    require(not trial.script or reply.text == _COUNT, f"The streamed text is {reply.text!r}.")
    return f"The reply came in {len(pieces)} pieces." if pieces[1:] else "The reply came whole."


async def _usage(trial: Trial) -> str:
    for request, reply in trial.replies:
        usage, which = reply.usage, "streamed reply" if request.on_text else "reply"
        known = usage and usage.input_tokens and usage.output_tokens and not usage.estimated
        require(known, f"A {which} had no token counts. Budgets and bills will be estimates.")
        if trial.script and usage:
            counts = (usage.input_tokens, usage.output_tokens)
            require(counts == (41, 13), f"The server billed (41, 13) for a {which}, not {counts}.")
    return "Token counts are reported."


async def _output_cap(trial: Trial) -> str:
    request = _request("Write a story of 100 words about a lighthouse.", max_tokens=_TINY_CAP)
    reply = await trial.ask(request, ServerAnswer(_COUNT, Usage(41, _TINY_CAP), ending="length"))
    trial.require_sent("max_tokens", str(_TINY_CAP))
    written = reply.usage.output_tokens if reply.usage else len(reply.text or "") // 4
    require(
        written <= _TINY_CAP + 8,  # Servers count a few tokens around the reply.
        f"It wrote {written} tokens under a cap of {_TINY_CAP}. A budget cannot bound it.",
    )
    if not (reply.truncated or trial.script or written >= _TINY_CAP):
        raise Unclear("The model stopped before it reached the cap.")
    require(reply.truncated, "A reply that reached the cap is not marked as truncated.")
    return "The cap is obeyed, and the cut is reported."


async def _tools(trial: Trial) -> str:
    request = _request("Use the tool to look up the code of locker 7, and tell me.", tools=(_TOOL,))
    reply = await trial.ask(request, ServerAnswer("", _USAGE, (_CALL,), reasoning="Look it up."))
    trial.require_sent("The tool", _TOOL.description)
    _require_whole(reply)
    require(reply.tool_calls, "The reply holds no tool call.")
    call = reply.tool_calls[0]
    made = (call.name, call.arguments)
    require(made == (_CALL.name, _CALL.arguments), f"It called {call.name}({call.arguments}).")
    require(call.id, "The tool call has no id.")
    try:  # As when a chat is resumed from its journal.
        carry = json.loads(json.dumps(reply.carry))
    except (TypeError, ValueError):
        require(False, "The reply's carry is no JSON data, so a chat cannot save it.")
    messages = [
        *request.messages,
        RequestMessage("assistant", reply.text or "", tool_calls=reply.tool_calls, carry=carry),
        *(RequestMessage("tool", "58204", call_id=one.id) for one in reply.tool_calls),
    ]
    reply = await trial.ask(replace(request, messages=messages), ServerAnswer("58204", _USAGE))
    trial.require_sent("The tool's result", "58204")
    _require_whole(reply)
    require("58204" in (reply.text or ""), "The reply does not use the tool's result.")
    return "A tool is called, and its result is used."


async def _typed_replies(trial: Trial) -> str:
    schema = {
        "type": "object",
        "properties": {"total": {"type": "integer"}},
        "required": ["total"],
        "additionalProperties": False,
    }
    question = f"Add 2 and 3. Reply with only a JSON object of this schema: {json.dumps(schema)}"
    request = _request(question, output_schema=schema)
    reply = await trial.ask(request, ServerAnswer('{"total": 5}', _USAGE))
    _require_whole(reply)
    text = reply.text or ""
    try:  # A chat, too, reads past a code fence.
        total = json.loads(text[text.find("{") : text.rfind("}") + 1])["total"]
    except (ValueError, KeyError):
        total = None
    require(isinstance(total, int), f"The reply does not follow the schema: {text[:80]!r}")
    return "The reply follows the schema."


async def _files(trial: Trial) -> str:
    message = RequestMessage("user", "What is this?", (File("dot.png", "image/png", _IMAGE),))
    await trial.ask(Request(_SYSTEM, [message]), ServerAnswer("A dot.", _USAGE))
    trial.require_sent("The image", base64.b64encode(_IMAGE[:24]).decode())
    return "An image is sent."


async def _cached_tokens(trial: Trial) -> str:
    reply = await trial.ask(_request(), ServerAnswer("OK", Usage(900, 13, cached_tokens=800)))
    counts = reply.usage and (reply.usage.input_tokens, reply.usage.cached_tokens)
    require(counts == (900, 800), f"Of 900 input tokens 800 were cached, but it says {counts}.")
    return "They are counted, as a part of the input."


async def _passing_failures(trial: Trial) -> str:
    await trial.failure(_request(), ServerAnswer("Rate limit reached.", status=429), "transient")
    await trial.failure(_request(), ServerAnswer("Overloaded.", status=503), "transient")
    return "They are transient, after one attempt."


async def _bad_key(trial: Trial) -> str:
    key = trial.script.key if trial.script else ""
    error = await trial.failure(_request(), ServerAnswer(f"Bad key: {key}", status=401), "fatal")
    shown = "".join(traceback.format_exception(error))
    require(not key or key not in shown, "The key is in the error, or in one of its causes.")
    return "It is fatal, and the key stays out of the error." if key else "It is fatal."


async def _long_prompt(trial: Trial) -> str:
    answer = ServerAnswer("The input is too long for the model's context window.", status=400)
    await trial.failure(_request(), answer, "context")
    return "It is a context error."


async def _content_filter(trial: Trial) -> str:
    await trial.failure(_request(), ServerAnswer("Half a", _USAGE, ending="filtered"), "refused")
    return "It is a refusal."


async def _broken_stream(trial: Trial) -> str:
    answer = ServerAnswer(_COUNT, _USAGE, ending="broken")
    error = await trial.failure(_request(on_text=lambda piece: None), answer, "transient")
    require(getattr(error, "billed", False), "The error must say billed=True.")
    return "It is transient, and billed."


ON_ANY_SERVER: dict[str, Check] = {
    "key": _key,
    "streaming": _streaming,
    "usage": _usage,
    "output cap": _output_cap,
    "tools": _tools,
    "typed replies": _typed_replies,
}
ON_A_SCRIPTED_SERVER: dict[str, Check] = {
    "files": _files,
    "cached tokens": _cached_tokens,
    "passing failures": _passing_failures,
    "bad key": _bad_key,
    "long prompt": _long_prompt,
    "content filter": _content_filter,
    "broken stream": _broken_stream,
}

# The most that each call of `ON_ANY_SERVER` uses. The second with tools repeats the first's reply.
LARGEST_CALLS = (
    *[Usage(_PROMPT, OUTPUT_CAP)] * 4,
    Usage(_PROMPT + OUTPUT_CAP, OUTPUT_CAP),
    Usage(_PROMPT, _TINY_CAP),
)
