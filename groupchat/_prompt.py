"""The history as one agent's request.

The agent's own turns are `assistant`. Everything between them is one `user` message, with the
other agents' turns in tags, so roles alternate and no wire needs a name field.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ._copy import changed
from ._errors import Failure, describe, name_of
from ._events import USER, Message
from ._frozen import Frozen
from ._model import File, Model, Request, RequestMessage
from ._record import Record
from ._tokens import PER_MESSAGE, Size, dense

if TYPE_CHECKING:
    from ._plan import Role

_TAG = re.compile(r"<(?=\s{0,8}/?\s{0,8}turn\b)", re.I)
_TOOL_PREAMBLE = 800  # Dense bytes. Servers add up to 500 tokens of their own about tools.
# Blanks, to fill in.
_ASKING, _ANSWERING = changed(RequestMessage("user", "")), changed(RequestMessage("assistant", ""))


@dataclass(slots=True)
class Prompt:
    """A request, with its size, its digest, and the digest of an earlier one that opens it."""

    request: Request
    size: Size
    key: str
    extends: str


class Thread:
    """A request's messages. They only grow, and so do their size and digest."""

    def __init__(self, model: Model, request: Request) -> None:
        self._request = request
        self._messages: list[RequestMessage] = []
        self._extends = ""
        # The one message that the latest prompt added, and that prompt's size, digest and key.
        self._asked: tuple[RequestMessage, Size, hashlib._Hash, str] | None = None
        extras = f"{request.tools or ''}{request.output_schema or ''}"
        head = (request.system + extras).encode(errors="replace")
        hidden = PER_MESSAGE + (_TOOL_PREAMBLE if request.tools else 0)
        self._size = (len(request.system) + len(extras), dense(head) + hidden, 0)
        settings = (request.max_tokens, request.temperature, request.top_p)
        asked = (model_name(model), getattr(model, "extra_body", None), settings, len(head))
        self._hash = hashlib.sha256(ascii(asked).encode() + head)

    def push(self, question: RequestMessage, answer: str) -> None:
        """Add an exchange for good."""
        if self._asked and self._asked[0] is question:  # It ended the last prompt: it is measured.
            _, size, self._hash, self._extends = self._asked
        else:
            size = _absorb(question, self._size, self._hash)
            self._extends = self._hash.hexdigest()[:24]
        reply = changed(_ANSWERING, text=answer)
        self._messages += (question, reply)
        self._size, self._asked = _absorb(reply, size, self._hash), None

    def prompt(self, tail: Sequence[RequestMessage], cache_key: str | None = None) -> Prompt:
        """The messages so far and then `tail`, which is not kept."""
        size, digest, extends = self._size, self._hash.copy(), self._extends
        for message in tail:
            if message.role == "assistant":
                extends = digest.hexdigest()[:24]
            size = _absorb(message, size, digest)
        key = digest.hexdigest()[:24]
        self._asked = (tail[0], size, digest, key) if len(tail) == 1 else None
        messages = Frozen(self._messages, 0, len(self._messages), tail)
        request = changed(self._request, messages=messages, cache_key=cache_key)
        return Prompt(request, size, key, extends)


def _absorb(message: RequestMessage, size: Size, digest: hashlib._Hash) -> Size:
    text, media = message.text, size[2]
    if message.tool_calls:
        text += str([(call.name, call.arguments) for call in message.tool_calls])
    raw = text.encode("utf-8", "replace")
    digest.update(raw + b"\xff")  # No UTF-8 text has this byte.
    if message.carry:  # Reasoning that goes back is billed as input.
        media += len(str(message.carry)) // 2
    if message.call_id:
        media += 48  # The ids and wrapping of a call and its result.
    for file in message.files:
        from ._files import most_tokens

        digest.update(file.data)
        media += most_tokens(file)
    return size[0] + len(text), size[1] + dense(raw) + PER_MESSAGE, media


class History(Thread):
    """A thread that takes the chat's messages, as `role`'s agent is to see them."""

    def __init__(self, model: Model, role: Role) -> None:
        super().__init__(model, role.request)
        self._name, self._whole = role.agent.name, role.view is None
        self._cue = role.agent.cue if isinstance(role.agent.cue, str) else ""
        self._heard: list[str] = []
        self._files: tuple[File, ...] = ()
        self._opened: tuple[str, int, RequestMessage] | None = None  # By cue and turns heard.
        for question, answer in role.agent.examples:
            self.push(RequestMessage("user", question), answer)

    def add(self, messages: Iterable[Message]) -> None:
        """Take the next messages of the chat."""
        for message in messages:
            if message.speaker != self._name:
                self._heard.append(_labelled(message))
                if message.files:
                    self._files += tuple(f for f in message.files if f.media_type != "text/plain")
                continue
            # Repeat the request that this turn answered, cue and all, so that caches hit. Turns
            # that were written in parallel with it were not in that request.
            later = []
            if self._whole and 0 < message.siblings < len(self._heard):
                later = self._heard[-message.siblings :]
                del self._heard[-message.siblings :]
            cue = (message.cue or self._cue) if self._whole else ""
            self.push(self.opening(cue), _body(message))
            self._heard, self._files, self._opened = later, (), None

    def opening(self, cue: str) -> RequestMessage:
        """What the agent has heard since its last turn, and then `cue`."""
        heard, opened = self._heard, self._opened
        if opened and opened[0] == cue and opened[1] == len(heard):
            return opened[2]
        text = "\n\n".join((*heard, cue) if cue else heard)
        text = text if text.strip() else "It is your turn."
        self._opened = (cue, len(heard), changed(_ASKING, text=text, files=self._files))
        return self._opened[2]


def _body(message: Message) -> str:
    text = message.text if message.text.strip() else "[No reply.]"
    return f"{text}\n[Cut off before its end.]" if message.truncated else text


def _labelled(message: Message) -> str:
    if message.speaker != USER:
        return f'<turn from="{message.speaker}">\n{_inert(_body(message))}\n</turn>'
    if message.is_draft:
        return f"<draft>\n{_inert(message.text)}\n</draft>"
    text = message.text
    for file in message.files:
        if file.media_type == "text/plain":
            text += f'\n\n<file name="{file.name}">\n{_inert(file.data.decode())}\n</file>'
    return text


def _inert(text: str) -> str:
    """`text`, unable to close its own turn or to open somebody else's."""
    return _TAG.sub("&lt;", text) if "<" in text else text


class Prompter:
    """Each agent's history. Under the default view it is extended, never built again."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._kept: dict[str, tuple[object, History, int]] = {}

    def history(self, role: Role, model: Model, through: int | None = None) -> History:
        """What `role` sees now or, with `through`, what it would if trimmed that far."""
        record, name = self._record, role.agent.name
        start = self.start(role, model) if through is None else through
        stop = record.seen if record.picks else len(record.messages)
        old_draft = record.draft_at if 0 <= record.draft_at < start else None  # Shown out of turn.
        shape = (id(role), start, record.summary, old_draft)
        was, history, done = self._kept.get(name, (None, None, 0))
        if history is None or was != shape:
            history = History(model, role)
            history.add(_viewed(role, _visible(record, start, stop, model)))
        else:
            history.add(record.messages[done:stop])
        if role.view is None and through is None:
            self._kept[name] = (shape, history, stop)
        return history

    def start(self, role: Role, model: Model) -> int:
        """The first message that `role` still sees in full."""
        record = self._record
        start = record.summary.through if record.summary else 0
        if record.trimmed:
            return max(start, record.trimmed.get((role.agent.name, model_name(model)), 0))
        return start


def _visible(record: Record, start: int, stop: int, model: Model) -> Sequence[Message]:
    """The history from `start`, after what is never dropped: the user's words and the draft."""
    if not start:
        return Frozen(record.messages, 0, stop)
    asides = [at for at in record.asides if at < start]
    answered = record.draft_at if record.draft else start
    shown = [record.messages[at] for at in asides if at < answered]
    if record.summary:
        text = summary_for(model, record.summary.text)
        shown.append(Message(USER, f"Summary of the chat so far:\n{text}"))
    covered = record.summary.through if record.summary else 0
    kept = sum(covered <= at < start for at in (*record.asides, record.draft_at))
    if start - covered > kept:
        shown.append(Message(USER, "[Earlier turns are left out, to fit the context window.]"))
    if record.draft and record.draft_at < start:
        shown.append(replace(record.draft, siblings=0, cue=""))
    shown += [record.messages[at] for at in asides if at > answered]
    return shown + record.messages[start:stop]


def summary_for(model: Model, text: str) -> str:
    """A summary is never left out, so it may take only about a quarter of `model`'s window."""
    most = getattr(model, "context_size", None)
    return f"{text[:most]}\n[Cut to fit.]" if most and len(text) > most else text


def _viewed(role: Role, messages: Sequence[Message]) -> Sequence[Message]:
    if role.view is None:
        return messages
    what = f"{role.agent.name}'s view {name_of(role.view)}"
    try:
        shown = role.view(messages, role.agent)
        kept = list(shown) if isinstance(shown, Iterable) else [shown]
    except Exception as error:
        raise Failure(f"{what} raised {describe(error)}.") from error
    if not all(isinstance(message, Message) for message in kept):
        raise Failure(f"{what} returned {shown!r:.80}. Return a list of Messages.")
    return kept


def model_name(model: Model) -> str:
    """What the log calls a model."""
    return str(getattr(model, "name", None) or type(model).__name__)
