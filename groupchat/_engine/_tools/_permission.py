"""Whether a tool call may run: the chat's policy, and a person's yes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._config._strategy import call_hook
from ..._config._tool import Refused, ToolUse
from ..._core._blocking import off_loop
from ..._core._errors import Failure
from ..._core._events import Answer, Halt, Pending, Stop
from .._people import answer_to, log_answer
from .._run import Run


async def require_permission(run: Run, use: ToolUse, asked: str) -> None:
    """Return if the call may run. An undeclared tool could be of either tier, so both are asked."""
    chat, answer = run.chat, answer_to(run, asked)
    if answer is None and not use.may_have_run and use.risk != "external":
        if chat.tool_policy:
            await _ask_policy(run, chat.tool_policy, use)
        if chat.tool_policy if use.risk == "write" else not chat.approver:
            return
    answer = answer or await _ask_person(run, use, asked)
    if not _yes(answer, run):
        what = "Not run again; it may have run before" if use.may_have_run else "Not run"
        raise Refused(f"{what}: a person said no. {answer.text}".strip())


async def _ask_policy(run: Run, policy: Callable[..., Any], use: ToolUse) -> None:
    owner = run  # A policy that a subagent inherits judges by the state of its own chat.
    while owner.outer and owner.outer.chat.tool_policy is policy:
        owner = owner.outer
    allowed = await call_hook(policy, use, owner.state("turn"))
    if allowed and not isinstance(allowed, bool | str | Answer):  # Such as Decision.DENY.
        raise Failure(f"tool_policy returned {allowed!r:.80}. Return True or False.")
    if not _yes(allowed, run):
        raise Refused("Not run: the chat's tool policy does not allow this call.")


async def _ask_person(run: Run, use: ToolUse, asked: str) -> Answer:
    if run.chat.approver is None:
        again = ", which may have run before, again" * use.may_have_run
        pending = Pending(asked, use.agent, use.name, use.arguments, use.may_have_run)
        detail = f"waiting for a yes to {use.agent}'s running {use.name}{again}"
        raise Halt(Stop("tool_approval", detail, "waiting", pending=pending))
    await run.controls.gate()
    given = await call_hook(off_loop(run.chat.approver), use)
    given = given if isinstance(given, str | Answer) else Answer(approve=given is True)
    return await log_answer(run, given, asked, None)


def _yes(answer: object, run: Run) -> bool:
    """Text is a yes only if it is nothing else: "yes, but change the title" is not one."""
    if isinstance(answer, Answer):
        answer = answer.text if answer.approve is None else answer.approve
    if isinstance(answer, str):
        words = ("y", "yes", "ok", "approve", "approved", run.chat.verdicts.approved.casefold())
        return answer.strip(" \t\r\n.!").casefold() in words
    return answer is True
