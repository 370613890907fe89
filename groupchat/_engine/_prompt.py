"""A request with its size and its digest, both kept up as it grows."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._core._model import Request, RequestMessage
from .._core._model_info import ModelInfo
from .._core._tokens import PER_MESSAGE, Size, dense

_TOOL_PREAMBLE = 800  # Dense bytes. Servers add up to 500 tokens of their own about tools.


@dataclass
class Prompt:
    """A request that is ready to send.

    Attributes:
        key: A digest of the request, the model and its settings, by which an answer is reused.
        extends: The key of the earlier request with which this one begins.
    """

    request: Request
    size: Size
    key: str
    extends: str

    def grown(self, messages: Sequence[RequestMessage], added: RequestMessage) -> Prompt:
        """This prompt with other `messages`, which are longer by `added`. The key stays."""
        size = _add(added, self.size, hashlib.sha256())
        return replace(self, request=replace(self.request, messages=messages), size=size)


class Thread:
    """A request's messages. They only grow, so each is measured once."""

    def __init__(self, model: ModelInfo, request: Request) -> None:
        self._request = request
        self._messages: list[RequestMessage] = []
        self._extends = ""
        extras = f"{request.tools or ''}{request.output_schema or ''}"
        head = (request.system + extras).encode(errors="replace")
        hidden = PER_MESSAGE + (_TOOL_PREAMBLE if request.tools else 0)
        self._size = (len(request.system) + len(extras), dense(head) + hidden, 0)
        settings: tuple[object, ...] = (request.max_tokens, request.temperature, request.top_p)
        if request.effort:
            settings += (request.effort,)
        asked = (model.name, model.extra_body, settings, len(head))
        self._digest = hashlib.sha256(ascii(asked).encode() + head)

    def push(self, question: RequestMessage, answer: str) -> None:
        """Add an exchange for good."""
        reply = RequestMessage("assistant", answer)
        self._size = _add(question, self._size, self._digest)
        self._extends = self._digest.hexdigest()[:24]
        self._size = _add(reply, self._size, self._digest)
        self._messages += (question, reply)

    def prompt(self, tail: Sequence[RequestMessage], cache_key: str | None = None) -> Prompt:
        """The messages so far and then `tail`, which is not kept."""
        size, digest, extends = self._size, self._digest.copy(), self._extends
        for message in tail:
            if message.role == "assistant":
                extends = digest.hexdigest()[:24]
            size = _add(message, size, digest)
        request = replace(self._request, messages=[*self._messages, *tail], cache_key=cache_key)
        return Prompt(request, size, digest.hexdigest()[:24], extends)


def _add(message: RequestMessage, size: Size, digest: hashlib._Hash) -> Size:
    """Add `message` to `digest`, and return `size` with it."""
    chars, hard, media = size
    text = message.text
    if message.tool_calls:
        text += str([(call.name, call.arguments) for call in message.tool_calls])
    raw = text.encode("utf-8", "replace")
    digest.update(raw + b"\xff")  # No UTF-8 text has this byte.
    if message.carry:  # Reasoning that goes back is billed as input.
        media += len(str(message.carry)) // 2
    if message.call_id:
        media += 48  # The ids and wrapping of a call and its result.
    for file in message.files:
        from .._core._files import most_tokens

        digest.update(file.data)
        media += most_tokens(file)
    return chars + len(text), hard + dense(raw) + PER_MESSAGE, media
