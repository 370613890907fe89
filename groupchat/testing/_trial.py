"""One model under test: the calls that the checks make, and what they have used."""

from __future__ import annotations

import asyncio
import re
from dataclasses import replace

from .._core._model import Model, ModelError, Reply, Request
from .._core._usage import Usage
from ._server_script import ServerAnswer, ServerScript

OUTPUT_CAP = 1000  # Room for a reasoning model to think about a trivial question.


class Failed(Exception):
    """The model broke the contract, in the way that the message says."""


class Unclear(Exception):
    """The answer shows neither that the feature works nor that it fails."""


def require(holds: object, otherwise: str) -> None:
    """Fail the check with the message `otherwise`, unless `holds`."""
    if not holds:
        raise Failed(otherwise)


class Trial:
    """Calls a model, on its real server or on one that plays `script`.

    Attributes:
        replies: Each reply so far, with its request.
        reported: The usage of each call that may have been billed; `None` where it is unknown.
    """

    def __init__(self, model: Model, script: ServerScript | None, timeout: float) -> None:
        self.script = script
        self.replies: list[tuple[Request, Reply]] = []
        self.reported: list[Usage | None] = []
        self._model, self._timeout = model, timeout
        self._received: list[str] = []

    async def ask(self, request: Request, answer: ServerAnswer) -> Reply:
        """The model's reply. A scripted server gives `answer`, and a real one what it likes."""
        request = replace(request, max_tokens=request.max_tokens or OUTPUT_CAP)
        if self.script:
            self._received = self.script._expect(answer)
        try:
            async with asyncio.timeout(self._timeout) as clock:
                reply = await self._model.complete(request)
        except Exception as error:
            if clock.expired() or getattr(error, "billed", False):
                self.reported.append(getattr(error, "usage", None))
            require(not clock.expired(), f"No answer came in {self._timeout:g} seconds.")
            raise
        require(isinstance(reply, Reply), f"complete() gave a {type(reply).__name__}, not a Reply.")
        require(isinstance(reply.usage, Usage | None), "The reply's usage is no Usage.")
        self.replies.append((request, reply))
        self.reported.append(reply.usage)
        return reply

    async def failure(self, request: Request, answer: ServerAnswer, kind: str) -> Exception:
        """The error that the model must raise for `answer`, after one attempt."""
        what = f"status {answer.status}" if answer.status != 200 else f"a {answer.ending} reply"
        once = f"It tried again by itself after {what}. Make one attempt: the chat retries."
        try:
            await self.ask(request, answer)
        except Failed:
            raise
        except Exception as error:
            found = error.kind if isinstance(error, ModelError) else "fatal"
            require(len(self._received) <= 1, once)
            require(found == kind, f"For {what} it must raise a {kind} ModelError, not {error!r}.")
            return error
        require(len(self._received) <= 1, once)
        raise Failed(f"It took {what} for an answer. Raise a {kind} ModelError.")

    def require_sent(self, what: str, words: str) -> None:
        """Fail unless a scripted server found `words` in the last request."""
        if self.script:
            found = re.search(rf"(?<!\d){re.escape(words)}(?!\d)", "".join(self._received[-1:]))
            require(found, f"{what} did not reach the server.")
