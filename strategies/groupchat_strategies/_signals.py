"""Terminations that wait for a word, a tool call or a judge's yes."""

from dataclasses import dataclass
from typing import Any

from groupchat import Agent, ChatState, GroupChat, Model, Stop, Termination, Verdicts, tool
from groupchat.checks import require_text

from ._shared import Names, clip, is_named


@dataclass(frozen=True)
class Keyword(Termination):
    """Stop when an agent gives `word`, as a verdict is given. A mention does not count.

    Attributes:
        by: Who may give it; by default any agent.
    """

    word: str
    by: Names | None = None

    def __post_init__(self) -> None:
        require_text("Keyword's word", self.word)

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names."""
        chat.names(self.by or (), "Keyword's by")

    def __call__(self, state: ChatState) -> Stop | None:
        reader = Verdicts(self.word, None)
        for turn in state.latest:
            if turn.truncated or not is_named(turn.speaker, self.by):
                continue
            others = [agent.name for agent in state.agents if agent.name != turn.speaker]
            said = reader.read(turn.text, speaker=turn.speaker, others=others, points=False)
            if said == "approved":
                return Stop("keyword", f"{turn.speaker} said {self.word}")
        return None


@dataclass(frozen=True)
class EndTool(Termination):
    """Lend agents a tool, `end_chat(reason)`, and stop when one calls it.

    Attributes:
        by: Who gets the tool; by default every agent.
    """

    by: Names | None = None

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names."""
        chat.names(self.by or (), "EndTool's by")

    def tools(self, agent: Agent, chat: GroupChat) -> list[Any]:
        """The tool, for those who may end the chat."""

        @tool(risk="read", ends_turn=True)
        def end_chat(reason: str = "") -> str:
            """End the chat, because the task is done or cannot be done.

            Args:
                reason: Why it ends, in a sentence.
            """
            return reason or "The chat ends here."

        return [end_chat] if is_named(agent.name, self.by) else []

    def __call__(self, state: ChatState) -> Stop | None:
        for turn in state.latest:
            for call in turn.tool_calls:
                if call.name == "end_chat" and is_named(turn.speaker, self.by or None):
                    why = "" if isinstance(call.arguments, str) else call.arguments.get("reason")
                    detail = f"{turn.speaker} ended the chat"
                    return Stop("ended", f"{detail}: {why}" if why else detail)
        return None


@dataclass(frozen=True)
class StopIf(Termination):
    """Stop when a model answers yes to `question`. It is asked after every turn, and billed.

    The model sees the task, the current draft and the latest round of turns.
    """

    question: str
    model: Model | str | None = None

    def __post_init__(self) -> None:
        require_text("StopIf's question", self.question)

    def check(self, chat: GroupChat) -> None:
        """Refuse a model string that names no provider."""
        Agent("StopIf", model=self.model)

    async def __call__(self, state: ChatState) -> Stop | None:
        lines = []
        for turn in state.turns[-max(len(state.agents), 2) :]:
            current = turn.is_draft and turn.text == state.draft
            lines.append(f"{turn.speaker}: {'(the draft)' if current else clip(turn.text, 4000)}")
        draft = "" if state.draft is None else f"<draft>\n{state.draft}\n</draft>\n\n"
        answer = await state.ask(
            f"You watch a group chat.\n\n<task>\n{state.task}\n</task>\n\n{draft}"
            + "<latest_turns>\n{}\n</latest_turns>\n\n".format("\n".join(lines))
            + f"Question: {self.question}\nAnswer YES or NO, and nothing else.",
            self.model,
        )
        if Verdicts("YES", "NO").read(answer, points=False) == "approved":
            return Stop("judged", f"a model answered yes to: {self.question}")
        return None
