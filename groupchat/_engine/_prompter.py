"""The history as one agent's request.

The agent's own turns are `assistant`. Everything between them is one `user` message, with the
other agents' turns in tags, so roles alternate and no wire needs a name field.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._config._plan import Role
from .._core._errors import Failure, describe, name_of
from .._core._events import USER, Message
from .._core._model import File, RequestMessage
from .._core._model_info import ModelInfo
from .._core._record import Record
from .._core._versions import Point
from .._reading._words import count_words
from ._prompt import Prompt, Thread
from ._reminders import EDITS_FROM, reminder_for
from ._turn_text import current_draft, heard_turn, own_turn


class AgentThread(Thread):
    """A thread that takes the chat's messages, as `role`'s agent is to see them.

    Without `with_drafts`, versions are only announced, and the caller adds the current one.
    """

    def __init__(self, model: ModelInfo, role: Role, with_drafts: bool) -> None:
        super().__init__(model, role.request)
        self._role, self._with_drafts = role, with_drafts
        self.shown: list[Message] = []
        self._heard: list[str] = []
        self._files: tuple[File, ...] = ()
        for question, answer in role.agent.examples:
            self.push(RequestMessage("user", question), answer)

    def add(self, messages: Iterable[Message]) -> None:
        """Take the next messages of the chat."""
        for message in messages:
            self.shown.append(message)
            # As the agent's own words, a mere announcement would teach it to send one.
            is_announced = message.is_draft and not self._with_drafts
            if message.speaker == self._role.agent.name and not is_announced:
                self._answer(message)
                continue
            self._heard.append(heard_turn(message, self._with_drafts))
            self._files += tuple(f for f in message.files if f.media_type != "text/plain")

    def question(self, *ending: str) -> RequestMessage:
        """What the agent has heard since its last turn, and then `ending`."""
        text = "\n\n".join((*self._heard, *filter(None, ending)))
        return RequestMessage("user", text if text.strip() else "It is your turn.", self._files)

    def _answer(self, own: Message) -> None:
        # Repeat the request that this turn answered, cue and all, so that caches hit. Turns
        # that were written in parallel with it were not in that request.
        later, ending, cue = [], [], self._role.agent.cue
        if self._role.view is None:
            if 0 < own.siblings < len(self._heard):
                later = self._heard[-own.siblings :]
                del self._heard[-own.siblings :]
            if self._with_drafts:
                ending = [own.reminder, own.cue or (cue if isinstance(cue, str) else "")]
        self.push(self.question(*ending), own_turn(own, self._role.briefed))
        self._heard, self._files = later, ()


class Prompter:
    """Builds each agent's requests. Under the default view, its history is only ever extended.

    In a short chat, each request extends the agent's last. Once a version is long, the history
    holds no version at all, and the current one follows it. So caches still hit on the history.
    """

    def __init__(self, record: Record) -> None:
        self._record = record
        self._threads: dict[str, tuple[Role, object, AgentThread, int]] = {}
        self._versions_measured = 0
        self._has_long_version = False

    def prompt(
        self,
        role: Role,
        model: ModelInfo,
        cue: str,
        exchange: Sequence[RequestMessage] = (),
        cached: bool = False,
        through: int | None = None,
    ) -> Prompt:
        """The request for `role`'s turn; with `through`, as it would be if trimmed that far."""
        record, name = self._record, role.agent.name
        start = self.start(role, model) if through is None else through
        draft_is_last = role.view is None and self.has_long_version()
        draft = record.document_as_read().draft if draft_is_last else None
        thread = self._thread(role, model, start, not draft, keep=through is None)
        reminder = self._reminder(role, start, thread.shown)
        ending = (current_draft(draft, name) if draft else "", reminder, cue)
        cache_key = f"{record.team.chat_id}-{record.team.agents.index(name)}" if cached else None
        prompt = thread.prompt((thread.question(*ending), *exchange), cache_key)
        if draft and not role.tools:  # A turn with tool calls does repeat the whole request.
            prompt.request = replace(
                prompt.request, messages=self._with_cache_marks(role, prompt, exchange)
            )
        return prompt

    def reminder(self, role: Role, model: ModelInfo) -> str:
        """What later requests must repeat of the lines before `role`'s cue."""
        if role.view or not self._record.document_as_read().open_points or self.has_long_version():
            return ""
        return self._reminder(role, self.start(role, model))

    def shows(self, role: Role, draft: Message) -> bool:
        """Whether `role`'s view has the whole of `draft`."""
        if role.view is None:
            return True
        shown = _viewed(role, self._record.history.messages[: self._record.step.seen])
        return any(draft.text in message.text for message in shown)

    def start(self, role: Role, model: ModelInfo) -> int:
        """The first message that `role` still sees in full."""
        history = self._record.history
        trimmed = history.trimmed.get((role.agent.name, model.name), 0)
        return max(history.summary.through if history.summary else 0, trimmed)

    def _with_cache_marks(
        self, role: Role, prompt: Prompt, exchange: Sequence[RequestMessage]
    ) -> list[RequestMessage]:
        """Mark what later requests repeat: the task, and the history to the agent's last turn."""
        messages = list(prompt.request.messages)
        first, last = 2 * len(role.agent.examples), len(messages) - len(exchange) - 2
        task = heard_turn(self._record.history.messages[0])
        if messages[first].text.startswith(task):
            messages[first] = replace(messages[first], cache_at=len(task))
        if last > first:
            messages[last] = replace(messages[last], cache_at=len(messages[last].text))
        return messages

    def _reminder(self, role: Role, start: int, shown: Sequence[Message] = ()) -> str:
        def in_view(point: Point) -> bool:
            if role.view is None:
                return not start
            return any(m.speaker == point.author and point.text in m.text for m in shown)

        return reminder_for(role, self._record, self.has_long_version(), in_view)

    def has_long_version(self) -> bool:
        """Whether any version that the present speakers know of is long."""
        versions = self._record.document_as_read().versions
        while not self._has_long_version and self._versions_measured < len(versions):
            text = versions[self._versions_measured].text
            self._has_long_version = count_words(text) >= EDITS_FROM
            self._versions_measured += 1
        return self._has_long_version

    def _thread(
        self, role: Role, model: ModelInfo, start: int, with_drafts: bool, keep: bool
    ) -> AgentThread:
        record, name, draft_at = self._record, role.agent.name, self._record.document.draft_at
        stop = record.step.seen if record.step.picks else len(record.history.messages)
        # A draft from before `start` is shown out of turn, until the next replaces it.
        layout = (start, record.history.summary, draft_at if draft_at < start else -1, with_drafts)
        old_role, old_layout, thread, done = self._threads.get(name, (None, None, None, 0))
        if thread and old_role is role and old_layout == layout:
            thread.add(record.history.messages[done:stop])
            keep = True
        else:
            thread = AgentThread(model, role, with_drafts)
            thread.add(_viewed(role, _visible(record, start, stop, model)))
        if keep and role.view is None:
            self._threads[name] = (role, layout, thread, stop)
        return thread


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
        shown.append(replace(record.document.draft, siblings=0, cue="", reminder=""))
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
