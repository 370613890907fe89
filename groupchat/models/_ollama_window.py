"""Finding out whether Ollama has read a whole prompt. It drops the start of a long one in silence.

The window is the server's setting, which only its list of loaded models tells. Where a prompt may
have passed it, a second call settles the matter: words added at the start are counted only if the
start is read.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import urlsplit

from .._core._events import Call
from .._core._files import most_tokens
from .._core._model import ModelError, Reply, Request
from .._core._tokens import PER_MESSAGE, Size, max_likely_tokens, measure
from ._clients import Server, borrow
from ._wire import Json, count

_SMALLEST = 256  # Nobody sets a window below this.
_LOWEST_DEFAULT = 2048  # Stands in for a window that the server does not tell.
_PADDING = "one two three four five six seven eight\n"
_NEAR = 8


class OllamaWindow:
    """What is known of one model's window.

    Attributes:
        size: In tokens, once the server has told it.
    """

    def __init__(self) -> None:
        self.size: int | None = None
        self._whole: Call | None = None  # The latest prompt that was read to its start.

    async def check(
        self,
        request: Request,
        reply: Reply,
        look_up: Callable[[], Awaitable[int | None]],
        send: Callable[[Request], Awaitable[Reply]],
    ) -> None:
        """Raise a `context` error unless the model had all of `request` while it wrote `reply`."""
        size, usage = _size(request), reply.usage
        likely = max_likely_tokens(size, self._whole)
        if likely + (usage.output_tokens if usage else 0) <= _SMALLEST:
            return
        self.size = await look_up() or self.size  # It changes when the server is restarted.
        window = self.size or _LOWEST_DEFAULT
        if usage is None:
            if self.size and likely > window:
                raise self._cut()
            return
        if self.size and usage.total_tokens > window + _NEAR:  # The start made way for the reply.
            raise self._cut()
        read = usage.input_tokens
        # One message that is too long is cut to the window or, by newer servers, to half of it.
        suspect = min(abs(read - window), abs(read - window // 2)) <= _NEAR
        if suspect or likely > window:
            first, *rest = request.messages
            padded = [replace(first, text=_PADDING + first.text), *rest]
            again = await send(replace(request, messages=padded, max_tokens=1, on_text=None))
            if not again.usage or again.usage.input_tokens <= read:
                raise self._cut()
        self._whole = Call("turn", "", "", usage, size=size)

    def _cut(self) -> ModelError:
        window = f"window of {self.size:,} tokens" if self.size else "window"
        return ModelError(
            f"Ollama dropped the start of the prompt to fit its {window}, so the reply is not "
            "used. Start the server with a larger OLLAMA_CONTEXT_LENGTH.",
            "context",
        )


def is_ollama_cloud(name: str, url: str) -> bool:
    """Whether Ollama's paid service runs the model. A local server passes such calls on."""
    return name.endswith((":cloud", "-cloud")) or urlsplit(url).hostname == "ollama.com"


async def loaded_window(server: Server, name: str, key: str, headers: Json) -> int | None:
    """The window with which the model `name` is loaded; `None` if the server does not tell."""
    import httpx2
    import openai

    url = f"{server.url.removesuffix('/v1')}/api/ps"
    options = {"timeout": 10, "headers": headers, "security": {"bearer_auth": True}}
    names = (name.casefold(), f"{name.casefold()}:latest")
    try:
        async with borrow(server, key) as client:
            loaded = (await client.get(url, cast_to=httpx2.Response, options=options)).json()
        ours = [one for one in loaded["models"] if one["name"].casefold() in names]
        return count(ours[0]["context_length"]) or None
    except (openai.APIError, httpx2.HTTPError, AttributeError, LookupError, TypeError, ValueError):
        return None


def _size(request: Request) -> Size:
    said = (f"{m.text}{m.tool_calls or ''}{m.carry or ''}" for m in request.messages)
    chars, dense, _ = measure(f"{request.system}{request.tools or ''}{''.join(said)}")
    media = sum(most_tokens(file) for message in request.messages for file in message.files)
    return chars + 1, dense + PER_MESSAGE * (len(request.messages) + 1), media
