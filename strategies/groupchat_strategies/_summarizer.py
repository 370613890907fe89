"""The built-in summarizer."""

from collections.abc import Iterator
from dataclasses import dataclass

from groupchat import Agent, ChatState, GroupChat, Model
from groupchat.checks import require_int, require_text

from ._shared import clip

_ASK = """\
Summarize this part of a group chat for agents who will no longer see it. They still see the task \
and the current draft in full, so do not restate or paraphrase either. Fold in the previous \
summary, if there is one. Keep figures and names exact. Write plain text, at most {words} words, \
under exactly these headings:
Decisions:
Open points:
Facts and figures:
Who objected to what:

Task, for context only: {task}
"""
_WORD_FOR_WORD = "\n\nPoints that were open then, word for word:\n"


@dataclass(frozen=True)
class Summarizer:
    """Summarizes the history under four fixed headings, folding in the previous summary.

    Drafts are not sent to its model: the current one stays word for word, and older ones are
    superseded. Open points are added word for word. History that is too long for that model is
    summarized in parts.

    Attributes:
        model: Usually a cheaper one; by default the chat's.
        max_tokens: The output cap, reasoning included. A summary that is cut off is not used.
        over_tokens: Also summarize within a phase, when the turns since the last summary pass
            this, the current draft apart.
        instructions: What else the summary must keep or leave out.

    Examples:
        >>> summarizer = Summarizer(over_tokens=20_000)
    """

    model: Model | str | None = None
    max_tokens: int = 1500
    over_tokens: int | None = None
    instructions: str = ""

    def __post_init__(self) -> None:
        require_int("Summarizer's max_tokens", self.max_tokens)
        if self.instructions != "":
            require_text("Summarizer's instructions", self.instructions)
        if self.over_tokens is not None:
            require_int("Summarizer's over_tokens", self.over_tokens)

    def check(self, chat: GroupChat) -> None:
        """Refuse a model string that names no provider."""
        Agent("Summarizer", model=self.model)

    async def __call__(self, state: ChatState) -> str | None:
        cap, room = self.max_tokens, state.room(self.model)
        if room is not None:  # In a small window, a summary must leave room to be folded in.
            cap = min(cap, max(64, room // 8))
            room = state.room(self.model, cap)
        lines = [
            f"{message.speaker}: {'(wrote a new draft)' if message.is_draft else message.text}"
            for message in state.unsummarized
            if message.speaker != "user"
        ]
        head = _ASK.format(words=min(250, cap // 3), task=clip(state.task, 300))
        head += f"\n{self.instructions}\n" * bool(self.instructions)
        summary = state.summary and state.summary.partition(_WORD_FOR_WORD)[0]
        for part in _parts(lines, None if room is None else max(400, room - len(head) - cap * 3)):
            before = f"\n<previous_summary>\n{summary}\n</previous_summary>\n" if summary else ""
            summary = await state.ask(
                f"{head}{before}\n<turns>\n{part}\n</turns>\n\nWrite the summary.",
                self.model,
                max_tokens=cap,
                allow_truncated=False,
            )
        points = [
            f"{'MUST' if point.must_fix else 'NICE'} {point.id} ({point.author}): {point.text}"
            for point in state.points
            if point.status == "open"
        ]
        return summary + _WORD_FOR_WORD + "\n".join(points) if summary and points else summary


def _parts(lines: list[str], most: int | None) -> Iterator[str]:
    """The lines, joined into as few texts of at most `most` characters as whole turns allow."""
    part: list[str] = []
    size = 0
    for line in lines:
        for piece in [line[at : at + most] for at in range(0, len(line), most)] if most else [line]:
            if most and part and size + len(piece) > most:
                yield "\n\n".join(part)
                part, size = [], 0
            part.append(piece)
            size += len(piece) + 2
    if part:
        yield "\n\n".join(part)
