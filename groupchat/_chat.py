"""The chat, with the ways to run it. It may import any layer below `evaluation`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, Unpack

from ._config._chat_config import ChatConfig
from ._config._subagent import subagent_tool
from ._config._tool import Subagent, Tool
from ._core._blocking import Blocking
from ._core._model import File, Request
from ._documents._open import Openable
from ._engine._estimate import Estimate, estimate
from ._engine._input import Options
from ._engine._preview import preview
from ._engine._session import Session
from ._engine._stream import Stream
from ._transcript._transcript import Transcript


@dataclass(frozen=True)
class GroupChat(ChatConfig):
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

    Examples:
        >>> chat = GroupChat([Agent("Writer")], model=ScriptedModel(["Hi."]), termination=Rounds(1))
        >>> chat.run("Say hi.").output
        'Hi.'
    """

    def run(self, task: str | None = None, **options: Unpack[Options]) -> Transcript:
        """Let the agents discuss `task` until the termination fires.

        Blocks, in scripts and notebooks alike. An interrupted turn adds no message.

        Args:
            task: What to do. With `resume`, it starts a new run on the same history and draft.
            **options:
                `draft`: a document to start from, as text, a `Path` or a `File`.
                `review_first`: the reviewers read that draft before the drafter speaks.
                `files`: images, PDFs and text files that belong to the task.
                `show`: display the chat live.
                `cancel`: an event; setting it ends this run as `cancelled`.
                `inbox`: an `Inbox`, by which to add messages while the chat runs.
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
        draft: Openable | None = None,
        files: Sequence[str | os.PathLike[str] | File] = (),
    ) -> dict[str, Request]:
        """Each agent's first request, by name, with no model call and no key.

        The agents are taken in order, and a placeholder stands for each earlier one's reply.
        """
        with Blocking() as blocking:
            return blocking.run(preview(self, task, {"draft": draft, "files": files}))

    def estimate(
        self,
        task: str,
        *,
        draft: Openable | None = None,
        files: Sequence[str | os.PathLike[str] | File] = (),
        words: int | None = None,
    ) -> Estimate:
        """The tokens and money of a round and of the run's limit, with no model call and no key.

        Args:
            words: The document's length; by default the draft's, or one that the task names.
        """
        with Blocking() as blocking:
            return blocking.run(estimate(self, task, {"draft": draft, "files": files}, words))

    def diagram(self) -> str:
        """The team as a Mermaid flowchart: who can follow whom, and when. A notebook draws it.

        Examples:
            >>> GroupChat([Agent("Writer"), Agent("Reviewer")]).diagram().splitlines()[0]
            'flowchart TD'
        """
        from ._config._diagram import team_diagram

        return team_diagram(self)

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
        team = ", ".join(agent.name for agent in self.agents)
        return subagent_tool(
            Subagent(self, max_steps, timeout, retries),
            name or f"{self.agents[0].name}_team",
            description or f"Give a task to a team ({team}), and get its result.",
            self.run,
        )

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        strategies: Mapping[str, Any] | None = None,
        tools: Mapping[str, Any] | None = None,
    ) -> Self:
        """Read a team file, in YAML or JSON. One that names code is as trusted as code.

        Args:
            strategies: By the names that the file uses, beside those from entry points.
            tools: By the names that the file uses, beside import paths.
        """
        from ._teamfile import load_team

        return load_team(cls, path, strategies or {}, tools or {})
