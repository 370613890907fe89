"""A chat made ready to run: its phases, and each agent's prompt and tools within them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from ._agent import Agent, Human, View, expect
from ._briefs import DRAFTER
from .._core._errors import ConfigError, Failure, choices
from .._core._events import Pick, Start
from .._core._model import Request, new_request
from .._core._record import Record
from ._state import ChatState
from ._strategy import Allowance, AnyOf, FirstOf, SelectionLike, TerminationLike

if TYPE_CHECKING:
    from .._chat import GroupChat
    from .._engine._guarding import Guard
    from ._tool import Tool

Names = str | Agent | Sequence[str | Agent]


@dataclass(frozen=True)
class Phase:
    """A part of a chat that runs until its own termination fires.

    A `done` moves on to the next phase, or to the one in `Stop(..., goto=name)`.

    Attributes:
        agents: The names of those who take part, in order; by default everyone.
        instructions: Added to their system prompts during the phase.
        selection: By default the chat's, among the phase's agents.
        termination: By default one round.
        on_limit: A `limit` ends the whole chat, unless this is `"continue"`.
    """

    name: str
    agents: Names | None = None
    _: KW_ONLY
    instructions: str = ""
    selection: SelectionLike | None = None
    termination: TerminationLike | None = None
    on_limit: Literal["stop", "continue"] = "stop"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise ConfigError(f"A phase's name is {self.name!r}. Give it some text.")
        expect(f"Phase {self.name!r}: instructions", self.instructions, str, "a string")
        if self.on_limit not in ("stop", "continue"):
            raise ConfigError(
                f"Phase {self.name!r} has on_limit={self.on_limit!r}. "
                + choices(self.on_limit, ("stop", "continue"))
            )
        if isinstance(self.agents, list):
            object.__setattr__(self, "agents", tuple(self.agents))


@dataclass(slots=True)
class Role:
    """An agent within a stage.

    Attributes:
        request: Has everything but the messages.
        trusted: As a drafter, it gets no brief and no question: its reply is the draft.
        briefed: It is a drafter who has been told of the tags.
        needs_verdict: A termination waits for its verdicts.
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


@dataclass(slots=True)
class Stage:
    """A phase, or the whole of a chat that has none."""

    phase: Phase | None
    agents: tuple[Agent, ...]
    order: dict[str | None, Pick]
    absent: tuple[str, ...]
    selection: FirstOf
    termination: AnyOf
    roles: dict[str, Role]

    def after(self, name: str | None) -> Pick:
        """The next in order: the last resort of every selection."""
        return self.order.get(name) or self.order[None]

    def reviewers_among(self, picks: list[Pick]) -> list[Pick]:
        """`picks` without the drafters; if that leaves nobody, the first reviewer."""
        names = [agent.name for agent in self.agents if not self.roles[agent.name].drafts]
        first = [Pick(name, "the draft is reviewed first") for name in names[:1]]
        return [pick for pick in picks if pick.speaker in names] or first or picks

    @property
    def once(self) -> bool:
        """Whether it is a phase of one round."""
        return self.phase is not None and self.phase.termination is None


@lru_cache(1024)
def _order(names: tuple[str, ...]) -> dict[str | None, Pick]:
    """Who follows whom."""
    following = zip(names, (*names[1:], names[0]), strict=True)
    picks = {before: Pick(name, "next in order") for before, name in following}
    return {None: Pick(names[0], "first in order")} | picks


def stages(chat: GroupChat, trusted: bool = False) -> dict[str | None, Stage]:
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
        order = _order(tuple(roles))
        return {None: Stage(None, tuple(chat.agents), order, (), chat._selection, AnyOf(), roles)}

    found: dict[str | None, Stage] = {}
    by_name = {agent.name: agent for agent in chat.agents}
    for phase in chat.phases:
        expect("A phase", phase, Phase, "Phase(name, agents)")
        if phase.name.casefold() in (str(name).casefold() for name in found):
            raise ConfigError(f"Two phases are named {phase.name!r}. Rename one.")
        try:
            names = chat.names(chat.agents if phase.agents is None else phase.agents, "agents=")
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
        # Whoever takes over after failures needs a role in every phase.
        rescuer = getattr(chat.on_error, "to", None)
        cast = [*agents, *(agent for agent in chat.agents if agent.name == rescuer)]
        roles = {a.name: _role(chat, a, agents, phase.instructions, hooked, trusted) for a in cast}
        absent = tuple(a.name for a in chat.agents if inherits and a.name not in names)
        found[phase.name] = Stage(
            phase, agents, _order(names), absent, selection, narrow._termination, roles
        )
    return found


def _narrowed(chat: GroupChat, phase: Phase, agents: Sequence[Agent]) -> GroupChat:
    """The phase as a chat of its own, which is what its strategies' hooks are shown."""
    from groupchat_strategies import Rounds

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
    chat: GroupChat,
    agent: Agent,
    present: Sequence[Agent],
    instructions: str,
    hooked: list[tuple[Any, GroupChat]],
    trusted: bool,
) -> Role:
    drafts = agent.name in chat.drafters
    trusted = trusted or isinstance(agent, Human) or agent.output_type is not None
    briefed = drafts and not trusted and all(getattr(s, "instruct", True) for s, _ in hooked)
    briefs: dict[str, None] = {DRAFTER: None} if briefed else {}
    lent: list[Any] = []
    needs_verdict = False
    for strategy, part in () if isinstance(agent, Human) else hooked:
        if hasattr(strategy, "needs_verdict"):
            needs_verdict = needs_verdict or strategy.needs_verdict(agent, part)
        if hasattr(strategy, "brief") and (brief := strategy.brief(agent, part)) is not None:
            expect("A strategy's brief", brief, str, "a string")
            briefs[brief] = None
        if hasattr(strategy, "tools"):
            lent += strategy.tools(agent, part) or ()
    parts = [_identity(agent, chat.agents, present), chat.instructions, agent.instructions]
    parts += [instructions, *briefs]
    schema = None
    if agent.output_type is not None:
        from .._reading._typed import describe_schema, schema_of

        schema = schema_of(agent.output_type)
        parts.append(describe_schema(schema))
    tools: dict[str, Tool] = {}
    if lent or agent.tools:
        from ._tool import Tool, as_tools

        # An MCP server's tools are not known until a run connects to it.
        every = as_tools([*agent.tools, *lent], agent.name)
        tools = {tool.name: tool for tool in every if isinstance(tool, Tool)}
    request = new_request(
        "\n\n".join([part for part in parts if part and part.strip()]),
        (),
        max_tokens=agent.max_tokens,
        temperature=agent.temperature,
        top_p=agent.top_p,
        tools=tuple(tool.spec for tool in tools.values()),
        output_schema=schema,
    )
    view, guards = agent.view or chat.view, (*chat.guards, *agent.guards)
    return Role(agent, request, view, guards, tools, drafts, trusted, briefed, needs_verdict)


def _identity(agent: Agent, everyone: Sequence[Agent], present: Sequence[Agent]) -> str:
    if len(everyone) == 1:
        return f"You are {agent.name}. Speak only for yourself."
    others = ", ".join(other.name for other in present if other is not agent)
    return (
        f"You are {agent.name}, in a group chat{f' with {others}' if others else ''}. Speak only "
        "for yourself, with no name label. Others' turns come in <turn> tags."
    )


def team_of(chat: GroupChat, chat_id: str = "", **more: Any) -> Start:
    """The event that says who is in `chat`."""
    names = tuple(agent.name for agent in chat.agents)
    humans = tuple(agent.name for agent in chat.agents if isinstance(agent, Human))
    return Start(chat_id, names, chat.drafters, humans, **more)


def first_allowances(
    chat: GroupChat, termination: AnyOf, agents: Iterable[Agent]
) -> list[Allowance]:
    """What `termination` allows before anything has happened."""
    record = Record([team_of(chat)])
    try:
        return termination.allowances(ChatState(record, record.run, tuple(agents)))
    except Failure as error:
        raise ConfigError(str(error)) from error.__cause__
