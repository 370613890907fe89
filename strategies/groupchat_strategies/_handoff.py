"""Selection by the agents themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from groupchat import Agent, ChatState, ConfigError, GroupChat, Human, Message, Pick, Selection
from groupchat.checks import require_int

from ._shared import Names, among, in_order_after, is_named


@dataclass(frozen=True)
class Handoff(Selection):
    """The agent that the last speaker handed over to, with the `handoff` tool that it is lent.

    With no handover, it has no opinion.

    Attributes:
        allowed: For each agent, whom it may hand over to; by default anyone to anyone. An agent
            that is left out cannot hand over.
        max_hops: The most handovers in a row. Taking one route twice in a row of them is a loop.
        fallback: Who takes over past `max_hops` or on a loop; by default the chat's first
            `Human`, or else the next agent in order who had no part in that handover.

    Examples:
        >>> selection = Handoff({"Reception": ["Billing", "Shipping"]})
    """

    allowed: Mapping[str, Names] | None = None
    max_hops: int = 5
    fallback: str | Agent | None = None

    def __post_init__(self) -> None:
        require_int("Handoff's max_hops", self.max_hops)
        if not isinstance(self.allowed, Mapping | None):
            raise ConfigError("Handoff's allowed is no dict. Write {'Triage': ['Billing']}.")

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names."""
        chat.names(self.fallback or (), "Handoff's fallback")
        for source, targets in (self.allowed or {}).items():
            chat.names(source, "Handoff's allowed")
            chat.names(targets, "Handoff's allowed")

    def routes(self, chat: GroupChat) -> list[tuple[str, str, str]]:
        """The handovers that are allowed."""
        names = chat.names(chat.agents)
        return [(name, to.name, "handoff") for name in names for to in self._targets(name, chat)]

    def _targets(self, name: str, team: GroupChat | ChatState) -> list[Agent]:
        others = [agent for agent in team.agents if agent.name != name]
        if self.allowed is None:
            return others
        routes = [targets for source, targets in self.allowed.items() if is_named(name, source)]
        return among(others, routes[0]) if routes else []

    def tools(self, agent: Agent, chat: GroupChat) -> list[Any]:
        """The tool, with the names that this agent may hand over to."""
        from pydantic import Field

        from groupchat import tool

        if not (targets := self._targets(agent.name, chat)):
            return []
        names = [target.name for target in targets]

        def handoff(to: str, reason: str = "") -> str:
            if not (found := among(targets, to)):
                raise ValueError(f"you can hand over only to {', '.join(names)}")
            return f"Handing over to {found[0].name}. {reason}".strip()

        handoff.__annotations__["to"] = Annotated[str, Field(json_schema_extra={"enum": [*names]})]
        about = "\n".join(f"- {one.name}: {one.description}".rstrip(": ") for one in targets)
        description = f"Hand the chat over to someone better suited, and end your turn.\n{about}"
        return [tool(handoff, risk="read", description=description, ends_turn=True)]

    def __call__(self, state: ChatState) -> Pick | None:
        routes: list[tuple[str, str]] = []  # The present row of handovers, latest first.
        for turn in reversed(state.turns[-self.max_hops - 1 :]):
            target = self._handed_to(turn, state)
            if target is None or (routes and target != routes[-1][0]):
                break
            routes.append((turn.speaker, target))
        if not routes:
            return None
        source, target = routes[0]
        if routes[0] in routes[1:]:
            return self._rescue(state, routes[0], f"a loop: {source} handed over to {target} again")
        if len(routes) > self.max_hops:
            return self._rescue(state, routes[0], f"more than {self.max_hops} handovers in a row")
        return Pick(target, f"handed over by {source}")

    def _handed_to(self, turn: Message, state: ChatState) -> str | None:
        for call in turn.tool_calls:
            if call.name == "handoff" and not isinstance(call.arguments, str):
                for agent in among(self._targets(turn.speaker, state), call.arguments["to"]):
                    return agent.name
        return None

    def _rescue(self, state: ChatState, route: tuple[str, str], why: str) -> Pick:
        rescuers = [agent.name for agent in among(state.agents, self.fallback or ())]
        rescuers += [agent.name for agent in state.agents if isinstance(agent, Human)]
        rescuers += [name for name in in_order_after(state, route[1]) if name not in route]
        return Pick([*rescuers, route[0]][0], why, fallback=True)
