"""What a model call is made from."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from .._core._events import Call, Purpose
from ._prompt import Prompt


@dataclass
class CallSpec:
    """A prompt, and on whose behalf it is sent.

    Attributes:
        agent: Whose turn it serves; empty for a strategy's call.
        on_text: Gets the pieces of the reply, if it is to be streamed.
        guard: Rewrites the call before it is logged, so that guarded text never is.
    """

    prompt: Prompt
    purpose: Purpose
    agent: str = ""
    on_text: Callable[[str], None] | None = None
    guard: Callable[[Call], Awaitable[Call]] | None = None

    @property
    def who(self) -> str:
        """Whose model it is, for messages."""
        return f"{self.agent}'s" if self.agent else f"The {self.purpose}"
