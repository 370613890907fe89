"""The one door to models. Every call is budgeted, retried and recorded here."""

from __future__ import annotations

import asyncio
import random
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from types import NoneType
from typing import TYPE_CHECKING

from .._address import address_of, server_of
from ._budget import USEFUL
from .._core._errors import ModelError, ModelFailure, TooLong, describe
from .._core._events import BLOCKED, Call, Event, Nested, Notice, Purpose, Recall, new_call
from .._core._model import CutTooSoon, Model, Reply, Request
from ._prompter import Prompt, model_name
from .._reading._replies import Streamer, spoken
from .._core._tokens import LONGEST_OUTPUT, PACE, bound, exact, guess, load_tokenizer, measure, smaller_cap
from .._core._usage import Usage

if TYPE_CHECKING:
    from ._loop import Run
    from .._core._record import Record

LONGEST_WAIT = 60.0  # A server that asks for more than this is not waited for.


@dataclass(slots=True)
class Errand:
    """A prompt, and on whose behalf it is sent.

    Attributes:
        vet: Rewrites the call before it is logged, so that guarded text never is.
    """

    prompt: Prompt
    purpose: Purpose
    agent: str = ""
    stream: bool = False
    vet: Callable[[Call], Awaitable[Call]] | None = None

    @property
    def who(self) -> str:
        """Whose model it is, for messages."""
        return f"{self.agent}'s" if self.agent else f"The {self.purpose}"


class _AskAgain(ModelError):
    """An attempt that was billed, but that is no failure of the model's."""


class Door:
    """The model calls of one run."""

    def __init__(self, run: Run, replay: Iterable[Event] = ()) -> None:
        self._run, self._record, self._budget = run, run.record, run.budget
        self._caps: dict[int, int] = {}  # By a model's id: the output cap that it has asked for.
        self._sizes: dict[str, int] = {}  # By its name: the tokens of a prompt that it takes.
        self.replays: dict[str, deque[Call]] = run.outer.door.replays if run.outer else {}
        self.recalls: dict[str, deque[Recall]] = run.outer.door.recalls if run.outer else {}
        # Each gives the log's length when a call began, and an estimate of that call so far.
        self.under_way: set[Callable[[], tuple[int, Call]]] = set()
        self._root: Record = self._record
        if run.outer:
            self.under_way, self._root = run.outer.door.under_way, run.outer.door._root
        for event in replay:
            while isinstance(event, Nested):
                event = event.event
            if isinstance(event, Call) and event.reply is not None:
                self.replays.setdefault(event.key, deque()).append(event)
            elif isinstance(event, Recall):
                self.recalls.setdefault(event.key, deque()).append(event)

    async def call(self, model: Model, errand: Errand) -> Call:
        """Get an answer and log it.

        Raises:
            Halt: The call does not fit a budget, or the run is cancelled.
            TooLong: The server says that the prompt does not fit.
            ModelFailure: There is no answer, after every retry.
        """
        if self.replays and (call := await self._replayed(model, errand)):
            return call
        if route := getattr(model, "_route", None):  # A model that is made of several.
            routed: Call = await route(
                partial(self.call, errand=errand), self._record.add, errand.agent
            )
            return routed
        name, failures, alone = model_name(model), 0, False
        if self._budget.metered and name not in self._record.billed:
            await load_tokenizer(name, address_of(model))
        while True:
            await self._run.gate()
            cap, count = errand.prompt.request.max_tokens, 0
            if cap or self._budget.metered or id(model) in self._caps:
                count = self._count(model, errand)
                cap = self._wanted(model, errand.prompt, count)
                cap = (
                    await self._budget.cap(model, count, cap, alone)
                    if self._budget.metered
                    else cap
                )
            outcome = await self._attempt(model, name, errand, count, cap)
            if isinstance(outcome, Call):
                return outcome
            sent = cap or getattr(model, "max_output_tokens", None) or LONGEST_OUTPUT
            if _refuses_cap(outcome, cap) and sent > USEFUL:
                self._caps[id(model)], wait = smaller_cap(str(outcome), sent), 0.0
            elif isinstance(outcome, _AskAgain):
                wait, alone = 0.0, True
            else:
                failures += 1
                wait = _patience(model, errand, outcome, failures)
            why = describe(outcome).removesuffix(" Try again.")
            detail = f"{name}: {why} Trying again in {wait:.1f} s."
            self._record.add(Notice("retry", detail, errand.agent, failures))
            await asyncio.sleep(wait)

    def _count(self, model: Model, errand: Errand) -> int:
        """The most tokens that the prompt is likely to be billed as."""
        prompt, billed, name = errand.prompt, self._record.billed, model_name(model)
        last = billed.get((name, errand.purpose, errand.agent)) or billed.get(name)
        if last is None:
            request = prompt.request
            extras = f"{request.tools or ''}{request.output_schema or ''}"
            said = (f"{m.text}{m.tool_calls or ''}{m.carry or ''}" for m in request.messages)
            if (known := exact(name, chain((request.system, extras), said))) is not None:
                wrapping = 8 * len(request.messages) + (64 if extras else 24)
                return int(known * 1.1) + wrapping + prompt.size[2]
        return bound(prompt.size, last, last is not None and last.key == prompt.extends)

    def allowed(self, model: Model, max_tokens: int | None) -> int | None:
        """The tokens that a prompt may take and still leave room for the reply, if known."""
        learnt = self._sizes.get(model_name(model)) if self._sizes else None
        if not (window := getattr(model, "context_size", None)):
            return learnt
        most = int(
            window - (min(max_tokens, window // 2) if max_tokens else min(4096, window // 4))
        )
        return min(most, learnt or most)

    def fits(self, model: Model, errand: Errand, share: float = 1.0) -> bool:
        """Whether the prompt takes at most `share` of what is allowed."""
        most, size = self.allowed(model, errand.prompt.request.max_tokens), errand.prompt.size
        if most is None or sum(size) + 64 <= most * share:  # No token is shorter than a byte.
            return True
        return self._count(model, errand) <= most * share

    def note_too_long(self, model: Model, errand: Errand) -> None:
        """The server says that this prompt is too long: stay well below it from now on."""
        self._sizes[model_name(model)] = max(1, int(self._count(model, errand) * 0.75))

    def _wanted(self, model: Model, prompt: Prompt, count: int) -> int:
        """The largest cap that is not known to be more than the model takes."""
        own = prompt.request.max_tokens or getattr(model, "max_output_tokens", None)
        wanted = own or LONGEST_OUTPUT
        if window := getattr(model, "context_size", None):
            room = window - count if window - count >= USEFUL else window - guess(prompt.size)
            wanted = min(wanted, max(room, USEFUL))
        return min(wanted, self._caps.get(id(model), wanted))

    async def _attempt(
        self, model: Model, name: str, errand: Errand, count: int, cap: int | None
    ) -> Call | Exception:
        """Call the model once. Whatever may have been billed is logged, however it ends."""
        prompt, budget, began = errand.prompt, self._budget, time.monotonic()
        request, streamer = prompt.request, None
        if errand.stream:
            streamer = self._streamer(errand.agent)
        if streamer or cap != request.max_tokens:
            request = replace(request, max_tokens=cap, on_text=streamer)
        after = len(self._root.events)

        def so_far() -> tuple[int, Call]:
            written = min(int((time.monotonic() - began) * PACE), cap or LONGEST_OUTPUT)
            usage = _usage(model, prompt, request, Reply(""), written)
            return after, Call(errand.purpose, errand.agent, name, usage, max_tokens=cap)

        self.under_way.add(so_far)
        try:
            with budget.hold(model, count, cap or 0):
                reply = _checked(await model.complete(request))
            if reply.truncated:
                self._ask_again_if_it_pays(model, prompt, reply, count, cap)
        except BaseException as error:
            said = "".join(streamer.raw) if streamer else ""
            if said or getattr(error, "billed", not isinstance(error, Exception)):
                told = error.usage if isinstance(error, ModelError) else None
                unseen = getattr(error, "output_tokens", 0)
                usage = _usage(model, prompt, request, Reply(said, told), unseen)
                self._record.add(Call(errand.purpose, errand.agent, name, usage, max_tokens=cap))
            if not isinstance(error, Exception):
                raise
            return error
        finally:
            self.under_way.discard(so_far)
        text = spoken(reply.text or "", errand.agent)
        if streamer:
            streamer.close(text)
        call = new_call(
            errand.purpose,
            errand.agent,
            name,
            _usage(model, prompt, request, reply),
            text,
            truncated=bool(reply.truncated),
            tool_calls=() if reply.truncated else tuple(reply.tool_calls),
            carry=reply.carry if reply.tool_calls else None,
            key=prompt.key,
            size=prompt.size,
            max_tokens=cap,
            server=server_of(model),
            seconds=time.monotonic() - began,
            seq=len(self._record.events),
            time=time.time(),
        )
        if errand.vet is None and errand.purpose != "guard":
            return self._record.append(call)
        return await self._vetted(model, errand, call)

    def _ask_again_if_it_pays(
        self, model: Model, prompt: Prompt, reply: Reply, count: int, cap: int | None
    ) -> None:
        """Refuse a reply that was cut off by a cap that the next attempt can do without."""
        usage = _usage(model, prompt, replace(prompt.request, max_tokens=cap), reply)
        if isinstance(reply, CutTooSoon):
            raise _AskAgain(
                "A default cap, or one lowered for a rate limit, cut the reply off.", usage=usage
            )
        if not (cap and self._budget.metered and usage.output_tokens >= cap * 0.8):
            return
        longer = cap * 5 // 4  # This attempt and a longer one must both fit.
        if longer <= self._wanted(model, prompt, count) and self._budget.affords(
            model, 2 * count, cap + longer
        ):
            raise _AskAgain("Its share of the budget cut the reply off.", usage=usage)

    def _streamer(self, agent: str) -> Streamer:
        delta = self._run.delta  # In a lambda, so that a deep copy of a request leaves the run out.
        return Streamer(agent, lambda text: delta(agent, text))

    async def _vetted(self, model: Model, errand: Errand, call: Call) -> Call:
        """Log no more of `call` than guards allow. A guard's own answer may quote anything."""
        safe = replace(call, reply=None, tool_calls=(), carry=None)
        try:
            if errand.vet:
                usage = call.usage
                with self._budget.hold(model, usage.input_tokens, usage.output_tokens, False):
                    safe = call = await errand.vet(call)
            elif (call.reply or "").strip(" .").upper() in ("YES", "NO"):
                safe = call
        finally:
            logged = self._record.add(safe)
        return replace(call, seq=logged.seq, time=logged.time)

    async def _replayed(self, model: Model, errand: Errand) -> Call | None:
        queue = self.replays.get(errand.prompt.key, deque())
        found = ((one, source) for one in queue if (source := _source(one, model)) is not None)
        if (first := next(found, None)) is None:
            return None
        call, model = first
        await self._run.gate()
        if call.truncated and call.max_tokens != errand.prompt.request.max_tokens:
            # A budget cut it short. That stands only if the budget is still as tight.
            count = self._count(model, errand)
            cap = self._wanted(model, errand.prompt, count)
            cap = await self._budget.cap(model, count, cap)
            if call.max_tokens and cap > call.max_tokens:
                return None
        self._budget.admit(call.usage)
        if call.rewritten and not await _stands(call, errand):
            return None
        if call in queue:  # A parallel turn with the same prompt may have taken it.
            queue.remove(call)
        call = replace(call, agent=errand.agent, replayed=True, parent="", seconds=0.0)
        if errand.stream and call.reply:
            self._run.delta(errand.agent, call.reply)
        if errand.vet and not call.rewritten:
            return await self._vetted(model, errand, call)
        return self._record.add(call)


def _source(call: Call, model: Model) -> Model | None:
    """`model`, or the one of its fallbacks, if it may have given the recorded answer."""
    members: Iterable[Model] = vars(model)["models"] if hasattr(model, "_route") else (model,)
    # A recording that names no server is taken on the word of whoever passed it as `replay=`.
    same = (one for one in members if call.server in ("", server_of(one)))
    return next((one for one in same if model_name(one) == call.model), None)


def _refuses_cap(error: Exception, cap: int | None) -> bool:
    if isinstance(error, ModelError):
        return error.kind == "output_cap"
    # A user's own model may let its SDK's refusal through.
    return (cap or 0) > 4096 and bool(re.search(r"(?i)max_?(\w+_?)?tokens", str(error)[:2000]))


async def _stands(call: Call, errand: Errand) -> bool:
    """Whether a reply that guards rewrote is what today's guards would leave as it is."""
    if errand.vet is None:
        return False
    return (call.reply or "").startswith(BLOCKED) or await errand.vet(call) == call


def _patience(model: Model, errand: Errand, error: Exception, failures: int) -> float:
    """The retry policy: how long to wait after `error`, unless it raises instead."""
    what = f"{errand.who} model {model_name(model)!r} failed"
    kind, asked, cause = "fatal", None, error
    if isinstance(error, ModelError):
        kind, asked, cause = error.kind, error.retry_after, error.__cause__ or error  # type: ignore[assignment]
    if kind == "transient" and failures <= getattr(model, "max_retries", 2):
        if asked is None:
            return min(8.0, 0.5 * 2.0 ** min(failures - 1, 4)) * random.uniform(0.75, 1)
        if asked <= LONGEST_WAIT:
            return max(0.0, asked)
        what += f" and asked for a wait of {asked:.0f} s, more than {LONGEST_WAIT:.0f}"
    elif failures > 1:
        what += f" {failures} times"
    failure = (TooLong if kind == "context" else ModelFailure)(f"{what}: {describe(error)}")
    failure.refused = kind == "refused"
    raise failure from cause


def _checked(reply: object) -> Reply:
    if not isinstance(reply, Reply) or not isinstance(reply.text, (str, NoneType)):
        raise TypeError(f"complete() returned a {type(reply).__name__}. Return Reply(text).")
    if not isinstance(reply.usage, (Usage, NoneType)):
        raise TypeError("The reply's usage is no Usage. Give Usage(input_tokens, output_tokens).")
    return reply


def _usage(model: Model, prompt: Prompt, request: Request, reply: Reply, unseen: int = 0) -> Usage:
    """What was billed, with its price. What a server left out is estimated, never zero."""
    usage = reply.usage
    if usage is None or not (usage.input_tokens or usage.output_tokens):
        size = measure(f"{reply.text or ''}{reply.tool_calls or ''}")
        said, cap = guess(size), request.max_tokens
        if cap and size[0] <= cap * 6:  # It seems to have obeyed the cap.
            said = min(said, cap)
        usage = Usage(max(1, guess(prompt.size)), max(said, unseen), estimated=True)
    if usage.cost is None and (price := getattr(model, "price", None)):
        usage = replace(usage, cost=price(usage))
    return usage
