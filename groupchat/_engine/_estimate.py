"""The price before the run: a chat's real prompts, with stand-ins for the replies."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice

from .._config._agent import has_model
from .._config._chat_config import ChatConfig
from .._config._external import Check
from .._config._plan import Role
from .._config._rounds import Rounds
from .._config._state import ChatState
from .._config._strategy import AnyOf
from .._core._checks import require_int
from .._core._errors import ConfigError, Failure, counted
from .._core._events import Call, Halt, Message, Stop
from .._core._model_info import ModelInfo
from .._core._tokens import Size, measure
from .._core._totals import Meter
from .._core._usage import Usage, why_no_price
from .._reading._words import count_words
from ._input import Options
from ._phases import phase_start
from ._preview import NOBODY, dry_run
from ._reminders import EDITS_FROM
from ._run import Run
from ._turn import cue_of

_DRAFT_WORDS, _REPLY_WORDS, _MOST_WORDS = 500, 100, 1_000_000
_EDITED = 0.125  # Of the draft: a twentieth of its sentences, old and new, and their tags.
_MOST_TURNS = 300
_LENGTH = re.compile(
    r"(\b(?:to|in) (?:about )?|[到至])?(?<![\d,.])(\d{1,3},\d{3}|[1-9]\d{0,5})[ -]?([千万]?)"
    r"(?:words?\b|字)",
    re.I,
)
_FILLER = "Each backup stays in storage for thirty days, unless its owner removes it sooner."


@dataclass(frozen=True)
class Estimate:
    """What a run is likely to use. Print it to see the figures with what they assume.

    Attributes:
        first_round: One turn by each agent, in which the document is written.
        next_round: The round after it; `None` if the limit allows no whole one.
        at_limit: The whole run, if only its limits stop it. `turns` is its length.
        limit: The reason of the stop that ends that run, such as `max_turns`.
        no_price: Why the costs are `None` and how to give a price; otherwise blank.

    Examples:
        >>> from groupchat import Agent, GroupChat
        >>> chat = GroupChat([Agent("Writer"), Agent("Reviewer")], model="openai:gpt-6-luna")
        >>> chat.estimate("Write a policy of 800 words.").turns
        30
    """

    first_round: Usage
    next_round: Usage | None
    at_limit: Usage
    turns: int
    limit: str
    assumptions: tuple[str, ...]
    no_price: str = ""

    def __str__(self) -> str:
        rows = {
            "First round": self.first_round,
            "Next round": self.next_round,
            f"{counted(self.turns, 'turn')} ({self.limit})": self.at_limit,
        }
        lines = [f"{name}: {_in_words(usage)}" for name, usage in rows.items() if usage]
        lines += [self.no_price] * bool(self.no_price)
        return "\n".join([*lines, "This assumes:", *(f"- {one}" for one in self.assumptions)])


def _in_words(usage: Usage) -> str:
    tokens = f"about {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    if usage.cost is None:
        return tokens
    return f"{tokens}, ${usage.cost:,.{4 if 0 < usage.cost < 1 else 2}f}"


async def estimate(chat: ChatConfig, task: str, options: Options, words: int | None) -> Estimate:
    """See `GroupChat.estimate`."""
    if words is not None:
        require_int("words", words)
        if words > _MOST_WORDS:
            raise ConfigError(f"words is {words:,}. Give at most {_MOST_WORDS:,}.")
    try:
        run = await dry_run(chat, task, options)
        document, source = _document(task, run.record.document.text, words)
        rehearsal = _Rehearsal(run, document)
        limit = await rehearsal.play()
    except (Failure, Halt) as error:
        raise ConfigError(str(error)) from error.__cause__
    calls, size = rehearsal.calls, len(next(iter(run.stages.values())).agents)
    return Estimate(
        _total(calls[:size]),
        _total(calls[size : 2 * size]) if len(calls) >= 2 * size else None,
        _total(calls),
        len(calls),
        limit,
        _assumptions(run, count_words(document), source),
        why_no_price(call.model for call in calls if call.usage.cost is None),
    )


def _total(calls: Sequence[Call]) -> Usage:
    return Meter(calls).total()


def _document(task: str, draft: str | None, words: int | None) -> tuple[str, str]:
    """A text as long as the document will be, and how its length is known."""
    if words:
        return _filler(words), "as given"
    lengths = _LENGTH.findall(task)
    aims = [length for length in lengths if length[0]]  # "In 200 words", not "the 900-word report".
    if draft and not aims:
        return draft, "like the draft"
    if lengths:
        _, number, unit = (aims or lengths)[-1]
        count = int(number.replace(",", "")) * {"千": 1000, "万": 10_000}.get(unit, 1)
        return _filler(min(count, _MOST_WORDS)), "as the task says"
    return _filler(_DRAFT_WORDS), "as neither a draft nor the task gives a length"


def _filler(words: int) -> str:
    return " ".join(islice(cycle(_FILLER.split()), words))


def _assumptions(run: Run, words: int, source: str) -> tuple[str, ...]:
    briefed = any(role.briefed for stage in run.stages.values() for role in stage.roles.values())
    revision = "edits 5% of the sentences" if briefed and words >= EDITS_FROM else "sends it whole"
    document = f"The document has {words:,} words, {source}. A revision {revision}."
    return (
        *[document] * bool(run.chat.drafters),
        f"Agents speak in order, and other replies have {_REPLY_WORDS} words.",
        "No prompt is cached, and no model reasons at length, which is billed as output.",
        "Only turns count: no tools, retries, or calls by selectors, guards and summarizers.",
    )


def _tokens(size: Size) -> int:
    return round(size[0] / 4.5 + size[1] * 0.2) + size[2] // 2


class _Rehearsal:
    """Takes turns in order until the limits end each stage. `calls` has one for each turn."""

    def __init__(self, run: Run, document: str) -> None:
        self._run, self._document = run, document
        self.calls: list[Call] = []

    async def play(self) -> str:
        """Returns what ended it."""
        run, limit = self._run, ""
        for number, stage in enumerate(run.stages.values()):
            if number:
                run.record.add(phase_start(stage))
            try:
                for agent in cycle(stage.agents):
                    if len(self.calls) == _MOST_TURNS:
                        return "the limits allow more"
                    await run.within_limits(partial(self._turn, stage.roles[agent.name]))
            except Halt as halt:
                limit = halt.stop.reason
                if not halt.in_phase:
                    break
        return limit

    async def _turn(self, role: Role) -> None:
        run, name = self._run, role.agent.name
        self._halt_at_turn_limit()
        text, written = self._reply(role)
        call = Call("turn", name, "", Usage(cost=0.0))
        if has_model(role.agent) or getattr(role.agent, "llm", False):
            model = self._model(role)
            prompt = run.prompter.prompt(role, model, await cue_of(run, role))
            read = min(_tokens(prompt.size), model.context_size or 2**31)
            usage = Usage(read, min(written, role.agent.max_tokens or written), estimated=True)
            price = (model.fallbacks or (model,))[0].price
            usage = replace(usage, cost=price(usage) if price else None)
            run.budget.admit(usage)
            call = Call("turn", name, model.name, usage)
            run.record.add(replace(call, usage=replace(usage, cost=usage.cost or 0.0)))
        self.calls.append(call)
        run.record.add(Message(name, text, is_draft=role.drafts))

    def _halt_at_turn_limit(self) -> None:
        run = self._run
        if _is_past_rounds(run.chat._termination, run.whole_state()):
            raise Halt(Stop("rounds"), False)
        if _is_past_rounds(run.stage().termination, run.state("termination")):
            raise Halt(Stop("rounds"), True)
        if run.budget.turns <= 0:
            raise Halt(*run.budget.out_of_turns)

    def _reply(self, role: Role) -> tuple[str, int]:
        """The turn's text, and the tokens that are written for it."""
        if isinstance(role.agent, Check):
            return "Verdict: APPROVED", 0
        text = self._document if role.drafts else _filler(_REPLY_WORDS)
        draft = self._run.record.document.text
        edits = role.briefed and draft and min(map(count_words, (draft, text))) >= EDITS_FROM
        return text, round(_tokens(measure(text)) * (_EDITED if edits else 1))

    def _model(self, role: Role) -> ModelInfo:
        try:
            return self._run.models.of(role.agent)
        except ConfigError:  # None is named yet, or its extra is missing. Tokens can be counted.
            return replace(NOBODY, name=f"{role.agent.name}'s model")


def _is_past_rounds(rule: object, state: ChatState) -> bool:
    """Whether `Rounds` would stop here. Other rules may call models, so they are not asked."""
    if isinstance(rule, AnyOf):
        return any(_is_past_rounds(part, state) for part in rule.parts)
    return isinstance(rule, Rounds) and rule(state) is not None
