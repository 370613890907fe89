"""Stopping when a score stops rising."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from groupchat import (
    Agent,
    ChatState,
    ConfigError,
    GroupChat,
    Message,
    Model,
    Stop,
    Termination,
    Version,
)
from groupchat.checks import require_int, require_positive, require_text

from ._shared import checks_of

_ASK = """\
Judge a draft that was written for this task.

<task>
{task}
</task>

<draft>
{draft}
</draft>

{question}
Score it from 0, the worst, to 10, the best. End with a line that says "Score: " and the number."""
_AGAIN = '\nWrite that line and nothing else, such as "Score: 4".'
_NUMBER = r"(\d{1,2}(?:[.,]\d+)?)(?![\d%]|[.,]\d|\s*(?:/|out of)\s*(?!10\b)\d|\s*(?:[-–]|to)\s*\d)"
_LABELLED = re.compile(rf"(?i)(?:score|rating|评分|得分)(?: is| of)?[\s*_:：=\"]{{0,8}}{_NUMBER}")
_BARE = re.compile(rf"(?m)^[ *_]{{0,4}}{_NUMBER}(?: ?(?:/|out of) ?10)?[ *_.\r]{{0,4}}$")


@dataclass(frozen=True, init=False)
class Plateau(Termination):
    """Stop when the draft's score has stopped rising. The output is the best version.

    Each version is scored once. The best is also the output if a limit comes first.

    Args:
        score: A function of the draft, sync or async, where higher is better; or a question,
            which a model answers with a score from 0 to 10.
        patience: How many of the drafter's turns in a row may bring no gain.
        min_gain: A rise of this much or less is no gain.
        model: The judge; by default the chat's model.

    Examples:
        >>> termination = Plateau("How clear is it to a new customer?") | MaxTurns(20)
    """

    score: str | Callable[[str], Any]
    patience: int
    min_gain: float
    judge: Model | str | None

    def __init__(
        self,
        score: str | Callable[[str], Any],
        patience: int = 2,
        *,
        min_gain: float = 0.0,
        model: Model | str | None = None,
    ) -> None:
        if not callable(score):
            require_text("Plateau's score", score)
            if re.fullmatch(r"[\w./-]+:[\w.]+", score, re.A):
                raise ConfigError(
                    f"{score!r} is no question. For a function, write python: {score}"
                )
        require_int("Plateau's patience", patience)
        if min_gain != 0:
            require_positive("Plateau's min_gain", min_gain)
        vars(self).update(score=score, patience=patience, min_gain=min_gain, judge=model)

    @property
    def model(self) -> Model | str | None:
        """The judge. With a function there is no such attribute, so no model is required."""
        if callable(self.score):
            raise AttributeError("model")
        return self.judge

    def check(self, chat: GroupChat) -> None:
        """Refuse a chat with no drafter, and a model string that names no provider."""
        Agent("Plateau", model=self.judge)
        if not chat.drafters:
            raise ConfigError("Plateau scores drafts, but nobody drafts here. Name a drafter.")

    async def __call__(self, state: ChatState) -> Stop | None:
        measure = self.score if callable(self.score) else partial(self._judged, state)
        versions = _versions(state)
        scores = {v.text: await state.score(self._name, v, measure) for v in versions}
        eligible = _eligible(state, versions, scores)
        best = _best(versions, eligible)
        if best is None:
            return None
        texts = [version.text for version in versions[:1] if version.author == "user"]
        texts += [t.text if t.is_draft else "" for t in _drafters_turns(state)]
        top, idle = float("-inf"), 0
        for text in texts:
            score = eligible.get(text)
            if score is not None and score > top + self.min_gain:
                top, idle = score, 0
            else:
                idle += 1
        if idle < self.patience:
            return None
        listed = ", ".join("none" if one is None else f"{one:g}" for one in scores.values())
        detail = f"the scores were {listed}; the output is version {best.number}"
        return Stop("plateau", detail, output=best.text)

    def best(self, state: ChatState) -> Version | None:
        """The first version with the highest score so far."""
        own = (score for score in state.scores if score.by == self._name)
        scores = {state.versions[score.version - 1].text: score.value for score in own}
        versions = _versions(state)
        return _best(versions, _eligible(state, versions, scores))

    @property
    def _name(self) -> str:
        """What tells its scores from another rule's in the log."""
        if isinstance(self.score, str):
            judge = getattr(self.judge, "name", self.judge)
            return f"{self.score} ({judge})" if isinstance(judge, str) else self.score
        function = getattr(self.score, "func", self.score)
        name = str(getattr(function, "__name__", type(function).__name__))
        return f"lambda at line {function.__code__.co_firstlineno}" if name == "<lambda>" else name

    async def _judged(self, state: ChatState, draft: str) -> float | None:
        draft = re.sub(r"(?i)<(?=/?draft\b)", "&lt;", draft)
        prompt = _ASK.format(task=state.task, draft=draft, question=self.score)
        for asked in (prompt, prompt + _AGAIN):
            answer = await state.ask(asked, self.judge)
            found = _LABELLED.findall(answer) or _BARE.findall(answer)
            if found and (score := float(found[-1].replace(",", "."))) <= 10:
                return score
        return None


def _drafters_turns(state: ChatState) -> list[Message]:
    """Those in scope since the user last spoke: what was written before may no longer be wanted."""
    asks = (m.seq for m in reversed(state.messages) if m.speaker == "user" and not m.is_draft)
    since = next(asks, -1)
    return [t for t in state.turns if t.seq > since and t.speaker in state.drafters]


def _versions(state: ChatState) -> Sequence[Version]:
    """Those written in scope, after the user's own if that is where they began."""
    first = len(state.versions) - sum(turn.is_draft for turn in _drafters_turns(state))
    given = first > 0 and state.versions[first - 1].author == "user"
    return state.versions[first - given :]


def _eligible(
    state: ChatState, versions: Sequence[Version], scores: dict[str, float | None]
) -> dict[str, float]:
    """By text, the scores that count: those that could be read, of drafts that failed no check."""
    checks = {check.name for check in checks_of(state)}
    failed = {version.text for version in versions if version.rejections & checks}
    return {text: one for text, one in scores.items() if one is not None and text not in failed}


def _best(versions: Sequence[Version], eligible: dict[str, float]) -> Version | None:
    scored = (version for version in versions if version.text in eligible)
    return max(scored, key=lambda version: eligible[version.text], default=None)
