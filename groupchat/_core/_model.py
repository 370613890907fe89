"""What a model is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol

from ._errors import Worded
from ._usage import Usage

Effort = Literal["none", "low", "medium", "high"]


@dataclass(frozen=True)
class File:
    """An image, a PDF or a text file that belongs to a task."""

    name: str
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model sees it. `name` is safe on every wire; `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool. `arguments` stays text if it is no JSON object."""

    id: str
    name: str
    arguments: Mapping[str, Any] | str


@dataclass(frozen=True)
class RequestMessage:
    """One message of a request. Who said what is in `text`, so no wire needs a name field.

    Attributes:
        files: On a `user` or `tool` message: its images and PDFs.
        tool_calls: On an `assistant` message: the tools that it called.
        carry: On an `assistant` message: the `Reply.carry` that came with those calls.
        call_id: On a `tool` message: the call that it answers.
        is_error: On a `tool` message: the call failed.
        cache_at: Later requests repeat this one up to this offset in `text`, and no further than
            the last such mark. At most two messages have one.
    """

    role: Literal["user", "assistant", "tool"]
    text: str
    files: tuple[File, ...] = ()
    _: KW_ONLY
    tool_calls: tuple[ToolCall, ...] = ()
    carry: Mapping[str, Any] | None = None
    call_id: str = ""
    is_error: bool = False
    cache_at: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Request:
    """One call to a model.

    A chat's messages start with `user`, alternate, never end on `assistant`, and are blank only
    beside tool calls. Every tool call is followed at once by its result.

    Attributes:
        effort: How hard to reason; `none` asks for as little as the model allows.
        tools_allowed: If false, the tools are declared for the history's sake but not on offer.
        output_schema: A JSON Schema that the reply must follow.
        cache_key: Set when a later request with the same key will extend this one, so that
            writing it to a prompt cache pays.
        on_text: Set when the caller streams. Call it with each piece of the reply's text.
    """

    system: str
    messages: Sequence[RequestMessage]
    _: KW_ONLY
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    effort: Effort | None = None
    tools: tuple[ToolSpec, ...] = ()
    tools_allowed: bool = True
    output_schema: Mapping[str, Any] | None = None
    cache_key: str | None = field(default=None, compare=False)
    on_text: Callable[[str], None] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Reply:
    """A model's answer.

    Attributes:
        usage: What the server billed; `None` if it did not say.
        truncated: The reply was cut off by the output cap or the context window.
        carry: JSON data that the provider wants back with these tool calls, such as signed
            reasoning. It returns only within the same turn, and no other agent sees it.
        left_out: The request's settings that the model does not take, such as `temperature`.
            A chat logs one notice for each model and setting in a run.
        response_model: The model that answered, as the server names it; empty if it did not say.
        response_id: The server's id for this answer, likewise.
    """

    text: str
    usage: Usage | None = None
    truncated: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    _: KW_ONLY
    carry: Mapping[str, Any] | None = None
    left_out: tuple[str, ...] = ()
    response_model: str = field(default="", compare=False)
    response_id: str = field(default="", compare=False)


class CutTooSoon(Reply):
    """A reply cut off by a lower cap than was asked for. The model's next call has a higher one."""


class Paused(Reply):
    """A reply that the server has paused, as in a long web search.

    The next request ends on an `assistant` message with this text and carry, and its reply is
    the whole answer, from the start.
    """


class Model(Protocol):
    """Any object with `complete`. It makes one attempt; the chat retries and keeps the budget.

    A chat also reads these attributes, where a model has them:

    - `name`: for the log.
    - `price`: a function from `Usage` to USD, such as a `Price`; `None` if unknown.
    - `context_size`: the tokens that prompt and reply may take together.
    - `max_output_tokens`: the largest output cap that a budget may send (default 128,000).
    - `base_url`: its server, so that a replay never answers with another server's recording.
    - `max_retries`: how often a `transient` `ModelError` is tried again (default 2).
    - `check()`: called before a run, to raise `ConfigError` for a missing key or extra.
    - `async prepare()`: awaited before a run's clock starts, to download or load weights.
    """

    async def complete(self, request: Request) -> Reply:
        """Answer `request`, or raise; a `ModelError` says whether to try again."""
        ...


class ModelError(Worded):
    """What a model raises to tell the chat how to treat a failed call.

    Any other exception from a model counts as `fatal`.

    Attributes:
        kind: `transient` is tried again; `context` means that the prompt is too long;
            `output_cap` that `max_tokens` is more than the server accepts; `refused` that the
            model or a content filter declined; `fatal` that trying again cannot help.
        retry_after: The seconds that the server asked us to wait.
        billed: The server may have charged for the call, as after a cut stream or a timeout.
        usage: What it charged, if it said.
        feedback: For a `transient` error that is the model's own mistake, such as a tool call
            that the server cannot read: what the next attempt tells the model.
    """

    def __init__(
        self,
        message: str,
        kind: Literal["transient", "context", "output_cap", "refused", "fatal"] = "fatal",
        *,
        retry_after: float | None = None,
        billed: bool = False,
        usage: Usage | None = None,
        feedback: str = "",
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.billed = billed or usage is not None
        self.usage = usage
        self.feedback = feedback
