"""Each agent's first request, built as a run would build it."""

from __future__ import annotations

from .._config._agent import Human
from .._config._chat_config import ChatConfig
from .._core._errors import ConfigError, Failure
from .._core._events import Halt, Message
from .._core._model import Reply, Request
from .._core._model_info import ModelInfo
from .._core._record import Record
from ._guarding import unpaid_guards
from ._input import Options, RunInput
from ._opening import log_input
from ._phases import phase_start
from ._run import Run
from ._turn import cue_of


class _Nobody:
    """Stands in for every model, so that a preview needs none and can call none."""

    async def complete(self, request: Request) -> Reply:
        raise ConfigError("A preview calls no model.")


NOBODY = ModelInfo.of(_Nobody())


async def _refuse_calls() -> None:
    raise Failure("A preview calls no model, but a cue or a guard asked one.")


async def dry_run(chat: ChatConfig, task: str, options: Options) -> Run:
    """A run that has logged its input, and can call no model."""
    opening = RunInput.of(task, options)
    agents = [a.replace(guards=unpaid_guards(a.guards)) if a.guards else a for a in chat.agents]
    if chat.guards or agents != list(chat.agents):
        chat = chat.replace(guards=unpaid_guards(chat.guards), agents=agents)
    run = Run(chat, Record())
    run.controls.pace = _refuse_calls
    await log_input(run, opening)
    return run


async def preview(chat: ChatConfig, task: str, options: Options) -> dict[str, Request]:
    """See `GroupChat.preview`."""
    requests: dict[str, Request] = {}
    try:
        run = await dry_run(chat, task, options)
        for number, (phase, stage) in enumerate(run.stages.items()):
            if phase and number:
                run.record.add(phase_start(stage))
            for name in (agent.name for agent in stage.agents if agent.name not in requests):
                role = stage.roles[name]
                if not isinstance(role.agent, Human):
                    cue = await cue_of(run, role)
                    requests[name] = run.prompter.prompt(role, NOBODY, cue).request
                run.record.add(Message(name, f"[{name}'s reply]", is_draft=name in chat.drafters))
    except (Failure, Halt) as error:
        raise ConfigError(str(error)) from error.__cause__
    return requests
