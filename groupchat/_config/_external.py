"""Participants that no model of the chat's plays: your own agents, and functions that review."""

from __future__ import annotations

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from .._core._blocking import off_loop
from .._core._checks import require_type
from .._core._errors import ConfigError, Failure, name_of
from .._core._model import Reply, Request
from .._core._usage import Usage
from ._agent import Agent
from ._code_digest import code_digest

if TYPE_CHECKING:  # A state tells checks from other agents.
    from ._state import ChatState

MAX_PROBLEM = 4000  # Characters of one problem. A longer one loses its middle.
MAX_PROBLEMS = 50
_OF_A_MODEL = ("model", "temperature", "top_p", "effort", "max_tokens", "tools")


@dataclass(frozen=True)
class Turn:
    """What an `External` is given when it is to speak.

    Attributes:
        request: What a model in its place would be sent.
    """

    request: Request
    state: ChatState

    @property
    def prompt(self) -> str:
        """The request as one text: the instructions, the task, the chat so far and the draft."""
        parts = (
            f"<your_turn>\n{one.text}\n</your_turn>" if one.role == "assistant" else one.text
            for one in self.request.messages
        )
        return "\n\n".join([self.request.system, *parts])


@dataclass(frozen=True, init=False)
class External(Agent):
    """An agent of your own, which drafts or reviews. See also `groupchat.external`.

    Of `Agent`'s arguments it takes all but `tools`, `model` and the model's settings.

    Attributes:
        respond: A function of a `Turn`, sync or async. It returns its text, or a `Reply` with
            the usage.
        llm: A language model is behind it. As a drafter it is then told of the tags, and asked
            when its reply is unclear. Usage that it does not report is estimated.
        price: What the tokens that it reports cost, if it does not report that too.

    Examples:
        >>> writer = External("Writer", lambda turn: f"Notice: {turn.state.task}")
    """

    _: KW_ONLY
    respond: Callable[[Turn], str | Reply | Awaitable[str | Reply]] = field(repr=False)
    llm: bool = False
    price: Callable[[Usage], float] | None = None
    _digest: str = field(default="", init=False, repr=False, compare=False)

    def __init__(
        self,
        name: str,
        respond: Callable[[Turn], str | Reply | Awaitable[str | Reply]],
        *,
        llm: bool = False,
        price: Callable[[Usage], float] | None = None,
        **options: Any,
    ) -> None:
        for setting in (one for one in _OF_A_MODEL if options.get(one) not in (None, (), [])):
            raise ConfigError(f"The chat calls no model for {name}, so it takes no {setting}.")
        super().__init__(name, **options)
        wants = "a function of the turn; for another library's agent, see groupchat.external"
        require_type(f"{name}'s respond", respond, Callable, wants)
        require_type(f"{name}'s price", price, Callable | None, "a Price(input, output)")
        vars(self).update(respond=respond, llm=llm, price=price, _digest=code_digest(respond))


@dataclass(frozen=True, init=False)
class Check(External):
    """A function as a reviewer. It costs nothing, and no draft is approved until it passes.

    A draft that fails goes straight back to the drafter, so list it before the paid reviewers.

    Attributes:
        function: Takes the draft and, if it has a second parameter, the state. It returns what
            is wrong, as a text or a list of texts, or else `None`. A failed `assert` counts too.

    Examples:
        >>> length = Check("Length", lambda draft: "Too long." if len(draft) > 500 else None)
    """

    _: KW_ONLY
    function: Callable[..., Any]

    def __init__(self, name: str, function: Callable[..., Any], **options: Any) -> None:
        from .._reading._typed import Review

        require_type(f"{name}'s function", function, Callable, "a function of the draft")
        fixed: dict[str, Any] = {"respond": self._review, "output_type": Review}
        super().__init__(name, **(options | fixed))
        vars(self).update(function=function, _digest=code_digest(function))

    async def _review(self, turn: Turn) -> str:
        draft = turn.state.draft
        problems = await self._problems(draft, turn.state) if draft else ["There is no draft."]
        verdict = "revise" if problems else "approved"
        return json.dumps({"must_fix": problems, "verdict": verdict}, ensure_ascii=False)

    async def _problems(self, draft: str, state: ChatState) -> list[str]:
        arguments = (draft, state) if _needs_two(self.function) else (draft,)
        no_reason = f"The draft fails {condition_of(self.function, self.name)}."
        many: list[Any] = []
        try:
            found = await off_loop(self.function)(*arguments)
            if isinstance(found, bool):
                return [] if found else [no_reason]
            # A generator runs only now. What it yields before an `assert` fails is kept.
            many += found if isinstance(found, Iterable) and not isinstance(found, str) else [found]
        except AssertionError as error:
            many.append(str(error) or no_reason)
        if not all(isinstance(one, str | None) for one in many):
            raise Failure(
                f"{self.name}'s {name_of(self.function)} returned {found!r:.80}. Return what is "
                "wrong, as a text or a list of texts, or None if the draft passes."
            )
        problems = [_shortened(one.strip()) for one in many if one and one.strip()]
        more = len(problems) - MAX_PROBLEMS
        return problems[:MAX_PROBLEMS] + [f"There are {more:,} more problems."] * (more > 0)


def condition_of(function: object, unnamed: str = "a condition") -> str:
    """A function's name, with the first line of its docstring."""
    name, inner = name_of(function), getattr(function, "func", function)
    about = (inner.__doc__ or "").strip().partition("\n")[0].rstrip(".")
    name = unnamed if name == "<lambda>" else name
    return f"{name} ({about})" if about else name


def _needs_two(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind("draft")
    except TypeError:
        return True
    except ValueError:  # Some built-in functions have no signature.
        pass
    return False


def _shortened(problem: str) -> str:
    if len(problem) <= MAX_PROBLEM:
        return problem
    return f"{problem[: MAX_PROBLEM // 2]}\n[Cut.]\n{problem[-MAX_PROBLEM // 2 :]}"
