"""A chat as a user declares it. `GroupChat` adds the ways to run it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from .._core import _checks as checks
from .._core._checks import did_you_mean, freeze, name_key, require_int, require_type
from .._core._errors import ConfigError
from .._core._model import Model
from .._reading._verdicts import Verdicts
from ._agent import Agent, View, check_model
from ._external import Check
from ._guards import Guard
from ._phase import Names, Phase
from ._plan import Stage, build_stages, first_allowances
from ._state import ChatState
from ._strategy import Allowance, AnyOf, FirstOf, SelectionLike, TerminationLike
from ._tool import ToolUse

TURN_CAP = 30  # Where nothing else bounds a run.


@dataclass(frozen=True)
class Escalate:
    """An `on_error` that skips until `after` turns in a row have failed; then `to` speaks."""

    to: str
    after: int = 3

    def __post_init__(self) -> None:
        require_int("Escalate's after", self.after)


@dataclass(frozen=True)
class ChatConfig:
    """The arguments of a `GroupChat`, checked. That class describes them."""

    agents: Sequence[Agent]
    _: KW_ONLY
    model: Model | str | None = None
    selection: SelectionLike | None = None
    termination: TerminationLike | None = None
    drafter: Names | None = None
    verdicts: Verdicts = field(default_factory=Verdicts)
    instructions: str = ""
    view: View | None = None
    phases: Sequence[Phase] = ()
    summarizer: Callable[[ChatState], Any] | None = None
    tool_policy: Callable[[ToolUse, ChatState], Any] | None = None
    approver: Callable[[ToolUse], Any] | None = None
    guards: Sequence[Guard] = ()
    on_error: Literal["raise", "skip"] | Escalate = "raise"

    def __post_init__(self) -> None:
        self._check_agents()
        check_model("The chat's model", self.model)
        require_type("The chat's instructions", self.instructions, str, "a string")
        require_type("The chat's verdicts", self.verdicts, Verdicts, "Verdicts(approved, revise)")
        for name in ("view", "summarizer", "tool_policy", "approver"):
            if (function := getattr(self, name)) is not None:
                require_type(f"The chat's {name}", function, Callable, "a function")
        checks.refuse_async("The chat's view", self.view)
        for guard in freeze(self, "guards", "The chat's"):
            require_type("A guard", guard, Callable, "a function of (text, source, state)")
        for name in ("phases", "drafter", "selection", "termination"):
            if name == "phases" or isinstance(getattr(self, name), list):
                freeze(self, name, "The chat's")
        if isinstance(self.on_error, Escalate):
            (to,) = self.names(self.on_error.to, "Escalate's to")
            object.__setattr__(self, "on_error", Escalate(to, self.on_error.after))
        elif self.on_error not in ("raise", "skip"):
            raise ConfigError(
                f"on_error is {self.on_error!r}. Give 'raise', 'skip' or Escalate(to)."
            )
        for check in (agent for agent in self.agents if isinstance(agent, Check)):
            if check.name in self.drafters:
                raise ConfigError(
                    f"{check.name} is a Check and cannot draft. List it after the drafter."
                )
        _ = self.drafters, self.max_turns, self._stages  # Building these checks the strategies.

    def _check_agents(self) -> None:
        if not freeze(self, "agents", "The chat's"):
            raise ConfigError("A chat needs agents. Write GroupChat([Agent(name, instructions)]).")
        seen: set[str] = set()
        for agent in self.agents:
            require_type("One of the agents", agent, Agent, "Agent(name, instructions)")
            if name_key(agent.name) in seen:
                raise ConfigError(
                    f"Two agents are named {agent.name!r}, ignoring case. Rename one."
                )
            seen.add(name_key(agent.name))

    def replace(self, **changes: Any) -> Self:
        """A copy with these arguments changed."""
        return checks.replaced(self, changes)

    def replace_agent(self, name: str, /, **changes: Any) -> Self:
        """A copy in which these arguments of one agent are changed."""
        (name,) = self.names(name, "replace_agent")
        return self.replace(
            agents=[a.replace(**changes) if a.name == name else a for a in self.agents]
        )

    def names(self, given: Names, what: str = "The name") -> tuple[str, ...]:
        """One name or several, as this chat spells them. For a strategy's `check`.

        Raises:
            ConfigError: One is not in the chat. The message opens with `what`.
        """
        known = {name_key(agent.name): agent.name for agent in self.agents}
        found = []
        for one in given if isinstance(given, list | tuple | set | frozenset) else [given]:
            name = one.name if isinstance(one, Agent) else one
            if name_key(name) not in known:
                raise ConfigError(
                    f"{what}: there is no agent {name!r}. {did_you_mean(name, known.values())}"
                )
            found.append(known[name_key(name)])
        return tuple(found)

    @cached_property
    def drafters(self) -> tuple[str, ...]:
        """The names of the agents who write the document."""
        return self.names(self.agents[0] if self.drafter is None else self.drafter, "drafter=")

    @cached_property
    def max_turns(self) -> int | None:
        """The most turns that a run may take; `None` if only a budget or a timeout bounds it."""
        caps = [left.turns or 0 for left in self._allowances if left._is_cap]
        limits = [left.turns for left in self._allowances if not left._is_cap]
        if limits or self.phases:
            return min((turns for turns in limits if turns is not None), default=None)
        return max([TURN_CAP, *caps])

    @cached_property
    def _selection(self) -> FirstOf:
        return FirstOf(self.selection)

    @cached_property
    def _termination(self) -> AnyOf:
        return AnyOf(self.termination)

    @cached_property
    def _allowances(self) -> list[Allowance]:
        return first_allowances(self, self._termination, self.agents)

    @cached_property
    def _stages(self) -> dict[str | None, Stage]:
        return build_stages(self)

    @cached_property
    def _parts(self) -> list[Any]:
        """Every strategy, summarizer and guard."""
        parts = [*self._termination.leaves()]
        for stage in self._stages.values():
            parts += [*stage.selection.leaves(), *stage.termination.leaves()]
        guards = [guard for agent in self.agents for guard in agent.guards]
        return [*parts, self.summarizer, *self.guards, *guards]

    @cached_property
    def _output_types(self) -> dict[tuple[str | None, str], Any]:
        """By phase and agent. An agent's own is under the phase `None`."""
        teams = [(None, self.agents), *((name, s.agents) for name, s in self._stages.items())]
        return {(at, a.name): a.output_type for at, team in teams for a in team if a.output_type}

    @cached_property
    def _stop_words(self) -> tuple[str | None, ...]:
        """The words that agents say to end a chat or to keep it going."""
        keywords = (getattr(part, "word", None) for part in self._parts)
        verdicts = (self.verdicts.approved, self.verdicts.revise)
        return (*verdicts, *(word for word in keywords if isinstance(word, str)))

    @cached_property
    def _has_cost_budget(self) -> bool:
        phases = (stage for stage in self._stages.values() if stage.phase)
        own = (left for s in phases for left in first_allowances(self, s.termination, s.agents))
        return any(left.cost is not None for left in (*self._allowances, *own))

    @cached_property
    def _models_by_string(self) -> dict[str, Model]:
        return {}

    def _model(self, own: Model | str | None, who: str) -> Model:
        """The model of `who`, which may have one of its `own`."""
        spec = own if own is not None else self.model
        if spec is None and not (spec := os.environ.get("GROUPCHAT_MODEL", "").strip()):
            raise ConfigError(
                f"{who} has no model. Give it or the chat model=, or set GROUPCHAT_MODEL, to one "
                "of 'openai:NAME', 'anthropic:NAME', 'azure:DEPLOYMENT', 'ollama:NAME', or "
                "'local', which needs no key and downloads a small model."
            )
        if not isinstance(spec, str) and hasattr(spec, "complete"):
            return spec
        key = spec if isinstance(spec, str) else f"pydantic-ai's model {id(spec)}"
        if key not in self._models_by_string:
            from ..models._resolve import as_model

            self._models_by_string[key] = as_model(spec)
        return self._models_by_string[key]
