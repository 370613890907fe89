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
    """

    draft: str | None = None
    call_id: str = ""
    deps: Any = None
    agent: str = ""
