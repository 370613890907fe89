"""The routes of every protocol. One whose SDK is not installed says how to get it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.util import find_spec

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from ._gate import refusal
from ._openai import openai_routes
from ._service import Service


@asynccontextmanager
async def protocol_routes(service: Service) -> AsyncIterator[list[BaseRoute]]:
    """`/v1`, `/mcp` and `/a2a`."""
    routes = [
        *openai_routes(service),
        Route("/a2a/{team}/.well-known/agent-card.json", partial(_agent, service)),
        Route("/a2a/{team}", partial(_agent, service), methods=["POST"]),
    ]
    if not find_spec("mcp"):
        yield [*routes, Route("/mcp", _missing("mcp"))]
        return
    from ._mcp import mcp_route

    async with mcp_route(service) as route:
        yield [*routes, route]


async def _agent(service: Service, request: Request) -> Response:
    if not find_spec("a2a"):
        return _missing("a2a")
    from ._a2a import answer

    return await answer(service, request)


def _missing(extra: str) -> Response:
    return refusal(501, f'The server needs an extra. In its clone: pip install ".[{extra}]"')
