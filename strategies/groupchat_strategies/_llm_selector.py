"""Selection by a model, at a cost that does not grow with the chat."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from groupchat import Agent, ChatState, ConfigError, GroupChat, Model, Pick, Selection

from ._shared import Names, among, clip, in_order_after

_ATTEMPTS = 2
_REASONING = re.compile(r"<(think|thinking)>.*?(?:</\1>|\Z)", re.I | re.S)
_LETTER = "[a-z0-9à-ɏа-я]"
_NO_SPACES = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True)
class LLMSelector(Selection):
    """By a model that sees the task, the descriptions and the last three turns, all clipped.

    One candidate needs no call. After two unusable answers, the next candidate in order speaks,
    and the `Pick` is marked as a fallback.

    Attributes:
        allow_repeat: The last speaker may speak again.
        candidates: Who may be picked: names, or a function of the state that gives them.

    Examples:
        >>> selection = LLMSelector("openai:gpt-6-luna", allow_repeat=True)
    """

    model: Model | str | None = None
    allow_repeat: bool = False
    candidates: Names | Callable[[ChatState], Names] | None = None

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names, and a model string that names no provider."""
        Agent("LLMSelector", model=self.model)
        named = None if callable(self.candidates) else self.candidates
        if named is not None and not chat.names(named, "LLMSelector's candidates"):
            raise ConfigError("LLMSelector's candidates is empty. Name some, or leave it out.")

    async def __call__(self, state: ChatState) -> Pick | None:
        if state.sent_back:
            return state.sent_back
        eligible = self._eligible(state)
        if len(eligible) < 2:
            return Pick(eligible[0].name, "the only candidate") if eligible else None
        names = [agent.name for agent in eligible]
        prompt = _prompt(state, eligible)
        for _ in range(_ATTEMPTS):
            answer = await state.ask(prompt, self.model, fresh=True)
            if name := _named(answer, [agent.name for agent in state.agents], names):
                return Pick(name, "chosen by a model")
            prompt += f"\n{clip(answer, 40)!r} is not one of them. Give exactly one name."
        order = in_order_after(state, state.last.speaker if state.last else None)
        name = next(name for name in order if name in names)
        return Pick(name, f"the model named no candidate in {_ATTEMPTS} tries", fallback=True)

    def _eligible(self, state: ChatState) -> Sequence[Agent]:
        named = self.candidates(state) if callable(self.candidates) else self.candidates
        agents = state.agents if named is None else among(state.agents, named)
        if callable(self.candidates) and named and not state.phase:
            GroupChat(state.agents).names(named, "LLMSelector's candidates")
        last = None if self.allow_repeat else state.last
        return [agent for agent in agents if last is None or agent.name != last.speaker]


def _prompt(state: ChatState, eligible: Sequence[Agent]) -> str:
    lines = [
        "Choose who speaks next in a group chat.",
        f"Task: {clip(state.task, 200)}",
        "Candidates:",
    ]
    for agent in eligible:
        about = clip(agent.description, 200) or clip(agent.instructions, 100)
        lines.append(f"- {agent.name}{' (drafts)' * (agent.name in state.drafters)}: {about}")
    turns = state.turns[-3:]
    lines.append("Latest turns:" if turns else "Nobody has spoken yet.")
    for turn in turns:
        note = "new draft" if turn.is_draft else turn.verdict
        shown = clip(turn.text, 320 if turn is turns[-1] else 70)
        lines.append(f"- {turn.speaker}{f' ({note})' if note else ''}: {shown}")
    lines.append(f"Answer with one name only: {', '.join(agent.name for agent in eligible)}")
    return "\n".join(lines)


def _named(answer: str, everyone: Sequence[str], eligible: Sequence[str]) -> str | None:
    """The one eligible agent whom `answer` names, whatever its case, padding and Markdown."""
    answer = _REASONING.sub(" ", answer).strip()
    if answer in everyone:
        return answer if answer in eligible else None
    lines = [line for line in answer.splitlines() if line.strip()] or [""]
    # A name on its own, first or last or after a label, outweighs names in an explanation.
    ends = (lines[-1], lines[0])
    for part in (answer, *ends, *(line.rpartition(":")[2] for line in ends)):
        exact = [name for name in everyone if _bare(name) and _bare(name) == _bare(part)]
        if len(exact) == 1:
            return exact[0] if exact[0] in eligible else None
    rest, found = " ".join(_words(answer[:2000])), []
    for name in sorted(everyone, key=lambda name: -len(_bare(name))):  # Longest first.
        if words := _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)):
            pattern = " ?".join(map(re.escape, words))
            if not _NO_SPACES.search(name):
                pattern = f"(?<!{_LETTER}){pattern}(?!{_LETTER})"
            rest, count = re.subn(pattern, "|", rest)
        else:
            count = answer.count(name)
        found += [name] * bool(count and name in eligible)
    return found[0] if len(found) == 1 else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def _bare(text: str) -> str:
    return "".join(_words(text))
