"""A chat made ready to run: its stages, and each agent's prompt and tools within them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._core._checks import did_you_mean, name_key, require_type
from .._core._errors import ConfigError, Failure
from .._core._events import Pick, Start
from .._core._model import Request
from .._core._record import Record
from ._agent import Agent, Human, View
from ._briefs import DRAFTER
from ._external import Check, External
from ._guards import Guard
from ._phase import Goto, Phase
from ._rounds import Rounds
from ._state import ChatState
from ._strategy import Allowance, AnyOf, FirstOf
from ._tool import Tool, as_tools

if TYPE_CHECKING:  # A chat builds its plan when it is made, to find mistakes early.
    from ._chat_config import ChatConfig


_TRY_FIRST = (
    "To try a new version with a tool, send it in the same reply as the call. It is handed in when "
    "your turn ends, so do not send it again."
)


@dataclass
class Role:
    """An agent within a stage.

    Attributes:
        request: Has everything but the messages.
        trusted: As a drafter, it gets no brief and no question: its reply is the draft.
        briefed: It is a drafter who has been told of the tags.
        needs_verdict: A termination waits for its verdicts.
        lists_points: It has been told how to list its points, and so is reminded of the open ones.
    """

    agent: Agent
    request: Request
    view: View | None
    guards: tuple[Guard, ...]
    tools: dict[str, Tool]
    drafts: bool
    trusted: bool
    briefed: bool
    needs_verdict: bool
    lists_points: bool


@dataclass
class Stage:
    """A phase, or the whole of a chat that has none."""

    phase: Phase | None
    agents: tuple[Agent, ...]
    absent: tuple[str, ...]
    selection: FirstOf
    termination: AnyOf
    roles: dict[str, Role]

    def after(self, name: str | None) -> Pick:
        """The next in order: the last resort of every selection."""
        names = [agent.name for agent in self.agents]
        if name not in names:
            return Pick(names[0], "first in order")
        return Pick(names[(names.index(name) + 1) % len(names)], "next in order")

    def reviewers_among(self, picks: list[Pick]) -> list[Pick]:
        """`picks` without the drafters; if that leaves nobody, the first reviewer."""
        names = [agent.name for agent in self.agents if not self.roles[agent.name].drafts]
        first = [Pick(name, "the draft is reviewed first") for name in names[:1]]
        return [pick for pick in picks if pick.speaker in names] or first or picks

    @property
    def once(self) -> bool:
        """Whether it is a phase of one round."""
        return self.phase is not None and self.phase.termination is None


def build_stages(chat: ChatConfig, trusted: bool = False) -> dict[str | None, Stage]:
    """The chat's stages by name. Every strategy is checked on the way.

    With `trusted`, the drafters get no brief and no question.
    """
    hooked = [(s, chat) for group in (chat._selection, chat._termination) for s in group.leaves()]
    helpers = [chat.summarizer, chat.view, *chat.guards]
    helpers += [helper for agent in chat.agents for helper in (agent.view, *agent.guards)]
    for part in (*(strategy for strategy, _ in hooked), *helpers):
        if check := getattr(part, "check", None):
            check(chat)
    if not chat.phases:
        roles = {
            agent.name: _role(chat, agent, chat.agents, "", hooked, trusted)
            for agent in chat.agents
        }
        return {
            None: Stage(
                None, tuple(chat.agents), (), FirstOf(chat._selection, _sent_back), AnyOf(), roles
            )
        }

    found: dict[str | None, Stage] = {}
    for phase in chat.phases:
        require_type("A phase", phase, Phase, "Phase(name, agents)")
        if name_key(phase.name) in map(name_key, found):
            raise ConfigError(f"Two phases are named {phase.name!r}. Rename one.")
        try:
            names = chat.names(chat.agents if phase.agents is None else phase.agents, "agents=")
            by_name = _typed_for(phase, chat)
            agents = tuple(by_name[name] for name in names)
            narrow = _narrowed(chat, phase, agents)
        except ConfigError as error:
            raise ConfigError(f"In phase {phase.name!r}: {error}") from None
        inherits = phase.selection is None
        selection = chat._selection if inherits else narrow._selection
        hooked = [(s, chat) for s in chat._termination.leaves()]
        hooked += [
            (s, narrow) for group in (selection, narrow._termination) for s in group.leaves()
        ]
        if phase.termination is not None:  # A phase of one round does not go round again.
            selection = FirstOf(selection, _sent_back)
        # Whoever takes over after failures needs a role in every phase.
        rescuer = getattr(chat.on_error, "to", None)
        cast = [*agents, *(agent for agent in by_name.values() if agent.name == rescuer)]
        roles = {a.name: _role(chat, a, agents, phase.instructions, hooked, trusted) for a in cast}
        absent = tuple(a.name for a in chat.agents if inherits and a.name not in names)
        found[phase.name] = Stage(phase, agents, absent, selection, narrow._termination, roles)
    _check_gotos(chat.phases)
    return found


def _sent_back(state: ChatState) -> Pick | None:
    return state.sent_back


def _check_gotos(phases: Sequence[Phase]) -> None:
    names = [phase.name for phase in phases]
    for phase in phases:
        to = phase.on_limit
        if isinstance(to, Goto) and name_key(to.phase) not in map(name_key, names):
            raise ConfigError(
                f"Phase {phase.name!r} goes to {to.phase!r} at its limit, but there is no such "
                f"phase. {did_you_mean(to.phase, names)}"
            )


def _typed_for(phase: Phase, chat: ChatConfig) -> dict[str, Agent]:
    """The chat's agents by name, with the output types that `phase` gives them."""
    agents, kind = {agent.name: agent for agent in chat.agents}, phase.output_type
    kinds: Mapping[str, Any] = kind if isinstance(kind, Mapping) else {}
    if isinstance(kind, Mapping):
        kinds = dict(zip(chat.names([*kinds], "output_type="), kinds.values(), strict=True))
    elif kind is not None:
        kinds = {name: kind for name, a in agents.items() if not isinstance(a, Human | Check)}
    return agents | {name: agents[name].replace(output_type=one) for name, one in kinds.items()}


def _narrowed(chat: ChatConfig, phase: Phase, agents: Sequence[Agent]) -> ChatConfig:
    """The phase as a chat of its own, which is what its strategies' hooks are shown."""
    names = [agent.name for agent in agents]
    # Views are left out because they may name anyone in the chat, and were checked there.
    return chat.replace(
        agents=[agent.replace(view=None) if agent.view else agent for agent in agents],
        drafter=[name for name in chat.drafters if name in names],
        selection=phase.selection,
        termination=Rounds(1) if phase.termination is None else phase.termination,
        phases=(),
        summarizer=None,
        view=None,
        on_error="raise",
    )


def _role(
    chat: ChatConfig,
    agent: Agent,
    present: Sequence[Agent],
    instructions: str,
    hooked: list[tuple[Any, ChatConfig]],
    trusted: bool,
) -> Role:
    drafts = agent.name in chat.drafters
    trusted = trusted or isinstance(agent, Human) or agent.output_type is not None
    trusted = trusted or (isinstance(agent, External) and not agent.llm)
    instructs = all(getattr(strategy, "instruct", True) for strategy, _ in hooked)
    briefed = drafts and not trusted and instructs
    briefs: dict[str, None] = {DRAFTER: None} if briefed else {}
    lent: list[Any] = []
    needs_verdict = False
    for strategy, part in () if isinstance(agent, Human) else hooked:
        if hasattr(strategy, "needs_verdict"):
            needs_verdict = needs_verdict or strategy.needs_verdict(agent, part)
        if hasattr(strategy, "brief") and (brief := strategy.brief(agent, part)) is not None:
            require_type("A strategy's brief", brief, str, "a string")
            briefs[brief] = None
        if hasattr(strategy, "tools") and not isinstance(agent, External):
            lent += strategy.tools(agent, part) or ()
    parts = [_identity(agent, chat.agents, present), chat.instructions, agent.instructions]
    parts += [instructions, *briefs]
    if briefed and any(isinstance(tool, Tool) and tool._sees_draft for tool in agent.tools):
        parts.append(_TRY_FIRST)
    schema = None
    if agent.output_type is not None:
        from .._reading._typed import describe_schema, schema_of

        schema = schema_of(agent.output_type)
        parts.append(describe_schema(schema))
    # An MCP server's tools are not known until a run connects to it.
    every = as_tools([*agent.tools, *lent], agent.name)
    tools = {tool.name: tool for tool in every if isinstance(tool, Tool)}
    request = Request(
        "\n\n".join(part for part in parts if part.strip()),
        (),
        max_tokens=agent.max_tokens,
        temperature=agent.temperature,
        top_p=agent.top_p,
        effort=agent.effort,
        tools=tuple(tool.spec for tool in tools.values()),
        output_schema=schema,
    )
    view = None if isinstance(agent, Check) else agent.view or chat.view  # It is given the draft.
    guards = (*chat.guards, *agent.guards)
    return Role(
        agent,
        request,
        view,
        guards,
        tools,
        drafts,
        trusted,
        briefed,
        needs_verdict,
        needs_verdict and instructs,
    )


def _identity(agent: Agent, everyone: Sequence[Agent], present: Sequence[Agent]) -> str:
    if len(everyone) == 1:
        return f"You are {agent.name}. Speak only for yourself."
    others = ", ".join(other.name for other in present if other is not agent)
    return (
        f"You are {agent.name}, in a group chat{f' with {others}' if others else ''}. Speak only "
        "for yourself, with no name label. Others' turns come in <turn> tags."
    )


def team_of(chat: ChatConfig, chat_id: str = "", **more: Any) -> Start:
    """The event that says who is in `chat`."""
    names = tuple(agent.name for agent in chat.agents)
    humans = tuple(agent.name for agent in chat.agents if isinstance(agent, Human))
    checks = tuple(agent.name for agent in chat.agents if isinstance(agent, Check))
    return Start(chat_id, names, chat.drafters, humans, checks=checks, **more)


def first_allowances(
    chat: ChatConfig, termination: AnyOf, agents: Iterable[Agent]
) -> list[Allowance]:
    """What `termination` allows before anything has happened."""
    record = Record([team_of(chat)])
    try:
        return termination.allowances(ChatState(record, record.run, tuple(agents)))
    except Failure as error:
        raise ConfigError(str(error)) from error.__cause__
