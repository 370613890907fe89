"""The one way to a model. Every call is capped, sent, retried and logged here."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .._core._errors import describe
from .._core._events import BLOCKED, Call, Notice
from .._core._model import CutTooSoon, ModelError, Paused, Reply
from .._core._model_info import ModelInfo
from .._core._record import Record
from .._core._tokens import LONGEST_OUTPUT, PACE, smaller_cap
from .._core._usage import Usage
from .._reading._replies import Streamer, spoken
from ._budget import MIN_OUTPUT_TOKENS, Budget
from ._call_spec import CallSpec
from ._controls import Controls
from ._follow_ups import AnswerRoom, continued, with_feedback
from ._prompt import Prompt
from ._replay import ReplayCache
from ._retries import final_failure, refuses_output_cap, retry_delay
from ._sizer import PromptSizer, billed_usage

_MAX_PAUSES = 10  # Of one reply.


class _NeedlessCut(ModelError):
    """A reply was cut off by a cap that the next attempt can do without. The model did not fail."""


class _NoAnswer(ModelError):
    """A reply reached its cap before its first word."""


class _Pause(ModelError):
    """The server has paused a reply, which the next attempt carries on."""

    def __init__(self, reply: Reply, usage: Usage) -> None:
        super().__init__("The server paused the reply.", usage=usage)
        self.reply = reply


@dataclass
class _Attempts:
    """What the attempts at one call have led to so far.

    Attributes:
        step: The remedies of `AnswerRoom` that are applied.
        alone: Take all that parallel calls leave of the budget, rather than a share.
    """

    step: int
    failures: int = 0
    alone: bool = False
    feedback: str = ""
    paused: Reply | None = None
    pauses: int = 0


class ModelCaller:
    """Makes the model calls of one run.

    Attributes:
        under_way: For each call that is out, a subagent's too: a function that gives the log's
            length when the call began, and an estimate of the call so far.
    """

    def __init__(
        self,
        record: Record,
        budget: Budget,
        controls: Controls,
        sizer: PromptSizer,
        replay: ReplayCache,
        outer: ModelCaller | None,
    ) -> None:
        self.record, self.budget, self.controls = record, budget, controls
        self.sizer, self.replay = sizer, replay
        self.under_way: set[Callable[[], tuple[int, Call]]] = outer.under_way if outer else set()
        self._top_record: Record = outer._top_record if outer else record
        self._left_out: set[tuple[str, str]] = outer._left_out if outer else set()
        self._room: AnswerRoom = outer._room if outer else AnswerRoom()

    async def call(self, model: ModelInfo, spec: CallSpec) -> Call:
        """Get an answer and log it.

        Raises:
            Halt: The call does not fit a budget, or the run is cancelled.
            TooLong: The server says that the prompt does not fit.
            ModelFailure: There is no answer, after every retry.
        """
        if call := await self._replayed(model, spec):
            return call
        if model.fallbacks:
            return await self._call_each(model, spec)
        if self.budget.metered:
            await self.sizer.prepare(model)
        tried = _Attempts(self._room.step(model, spec))
        while True:
            await self.controls.gate()
            sent = self._room.apply(spec, tried.step)
            sent = with_feedback(sent, tried.feedback) if tried.feedback else sent
            sent = continued(sent, tried.paused) if tried.paused else sent
            count, cap = await self._limits(model, sent, tried.alone)
            outcome = await self._attempt(model, sent, count, cap)
            if isinstance(outcome, Call):
                return outcome
            wait, plan = self._next_attempt(model, spec, tried, outcome, cap)
            detail = f"{model.name}: {describe(outcome).removesuffix(' Try again.')} {plan}"
            self.record.add(Notice("retry", detail, spec.agent, tried.failures))
            await asyncio.sleep(wait)

    def _next_attempt(
        self, model: ModelInfo, spec: CallSpec, tried: _Attempts, error: Exception, cap: int | None
    ) -> tuple[float, str]:
        """Note in `tried` what `error` calls for. Returns the wait, and the plan in words."""
        wait: float | None = 0.0
        if isinstance(error, _Pause) and tried.pauses < _MAX_PAUSES:
            tried.paused, tried.pauses = error.reply, tried.pauses + 1
            return 0.0, "Carrying it on."
        if isinstance(error, _Pause):
            error = ModelError(f"It paused its reply {_MAX_PAUSES + 1} times. Narrow the task.")
        if isinstance(error, _NoAnswer):
            if remedy := self._room.advance(model, spec, tried.step):
                tried.step += 1
                return 0.0, f"Trying again with {remedy}, as will its later calls."
            error = ModelError(f"{error} Raise max_tokens, or use a model that reasons less.")
        if isinstance(error, _NeedlessCut):
            tried.alone = True
        elif not self._learn_cap(model, error, cap):
            tried.failures += 1
            wait = retry_delay(error, tried.failures, model.max_retries)
        if wait is None:
            raise final_failure(f"{spec.who} model {model.name!r}", error, tried.failures)
        tried.feedback = getattr(error, "feedback", "") or tried.feedback
        return wait, f"Trying again in {wait:.1f} s."

    async def _call_each(self, model: ModelInfo, spec: CallSpec) -> Call:
        """Let a `Fallback` try its models, each with its own retries, price and cap."""
        fallback: Any = model.model
        infos = {id(one.model): one for one in model.fallbacks}
        call: Call = await fallback._route(
            lambda one: self.call(infos[id(one)], spec), self.record.add, spec.agent
        )
        return call

    async def _limits(
        self, model: ModelInfo, spec: CallSpec, alone: bool = False
    ) -> tuple[int, int | None]:
        """The prompt's tokens and the reply's cap. Where nothing needs a cap, none is sent."""
        own_cap, metered = spec.prompt.request.max_tokens, self.budget.metered
        if not (own_cap or metered or self.sizer.knows_output_cap(model)):
            return 0, None
        count = self.sizer.count(model, spec)
        cap = self.sizer.output_cap(model, spec.prompt, count)
        return count, await self.budget.cap(model, count, cap, alone) if metered else cap

    def _learn_cap(self, model: ModelInfo, error: Exception, cap: int | None) -> bool:
        """Whether `error` refuses the output cap, so that a lower one is worth trying."""
        sent = cap or model.max_output_tokens or LONGEST_OUTPUT
        if refuses_output_cap(error, cap) and sent > MIN_OUTPUT_TOKENS:
            self.sizer.note_output_cap(model, smaller_cap(str(error), sent))
            return True
        return False

    async def _attempt(
        self, model: ModelInfo, spec: CallSpec, count: int, cap: int | None
    ) -> Call | Exception:
        """Call the model once. Whatever may have been billed is logged, however it ends."""
        prompt, began = spec.prompt, time.monotonic()
        streamer = Streamer(spec.agent, spec.on_text) if spec.on_text else None
        request = prompt.request
        if streamer or cap != request.max_tokens:
            request = replace(request, max_tokens=cap, on_text=streamer)
        try:
            with self.budget.hold(model, count, cap or 0), self._tracked(model, spec, cap):
                reply = _checked(await model.model.complete(request))
            self._note_left_out(model, spec.agent, reply)
            if reply.truncated:
                self._refuse_unfinished(model, spec, reply, count, cap)
        except BaseException as error:
            said = "".join(streamer.raw) if streamer else ""
            self._log_loss(model, spec, cap, error, said, time.monotonic() - began)
            if not isinstance(error, Exception):
                raise
            return error
        text = spoken(reply.text or "", spec.agent)
        if streamer:
            streamer.close(text)
        call = Call(
            spec.purpose,
            spec.agent,
            model.name,
            billed_usage(model, prompt, cap, reply),
            text,
            truncated=bool(reply.truncated),
            tool_calls=() if reply.truncated else tuple(reply.tool_calls),
            carry=reply.carry if reply.tool_calls else None,
            key=prompt.key,
            size=prompt.size,
            max_tokens=cap,
            server=model.server,
            seconds=time.monotonic() - began,
            temperature=None if "temperature" in reply.left_out else request.temperature,
            response_model=str(reply.response_model or ""),
            response_id=str(reply.response_id or ""),
        )
        return await self._log(model, spec, call)

    def _note_left_out(self, model: ModelInfo, agent: str, reply: Reply) -> None:
        for setting in reply.left_out:
            if (model.name, setting) not in self._left_out:
                self._left_out.add((model.name, setting))
                detail = f"{model.name} does not take {setting} here, so it is left out."
                self.record.add(Notice("left_out", detail, agent))

    @contextmanager
    def _tracked(self, model: ModelInfo, spec: CallSpec, cap: int | None) -> Iterator[None]:
        began, after = time.monotonic(), len(self._top_record.events)

        def so_far() -> tuple[int, Call]:
            written = min(int((time.monotonic() - began) * PACE), cap or LONGEST_OUTPUT)
            usage = billed_usage(model, spec.prompt, cap, Reply(""), written)
            return after, Call(spec.purpose, spec.agent, model.name, usage, max_tokens=cap)

        self.under_way.add(so_far)
        try:
            yield
        finally:
            self.under_way.discard(so_far)

    def _refuse_unfinished(
        self, model: ModelInfo, spec: CallSpec, reply: Reply, count: int, cap: int | None
    ) -> None:
        """Raise if a reply that was cut off calls for another attempt."""
        usage = billed_usage(model, spec.prompt, cap, reply)
        if isinstance(reply, Paused):
            raise _Pause(reply, usage)
        self._refuse_needless_cut(model, spec.prompt, reply, count, cap)
        if not (reply.tool_calls or spoken(reply.text or "", spec.agent)):
            if usage.estimated:  # Reasoning that nobody sees has taken the whole cap.
                usage = billed_usage(model, spec.prompt, cap, reply, cap or 0)
            raise _NoAnswer("It used up its output cap before it began to answer.", usage=usage)

    def _refuse_needless_cut(
        self, model: ModelInfo, prompt: Prompt, reply: Reply, count: int, cap: int | None
    ) -> None:
        usage = billed_usage(model, prompt, cap, reply)
        if isinstance(reply, CutTooSoon):
            why = "A default cap, or one lowered for a rate limit, cut the reply off."
            raise _NeedlessCut(why, usage=usage)
        if not (cap and self.budget.metered and usage.output_tokens >= cap * 0.8):
            return
        longer = cap * 5 // 4  # This attempt and a longer one must both fit.
        allowed = longer <= self.sizer.output_cap(model, prompt, count)
        if allowed and self.budget.affords(model, 2 * count, cap + longer):
            raise _NeedlessCut("Its share of the budget cut the reply off.", usage=usage)

    def _log_loss(
        self,
        model: ModelInfo,
        spec: CallSpec,
        cap: int | None,
        error: BaseException,
        said: str,
        seconds: float,
    ) -> None:
        """Log a call that gave no answer, if it may have been billed."""
        call = Call(
            spec.purpose,
            spec.agent,
            model.name,
            Usage(),
            max_tokens=cap,
            seconds=seconds,
            server=model.server,
            temperature=spec.prompt.request.temperature,
            error=error_type(error),
        )
        if said or getattr(error, "billed", not isinstance(error, Exception)):
            told = error.usage if isinstance(error, ModelError) else None
            unseen = getattr(error, "output_tokens", 0)
            usage = billed_usage(model, spec.prompt, cap, Reply(said, told), unseen)
            self.record.add(replace(call, usage=usage))
        else:
            self.record.tell_unbilled(call)

    async def _log(self, model: ModelInfo, spec: CallSpec, call: Call) -> Call:
        """Log no more of `call` than guards allow. A guard's own answer may quote anything."""
        if spec.guard is None and spec.purpose != "guard":
            return self.record.add(call)
        safe = replace(call, reply=None, tool_calls=(), carry=None)
        try:
            if spec.guard:
                usage = call.usage
                with self.budget.hold(model, usage.input_tokens, usage.output_tokens, False):
                    safe = call = await spec.guard(call)
            elif (call.reply or "").strip(" .").upper() in ("YES", "NO"):
                safe = call
        finally:
            logged = self.record.add(safe)
        return replace(call, seq=logged.seq, time=logged.time)

    async def _replayed(self, model: ModelInfo, spec: CallSpec) -> Call | None:
        if not (found := self.replay.recorded_call(spec.prompt, model)):
            return None
        call, model = found
        await self.controls.gate()
        if not await self._replay_is_valid(model, spec, call):
            return None
        self.replay.use_up(call)
        call = replace(call, agent=spec.agent, replayed=True, parent="", seconds=0.0)
        if spec.on_text and call.reply:
            spec.on_text(call.reply)
        if spec.guard and not call.rewritten:
            return await self._log(model, spec, call)
        return self.record.add(call)

    async def _replay_is_valid(self, model: ModelInfo, spec: CallSpec, call: Call) -> bool:
        """Whether today's budget and guards would have left the recorded reply as it is."""
        if call.truncated and call.max_tokens != spec.prompt.request.max_tokens:
            _, cap = await self._limits(model, spec)
            if call.max_tokens and (cap is None or cap > call.max_tokens):
                return False
        self.budget.admit(call.usage)
        if not call.rewritten:
            return True
        if spec.guard is None:
            return False
        return (call.reply or "").startswith(BLOCKED) or await spec.guard(call) == call


def error_type(error: BaseException) -> str:
    """A word for why a call gave no answer. It quotes nothing, so a trace may have it."""
    if not isinstance(error, Exception):
        return "interrupted"
    if isinstance(error, _Pause | _NeedlessCut | _NoAnswer):
        return "paused" if isinstance(error, _Pause) else "cut_off"
    cause = error.__cause__ or error
    status = getattr(cause, "status_code", None)
    if isinstance(status, int) and status >= 400:
        return str(status)
    if isinstance(error, ModelError) and (cause is error or error.kind == "refused"):
        return error.kind
    return type(cause).__name__


def _checked(reply: object) -> Reply:
    if not isinstance(reply, Reply) or not isinstance(reply.text, str | None):
        raise TypeError(f"complete() returned a {type(reply).__name__}. Return Reply(text).")
    if not isinstance(reply.usage, Usage | None):
        raise TypeError("The reply's usage is no Usage. Give Usage(input_tokens, output_tokens).")
    return reply
