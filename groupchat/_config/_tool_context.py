"""What a tool may know of the chat that calls it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ToolContext:
    """Given to a tool's parameter of this type. The model neither sees nor sets it.

    Attributes:
        draft: The current draft, so that what is published is what was approved.
        call_id: The same if this call is run again after a crash: use it as an idempotency key.
        deps: The run's `deps=`.
        agent: The caller's name.
        working_draft: The new version that a drafter has sent in this turn, whole or as edits,
            and is about to hand in; otherwise `draft`. Nobody has reviewed it yet.
    """

    draft: str | None = None
    call_id: str = ""
    deps: Any = None
    agent: str = ""
    working_draft: str | None = None

    def __post_init__(self) -> None:
        if self.working_draft is None:
            object.__setattr__(self, "working_draft", self.draft)
