"""What every request passes first: the Host, Origin, token and size checks."""

import hmac
import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Send

# The shared views colour their cards with style attributes. Those can neither run nor fetch.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> Response:
    """An error, in the shape that OpenAI's clients read too."""
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}}.get(status)
    safe = message.encode(errors="replace").decode()
    return JSONResponse({"error": {"message": safe}}, status, headers)


class Gate:
    """The checks. The token comes in a header, never a cookie, so no other site can send it."""

    def __init__(self, token: str, hosts: Sequence[str], most_bytes: int) -> None:
        self._token, self._most = token.encode(), most_bytes
        self._too_large = f"The request is too large: {most_bytes:,} bytes is the most."
        self._hosts = {host.lower() for host in hosts}
        self._names = {"localhost", *map(_name, self._hosts)} - {""}

    def refuse(self, headers: Headers, public: bool) -> Response | None:
        """The answer to a request that may not pass. A `public` one needs no token."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Another site can point its own name at this machine, but it cannot own an address.
        if _name(host) not in self._names and not _is_address(_name(host)):
            return refusal(421, "This host name is not served. Allow it with --allow-host.")
        if origin is not None and origin.lower().partition("://")[2] not in {host, *self._hosts}:
            return refusal(403, "Pages of other sites may not call this server.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(token.strip().encode(), self._token)
        if not public and not (is_right and scheme.lower() == "bearer"):
            return refusal(401, "The token is missing or wrong. Send Authorization: Bearer TOKEN.")
        length = headers.get("content-length", "")
        if length.isdecimal() and (len(length) > 18 or int(length) > self._most):
            return refusal(413, self._too_large)
        return None

    def limited(self, receive: Receive) -> Receive:
        """`receive`, for a body that may not have said how long it is."""
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > self._most:
                raise HTTPException(413, self._too_large)
            return message

        return counted


def with_headers(send: Send) -> Send:
    """`send`, with the headers that keep a browser from running or keeping anything."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message.setdefault("headers", [])
            MutableHeaders(scope=message).update(_HEADERS)
        await send(message)

    return sending


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
