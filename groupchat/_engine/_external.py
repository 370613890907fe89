"""The turn of a participant that no model of the chat's plays."""

from __future__ import annotations

import hashlib
import time
from dataclasses import replace

from .._config._external import Check, External, Turn
from .._config._plan import Role
from .._core._blocking import off_loop
from .._core._errors import Failure, ModelFailure, describe
from .._core._events import Call, Halt
from .._core._model import ModelError, Reply
from .._core._usage import Usage
from .._reading._replies import spoken
from ._budget import MIN_OUTPUT_TOKENS
from ._call_spec import CallSpec
from ._exchange import Exchange
from ._reply_guard import reply_guard
from ._run import Run
from ._sizer import billed_usage


class ExternalExchange(Exchange):
    """An exchange whose answers come from the agent's function. They are logged as calls."""

    def __init__(self, run: Run, role: Role, prompt_end: str, agent: External) -> None:
        super().__init__(run, role, prompt_end)
        self._agent = agent

    async def _next_call(self, stream: bool, may_call: bool) -> Call:
        return await super()._next_call(False, may_call)

    async def _send(self, stream: bool, may_call: bool) -> Call:
        run, role, model, agent = self.run, self.role, self._model, self._agent
        prompt = run.prompter.prompt(role, model, self._prompt_end, self._messages)
        key = hashlib.sha256(f"{prompt.key}{agent._digest}".encode()).hexdigest()[:24]
        guard = reply_guard(run, role, self.document) if role.guards else None
        spec = CallSpec(replace(prompt, key=key), "turn", self.name, guard=guard)
        if call := await run.caller._replayed(model, spec):
            return call
        await run.controls.gate()
        if agent.llm and run.budget.metered:  # It cannot be capped, but need not begin.
            await run.budget.cap(model, run.sizer.count(model, spec), MIN_OUTPUT_TOKENS)
        began = time.monotonic()
        reply = await self._respond(spec)
        call = Call(
            "turn",
            self.name,
            model.name,
            self._usage(spec, reply),
            spoken(reply.text, self.name) if agent.llm else reply.text,
            truncated=reply.truncated,
            key=key,
            seconds=time.monotonic() - began,
        )
        return await run.caller._log(model, spec, call)

    async def _respond(self, spec: CallSpec) -> Reply:
        turn = Turn(spec.prompt.request, self.run.state("termination"))
        try:
            reply = await off_loop(self._agent.respond)(turn)
        except (Halt, Failure):
            raise
        except Exception as error:
            if isinstance(error, ModelError) and error.usage:
                paid = self._usage(spec, Reply("", error.usage))
                self.run.record.add(Call("turn", self.name, self._model.name, paid))
            # `on_error` may skip an agent's turn, but a check that is broken is a bug to fix.
            kind = Failure if isinstance(self._agent, Check) else ModelFailure
            raise kind(f"{self.name} raised {describe(error).removesuffix('.')}.") from error
        reply = Reply(reply) if isinstance(reply, str) else reply
        is_reply = isinstance(reply, Reply) and isinstance(reply.text, str)
        if not (is_reply and isinstance(reply.usage, Usage | None)):
            raise Failure(
                f"{self.name} returned a {type(reply).__name__}. Return a string, or "
                "Reply(text, Usage(input_tokens, output_tokens))."
            )
        return reply

    def _usage(self, spec: CallSpec, reply: Reply) -> Usage:
        if reply.usage is None and not self._agent.llm:
            return Usage(cost=0.0)
        if reply.usage is not None and reply.usage.cost is not None:
            return reply.usage
        return billed_usage(self._model, spec.prompt, None, reply)
