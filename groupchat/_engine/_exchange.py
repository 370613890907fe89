"""The model calls of one turn.

A turn can be taken again after a crash or a wait. What it had already paid for or been told is in
the log, and is used instead of asking again.
"""

from __future__ import annotations

from dataclasses import replace

from .._config._briefs import DOUBTS
from .._config._plan import Role
from .._core._document import Document
from .._core._errors import TooLong
from .._core._events import Call, Message, Notice
from .._core._model import RequestMessage
from .._reading._drafts import Reading
from .._reading._edits import read_drafter
from .._reading._messages import TurnResult, situation_of
from ._call_spec import CallSpec
from ._reply_guard import reply_guard
from ._run import Run
from ._window import make_room, minimal_prompt


class Exchange:
    """What passes between the chat and one agent's model within a turn."""

    def __init__(self, run: Run, role: Role, prompt_end: str) -> None:
        self.run, self.role, self.name = run, role, role.agent.name
        self.document = run.record.step.document  # What the reply is about.
        self.tried: str | None = None  # The version that a drafter has sent with its tool calls.
        self.streamed = ""  # The reply that readers of the stream have had.
        self._model, self._prompt_end = run.models.of(role.agent), prompt_end
        self._messages: list[RequestMessage] = []  # Tool calls, their results, and questions.
        self._recorded = run.replay.interrupted_turn(self.name)
        self._tool_rounds = 0
        self._before_trying: list[Document] = []

    @property
    def reminder(self) -> str:
        """The open points as the prompt has them. Making it fit the window may change them."""
        return self.run.prompter.reminder(self.role, self._model)

    @property
    def is_catching_up(self) -> bool:
        """Whether the next answer is already in the log."""
        return bool(self._recorded)

    async def answer(self, said: TurnResult) -> None:
        """Fill in `said` with the model's answer in words, running the tools that it calls."""
        agent = self.role.agent
        stream = (
            bool(self.run.deltas.listeners) and not self.role.guards and agent.output_type is None
        )
        while True:
            may_call = self._tool_rounds < agent.max_tool_rounds
            call = await self._next_call(stream, may_call)
            said.text, said.truncated = call.reply or "", call.truncated
            if not call.tool_calls:
                return
            if not may_call:
                detail = f"{self.name} still called tools after {self._tool_rounds} rounds."
                self.notice("tool_rounds", f"{detail} None was run.")
                said.ended_by_tool = True
                return
            from ._tools._calls import run_tools

            self._tool_rounds += 1
            tried, fault = self._version_in(call.reply or "")
            done = await run_tools(self.run, self.role, call, len(self._messages), tried)
            *messages, last = done.messages
            self._messages += [*messages, replace(last, text=last.text + fault)]
            said.tool_calls += done.succeeded
            if done.ended_with is not None:
                said.ended_by_tool, said.remark = True, not said.text
                said.text = said.text or done.ended_with
                return
            self._keep(tried)

    def _version_in(self, reply: str) -> tuple[str | None, str]:
        """The version that a drafter is trying, and what it is told if `reply` botches one."""
        if not (self.role.drafts and reply) or self.role.agent.output_type:
            return self.tried, ""
        reading = self.repeat_in(reply) or self._read(reply, self.document)
        if reading.tagged and reading.doubt:
            detail = reading.detail or DOUBTS[reading.doubt][0]
            self.notice("unclear", f"{self.name}'s new version could not be used ({detail}).")
            return self.tried, f"\n[Your new version could not be used ({detail}). Send it again.]"
        return reading.document if reading.tagged and reading.is_draft else self.tried, ""

    def repeat_in(self, reply: str) -> Reading | None:
        """`reply` as read, if it sends the version that was tried again, as the same edits may."""
        if self.tried is None:
            return None
        readings = (self._read(reply, document) for document in self._before_trying)
        return next((one for one in readings if one.is_draft and one.document == self.tried), None)

    def _read(self, reply: str, about: Document) -> Reading:
        record, verdicts = self.run.record, self.run.chat.verdicts
        return read_drafter(reply, situation_of(record, verdicts, self.name, document=about))

    def _keep(self, tried: str | None) -> None:
        """Read what the drafter says from now on against the version that it has tried."""
        if tried is not None and tried != self.tried:
            record, self.tried = self.run.record, tried
            self._before_trying.append(self.document)
            version = Message(self.name, tried, is_draft=True, tagged=True)
            self.document = self.document.after(version, record.history, record.team)

    def tell(self, reply: str, message: str) -> None:
        """Answer the model's `reply` with a `message`, which the next call carries."""
        self._messages.append(RequestMessage("assistant", reply or "[No reply.]"))
        self._messages.append(RequestMessage("user", message))

    async def ask(self, reply: str, question: str) -> Call:
        """Put a `question` about the model's `reply`, with no tools on offer and no streaming."""
        self.tell(reply, question)
        return await self._next_call(stream=False, may_call=not self.role.tools)

    def notice(self, kind: str, detail: str) -> None:
        """Log a notice about this turn, unless that was done before an interruption."""
        self.run.record.add_notice(Notice(kind, detail, self.name))

    async def _next_call(self, stream: bool, may_call: bool) -> Call:
        if self._recorded:
            return self._recorded.popleft()
        try:
            call = await self._send(stream, may_call)
        finally:
            self.run.deltas.end(self.name)
        if stream:
            self.streamed = call.reply or ""
        return call

    async def _send(self, stream: bool, may_call: bool) -> Call:
        """One call, with a prompt that fits the model's window."""
        run, role, model = self.run, self.role, self._model
        cached, name, deltas = _worth_caching(run, role), self.name, run.deltas
        guard = reply_guard(run, role, self.document) if role.guards else None

        def on_text(text: str) -> None:
            deltas.send(name, text)

        def build(through: int | None) -> CallSpec:
            prompt = run.prompter.prompt(
                role, model, self._prompt_end, self._messages, cached, through
            )
            if not may_call:
                prompt.request = replace(prompt.request, tools_allowed=False)
            return CallSpec(prompt, "turn", self.name, on_text if stream else None, guard)

        refusal: TooLong | None = None
        while True:
            spec, last_resort = build(None), False
            if not run.sizer.fits(model, spec):
                if await make_room(run, role, model, build, self._messages):
                    continue
                spec, last_resort = minimal_prompt(run, role, model, build, refusal), True
            try:
                return await run.caller.call(model, spec)
            except TooLong as error:
                run.sizer.note_too_long(model, spec)
                run.record.add(Notice("retry", f"{error} Making the prompt shorter.", self.name))
                if last_resort or spec.prompt.key == build(run.record.step.seen).prompt.key:
                    refusal = error  # With every turn left out, it would be the same prompt.


def _worth_caching(run: Run, role: Role) -> bool:
    """Writing to a prompt cache costs extra, so it is asked for only where it may be read."""
    if role.tools:
        return True
    if role.view is not None or role.agent.memory is not None:
        return False  # A request does not extend the last.
    if role.agent.name in run.record.scope.spoken:
        return True
    return not run.stage().once and run.budget.turns > len(run.stage().agents)
