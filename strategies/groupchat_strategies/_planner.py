"""Selection by a model that keeps a plan, after Magentic-One (arXiv 2411.04468).

The plans and the stalls are memos in the log. Each call reads them back, so it keeps no state.
"""

from dataclasses import dataclass, replace

from groupchat import Agent, Answer, ChatState, GroupChat, Model, Pick, Selection, Stop, Verdicts
from groupchat.checks import require_int

from ._planner_text import Ledger, ledger_prompt, plan_prompt, read_ledger, read_plan
from ._shared import checks_of, in_order_after

_BY = "Planner"
_ATTEMPTS = 2


@dataclass(frozen=True)
class _Plan:
    """A plan. `attempt` leaves out the versions that a person sent back, and `number` does not."""

    text: str
    number: int
    attempt: int
    turn: int
    accepted: bool


@dataclass(frozen=True)
class Planner(Selection):
    """By a model that writes down facts and a plan, and gives each speaker an instruction.

    It ends the chat as `plan_done` when the task is done, and plans again when the team is
    stuck. It makes one call a turn and one a plan, whose size does not grow with the chat.

    Attributes:
        max_stalls: It plans again once turns without progress outnumber the others by this many.
        max_plans: When so many plans have stalled, it stops as `plan_stalled`, a `limit`.
        confirm: The run waits until a person accepts each plan, or says what to change.

    Examples:
        >>> selection = Planner("openai:gpt-6-luna", max_plans=2, confirm=True)
    """

    model: Model | str | None = None
    max_stalls: int = 3
    max_plans: int = 3
    confirm: bool = False

    def __post_init__(self) -> None:
        require_int("Planner's max_stalls", self.max_stalls)
        require_int("Planner's max_plans", self.max_plans)

    def check(self, chat: GroupChat) -> None:
        """Refuse a model string that names no provider."""
        Agent("Planner", model=self.model)

    async def __call__(self, state: ChatState) -> Pick | Stop:
        plan = await self._confirmed(state, _latest_plan(state) or await self._plan(state))
        ledger = await self._ledger(state, plan)
        under_way = not ledger.done and len(state.turns) > plan.turn
        if under_way and self._count_stalls(state, ledger) >= self.max_stalls:
            if plan.attempt >= self.max_plans:
                plans = "its plan" if plan.attempt == 1 else f"{plan.attempt} plans"
                why = f"no progress with {plans}: {ledger.reason}".removesuffix(": ")
                return Stop("plan_stalled", why, "limit")
            why = f"It led nowhere. {ledger.reason}"
            plan = await self._confirmed(state, await self._plan(state, plan, why, stalled=True))
            ledger = await self._ledger(state, plan)
        if ledger.done:
            return Stop("plan_done", ledger.reason or "the planner finds the task done")
        return state.sent_back or ledger.pick

    async def _plan(
        self, state: ChatState, old: _Plan | None = None, why: str = "", stalled: bool = False
    ) -> _Plan:
        number, attempt = (old.number + 1, old.attempt + stalled) if old else (1, 1)
        prompt = plan_prompt(state, number, old.text if old else "", why)
        text = read_plan(await state.ask(prompt, self.model))
        plan = _Plan(text, number, attempt, len(state.turns), accepted=False)
        state.memo(_BY, f"Plan {number}\n\n{text}", {"plan": vars(plan)})
        return plan

    async def _confirmed(self, state: ChatState, plan: _Plan) -> _Plan:
        while self.confirm and not plan.accepted:
            answer = await state.ask_person(f"Go ahead with plan {plan.number}?\n\n{plan.text}")
            if _is_yes(answer):
                remark = f"\n\nThe user adds: {answer.text}" * bool(answer.approve and answer.text)
                plan = replace(plan, text=plan.text + remark, accepted=True)
                state.memo(_BY, f"Plan {plan.number} is accepted.", {"plan": vars(plan)})
            else:
                plan = await self._plan(state, plan, f"The user rejects it. {answer.text}")
        return plan

    async def _ledger(self, state: ChatState, plan: _Plan) -> Ledger:
        """The model's judgement, unless it cannot be read or the log contradicts it."""
        names = [agent.name for agent in state.agents]
        for attempt in range(_ATTEMPTS):
            prompt = ledger_prompt(state, plan.number, plan.text, again=attempt > 0)
            if ledger := read_ledger(await state.ask(prompt, self.model), names):
                lacking = ledger.done and _lacking(state)
                return Ledger(lacking, reason=lacking.reason) if lacking else ledger
        name = in_order_after(state, state.last.speaker if state.last else None)[0]
        why = f"the planner's model gave no usable answer in {_ATTEMPTS} tries"
        return Ledger(Pick(name, why, fallback=True), reason=why)

    def _count_stalls(self, state: ChatState, ledger: Ledger) -> int:
        """Count the latest turn, once however often the chat is resumed here."""
        turn, before = len(state.turns), 0
        for memo in reversed(state.memos):
            if memo.by == _BY and ("plan" in memo.data or memo.data["turn"] < turn):
                before = memo.data.get("stalls", 0)
                break
        stalls = max(0, before - 1) if ledger.progress else before + 1
        if stalls != before:
            text = f"No progress ({stalls} of {self.max_stalls}). {ledger.reason}".strip()
            state.memo(_BY, "" if ledger.progress else text, {"stalls": stalls, "turn": turn})
        return stalls


def _latest_plan(state: ChatState) -> _Plan | None:
    own = (memo.data for memo in reversed(state.memos) if memo.by == _BY)
    return next((_Plan(**data["plan"]) for data in own if "plan" in data), None)


def _is_yes(answer: Answer) -> bool:
    if answer.approve is not None:
        return answer.approve
    is_short_yes = answer.text.strip(" .!\n").casefold() in ("y", "yes", "ok", "okay", "go ahead")
    return is_short_yes or Verdicts().read(answer.text) == "approved"


def _lacking(state: ChatState) -> Pick | None:
    """Who must speak before the task can be done, whatever the model says."""
    names = [agent.name for agent in state.agents]
    if state.last is None or (state.drafters and state.draft is None):
        why = "nobody has spoken yet" if state.last is None else "there is no draft yet"
        return Pick((*state.drafters, *names)[0], why, fallback=True)
    if not state.drafters:
        return None
    objectors = [name for name in names if state.verdicts.get(name) == "revise"]
    for name in (*objectors, *(check.name for check in checks_of(state))):
        if name not in state.approved_by:
            spoke = (t.speaker for t in reversed(state.turns))
            has_read = next((who for who in spoke if who in (name, *state.drafters)), None) == name
            why = f"{name} has not accepted the draft"
            return Pick(state.drafters[0] if has_read else name, why, fallback=True)
    return None
