"""Stopping before a revision that the budget could not also have reviewed.

The test is the least that the round can cost, so a round that might fit is always begun.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .._config._agent import has_model
from .._config._external import Check
from .._config._plan import Role
from .._core._document import Document
from .._core._events import USER, Call
from .._core._model_info import ModelInfo
from .._core._usage import Usage
from .._reading._words import count_words
from ._reminders import EDITS_FROM
from ._run import Run

_KEPT = 0.85  # The least of the draft that a revision keeps, unless a cut is asked for.
_LOWEST_RATE = 0.2  # Tokens a character, for text that no bill covers.
_ASKS_FOR_CUT = re.compile(
    r"shorte[nr]|too long|condense|concise|halve|\b(cut|trim)\b|\d\W?words?\b"
    r"|[精缩删][简短减]|[太过]长",
    re.I,
)


@dataclass(frozen=True)
class _Turn:
    """A turn to come: the least that it can use, and what it probably will."""

    model: ModelInfo
    least: Usage
    likely: Usage

    def cost(self, usage: Usage) -> float:
        models = self.model.fallbacks or (self.model,)
        return min(model.price(usage) if model.price else 0.0 for model in models)


def require_reviewable(run: Run) -> None:
    """Halt if a revision is next, and a budget cannot pay for it and for an approval."""
    drafter = _about_to_revise(run) if run.budget.metered else None
    if drafter is None or not (needed := _reviews_needed(run)):
        return
    roles = [
        role
        for role in run.stage().roles.values()
        if role.needs_verdict and not isinstance(role.agent, Check)
    ]
    kept = _characters_kept(run.record.document, run.record.history.task)
    paid = [_turn(run, role, kept) for role in roles if has_model(role.agent)]
    if not (needed := min(len(paid), max(0, needed - (len(roles) - len(paid))))):
        return
    revision = _turn(run, drafter, kept)
    fewest = [revision, *sorted(paid, key=lambda turn: turn.least.total_tokens)[:needed]]
    cheapest = [revision, *sorted(paid, key=lambda turn: turn.cost(turn.least))[:needed]]
    run.budget.require(
        sum(turn.least.total_tokens for turn in fewest),
        sum(turn.cost(turn.least) for turn in cheapest),
        _one_more_round(cheapest),
    )


def _one_more_round(turns: Sequence[_Turn]) -> str:
    tokens = sum(turn.likely.total_tokens for turn in turns)
    cost = sum(turn.cost(turn.likely) for turn in turns)
    reviews = "its review" if len(turns) == 2 else f"{len(turns) - 1} reviews"
    money = f" (${cost:.3g})" if cost else ""
    return f"one more round, a revision and {reviews}, would take about {tokens:,} tokens{money}"


def _about_to_revise(run: Run) -> Role | None:
    """The drafter who alone is picked to answer a rejection, and has not begun."""
    step, document = run.record.step, run.record.document
    if len(step.picks) != 1 or not (document.draft and document.rejected_by):
        return None
    role = run.stage().roles[name := next(iter(step.picks))]
    has_begun = any(isinstance(event, Call) for event in step.work_for(name))
    return role if role.drafts and has_model(role.agent) and not has_begun else None


def _reviews_needed(run: Run) -> int:
    """The fewest that any of the rules in force would accept a new version after."""
    rules = [(rule, run.whole_state()) for rule in run.chat._termination.leaves()]
    rules += [(rule, run.state("termination")) for rule in run.stage().termination.leaves()]
    counts = [
        rule.reviews_needed(state) for rule, state in rules if hasattr(rule, "reviews_needed")
    ]
    return min(filter(None, counts), default=0)


def _turn(run: Run, role: Role, kept: float) -> _Turn:
    record, model = run.record, run.models.of(role.agent)
    document, billed = record.document, record.totals.billed
    text = document.text or ""
    own = billed.get((model.name, "turn", role.agent.name))
    last = own or billed.get(model.name)
    known = last.size[0] if last and not last.size[2] else 0
    rate = last.usage.input_tokens / known if last and known else _LOWEST_RATE
    low = min(rate, _LOWEST_RATE)

    now = run.prompter.prompt(role, model, "").size[0]
    is_resent = role.view is None and not run.prompter.has_long_version()
    if role.drafts:
        least = likely = float(now)
        rewrites = count_words(text) < EDITS_FROM and role.agent.name not in document.editors
        output = kept * low * rewrites
    else:
        likely, output = now + len(text) * is_resent, 0.0
        least = _least_review_prompt(run, role, now, is_resent) + kept
    if model.context_size and least * rate > model.context_size / 2:
        least = kept  # Old turns may be left out.
    tokens = int(min(least, known) * rate + max(0, least - known) * low)
    # Under the default view no cache has the draft yet. It may have all the rest.
    fresh = min(tokens, int(kept * low)) if role.view is None else 0
    usual = own.usage.output_tokens if own else int(len(text) * rate) if role.drafts else 150
    if role.drafts and role.briefed and not rewrites and len(document.versions) == 1:
        usual //= 5  # It wrote the whole, and will now send edits.
    return _Turn(
        model,
        Usage(tokens, int(output), cached_tokens=tokens - fresh),
        Usage(max(tokens, int(likely * rate)), max(usual, int(output))),
    )


def _least_review_prompt(run: Run, role: Role, now: int, is_resent: bool) -> int:
    """The characters of a reviewer's prompt, `now` long, that will still be in its next."""
    document = run.record.document
    if role.view or run.chat.summarizer:
        return len(role.request.system)
    if not is_resent:
        return now - len(document.text or "")
    if count_words(document.text or "") < EDITS_FROM * 2 / 3:
        return now
    # One long version would take all the earlier ones out of the history.
    return max(0, now - sum(len(version.text) for version in document.versions))


def _characters_kept(document: Document, task: str) -> float:
    asks = [point.text for point in document.open_points]
    asks += [task] * (document.versions[-1].author == USER)
    return 0.0 if any(map(_ASKS_FOR_CUT.search, asks)) else _KEPT * len(document.text or "")
