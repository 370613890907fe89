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

from .._core._errors import Failure, describe, name_of
from .._core._events import USER, Message
from .._frozen import Frozen
from .._core._model import File, Model, Request, RequestMessage, new_request, new_request_message
from .._reading._readable import readable
from .._core._record import Record
from .._core._tokens import PER_MESSAGE, Size, dense

if TYPE_CHECKING:
    from .._config._plan import Role

_TAG = re.compile(r"<(?=\s{0,8}/?\s{0,8}turn\b)", re.I)
_DRAFT_TAG = re.compile(r"<(?=/?draft\b)", re.I)
_TOOL_PREAMBLE = 800  # Dense bytes. Servers add up to 500 tokens of their own about tools.


@dataclass(slots=True)
class Prompt:
    """A request, with its size, its digest as a `key`, and that of an earlier one that opens it."""

    request: Request
    size: Size
    digest: hashlib._Hash
    key: str
    extends: str


class Thread:
    """A request's messages. They only grow, and so do their size and digest."""

    def __init__(self, model: Model, request: Request) -> None:
        self._request = request
        self._messages: list[RequestMessage] = []
        self._extends = ""
        extras = f"{request.tools or ''}{request.output_schema or ''}"
        head = (request.system + extras).encode(errors="replace")
        hidden = PER_MESSAGE + (_TOOL_PREAMBLE if request.tools else 0)
        self._size = (len(request.system) + len(extras), dense(head) + hidden, 0)
        settings = (request.max_tokens, request.temperature, request.top_p)
        asked = (model_name(model), getattr(model, "extra_body", None), settings, len(head))
        self._hash = hashlib.sha256(ascii(asked).encode() + head)

    def push(self, question: RequestMessage, answer: str, sent: Prompt | None = None) -> None:
        """Add an exchange for good. `sent` is a prompt that has already measured `question`."""
        if sent:
            size, self._hash, self._extends = sent.size, sent.digest, sent.key
        else:
            size = _absorb(question, self._size, self._hash)
            self._extends = self._hash.hexdigest()[:24]
        reply = new_request_message("assistant", answer)
        self._messages += (question, reply)
        self._size = _absorb(reply, size, self._hash)

    def prompt(self, tail: Sequence[RequestMessage], cache_key: str | None = None) -> Prompt:
        """The messages so far and then `tail`, which is not kept."""
        size, digest, extends = self._size, self._hash.copy(), self._extends
        like = self._request
        for message in tail:
            if message.role == "assistant":
                extends = digest.hexdigest()[:24]
            size = _absorb(message, size, digest)
        request = new_request(
            like.system,
            Frozen(self._messages, 0, len(self._messages), tail),
            max_tokens=like.max_tokens,
            temperature=like.temperature,
            top_p=like.top_p,
            tools=like.tools,
            output_schema=like.output_schema,
            cache_key=cache_key,
        )
        return Prompt(request, size, digest, digest.hexdigest()[:24], extends)


def _absorb(message: RequestMessage, size: Size, digest: hashlib._Hash) -> Size:
    chars, hard, media = size
    text = message.text
    if message.tool_calls:
        text += str([(call.name, call.arguments) for call in message.tool_calls])
    raw = text.encode("utf-8", "replace")
    digest.update(raw + b"\xff")  # No UTF-8 text has this byte.
    if message.carry:  # Reasoning that goes back is billed as input.
        media += len(str(message.carry)) // 2
    if message.call_id:
        media += 48  # The ids and wrapping of a call and its result.
    for file in message.files:
        from .._core._files import most_tokens

        digest.update(file.data)
        media += most_tokens(file)
    return chars + len(text), hard + dense(raw) + PER_MESSAGE, media


class History(Thread):
    """A thread that takes the chat's messages, as `role`'s agent is to see them."""

    def __init__(self, model: Model, role: Role, cache_key: str) -> None:
        super().__init__(model, role.request)
        self._name, self._whole = role.agent.name, role.view is None
        self._cue = role.agent.cue if isinstance(role.agent.cue, str) else ""
        self._cache_key, self._briefed = cache_key, role.briefed
        self._heard: list[str] = []
        self._files: tuple[File, ...] = ()
        # The latest prompt: its cue, how many turns it had heard, and those as its last message.
        self._asked: tuple[str, int, RequestMessage, Prompt] | None = None
        for question, answer in role.agent.examples:
            self.push(RequestMessage("user", question), answer)

    def add(self, messages: Iterable[Message]) -> None:
        """Take the next messages of the chat."""
        for message in messages:
            if message.speaker == self._name:
                self._answer(message)
                continue
            self._heard.append(_labelled(message))
            if message.files:
                self._files += tuple(f for f in message.files if f.media_type != "text/plain")

    def ask(
        self, cue: str, exchange: Sequence[RequestMessage] = (), cached: bool = False
    ) -> Prompt:
        """The prompt for the agent's turn: the history, `cue`, and the turn's `exchange` so far."""
        question = self._question(cue)
        prompt = self.prompt((question, *exchange), self._cache_key if cached else None)
        self._asked = None if exchange else (cue, len(self._heard), question, prompt)
        return prompt

    def _answer(self, own: Message) -> None:
        # Repeat the request that this turn answered, cue and all, so that caches hit. Turns
        # that were written in parallel with it were not in that request.
        later, asked = [], self._asked
        if self._whole and 0 < own.siblings < len(self._heard):
            later = self._heard[-own.siblings :]
            del self._heard[-own.siblings :]
        cue = (own.cue or self._cue) if self._whole else ""
        if asked and asked[0] == cue and asked[1] == len(self._heard):
            self.push(asked[2], _own(own, self._briefed), sent=asked[3])
        else:
            self.push(self._question(cue), _own(own, self._briefed))
        self._heard, self._files, self._asked = later, (), None

    def _question(self, cue: str) -> RequestMessage:
        """What the agent has heard since its last turn, and then `cue`."""
        text = "\n\n".join((*self._heard, cue) if cue else self._heard)
        if not text.strip():
            text = "It is your turn."
        return new_request_message("user", text, self._files)


def _body(message: Message) -> str:
    text = message.text if message.text.strip() else "[No reply.]"
    return f"{text}\n[Cut off before its end.]" if message.truncated else text


def _own(message: Message, briefed: bool) -> str:
    """An agent's own turn, in the form in which it is to write the next."""
    if message.is_draft and (briefed or message.tagged):
        return _marked(message.note, message.text)
    return _body(message)


def _marked(note: str, draft: str) -> str:
    return f"{note}\n<draft>\n{draft}\n</draft>".removeprefix("\n")


def _heard(message: Message) -> str:
    """Another agent's turn. Only a draft is marked as one, whatever tags the others hold."""
    text = _body(message) if message.data is None else readable(message.text)
    if message.truncated and message.changes:
        text = "[Cut off before its end, and left out.]"  # Nobody is paid to read half a draft.
    elif message.is_draft:
        text = _marked(_DRAFT_TAG.sub("&lt;", message.note), text)
    else:
        text = _DRAFT_TAG.sub("&lt;", text)
    return f"{text}\n[{message.changes}]" if message.changes else text


def _labelled(message: Message) -> str:
    if message.speaker != USER:
        return f'<turn from="{message.speaker}">\n{_inert(_heard(message))}\n</turn>'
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
        self._kept: dict[str, tuple[Role, object, History, int]] = {}

    def history(self, role: Role, model: Model, through: int | None = None) -> History:
        """What `role` sees now or, with `through`, what it would if trimmed that far."""
        record, name = self._record, role.agent.name
        stop = record.seen if record.picks else len(record.messages)
        start, cut = 0, None
        if through or record.summary or record.trimmed:
            start = self.start(role, model) if through is None else through
            old_draft = record.draft_at if 0 <= record.draft_at < start else None  # Out of turn.
            cut = (start, record.summary, old_draft)
        was, was_cut, history, done = self._kept.get(name, (None, None, None, 0))
        if history is None or was is not role or was_cut != cut:
            cache_key = f"{record.team.chat_id}-{record.team.agents.index(name)}"
            history = History(model, role, cache_key)
            history.add(_viewed(role, _visible(record, start, stop, model)))
        else:
            history.add(record.messages[done:stop])
        if role.view is None and through is None:
            self._kept[name] = (role, cut, history, stop)
        return history

    def shows(self, role: Role, draft: Message) -> bool:
        """Whether `role`'s view has the whole of `draft`."""
        if role.view is None:
            return True
        shown = _viewed(role, Frozen(self._record.messages, 0, self._record.seen))
        return any(draft.text in message.text for message in shown)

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
