"""The models of a chat: checked before a run, and looked up during it."""

from __future__ import annotations

from .._config._agent import Agent, has_model
from .._config._chat_config import ChatConfig
from .._config._external import External
from .._config._guards import Guard
from .._config._rounds import Rounds
from .._config._tool import Subagent, Tool
from .._core._errors import ConfigError
from .._core._model import Model, Reply, Request
from .._core._model_info import ModelInfo, check_setup, members_of


class _Elsewhere:
    """Stands for whatever answers for an `External`, in the log and in the bill."""

    def __init__(self, agent: External) -> None:
        self.name = "external" if agent.llm else "function"
        self.price = agent.price

    async def complete(self, request: Request) -> Reply:
        raise ConfigError("The chat calls no model for an External.")


class Models:
    """Each model of one run, with its limits read once."""

    def __init__(self, chat: ChatConfig) -> None:
        self._chat = chat
        self._infos: dict[int, ModelInfo] = {}

    def get(self, own: Model | str | None, who: str) -> ModelInfo:
        """The model of `who`, which may have one of its `own`."""
        model = self._chat._model(own, who)
        if id(model) not in self._infos:
            self._infos[id(model)] = ModelInfo.of(model)
        return self._infos[id(model)]

    def of(self, agent: Agent) -> ModelInfo:
        """The model that plays `agent`."""
        if isinstance(agent, External):
            if id(agent) not in self._infos:
                self._infos[id(agent)] = ModelInfo.of(_Elsewhere(agent))
            return self._infos[id(agent)]
        return self.get(agent.model, agent.name)


def models_of(chat: ChatConfig) -> list[Model]:
    """Those of its agents and strategies, once each. Its subagents' are not among them."""
    users = [(agent.model, agent.name) for agent in chat.agents if has_model(agent)]
    users += [(part.model, type(part).__name__) for part in chat._parts if hasattr(part, "model")]
    return list({id(model): model for model in (chat._model(*user) for user in users)}.values())


def check_models(chat: ChatConfig, keys: bool = True, priced: bool = False) -> list[Model]:
    """Refuse a missing model, key, extra or price. Returns the models to prepare."""
    models = models_of(chat)
    priced = priced or chat._has_cost_budget
    for model in models:
        if keys:
            check_setup(model)
        for member in members_of(model) if priced else ():
            ModelInfo.of(member).require_price()
    for agent in chat.agents if priced else ():
        if isinstance(agent, External) and agent.llm and agent.price is None:
            raise ConfigError(
                f"A cost budget needs a price for {agent.name}. Give it price=Price(input, output)."
            )
    for subagent in subagents_of(chat):
        models += check_models(subagent_chat(subagent, chat), keys, priced)
    return models if keys else []


def subagents_of(chat: ChatConfig) -> list[Subagent]:
    """Those that the chat's agents have as tools."""
    tools = (tool for agent in chat.agents for tool in agent.tools if isinstance(tool, Tool))
    return [tool._subagent for tool in tools if tool._subagent]


def subagent_chat(
    subagent: Subagent, outer: ChatConfig, guards: tuple[Guard, ...] = ()
) -> ChatConfig:
    """A subagent's chat, with what it leaves open taken from `outer`, and under these `guards`."""
    chat = subagent.team
    if isinstance(chat, Agent):
        chat = type(outer)([chat], drafter=(), termination=Rounds(1))
    inner: ChatConfig = chat.replace(
        model=chat.model or outer.model,
        tool_policy=chat.tool_policy or outer.tool_policy,
        approver=chat.approver or outer.approver,
        guards=(*guards, *chat.guards),
    )
    vars(inner)["_models_by_string"] = outer._models_by_string  # One client for one string.
    return inner
