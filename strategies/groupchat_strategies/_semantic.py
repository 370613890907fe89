"""Selection by meaning, with no call to a chat model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from operator import mul

from groupchat import Agent, ChatState, ConfigError, GroupChat, Pick, Selection
from groupchat.embedders import Embedder, EmbedderLike

from ._shared import among

_SHOWN = 8  # Scores in a reason.
_BETWEEN_TOPICS = re.compile(r"[,;:.?!](?:\s|$)|[\n，、；：。？！]|\s(?:and|or)\s")


@dataclass(frozen=True)
class SemanticSelector(Selection):
    """The agent whose description is nearest to the last message: at the start, the task.

    A score is the mean of two cosines: with the whole description, and with the nearest of the
    topics that it lists. The `Pick`'s reason gives the scores. An agent without a description is
    never matched.

    Attributes:
        embedder: What `groupchat.embedders.Embedder` takes; by default `MiniLM()`.
        threshold: The least score that is a match. The default suits `MiniLM`.
        fallback: Who speaks when nobody matches. Without one, the selector has no opinion.
        allow_repeat: The last speaker may be matched. A reply tends to be nearest to its own
            author's description, so they may never give up the floor.

    Examples:
        >>> selection = SemanticSelector(fallback="Reception")
    """

    embedder: EmbedderLike | None = None
    threshold: float = 0.16
    fallback: str | Agent | None = None
    _: KW_ONLY
    allow_repeat: bool = False
    _embedder: Embedder = field(init=False, repr=False, compare=False)
    # A cache and not a state: no decision depends on what is in it.
    _vectors: dict[str, list[float]] = field(
        init=False, repr=False, compare=False, default_factory=dict
    )

    def __post_init__(self) -> None:
        if type(self.threshold) is bool or not (
            isinstance(self.threshold, int | float) and -1 <= self.threshold <= 1
        ):
            raise ConfigError(
                f"SemanticSelector's threshold is {self.threshold!r}. Give a number from -1 to 1."
            )
        if not isinstance(self.fallback, str | Agent | None):
            raise ConfigError(
                f"SemanticSelector's fallback is {self.fallback!r:.80}. Give one agent's name. "
                "To fall back on a selection, write SemanticSelector() | selection."
            )
        embedder = Embedder() if self.embedder is None else Embedder(self.embedder)
        object.__setattr__(self, "_embedder", embedder)

    def check(self, chat: GroupChat) -> None:
        """Refuse an unknown fallback, and a chat in which nobody could be matched."""
        if self.fallback is not None:
            chat.names(self.fallback, "SemanticSelector's fallback")
        if not any(agent.description.strip() for agent in chat.agents):
            raise ConfigError(
                "SemanticSelector matches descriptions, and no agent has one. Write "
                "Agent(name, instructions, description='Invoices, charges and refunds')."
            )

    async def __call__(self, state: ChatState) -> Pick | None:
        message = state.messages[-1]
        text = state.task if message.speaker == "user" and message.is_draft else message.text
        barred = None if self.allow_repeat else message.speaker
        agents = [a for a in state.agents if a.description.strip() and a.name != barred]
        reason = "nothing to match"
        if agents and text.strip():
            scores = await self._scores(text, agents)
            listed = ", ".join(f"{name} {score:.2f}" for name, score in scores[:_SHOWN])
            if scores[0][1] >= self.threshold:
                return Pick(scores[0][0], f"nearest description: {listed}")
            reason = f"no description reaches {self.threshold:g}: {listed}"
        present = [] if self.fallback is None else among(state.agents, self.fallback)
        return Pick(present[0].name, reason, fallback=True) if present else None

    async def _scores(self, text: str, agents: Sequence[Agent]) -> list[tuple[str, float]]:
        """Each agent's similarity to `text`, best first. Ties keep the chat's order."""
        known, parts = self._vectors, {a.name: _parts(a.description) for a in agents}
        needed = dict.fromkeys(part for own in parts.values() for part in own)
        new = [part for part in needed if part not in known]
        query, *vectors = await self._embedder.aembed([text, *new])
        known.update(zip(new, vectors, strict=True))
        if any(len(known[part]) != len(query) for part in needed):
            raise ConfigError(
                "The embedder's vectors changed length between calls. Give it a fixed vocabulary."
            )
        scores = []
        for name, own in parts.items():
            cosines = [sum(map(mul, query, known[part])) for part in own]
            scores.append((name, (cosines[0] + max(cosines)) / 2))
        return sorted(scores, key=lambda pair: -pair[1])


def _parts(description: str) -> list[str]:
    """The description, then its topics: one vector for a whole list is near none of its items."""
    topics = [topic.strip() for topic in _BETWEEN_TOPICS.split(description) if topic.strip()]
    return [description, *topics] if len(topics) > 1 else [description]
