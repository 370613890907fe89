"""The chat: a team, its strategies, and the ways to run them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from ._config._agent import Agent, View, check_model, expect, freeze, refuse_async, replaced
from ._core._blocking import Blocking
from ._engine._budget import TURN_CAP
from ._core._errors import ConfigError, choices
from ._core._model import File, Model, Request
from ._config._plan import Names, Phase, Stage, first_allowances, stages
from ._engine._recovery import Escalate
from ._engine._session import Options, Session
from ._config._strategy import Allowance, AnyOf, FirstOf, SelectionLike, TerminationLike
from ._engine._stream import Stream
from ._transcript._transcript import Transcript
from ._reading._verdicts import Verdicts

if TYPE_CHECKING:
    from ._engine._guarding import Guard
    from ._config._state import ChatState
    from ._config._tool import Tool, ToolUse


@dataclass(frozen=True)
class GroupChat:
    """Agents who share one history. It is immutable, and serves any number of runs at once.

    Attributes:
        model: For agents and strategies that have none; by default `GROUPCHAT_MODEL`.
        selection: Who speaks next; by default the next agent in order.
        termination: When to stop. Where nothing bounds a run, it ends after 30 turns.
        drafter: Who writes the document; by default the first agent. `()` is a discussion.
        verdicts: The words with which reviewers approve and object.
        instructions: For every agent: a glossary, a house style, fixed facts.
        view: What agents without a view of their own see of the history.
        summarizer: A function of the state that summarizes the history between phases.
        tool_policy: `(call, state)`: whether a `write` tool may run.
        approver: `(call)`: a person's yes or no to a tool. Without one, the run waits.
        guards: Functions that pass, rewrite or block each text before anyone else sees it.
        on_error: What a turn does whose model fails: `"raise"`, `"skip"` or an `Escalate`.
    """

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
        if not freeze(self, "agents", "The chat's"):
            raise ConfigError("A chat needs agents. Write GroupChat([Agent(name, instructions)]).")
        seen: set[str] = set()
        for agent in self.agents:
            expect("One of the agents", agent, Agent, "Agent(name, instructions)")
            if (key := agent.name.strip().casefold()) in seen:
                raise ConfigError(
                    f"Two agents are named {agent.name!r}, ignoring case. Rename one."
                )
            seen.add(key)
        check_model("The chat's model", self.model)
        expect("The chat's instructions", self.instructions, str, "a string")
        expect("The chat's verdicts", self.verdicts, Verdicts, "Verdicts(approved, revise)")
        for name in ("view", "summarizer", "tool_policy", "approver"):
            if (function := getattr(self, name)) is not None:
                expect(f"The chat's {name}", function, Callable, "a function")
        refuse_async("The chat's view", self.view)
        for guard in freeze(self, "guards", "The chat's"):
            expect("A guard", guard, Callable, "a function of (text, source, state)")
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
        _ = self.max_turns, self._stages  # Building these checks the strategies.

    def run(self, task: str | None = None, **options: Unpack[Options]) -> Transcript:
        """Let the agents discuss `task` until the termination fires.

        Blocks, in scripts and notebooks alike. An interrupted turn adds no message.

        Args:
            task: What to do. With `resume`, it starts a new run on the same history and draft.
            **options:
                `draft`: a document to start from, as text or as a `Path`.
                `review_first`: the reviewers read that draft before the drafter speaks.
                `files`: images, PDFs and text files that belong to the task.
                `show`: display the chat live.
                `cancel`: an event; setting it ends this run as `cancelled`.
                `journal`: a path to append each event to, or a function that receives them.
                `replay`: a transcript that answers the calls which are unchanged.
                `resume`: a transcript to go on from. It does not change.
                `answer`: what a waiting `resume` asked for.
                `deps`: any object, for tools. It is never saved.

        Raises:
            ConfigError: A mistake in set-up. No model has been called.
            ChatError: A model or strategy failed. `__cause__` is the original exception, and
                `transcript` holds the finished turns.
            KeyboardInterrupt: On Ctrl-C. It has a `transcript` too.
        """
        session = Session(self, task, options)
        try:
            with Blocking() as blocking:
                blocking.run(session.finish())
        except KeyboardInterrupt as error:
            error.transcript = session.transcript()  # type: ignore[attr-defined]
            raise
        return session.transcript()

    async def arun(self, task: str | None = None, **options: Unpack[Options]) -> Transcript:
        """`run`, for async code. If it is cancelled, the `CancelledError` has a `transcript`."""
        session = Session(self, task, options)
        await session.finish()
        return session.transcript()

    def stream(self, task: str | None = None, **options: Unpack[Options]) -> Stream:
        """`run`, as an iterator of `Delta`s and events for `for` or `async for`."""
        return Stream(Session(self, task, options))

    def preview(
        self,
        task: str,
        *,
        draft: str | os.PathLike[str] | None = None,
        files: Sequence[str | os.PathLike[str] | File] = (),
    ) -> dict[str, Request]:
        """Each agent's first request, by name, with no model call and no key.

        The agents are taken in order, and a placeholder stands for each earlier one's reply.
        """
        from ._engine._preview import preview

        with Blocking() as blocking:
            return blocking.run(preview(self, task, {"draft": draft, "files": files}))

    def replace(self, **changes: Any) -> Self:
        """A copy with these arguments changed."""
        return replaced(self, changes)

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
        known = {agent.name.strip().casefold(): agent.name for agent in self.agents}
        found = []
        for one in given if isinstance(given, list | tuple | set | frozenset) else [given]:
            name = one.name if isinstance(one, Agent) else one
            if (key := str(name).strip().casefold()) not in known:
                raise ConfigError(
                    f"{what}: there is no agent {name!r}. {choices(name, known.values())}"
                )
            found.append(known[key])
        return tuple(found)

    @cached_property
    def drafters(self) -> tuple[str, ...]:
        """The names of the agents who write the document."""
        return self.names(self.agents[0] if self.drafter is None else self.drafter, "drafter=")

    @cached_property
    def max_turns(self) -> int | None:
        """The most turns that a run may take; `None` if only a budget or a timeout bounds it."""
        left = self._allowances
        caps = [one.turns or 0 for one in left if one._is_cap]
        limits = [one.turns for one in left if not one._is_cap]
        if limits or self.phases:
            return min((turns for turns in limits if turns is not None), default=None)
        return max([TURN_CAP, *caps])

    def as_tool(
        self,
        name: str | None = None,
        description: str | None = None,
        *,
        max_steps: int = 30,
        timeout: float | None = 600,
        retries: int = 0,
    ) -> Tool:
        """This chat as an agent's subagent. It sees only the task that it is given.

        Its tokens come out of the outer budget and its events are in the outer log. The caller
        gets its status, its output as a summary, and its usage.

        Args:
            max_steps: The most model calls that it may make for one task.
            timeout: Seconds for each attempt.
            retries: How often it goes on after a failure or a timeout.
        """
        from ._engine._subagents import chat_tool

        return chat_tool(self, name, description, max_steps, timeout, retries)

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        strategies: Mapping[str, Any] | None = None,
        tools: Mapping[str, Any] | None = None,
    ) -> GroupChat:
        """Read a team file, in YAML or JSON. One that names code is as trusted as code.

        Args:
            strategies: By the names that the file uses, beside those from entry points.
            tools: By the names that the file uses, beside import paths.
        """
        from ._teamfile import load_team

        return load_team(path, strategies or {}, tools or {})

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
        _ = self.drafters
        return stages(self)

    @cached_property
    def _parts(self) -> list[Any]:
        """Every strategy, summarizer and guard."""
        groups = [self._termination]
        groups += [g for s in self._stages.values() for g in (s.selection, s.termination)]  # type: ignore[misc]
        guards = [guard for agent in self.agents for guard in agent.guards]
        return [*(p for g in groups for p in g.leaves()), self.summarizer, *self.guards, *guards]

    @cached_property
    def _stop_words(self) -> tuple[str | None, ...]:
        """The words that agents say to end a chat or to keep it going."""
        keywords = (getattr(part, "word", None) for part in self._parts)
        return (
            self.verdicts.approved,
            self.verdicts.revise,
            *(w for w in keywords if isinstance(w, str)),
        )

    @cached_property
    def _priced(self) -> bool:
        """Whether a cost budget applies anywhere."""
        phases = (stage for stage in self._stages.values() if stage.phase)
        own = (left for s in phases for left in first_allowances(self, s.termination, s.agents))
        return any(left.cost is not None for left in (*self._allowances, *own))

    @cached_property
    def _servers(self) -> bool:
        return any(hasattr(tool, "_connect") for agent in self.agents for tool in agent.tools)

    @cached_property
    def _resolved(self) -> dict[str, Model]:
        return {}

    def _model(self, own: Model | str | None, who: str) -> Model:
        spec = own if own is not None else self.model
        if spec is None and not (spec := os.environ.get("GROUPCHAT_MODEL", "").strip()):
            raise ConfigError(
                f"{who} has no model. Give it or the chat model=, or set GROUPCHAT_MODEL, to one "
                "of 'openai:NAME', 'anthropic:NAME', 'azure:DEPLOYMENT', 'ollama:NAME', or "
                "'local', which needs no key and downloads a small model."
            )
        if not isinstance(spec, str):
            return spec
        if spec not in self._resolved:
            from .models._resolve import resolve

            self._resolved[spec] = resolve(spec)
        return self._resolved[spec]
