"""Stand-ins for testing chats and strategies without a real model."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from .._chat import GroupChat
from .._config._agent import Agent
from .._config._external import Check
from .._config._phase import Names
from .._config._plan import team_of
from .._config._state import ChatState
from .._core._errors import ConfigError
from .._core._events import USER, Call, Message, ToolResult
from .._core._model import Model, ModelError, Reply, Request
from .._core._record import Record
from .._core._usage import Price, Usage
from .._engine._run import Run
from .._reading._drafts import Reading
from .._reading._messages import TurnResult, log_turn, read_alone
from .._reading._verdicts import Verdicts


class ScriptedModel:
    """A model that plays a script, and keeps each request in `requests`.

    A string is streamed word by word and cut off at the output cap, at four characters a token;
    its usage is estimated. A `Reply` is returned as it is, and an exception is raised.

    Args:
        replies: A list of those, or a function of the request, sync or async, that gives one.

    Examples:
        >>> model = ScriptedModel(["Nightly backups.", ModelError("busy", "transient"), "APPROVED"])
    """

    def __init__(
        self,
        replies: Iterable[str | Reply | BaseException] | Callable[[Request], Any],
        *,
        name: str = "scripted",
        price: Price | None = None,
        context_size: int | None = None,
        max_retries: int = 2,
    ) -> None:
        if isinstance(replies, str):
            raise ConfigError("ScriptedModel was given one string. Give a list of replies.")
        self.name, self.price = name, price
        self.context_size, self.max_retries = context_size, max_retries
        self.requests: list[Request] = []
        self._script = replies if callable(replies) else iter(replies)

    async def complete(self, request: Request) -> Reply:
        """Play the next reply."""
        self.requests.append(request)
        if callable(self._script):
            reply = self._script(request)
            reply = await reply if inspect.isawaitable(reply) else reply
        else:
            reply = next(self._script, self)
            if reply is self:
                raise ModelError(f"The script has no reply left for call {len(self.requests)}.")
        if isinstance(reply, BaseException | type):
            raise reply
        if reply is None or isinstance(reply, str):
            text, cap = reply or "", request.max_tokens
            reply = (
                Reply(text[: cap * 4], truncated=True)
                if cap and len(text) > cap * 4
                else Reply(text)
            )
        if request.on_text and isinstance(reply, Reply):
            for word in re.findall(r"\S+\s*|\s+", reply.text or ""):
                request.on_text(word)
        return reply  # type: ignore[no-any-return]


def make_state(
    turns: Iterable[tuple[str, Any] | ToolResult] = (),
    *,
    task: str = "The task.",
    agents: Sequence[str | Agent] | None = None,
    drafter: Names | None = None,
    verdicts: Verdicts | None = None,
    usage: Usage | None = None,
    elapsed: float = 0.0,
    model: Model | str | None = None,
    deps: Any = None,
) -> ChatState:
    """The state after these (speaker, text) turns, with drafts and verdicts read as in a run.

    Args:
        turns: A typed reply is a pydantic object, or the JSON of an agent with an `output_type`.
            A `ToolResult` goes before the turn that it belongs to.
        agents: The whole team; by default those who speak. The first drafts, as in a chat.
        usage: What the run has used.
        model: Answers `state.ask`.
    """
    turns = list(turns)
    speakers = (turn[0] for turn in turns if not isinstance(turn, ToolResult))
    team = agents or dict.fromkeys(name for name in speakers if name != USER) or ["Agent"]
    chat = GroupChat(
        [agent if isinstance(agent, Agent) else Agent(agent) for agent in team],
        drafter=drafter,
        verdicts=verdicts or Verdicts(),
        model=model,
    )
    record = Record()
    record.add(team_of(chat, opens=1))
    record.add(Message(USER, task))
    for turn in turns:
        if isinstance(turn, ToolResult):
            record.add(turn)
        elif turn[0] == USER:
            record.add(Message(USER, turn[1]))
        else:
            log_turn(record, _read(chat, record, *turn), chat._stop_words)
    if usage is not None:
        record.add(Call("turn", "", "", usage))
    *earlier, last = record.events
    record = Record([*(replace(event, time=0.0) for event in earlier), replace(last, time=elapsed)])
    return ChatState(
        record, record.run, tuple(chat.agents), Run(chat, record).asker, live=False, deps=deps
    )


def _read(chat: GroupChat, record: Record, name: str, reply: Any) -> TurnResult:
    (name,) = chat.names(name, "make_state")
    agent = next(agent for agent in chat.agents if agent.name == name)
    kind = None if isinstance(agent, Check) else agent.output_type
    if isinstance(reply, str) and kind is None:
        return read_alone(record, chat.verdicts, name, reply)
    from .._reading import _typed

    try:
        data = _typed.parse(kind, reply) if kind and isinstance(reply, str) else reply
        _typed.schema_of(type(data))
    except ValueError as error:
        raise ConfigError(f"make_state cannot read {name}'s typed reply: {error}") from None
    text, verdict = _typed.spoken(data, chat.verdicts)
    if name in chat.drafters:
        return TurnResult(name, text, data=data, reading=Reading(text))
    return TurnResult(name, text, data=data, verdict=verdict)
