"""The events of a chat. Its log of them is the only record that there is."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass, replace
from typing import Any, ClassVar, Literal, get_args

from ._checks import did_you_mean
from ._errors import ConfigError
from ._model import File, ToolCall
from ._usage import Usage
from ._versions import Edit, Point

USER = "user"
BLOCKED = "[Blocked by a guard"  # Opens the notice that stands in for blocked text.
Verdict = Literal["approved", "revise"]
Status = Literal["done", "limit", "waiting", "error", "cancelled"]
Purpose = Literal["turn", "selection", "termination", "summary", "guard", "embedding"]
_STATUSES = get_args(Status)
_SCALARS = (str, int, float, type(None))


@dataclass(frozen=True)
class Event:
    """Something that happened. The log sets `seq`, from 0, and `time`, in Unix seconds."""

    type: ClassVar[str]
    _: KW_ONLY
    seq: int = field(default=-1, compare=False, repr=False)
    time: float = field(default=0.0, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The event as plain JSON data, with its `type`."""
        return {"type": self.type} | _plain_fields(self)


@dataclass(frozen=True)
class Start(Event):
    """A run begins or is resumed, with this team.

    Attributes:
        chat_id: The same throughout a transcript; a fork gets its own.
        opens: How many user messages open a new run: the task, and perhaps a draft. 0 resumes.
        token_budget: The whole run's budget, if it has one. Likewise `cost_budget`.
        review_first: The run opens with a review of the draft.
        drops: On resuming: the unfinished `phase` or `picks` that this team has no place for.
        checks: The reviewers that are a `Check`.
    """

    type = "start"
    chat_id: str
    agents: tuple[str, ...]
    drafters: tuple[str, ...]
    humans: tuple[str, ...] = ()
    opens: int = 0
    token_budget: int | None = None
    cost_budget: float | None = None
    review_first: bool = False
    drops: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Message(Event):
    """What the user or an agent said.

    Attributes:
        is_draft: It became the current draft, and `text` is the whole document.
        note: What the drafter said beside a draft. It is no part of the document.
        changes: On a drafter's turn: the line of facts about it that reviewers are shown.
        tagged: The drafter's reply had `<draft>` or `<edit>` tags.
        edits: The edits by which the drafter made this version, if it sent edits.
        points: On a review: the points that it raises or repeats.
        truncated: It was cut off, so it is neither a draft nor a verdict.
        data: The reply parsed as the agent's `output_type`.
        tool_calls: The tools that ran without error during the turn.
        cue: What prompted the turn, if a function or the pick gave it.
        reminder: The open points, as they stood in the prompt for this turn.
        siblings: How many of the messages just before it were written in parallel with it.
        remark: It is no answer to the task: a bare verdict in a discussion, or the result of the
            tool that ended a turn in which the agent said nothing.
    """

    type = "message"
    speaker: str
    text: str
    _: KW_ONLY
    verdict: Verdict | None = None
    is_draft: bool = False
    note: str = field(default="", repr=False)
    changes: str = field(default="", repr=False)
    tagged: bool = field(default=False, repr=False)
    edits: tuple[Edit, ...] = field(default=(), repr=False)
    points: tuple[Point, ...] = field(default=(), repr=False)
    truncated: bool = False
    files: tuple[File, ...] = field(default=(), repr=False)
    data: Any = field(default=None, compare=False, repr=False)
    tool_calls: tuple[ToolCall, ...] = field(default=(), repr=False)
    cue: str = field(default="", repr=False)
    reminder: str = field(default="", repr=False)
    siblings: int = field(default=0, repr=False)
    remark: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Pick(Event):
    """Who speaks next, and why.

    Attributes:
        fallback: The selection could not decide, and this is its way out.
        among: In a parallel turn, everyone who takes part.
        instruction: What the speaker is to do in this turn. It ends their prompt.
    """

    type = "pick"
    speaker: str
    reason: str = ""
    fallback: bool = False
    among: tuple[str, ...] = field(default=(), kw_only=True)
    instruction: str = field(default="", kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.instruction, str):
            raise ConfigError(f"A Pick's instruction is {self.instruction!r:.80}. Give a string.")


@dataclass(frozen=True)
class Call(Event):
    """One call to a model. The prompt is not stored: it follows from the log and the chat.

    Attributes:
        agent: Whose turn it served; empty for a strategy's call.
        reply: Its text; `None` if the call failed, was a guard's or was for an embedding.
        key: A digest of the prompt, model and settings, by which the answer is reused.
        size: The prompt's characters, dense bytes and media tokens, to calibrate counting.
        max_tokens: The output cap that was sent.
        replayed: It was answered from another transcript, and nobody was paid.
        parent: For a subagent's call, the id of the tool call that it worked for.
        rewritten: A guard changed the reply, so the model's own is not on record.
        server: Tells apart the servers that offer a model of this name, for replay.
        temperature: The temperature that the request set, unless the model does not take it.
        response_model: The model that answered, as its server names it. Likewise `response_id`.
        error: Why it gave no answer: an HTTP status, `interrupted`, or a word such as `refused`.
    """

    type = "call"
    purpose: Purpose
    agent: str
    model: str
    usage: Usage
    reply: str | None = field(default=None, repr=False)
    truncated: bool = False
    tool_calls: tuple[ToolCall, ...] = field(default=(), repr=False)
    carry: Mapping[str, Any] | None = field(default=None, repr=False)
    key: str = field(default="", repr=False)
    size: tuple[int, int, int] = field(default=(0, 0, 0), repr=False)
    max_tokens: int | None = None
    seconds: float = field(default=0.0, compare=False)
    replayed: bool = False
    parent: str = ""
    rewritten: bool = field(default=False, repr=False)
    server: str = field(default="", repr=False)
    temperature: float | None = field(default=None, compare=False, repr=False)
    response_model: str = field(default="", compare=False, repr=False)
    response_id: str = field(default="", compare=False, repr=False)
    error: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Notice(Event):
    """Something went wrong, and the chat went on.

    Attributes:
        kind: `retry`, `fallback`, `skip`, `repair`, `cut`, `tool_rounds`, `blocked`, `left_out`,
            `no_summary`, `not_shown` or `team`; about a draft, `unclear`, `edit_failed`,
            `kept_draft` or `removed`; about a review, `no_verdict`, `unseen` or `unmet`.
        attempt: For a retry, the attempt that failed, from 1.
    """

    type = "notice"
    kind: str
    detail: str
    agent: str = ""
    attempt: int = 0


@dataclass(frozen=True)
class PhaseStart(Event):
    """A phase begins. `reason` and `detail` say why the one before it ended.

    Attributes:
        output: The result that a rule chose for the phase before. An earlier version becomes the
            draft again, and any other text is told to the agents.
    """

    type = "phase"
    name: str
    agents: tuple[str, ...]
    reason: str = ""
    detail: str = ""
    output: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Score(Event):
    """What the measure named `by` made of a `version`; `None` if it gave no usable score."""

    type = "score"
    by: str
    version: int
    value: float | None


@dataclass(frozen=True)
class Memo(Event):
    """What the strategy named `by` has written down with `state.memo`. Agents do not see it.

    Attributes:
        text: For people. The displays show it, unless it is empty.
        data: JSON data, for the strategy to read back.
    """

    type = "memo"
    by: str
    text: str = ""
    data: Any = field(default=None, repr=False, hash=False)


@dataclass(frozen=True)
class Summary(Event):
    """From here on agents see `text` in place of the turns among the first `through` messages.

    Attributes:
        tokens_saved: About how much shorter this makes a full-history request.
    """

    type = "summary"
    text: str
    through: int = 0
    tokens_saved: int = 0


@dataclass(frozen=True)
class Trim(Event):
    """To fit `model`'s window, `agent` loses the turns among the first `through` messages."""

    type = "trim"
    agent: str
    model: str
    through: int


@dataclass(frozen=True)
class Recall(Event):
    """What `agent` remembered before its turn. `key` is a digest of the query."""

    type = "recall"
    agent: str
    texts: tuple[str, ...]
    key: str = field(default="", repr=False)


@dataclass(frozen=True)
class ToolStart(Event):
    """A tool is about to run. With no `ToolResult` of the same `id`, it may have run.

    Attributes:
        tried: A digest of the new version that a drafter sent with the call, if it sent one.
    """

    type = "tool_start"
    id: str
    agent: str
    tool: str
    arguments: Mapping[str, Any]
    risk: str = "read"
    tried: str = field(default="", repr=False)


@dataclass(frozen=True)
class ToolResult(Event):
    """What a tool call gave back to the model, whether or not the tool ran.

    Attributes:
        interrupted: The run ended first. If it is resumed, the call counts as unanswered.
        files: The images and PDFs that went to the model with `text`.
    """

    type = "tool_result"
    id: str
    agent: str
    tool: str
    text: str
    is_error: bool = False
    interrupted: bool = False
    files: tuple[File, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Nested(Event):
    """An event of the subagent that tool call `parent` runs. Its `Call`s are logged bare."""

    type = "nested"
    parent: str
    event: Event


@dataclass(frozen=True)
class Answer(Event):
    """A person's answer to a waiting chat.

    Attributes:
        approve: A verdict that needs no parsing; for a tool, whether it may run.
        by: Who answered, for the record.
        to: The `pending.id` that is answered, so that a stale answer is refused.
    """

    type = "answer"
    text: str = ""
    approve: bool | None = None
    by: str | None = None
    to: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not isinstance(self.approve, bool | None):
            raise ConfigError(
                f"Answer has text={self.text!r} and approve={self.approve!r}. "
                "Give a string for text, and True, False or None for approve."
            )


@dataclass(frozen=True)
class Pending:
    """What a waiting chat needs: `speaker`'s turn, or a yes or no to their call of `tool`.

    Attributes:
        may_have_run: The tool was started before a crash. A yes runs it again.
        question: What a strategy asks, if it is neither. `speaker` is then `user`.
    """

    id: str
    speaker: str
    tool: str | None = None
    arguments: Mapping[str, Any] | None = None
    may_have_run: bool = False
    question: str | None = None


@dataclass(frozen=True)
class Stop(Event):
    """Why a run, or a phase, ends.

    Attributes:
        reason: A word for programs, such as `approved`.
        detail: A sentence for people.
        goto: From a phase's termination or selection: the phase to go to.
        output: The run's result, where that is not the current draft or the last reply.
    """

    type = "stop"
    reason: str
    detail: str = ""
    status: Status = "done"
    _: KW_ONLY
    goto: str | None = None
    pending: Pending | None = None
    output: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.status not in _STATUSES:
            raise ConfigError(
                f"A Stop has no status {self.status!r}. {did_you_mean(self.status, _STATUSES)}"
            )
        if not isinstance(self.reason, str) or not isinstance(self.detail, str):
            raise ConfigError(f"A Stop's reason and detail must be strings, not {self!r}.")
        if not isinstance(self.output, str | None):
            raise ConfigError(f"A Stop's output is {self.output!r:.80}. Give the result's text.")

    def _with_note(self, note: str, **changes: Any) -> Stop:
        return replace(self, detail="; ".join(filter(None, (self.detail, note))), **changes)


@dataclass(frozen=True)
class Delta:
    """A piece of a reply that is being written. It is streamed, and never logged."""

    speaker: str
    text: str


class Halt(Exception):
    """Interrupts a call that cannot go on: `stop` ends the run or, if `in_phase`, the phase.

    `depth` is set where the limit of an outer run is reached in one of its subagents.
    """

    def __init__(self, stop: Stop, in_phase: bool = False, depth: int | None = None) -> None:
        super().__init__(stop.detail or stop.reason)
        self.stop, self.in_phase, self.depth = stop, in_phase, depth


def plain(value: Any) -> Any:
    """`value` as JSON data."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, Event):
        return value.to_dict()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return base64.urlsafe_b64encode(value).decode()
    if isinstance(value, Usage):
        return {k: plain(v) for k, v in vars(value).items() if v != {}}
    if is_dataclass(value):
        return _plain_fields(value)
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=str)


def _plain_fields(value: Any) -> dict[str, Any]:
    return {one.name: plain(getattr(value, one.name)) for one in fields(value)}
