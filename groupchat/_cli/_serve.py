"""`groupchat serve`, and `groupchat tasks`, which reads the chats that it keeps."""

import asyncio
import ipaddress
import os
import shlex
import socket
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._core._checks import did_you_mean
from .._core._errors import ConfigError, counted
from .._core._output_files import write_file
from ._shared import PATH, model_option, say
from ._temporal_options import Settings, temporal_options

if TYPE_CHECKING:
    from ..serve import App, Service

_folder_option = click.option(
    "--chats",
    "folder",
    type=PATH,
    default="chats",
    show_default=True,
    help="The folder that keeps the chats.",
)


@click.command("serve")
@click.argument("teams", metavar="TEAM...", type=PATH, nargs=-1, required=True)
@_folder_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
)
@click.option(
    "--allow-host",
    "hosts",
    metavar="NAME",
    multiple=True,
    help="A name by which clients reach it, besides localhost and IP addresses.",
)
@click.option(
    "--trial",
    "trials",
    type=(str, PATH, click.FloatRange(0, 100)),
    metavar="NAME FILE PERCENT",
    multiple=True,
    help="Give a share of a team's new chats to a second version of it.",
)
@click.option(
    "--max-chats", type=click.IntRange(1), default=20, show_default=True, help="Running at once."
)
@click.option(
    "--max-upload",
    type=click.IntRange(1, 50),
    default=20,
    show_default=True,
    help="Megabytes of text and files in one request.",
)
@click.option("--stdio", is_flag=True, help="Be an MCP server on standard input and output.")
@model_option
@temporal_options
def command(host: str, port: int, hosts: tuple[str, ...], stdio: bool, **settings: Any) -> None:
    """Serve each TEAM file as a web page and to other programs, until Ctrl-C.

    A team is named after its file, and is read again when that changes. Clients need the token:
    GROUPCHAT_TOKEN, or else the one in the link that is printed.
    """
    from ..serve import App

    if stdio:
        _speak_mcp(settings)
    else:
        _listen(App(service_of(**settings), hosts=(host, *hosts)), host, port)


def _speak_mcp(settings: dict[str, Any]) -> None:
    if not find_spec("mcp"):
        raise ConfigError('--stdio needs an extra. In a clone: pip install ".[mcp]"')
    from ..serve._mcp import serve_stdio

    with redirect_stdout(sys.stderr):  # A team's own code may print as it is loaded.
        service = service_of(**settings)
    asyncio.run(serve_stdio(service))


def service_of(
    teams: tuple[Path, ...],
    folder: Path,
    trials: tuple[tuple[str, Path, float], ...],
    max_upload: int,
    temporal: Settings | None,
    **settings: Any,
) -> "Service":
    """The service that the command's options describe."""
    from ..serve import Service, Trial

    names, given = [team.stem for team in teams], list[Path | Trial](teams)
    for name, second, percent in trials:
        if (name := name if name in names else Path(name).stem) not in names:
            raise ConfigError(f"--trial: no team is named {name!r}. {did_you_mean(name, names)}")
        if isinstance(given[at := names.index(name)], Trial):
            raise ConfigError(f"--trial names {name!r} twice. Try one version at a time.")
        given[at] = Trial(teams[at], second, percent / 100)
    if temporal:
        cluster = asyncio.run(temporal.connect())
        from ..serve.temporal import OnTemporal

        settings["runner"] = OnTemporal(cluster, temporal.model)
    return Service(given, folder, max_upload=max_upload * 2**20, **settings)


def _listen(app: "App", host: str, port: int) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await app.aclose()  # First, since those who watch a chat hold their connections open.
            await super().shutdown(sockets)

    async def serve(listener: socket.socket) -> None:
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=3
        )
        async with app.lifespan():
            _announce(app, *listener.getsockname()[:2])
            await Server(config).serve([listener])

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(
            f"{host}, port {port}: {error.strerror}. Give another --host or --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        asyncio.run(serve(listener))


def _announce(app: "App", address: str, port: int) -> None:
    ip, service = ipaddress.ip_address(address), app.service
    name = "localhost" if ip.is_unspecified else f"[{ip}]" if ip.version == 6 else ip
    say(f"Serving {', '.join(service.teams)}. The chats are in {service.folder.path}.")
    if not ip.is_loopback:
        say("Other machines can connect, and nothing is encrypted. Put an HTTPS proxy in front.")
    if app.token == os.environ.get("GROUPCHAT_TOKEN", "").strip():
        say(f"Open http://{name}:{port}/ and give the token in GROUPCHAT_TOKEN.")
    else:
        say(f"Open http://{name}:{port}/#token={app.token}")


@click.command("tasks")
@click.argument("out", metavar="TASKS.jsonl", type=PATH)
@_folder_option
@click.option("--team", metavar="NAME", help="Only this team's chats.")
def tasks(out: Path, folder: Path, team: str | None) -> None:
    """Write a task set for `groupchat eval` from the chats that `groupchat serve` has kept.

    It has those that were marked bad, stalled or went to a person. The server may be running.
    """
    from ..serve._task_set import task_set, troubled_chats

    if out.suffix.lower() != ".jsonl" or out.exists():
        raise ConfigError(f"{out} will not do. Give a new file whose name ends in .jsonl.")
    if not (folder / ".serve").is_dir():
        raise ConfigError(f"{folder} holds no served chats. Give their folder with --chats.")
    if out.resolve().parent == folder.resolve():
        raise ConfigError(f"{out} would be taken for a chat. Give a path outside {folder}.")
    files = task_set(troubled_chats(folder, team), out.name)
    for name, data in files.items():
        if not (path := out.parent / name).exists():  # The others are named after their content.
            write_file(path, [data], None)
    count = counted(files[out.name].count(b"\n"), "task")
    say(f"Wrote {count}. To compare teams on them:")
    say(f"  groupchat eval TEAM... {shlex.quote(str(out))}")
