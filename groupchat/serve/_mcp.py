"""MCP: each team is a tool, over HTTP at `/mcp` or over standard input and output."""

import asyncio
import re
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.routing import Route

from .._core._checks import did_you_mean
from .._core._errors import ConfigError
from .._reading._typed import problems
from ._exchange import Result, about, go_on, progress
from ._service import Service


class Arguments(BaseModel):
    """A message to the team."""

    model_config = ConfigDict(extra="forbid")
    task: str = Field(description="What the team is to do or, with `chat`, what you say to it.")
    draft: str = Field("", description="The text of a document to start from. Not a path.")
    review_first: bool = Field(False, description="Have the draft reviewed before it is changed.")
    chat: str = Field(
        "",
        description="The `chat` of an earlier result, to follow up on it or to answer it. "
        "A waiting chat waits for a person: ask your user, and pass on what they say.",
    )


@asynccontextmanager
async def mcp_route(service: Service) -> AsyncIterator[Route]:
    """The route `/mcp`. The app's gate has checked the host, origin and size already."""
    most = service.max_upload * 2 + 2**16
    manager = StreamableHTTPSessionManager(_server(service), max_request_body_size=most)
    async with manager.run():
        yield Route("/mcp", StreamableHTTPASGIApp(manager))


async def serve_stdio(service: Service) -> None:
    """Serve the process that started this one, until it closes standard input."""
    server = _server(service)
    async with stdio_server() as (reading, writing), service:
        await server.run(reading, writing, server.create_initialization_options())


def _server(service: Service) -> Server[Any]:
    teams = {_tool_name(team): team for team in service.teams}

    async def list_tools(*_: object) -> types.ListToolsResult:
        schema = Arguments.model_json_schema()
        tools = [
            types.Tool(name=name, title=team, description=about(service, team), input_schema=schema)
            for name, team in teams.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if call.name not in teams:
                hint = did_you_mean(call.name, teams)
                raise ConfigError(f"There is no tool {call.name!r:.80}. {hint}")
            id, since = await _begin(service, teams[call.name], call.arguments or {})
            await _report(service, id, since, context)
            return _told(Result.of(service.chat(id), since))
        except ConfigError as error:
            return types.CallToolResult(content=[_text(str(error))], is_error=True)

    return Server("groupchat", on_list_tools=list_tools, on_call_tool=call_tool)


async def _begin(service: Service, team: str, arguments: dict[str, Any]) -> tuple[str, int]:
    try:  # Models often send null for what they leave out.
        given = Arguments.model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        raise ConfigError(f"The arguments have {problems(error)}.") from None
    if not given.chat:
        draft, first = given.draft or None, given.review_first
        return await service.start(team, given.task, draft=draft, review_first=first), 0
    if given.draft or given.review_first:
        raise ConfigError("draft and review_first open a new chat. Leave out them, or chat.")
    return await go_on(service, team, given.chat, given.task)


async def _report(
    service: Service, id: str, since: int, context: ServerRequestContext[Any]
) -> None:
    """Tell of each step until the chat ends or waits. Cancelling the call cancels the chat."""
    chat, count = service.chat(id), 0
    try:
        async for line in progress(service, id, since):
            count += 1
            await context.session.report_progress(count, message=line or "Still working.")
    except asyncio.CancelledError:
        if chat.state == "running":
            await service.cancel(id)
        raise


def _told(result: Result) -> types.CallToolResult:
    note = "\n".join([result.ending, *result.warnings, f"chat: {result.handle}"])
    return types.CallToolResult(
        content=[_text(text) for text in (result.document, note) if text],
        structured_content={"document": result.document} | result.facts,
        is_error=result.stop.status in ("error", "cancelled"),
    )


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)


def _tool_name(team: str) -> str:
    """A name that every model's API takes. One that had to be changed is kept distinct."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", team)[:50]
    return name if name == team else f"{name}_{zlib.crc32(ascii(team).encode()):08x}"
