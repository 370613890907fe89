"""One request and its answer, through an SDK's low-level `post`."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeVar

from .._core._model import ModelError, Reply
from ._clients import Server, borrow
from ._wire import LONGEST_REPLY, ErrorInReply, Json, Reader, encode, fix_surrogates

T = TypeVar("T")

_DONE = re.compile(rb"[\r\n]data: ?\[DONE\]")


class RoundTrip:
    """Sends a body and hands the answer to a reader.

    Attributes:
        began: Part of a reply has arrived, so a failure from here on may be billed.
    """

    def __init__(self, who: str, reader: Reader, on_text: Callable[[str], None] | None) -> None:
        self.who = who
        self._reader = reader
        self._on_text = on_text
        self._spoke = False
        self.began = False

    async def run(
        self, server: Server, path: str, body: Json, key: str, headers: Json, timeout: float | None
    ) -> None:
        """Make the call. The SDK's errors pass through, and those of `on_text`."""
        import httpx2

        options: Json = {
            "timeout": httpx2.Timeout(timeout, connect=min(timeout or 10, 10)),
            "headers": headers,
        }
        if server.sdk == "openai":  # The key that `create` uses, and never an admin's.
            options["security"] = {"bearer_auth": True}
        # `create` would check and copy every message again, and take several times as long.
        async with borrow(server, key) as client:
            url, call = server.url + path, {"content": encode(body), "options": options}
            if not body.get("stream"):
                response = await client.post(url, cast_to=httpx2.Response, **call)
                self._take_whole(response.content)
                return
            events = import_module(server.sdk).AsyncStream[object]
            stream = await client.post(url, cast_to=object, stream=True, stream_cls=events, **call)
            async with stream:
                await self._take_stream(stream)

    def reply(self, origin: str) -> Reply:
        """What the reader has gathered. A text that came in no pieces goes to `on_text` whole."""
        reply = self._read(self._reader.reply, origin)
        if self._on_text and reply.text and not self._spoke:
            self._on_text(reply.text)
        about = self._reader.about
        return replace(
            reply, response_model=about.get("model", ""), response_id=about.get("id", "")
        )

    async def _take_stream(self, stream: Any) -> None:
        kind = stream.response.headers.get("content-type", "")
        if kind.startswith(("application/json", "text/html")):  # No stream after all.
            self._take_whole(await stream.response.aread())
            return
        self._watch_for_done(stream.response)
        while True:
            try:
                event = await anext(stream)
            except StopAsyncIteration:
                return
            except (ValueError, RecursionError) as error:
                raise self._malformed() from error
            text = self._read(self._reader.feed, event)
            self.began = True
            if text and self._on_text:
                self._spoke = True
                self._on_text(fix_surrogates(text))

    def _watch_for_done(self, response: Any) -> None:
        """The SDK ends a stream in the same way whether `[DONE]` came or it was cut."""
        read = response.aiter_bytes

        async def watched(*args: Any, **options: Any) -> AsyncIterator[bytes]:
            tail = b""
            async with aclosing(read(*args, **options)) as chunks:
                async for chunk in chunks:
                    tail = tail[-16:] + chunk
                    if _DONE.search(tail):
                        self._reader.closed = True
                    yield chunk

        response.aiter_bytes = watched

    def _take_whole(self, content: bytes) -> None:
        if content.lstrip().startswith(b"<"):
            raise ModelError(
                f"{self.who} answered with a web page, not JSON. Check that base_url is the "
                "address of the API, and that no proxy or sign-in page is in the way.",
                "transient",
            )
        if len(text := content.decode("utf-8-sig", "replace")) > LONGEST_REPLY:
            raise self._reader.too_long()
        data = self._read(json.loads, text)
        first = data[0] if isinstance(data, list) and data else data
        if isinstance(first, dict) and (first.get("error") or first.get("object") == "error"):
            usage = self._read(self._reader.usage_in, first)
            raise ErrorInReply(first.get("error") or first, usage)
        self._read(self._reader.load, data)

    def _read(self, step: Callable[[Any], T], data: object) -> T:
        # The SDKs validate nothing, so any field may be missing or of any type.
        try:
            return step(data)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise self._malformed() from error

    def _malformed(self) -> ModelError:
        return ModelError(
            f"{self.who} sent a malformed reply. Try again, and check that the server speaks "
            "this API.",
            "transient",
            billed=True,
        )
