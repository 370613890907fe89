"""The history as one agent's request.

The agent's own turns are `assistant`. Everything between them is one `user` message, with the
other agents' turns in tags, so roles alternate and no wire needs a name field.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._config._plan import Role
from .._core._errors import Failure, describe, name_of
from .._core._events import USER, Message
from .._core._model import File, RequestMessage
from .._core._model_info import ModelInfo
from .._core._record import Record
from .._reading._readable import readable
from ._prompt import Prompt, Thread

_TAG = re.compile(r"<(?=\s{0,8}/?\s{0,8}turn\b)", re.I)
_DRAFT_TAG = re.compile(r"<(?=/?draft\b)", re.I)


class AgentThread(Thread):
    """A thread that takes the chat's messages, as `role`'s agent is to see them."""

    def __init__(self, model: ModelInfo, role: Role, cache_key: str) -> None:
        super().__init__(model, role.request)
        self._name, self._whole = role.agent.name, role.view is None
        self._cue = role.agent.cue if isinstance(role.agent.cue, str) else ""
        self._cache_key, self._briefed = cache_key, role.briefed
        self._heard: list[str] = []
        self._files: tuple[File, ...] = ()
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
        return self.prompt((self._question(cue), *exchange), self._cache_key if cached else None)

    def _answer(self, own: Message) -> None:
        # Repeat the request that this turn answered, cue and all, so that caches hit. Turns
        # that were written in parallel with it were not in that request.
        later = []
        if self._whole and 0 < own.siblings < len(self._heard):
            later = self._heard[-own.siblings :]
            del self._heard[-own.siblings :]
        cue = (own.cue or self._cue) if self._whole else ""
        self.push(self._question(cue), _own(own, self._briefed))
        self._heard, self._files = later, ()

    def _question(self, cue: str) -> RequestMessage:
        """What the agent has heard since its last turn, and then `cue`."""
        text = "\n\n".join((*self._heard, cue) if cue else self._heard)
        if not text.strip():
            text = "It is your turn."
        return RequestMessage("user", text, self._files)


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
        self._kept: dict[str, tuple[Role, object, AgentThread, int]] = {}

    def history(self, role: Role, model: ModelInfo, through: int | None = None) -> AgentThread:
        """What `role` sees now or, with `through`, what it would if trimmed that far."""
        record, name = self._record, role.agent.name
        stop = record.step.seen if record.step.picks else len(record.history.messages)
        start, cut = 0, None
        if through or record.history.summary or record.history.trimmed:
            start = self.start(role, model) if through is None else through
            old_draft = (
                record.document.draft_at if 0 <= record.document.draft_at < start else None
            )  # Out of turn.
            cut = (start, record.history.summary, old_draft)
        was, was_cut, history, done = self._kept.get(name, (None, None, None, 0))
        if history is None or was is not role or was_cut != cut:
            cache_key = f"{record.team.chat_id}-{record.team.agents.index(name)}"
            history = AgentThread(model, role, cache_key)
            history.add(_viewed(role, _visible(record, start, stop, model)))
        else:
            history.add(record.history.messages[done:stop])
        if role.view is None and through is None:
            self._kept[name] = (role, cut, history, stop)
        return history

    def shows(self, role: Role, draft: Message) -> bool:
        """Whether `role`'s view has the whole of `draft`."""
        if role.view is None:
            return True
        shown = _viewed(role, self._record.history.messages[: self._record.step.seen])
        return any(draft.text in message.text for message in shown)

    def start(self, role: Role, model: ModelInfo) -> int:
        """The first message that `role` still sees in full."""
        record = self._record
        start = record.history.summary.through if record.history.summary else 0
        if record.history.trimmed:
            return max(start, record.history.trimmed.get((role.agent.name, model.name), 0))
        return start


def _visible(record: Record, start: int, stop: int, model: ModelInfo) -> Sequence[Message]:
    """The history from `start`, after what is never dropped: the user's words and the draft."""
    if not start:
        return record.history.messages[:stop]
    asides = [at for at in record.history.from_user if at < start]
    answered = record.document.draft_at if record.document.draft else start
    shown = [record.history.messages[at] for at in asides if at < answered]
    if record.history.summary:
        text = summary_for(model, record.history.summary.text)
        shown.append(Message(USER, f"Summary of the chat so far:\n{text}"))
    covered = record.history.summary.through if record.history.summary else 0
    kept = sum(
        covered <= at < start for at in (*record.history.from_user, record.document.draft_at)
    )
    if start - covered > kept:
        shown.append(Message(USER, "[Earlier turns are left out, to fit the context window.]"))
    if record.document.draft and record.document.draft_at < start:
        shown.append(replace(record.document.draft, siblings=0, cue=""))
    shown += [record.history.messages[at] for at in asides if at > answered]
    return shown + record.history.messages[start:stop]


def summary_for(model: ModelInfo, text: str) -> str:
    """A summary is never left out, so it may take only about a quarter of `model`'s window."""
    most = model.context_size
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
