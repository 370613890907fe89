"""Each agent's first request, built as a run would build it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from .._config._agent import Human
from .._core._errors import ConfigError, Failure
from .._core._events import Halt, Message
from ._guarding import free
from ._loop import Run
from .._core._model import Reply, Request
from ._phases import enter_phase
from .._core._record import Record
from ._session import Opening, Options
from ._turn import cue_of

if TYPE_CHECKING:
    from .._chat import GroupChat


class _Nobody:
    """Stands in for every model, so that a preview needs none and can call none."""

    async def complete(self, request: Request) -> Reply:
        raise ConfigError("A preview calls no model.")


class _Rehearsal(Run):
    async def gate(self) -> None:
        raise Failure("A preview calls no model, but a cue or a guard asked one.")


async def preview(chat: GroupChat, task: str, options: Options) -> dict[str, Request]:
    """See `GroupChat.preview`."""
    opening = Opening.of(task, options)
    agents = [a.replace(guards=free(a.guards)) if a.guards else a for a in chat.agents]
    if chat.guards or agents != list(chat.agents):
        chat = chat.replace(guards=free(chat.guards), agents=agents)
    run = _Rehearsal(chat, Record())
    requests: dict[str, Request] = {}
    try:
        await opening.log(run)
        for number, (phase, stage) in enumerate(run.stages.items()):
            if phase and number:
                enter_phase(run, phase)
            for name in (agent.name for agent in stage.agents if agent.name not in requests):
                role = stage.roles[name]
                if not isinstance(role.agent, Human):
                    history = run.prompter.history(role, _Nobody())
                    request = history.ask(await cue_of(run, role)).request
                    requests[name] = replace(request, messages=tuple(request.messages))
                run.record.add(Message(name, f"[{name}'s reply]", is_draft=name in chat.drafters))
    except (Failure, Halt) as error:
        raise ConfigError(str(error)) from error.__cause__
    return requests
