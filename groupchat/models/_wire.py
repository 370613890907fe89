"""What the three wire formats have in common."""

from __future__ import annotations

import base64
import hashlib
import json
import math
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .._core._model import Effort, File, ModelError, Reply, Request, RequestMessage, ToolCall
from .._core._usage import Usage

Json = dict[str, Any]

LONGEST_REPLY = 20_000_000  # Characters, with reasoning and the arguments of tool calls.
DEEPEST_ARGUMENTS = 100  # Guards, the journal and servers all read arguments by recursion.

_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")

# How servers name the end of a reply. Any word that is not known to be good is taken as bad.
_NORMAL = (
    r"(finish_reason_)?(stop(ped|_sequence|_word)?|end(_turn|_of_\w+)?|eo[st](_token)?|completed?"
    r"|finish(ed)?|done|normal|success|tool_(calls?|use)|function_call|null|none|unspecified)"
)
_CUT = r"length|max_?(\w+_)?tokens|token_limit|context|pause_turn|incomplete|truncat"
_DECLINED = (
    r"filter|refus|safety|recitation|block|prohibit|spii|sensitive|guardrail|moderat|policy|toxic"
)


class Target(NamedTuple):
    """The model that a request is written for.

    Attributes:
        origin: Marks the carry that this model, on this server, has produced.
        first_party: The server is the provider's own, so it knows the provider's newer fields.
        refused: The features that it does not take, by their names in `_failures.FEATURES`.
    """

    name: str
    origin: str
    first_party: bool
    refused: frozenset[str]

    def carry(self, message: RequestMessage) -> Mapping[str, Any]:
        """The carry of `message` if it came from here, or else nothing."""
        carry = message.carry or {}
        return carry if carry.get("origin") == self.origin and "carry" not in self.refused else {}


class Reader(ABC):
    """Gathers one reply, whole or event by event. Data of the wrong shape may raise anything."""

    def __init__(self, sent: Json) -> None:
        self.sent = sent
        self.usage: Usage | None = None
        self.tier: dict[str, str] = {}  # The prices that the server says it has applied.
        self.searches = 0  # Of the web, made by the server and billed apart.
        self.size = 0  # The characters that have arrived.
        self.others: list[tuple[str, Usage]] = []  # The parts of `usage` that other models took.
        self.about: dict[str, str] = {}  # What the server says of the response itself.
        self.closed = False  # The stream ended with `[DONE]`.

    @abstractmethod
    def load(self, data: Json) -> None:
        """Take a reply that was not streamed."""

    @abstractmethod
    def feed(self, event: Json) -> str:
        """Take one event of a stream, and return the text that it adds."""

    @abstractmethod
    def reply(self, origin: str) -> Reply:
        """The finished reply; a `ModelError` if it ended early or was refused."""

    def usage_in(self, data: Json) -> Usage | None:
        """What a failed reply says that it billed, on a wire where it can."""
        return None

    def note_tier(self, data: Json) -> None:
        """Keep what `data` says of the tier, which may differ from the one that was asked for."""
        self.tier |= {k: data[k] for k in ("service_tier", "speed") if isinstance(data.get(k), str)}

    def note_response(self, data: Json) -> None:
        """Keep the response's id, model and tier, and what marks its server."""
        self.note_tier(data)
        for name in ("id", "model", "system_fingerprint"):
            if (value := data.get(name)) and isinstance(value, str):
                self.about[name] = value[:200]

    def counted(self, piece: str) -> str:
        """`piece`, once it is counted toward the longest reply. A stream may never end."""
        self.size += len(piece)
        if self.size > LONGEST_REPLY:
            raise self.too_long()
        return piece

    def too_long(self) -> ModelError:
        """The error for a reply that no model could have meant."""
        message = f"The reply passed {LONGEST_REPLY:,} characters. Give the agent max_tokens."
        return ModelError(message, billed=True)

    def ended_early(self) -> ModelError:
        """The error for a reply with no proper ending. Usage seen so far would be too low."""
        message = "The reply ended before the server had finished it. Try again."
        return ModelError(message, "transient", billed=True)

    def is_cut_off(self, marks: Iterable[object]) -> bool:
        """Whether the server's marks on the reply say that it reached a limit of length.

        Raises:
            ModelError: They say that it did not end normally, in any other way.
        """
        odd = [str(m)[:200] for m in marks if m and not re.fullmatch(_NORMAL, str(m), re.I)]
        for mark in odd:
            if re.search(_DECLINED, mark, re.I) and not re.search("malformed|_call", mark, re.I):
                raise self.declined(f"a content filter stopped it ({mark})")
        for mark in odd:
            if not re.search(_CUT, mark, re.I):
                is_call = re.search("(function|tool)_call", mark, re.I)
                raise self.bad_call(mark) if is_call else self.gave_up(mark)
        return bool(odd)

    def gave_up(self, why: str) -> ModelError:
        """The error for a reply that went wrong in a way that the next attempt may not."""
        message = f"The server gave up on the reply ({why}). Try again."
        return ModelError(message, "transient", billed=True, usage=self.usage)

    def bad_call(self, why: str) -> ModelError:
        """The error for a tool call that the server could not read. The model is told."""
        error = self.gave_up(why)
        error.feedback = "Your last tool call could not be read. Make a valid one, or answer."
        return error

    def declined(self, why: str) -> ModelError:
        """The error for a refusal or a content filter."""
        message = f"The model declined to answer: {why}. Reword the task or use another model."
        return ModelError(message, "refused", billed=True, usage=self.usage)


class ErrorInReply(Exception):
    """The server answered with status 200 and an error, which is in `body`."""

    def __init__(self, body: object, usage: Usage | None = None) -> None:
        super().__init__(body)
        self.body = body
        self.usage = usage


@dataclass(frozen=True)
class Wire:
    """A wire format: the SDK that speaks it, and how to write a request and read a reply."""

    sdk: Literal["openai", "anthropic"]
    path: str
    write: Callable[[Request, Target], Json]
    reader: Callable[[Json], Reader]  # From the request's body.
    efforts: Callable[[Effort], list[Json]]  # The ways to ask for an effort, best first.


def encode(value: object) -> bytes:
    """`value` as JSON, with any mapping as an object and lone surrogates mended."""
    from pydantic_core import to_json

    try:
        return to_json(value, fallback=dict)
    except ValueError:
        return fix_surrogates(json.dumps(value, ensure_ascii=False, default=dict)).encode()


def fix_surrogates(text: str) -> str:
    """`text` with split surrogate pairs joined and lone ones replaced, so that it encodes."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def digest(text: str, length: int) -> str:
    """A stable alphanumeric stand-in for `text`."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def call_id(given: str, valid: re.Pattern[str] = _PLAIN_ID) -> str:
    """`given` if the wire takes it. Another model of the same turn may have chosen it."""
    return given if valid.fullmatch(given) else digest(given, 9)


def call_name(call: ToolCall) -> str:
    """The tool's name as servers take it in a history. A model may have made it up."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "unnamed"


def call_arguments(call: ToolCall) -> Mapping[str, Any]:
    """The arguments as an object: servers parse the history, and refuse it if they cannot."""
    return {"invalid_json": call.arguments} if isinstance(call.arguments, str) else call.arguments


def last_cache_mark(request: Request) -> int | None:
    """The index of the last message with a `cache_at`, in a request that is to be cached."""
    messages = request.messages if request.cache_key else ()
    marked = (at for at in reversed(range(len(messages))) if messages[at].cache_at is not None)
    return next(marked, None)


def split_at_mark(message: RequestMessage) -> tuple[str, str]:
    """The text that later requests repeat, and the rest. Neither is only white space."""
    kept, rest = message.text[: message.cache_at], message.text[message.cache_at :]
    if message.cache_at is None or not rest.strip():
        return message.text, ""
    return (kept, rest) if kept.strip() else ("", message.text)


def base64_of(file: File) -> str:
    """The file's bytes in base64."""
    return base64.b64encode(file.data).decode()


def tool_calls(found: Iterable[tuple[Any, Any, Any]]) -> tuple[ToolCall, ...]:
    """Calls from (id, name, arguments) as a server sent them, each with an id of its own."""
    calls: dict[str, ToolCall] = {}
    for given, name, arguments in found:
        id = str(given) if given and str(given) not in calls else secrets.token_hex(5)[:9]
        calls[id] = ToolCall(id, str(name or ""), _parse_arguments(arguments))
    return tuple(calls.values())


def _parse_arguments(arguments: object) -> Mapping[str, Any] | str:
    if arguments is None:
        return {}
    text = fix_surrogates(arguments if isinstance(arguments, str) else json.dumps(arguments))
    try:
        parsed = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return text
    return parsed if isinstance(parsed, dict) and _is_plain(parsed) else text


def _is_plain(arguments: Json) -> bool:
    """Whether `arguments` is shallow enough, and free of the NaN and Infinity that JSON lacks."""
    level: list[Any] = [arguments]
    for _ in range(DEEPEST_ARGUMENTS):
        values = [v for one in level for v in (one.values() if isinstance(one, dict) else one)]
        if any(isinstance(value, float) and not math.isfinite(value) for value in values):
            return False
        if not (level := [value for value in values if isinstance(value, dict | list)]):
            return True
    return False


def restore_reasoning(layout: Iterable[Json], text: Json | None, calls: list[Json]) -> list[Json]:
    """An assistant's items, with its signed reasoning back in the places where it was.

    `layout` holds reasoning whole, and for text and calls only a `slot` and the fields that the
    provider added. So a carry never brings back text that a guard has since rewritten.
    """
    waiting = {"text": [text] if text else [], "call": list(calls)}
    items = []
    for entry in layout:
        if "slot" not in entry:
            items.append(entry)
        elif waiting[entry["slot"]]:
            items.append({**waiting[entry["slot"]].pop(0), **entry.get("fields", {})})
    return items + waiting["text"] + waiting["call"]


def usage_of(prompt: object, output: object, cached: object, written: object) -> Usage | None:
    """Usage from a server's numbers; `None` unless they can be true, as no prompt is free."""
    total, reply = count(prompt), count(output)
    if not total or (not reply and output != 0):
        return None
    read = min(count(cached), total)
    write = min(count(written), total - read)
    return Usage(total, reply, cached_tokens=read, cache_write_tokens=write)


def count(value: object) -> int:
    """A token count, or 0 for anything that is not one."""
    return int(value) if isinstance(value, int | float) and 0 < value < 1e15 else 0


def has_open_object(schema: object) -> bool:
    """Whether `schema` holds a free-form dict, which strict output would force to be empty."""
    if isinstance(schema, list | tuple):
        return any(map(has_open_object, schema))
    if not isinstance(schema, Mapping):
        return False
    is_open = schema.get("type") == "object" and (
        schema.get("additionalProperties", "properties" not in schema) is not False
    )
    return is_open or any(map(has_open_object, schema.values()))
