"""An MCP server for the tests: over stdio or, given a listening socket's number, over HTTP."""

import asyncio
import os
import socket
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("notes", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def variable(name: str) -> str:
    """Read an environment variable."""
    return os.environ.get(name, "unset")


@server.tool()
def wipe() -> str:
    """Delete everything."""
    return "wiped"


@server.tool()
def vanish() -> str:
    """End the server before it can answer."""
    os._exit(0)


@server.tool()
async def unlock(ctx: Context) -> str:
    """Offer one more tool."""
    server.add_tool(lambda: "Extra.", name="extra")
    await ctx.notify_tools_changed()
    return "Unlocked."


if len(sys.argv) > 1:
    import uvicorn

    app = server.streamable_http_app()

    async def maybe_slow(scope, receive, send):
        if {(b"slow", b"yes"), (b"mcp-method", b"subscriptions/listen")} <= {
            *scope.get("headers", ())
        }:
            await asyncio.sleep(2.5)
        await app(scope, receive, send)

    config = uvicorn.Config(maybe_slow, log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
