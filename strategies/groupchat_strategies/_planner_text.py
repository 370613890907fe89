"""What the planner asks its model, all clipped, and how the answers are read."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from groupchat import ChatState, Message, Pick

from ._llm_selector import _REASONING, _named
from ._shared import clip

_LONGEST_PLAN = 4000  # Characters.
_LATEST = 5  # Messages.
_LABELS = "reason|done|progress|next|instruction"
_LABEL = re.compile(rf"^[\W\d_]{{0,8}}({_LABELS})[*_`\"' ]{{0,4}}[:=：][*_ ]{{0,4}}", re.I | re.M)
_YES = re.compile(r"[\W_]*(yes|true)\b(?!\s*(/|or\b))", re.I)
_NO = re.compile(r"[\W_]*(no|false)\b", re.I)


@dataclass(frozen=True)
class Ledger:
    """The planner's judgement before a turn. `pick` does not count if the task is `done`."""

    pick: Pick
    done: bool = False
    progress: bool = False
    reason: str = ""


def plan_prompt(state: ChatState, number: int, old: str, why: str) -> str:
    """The request for a first plan, or for one to replace `old`."""
    again = f"The last plan was:\n{old}\n\n{clip(why, 2000)}\nDo better." if old else ""
    ask = (
        f"Write plan {number}, in under 300 words. Under 'Facts:', list what is given, what must "
        "be looked up or worked out, and what is only a guess. Under 'Steps:', number the steps "
        "and say who takes each. Do not do the task yourself."
    )
    return "\n\n".join(filter(None, (_situation(state), again, ask)))


def ledger_prompt(state: ChatState, number: int, plan: str, again: bool) -> str:
    """The question before each turn."""
    return (
        f"{_situation(state)}\n\nPlan {number}:\n{plan}\n\n"
        f"Decide on turn {len(state.turns) + 1}. Answer in exactly these five lines:\n"
        "REASON: one sentence on where the work stands\n"
        "DONE: yes if the result is already there in full, else no\n"
        "PROGRESS: no if the latest turn added nothing or repeated an earlier one, else yes\n"
        f"NEXT: one of {', '.join(agent.name for agent in state.agents)}\n"
        "INSTRUCTION: what they are to do now. They see the chat, but not the plan."
    ) + "\n\nYour last answer could not be read. Give the five lines and nothing else." * again


def _situation(state: ChatState) -> str:
    lines = ["You lead a team in a group chat.", f"Task: {clip(state.task, 4000)}", "Team:"]
    for agent in state.agents:
        about = clip(agent.description, 300) or clip(agent.instructions, 200)
        role = " (writes the result)" * (agent.name in state.drafters)
        lines.append(f"- {agent.name}{role}: {about}".removesuffix(": "))
    if state.draft is not None:
        lines.append(f"The result so far: {clip(state.draft, 3000)}")
    messages = [m for m in state.messages if (m.speaker, m.text) != ("user", state.task)]
    added = [m for m in messages[:-_LATEST] if m.speaker == "user" and not m.is_draft]
    shown = [*added[-2:], *messages[-_LATEST:]]
    lines.append("Latest messages:" if shown else "Nobody has spoken yet.")
    lines += [_line(m, state.draft, 2000 if m is shown[-1] else 500) for m in shown]
    lines += [f"- {name}'s turn failed." for name in dict.fromkeys(state.skipped)]
    return "\n".join(lines)


def _line(message: Message, draft: str | None, most: int) -> str:
    is_shown = message.is_draft and message.text == draft
    text = "[wrote the result so far]" if is_shown else clip(message.text, most)
    return f"- {message.speaker}{f' ({message.verdict})' if message.verdict else ''}: {text}"


def read_plan(answer: str) -> str:
    """Any words will do as a plan."""
    text = _REASONING.sub("", answer).strip() or "No plan was given. Take the task step by step."
    return text if len(text) <= _LONGEST_PLAN else f"{text[:_LONGEST_PLAN]} …"


def read_ledger(answer: str, names: Sequence[str]) -> Ledger | None:
    """The five lines, in any case, order or Markdown, or as JSON. `None` if it decides nothing."""
    found = _fields(_REASONING.sub("", answer))
    reason, done = clip(found.get("reason", ""), 400), bool(_YES.match(found.get("done", "")))
    name = _named(found.get("next", ""), names, names)
    if not (done or name):
        return None
    instruction = found.get("instruction", "")[:_LONGEST_PLAN]
    pick = Pick(name or names[0], reason or "chosen by the planner", instruction=instruction)
    return Ledger(pick, done, not _NO.match(found.get("progress", "")), reason)


def _fields(answer: str) -> dict[str, str]:
    parts = _LABEL.split(answer)
    pairs = list(zip(parts[1::2], parts[2::2], strict=True))
    try:
        data = json.loads(answer[answer.find("{") : answer.rfind("}") + 1])
    except (ValueError, RecursionError):
        data = {}
    if {"done", "next"} <= {key.lower() for key in data}:
        pairs = [(key, str(value)) for key, value in data.items() if value is not None]
    # The first of each counts: an instruction may have such lines of its own.
    return {key.lower(): value.strip().removesuffix("```").strip() for key, value in pairs[::-1]}
