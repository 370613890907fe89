"""Agents of other libraries as participants. No library is imported until its agent speaks.

Each function takes `External`'s further arguments, such as `instructions`, `price` and `guards`.
In every turn the agent is run afresh on `Turn.prompt`, with the run's `deps`.
"""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ._config._external import External, Turn
from ._core._errors import ConfigError, describe
from ._core._events import plain
from ._core._model import ModelError, Reply
from ._core._secrets import keep_secret
from ._core._usage import Usage

__all__ = ["from_a2a", "from_langgraph", "from_openai_agents", "from_pydantic_ai"]


def from_pydantic_ai(name: str, agent: Any, **options: Any) -> External:
    """A pydantic-ai `Agent` as a participant.

    Example:
        ```python
        legal = from_pydantic_ai("Legal", pydantic_ai.Agent("openai:gpt-6-luna"))
        ```
    """
    _require(name, agent, "run_sync", "a pydantic_ai.Agent")

    async def respond(turn: Turn) -> Reply:
        from pydantic_ai.usage import RunUsage

        used = RunUsage()
        with _billing_failures(lambda error: _pydantic_ai_usage(used)):
            result = await agent.run(turn.prompt, deps=turn.state.deps, usage=used)
        return Reply(_text(result.output), _pydantic_ai_usage(result.usage))

    return External(name, respond, llm=True, **options)


def from_openai_agents(
    name: str, agent: Any, *, run_config: Any = None, **options: Any
) -> External:
    """An `Agent` of the OpenAI Agents SDK as a participant. `run_config` goes to its runner.

    Example:
        ```python
        legal = from_openai_agents("Legal", agents.Agent("Legal", instructions="Check claims."))
        ```
    """
    _require(name, agent, "handoffs", "an agents.Agent")

    async def respond(turn: Turn) -> Reply:
        from agents import Runner

        with _billing_failures(lambda error: _openai_usage(getattr(error, "run_data", None))):
            result = await Runner.run(
                agent, turn.prompt, context=turn.state.deps, run_config=run_config
            )
        return Reply(_text(result.final_output), _openai_usage(result))

    return External(name, respond, llm=True, **options)


def from_langgraph(name: str, graph: Any, **options: Any) -> External:
    """A compiled LangGraph graph whose state has `messages`. The last one is its reply.

    Example:
        ```python
        legal = from_langgraph("Legal", builder.compile())
        ```
    """
    _require(name, graph, "ainvoke", "a compiled graph, from builder.compile()")

    async def respond(turn: Turn) -> Reply:
        from langchain_core.callbacks import UsageMetadataCallbackHandler
        from langchain_core.messages import HumanMessage, convert_to_messages

        meter = UsageMetadataCallbackHandler()
        # The prompt holds the whole chat, so a checkpointer must not add the last turn's to it.
        config = {"callbacks": [meter], "configurable": {"thread_id": str(uuid.uuid4())}}
        with _billing_failures(lambda error: _langchain_usage([*meter.usage_metadata.values()])):
            given = {"messages": [HumanMessage(turn.prompt)]}
            state = await graph.ainvoke(given, config, context=turn.state.deps)
            messages = convert_to_messages((state or {}).get("messages", ()))
            if not messages or messages[-1].type == "human":
                raise ModelError("an error: its graph added no reply to `messages`")
        # The meter sees every call, but only of models that give their name.
        counts: list[Any] = [*meter.usage_metadata.values()] or [
            getattr(m, "usage_metadata", None) for m in messages
        ]
        return Reply(str(messages[-1].text), _langchain_usage(counts))

    return External(name, respond, llm=True, **options)


def from_a2a(name: str, url: str, *, token: str | None = None, **options: Any) -> External:
    """A remote A2A agent as a participant. It needs the extra `a2a`.

    Args:
        url: The agent's address, under which its card is found.
        token: Sent as a bearer token, and only to the host in `url`.

    Example:
        ```python
        legal = from_a2a("Legal", "https://agents.example.com/legal")
        ```
    """
    if not isinstance(url, str) or not re.match(r"(?i)https?://[^/\s]", url):
        raise ConfigError(f"{name}'s address must start with http:// or https://.")
    if token is not None and not (isinstance(token, str) and re.fullmatch(r"\s*[!-~]+\s*", token)):
        raise ConfigError(f"{name}'s token is blank, or has characters that no token has.")
    if not find_spec("a2a"):
        raise ConfigError('An A2A agent needs an extra. In a clone: pip install ".[a2a]"')
    keep_secret(token := (token or "").strip())

    async def respond(turn: Turn) -> Reply:
        from ._config._a2a import ask

        return await ask(url, token, turn.prompt)

    return External(name, respond, llm=True, **options)


def _require(name: str, agent: object, attribute: str, wants: str) -> None:
    if not hasattr(agent, attribute):
        raise ConfigError(f"{name} was given a {type(agent).__name__}. Give {wants}.")


@contextmanager
def _billing_failures(usage_of: Callable[[Exception], Usage | None]) -> Iterator[None]:
    """What an agent had used before it failed is billed too."""
    try:
        yield
    except Exception as error:
        if usage := usage_of(error):
            raise ModelError(describe(error), usage=usage) from error
        raise


def _text(output: object) -> str:
    if output is None or isinstance(output, str):
        return output or ""
    return json.dumps(plain(output), ensure_ascii=False)


def _pydantic_ai_usage(used: Any) -> Usage | None:
    if not used.total_tokens:
        return None
    return Usage(
        used.input_tokens,
        used.output_tokens,
        cached_tokens=used.cache_read_tokens,
        cache_write_tokens=used.cache_write_tokens,
        cost=None if used.cost is None else float(used.cost),
    )


def _openai_usage(run: Any) -> Usage | None:
    if run is None or not (used := run.context_wrapper.usage).total_tokens:
        return None
    cached = used.input_tokens_details.cached_tokens
    return Usage(used.input_tokens, used.output_tokens, cached_tokens=cached)


def _langchain_usage(counts: list[Any]) -> Usage | None:
    known: list[Mapping[str, Any]] = [count for count in counts if count]
    if not known:
        return None
    details = [count.get("input_token_details") or {} for count in known]
    return Usage(
        sum(count["input_tokens"] for count in known),
        sum(count["output_tokens"] for count in known),
        cached_tokens=sum(one.get("cache_read") or 0 for one in details),
        cache_write_tokens=sum(one.get("cache_creation") or 0 for one in details),
    )
