"""How the conformance suite tells a fake server what to answer, in no wire format."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .._core._model import ToolCall
from .._core._usage import Usage


@dataclass(frozen=True)
class ServerAnswer:
    """What a fake server is to send, in its own wire format.

    Attributes:
        text: The reply, or with a `status` other than 200 the error's message. A stream sends
            it in several pieces.
        reasoning: Comes before the text, as the format sends reasoning. Leave it out if it has
            no such thing.
        ending: `length` and `filtered` are the format's marks for the output cap and for a
            content filter. `broken` is a stream that closes cleanly before its last events.
    """

    text: str = ""
    usage: Usage | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    ending: Literal["end", "length", "filtered", "broken"] = "end"
    status: int = 200


class ServerScript:
    """Joins `check_model` to your fake server, which calls it with the body of each request.

        script = ServerScript()

        def handle(request):
            answer = script(request.content)
            ...  # Write `answer` in your provider's format.

    Attributes:
        key: The key that the model was given, if any. The script makes the server echo it.
    """

    def __init__(self, key: str = "") -> None:
        self.key = key
        self._answers: list[ServerAnswer] = []
        self._received: list[str] = []

    def __call__(self, body: str | bytes) -> ServerAnswer:
        """The answer to the request with this body."""
        self._received.append(body.decode(errors="replace") if isinstance(body, bytes) else body)
        if self._answers:
            return self._answers.pop(0)
        return ServerAnswer("An answer to a second attempt.", Usage(10, 5))

    def _expect(self, answer: ServerAnswer) -> list[str]:
        """Answer the next request so. Returns the list that the bodies will arrive in."""
        self._answers, self._received = [answer], []
        return self._received
