"""The command line's side of Temporal. Nothing here imports the SDK until it is used."""

from __future__ import annotations

import asyncio
import functools
import logging
import shlex
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .._chat import GroupChat
from .._core._errors import ConfigError
from .._core._events import Event
from .._engine._input import Options
from .._transcript._transcript import Transcript
from ._shared import PATH, emit, load, model_option, say
from ._temporal_options import Settings, required, temporal_options

if TYPE_CHECKING:
    from ..evaluation._runs import Attempt, Runner
    from ..temporal import Cluster, DurableChat

Begin = Callable[["Cluster"], Awaitable["DurableChat"]]


def run_remote(
    chat: GroupChat,
    team_path: Path,
    task: str | None,
    options: Options,
    settings: Settings,
    on_event: Callable[[Event], object],
) -> Transcript | None:
    """`chat.run(task, **options)`, on the workers that serve the file `team_path`. It blocks.

    `on_event` gets each event that comes after those of `resume`.

    Returns:
        The transcript, or `None` with `--detach`, when it has printed the id to standard output.

    Raises:
        ConfigError, ChatError: As `chat.run` does; also for an unreachable server.
        KeyboardInterrupt: With `transcript`, the record so far. The chat goes on, and the user
            has been told so.
    """
    for name, value in options.items():
        if value and name not in ("draft", "files", "review_first", "resume", "answer"):
            raise ConfigError(f"--{name} works only in one process. Leave it or --temporal out.")

    resume = options.get("resume")

    async def begin(cluster: Cluster) -> DurableChat:
        from ..temporal._wire import Job, version_of

        job, version = Job(team_path.stem, model=settings.model), version_of(chat)
        id = settings.id
        if resume is not None:
            id = id or resume._record.team.chat_id or None
            if id and await _rejoin(cluster.chat(id), task, options, version, settings.model):
                return cluster.chat(id)
        return await cluster._start(job, task, options, id, version)

    return follow_remote(settings, begin, on_event, len(resume.events) if resume else 0)


def follow_remote(
    settings: Settings, begin: Begin, on_event: Callable[[Event], object], skip: int = 0
) -> Transcript | None:
    """Follow the chat that `begin` gives from event `skip` on. The rest is as in `run_remote`."""
    events: list[Event] = []
    id = ""

    async def main() -> Transcript | None:
        nonlocal id
        remote = await begin(await settings.connect())
        id = remote.id
        if settings.detach:
            emit(id)
            return None
        from ..temporal._durable import outcome

        history, _ = await remote._read()
        say(f"Chat {id} on {settings.address}")
        async for event in remote._follow(history):
            events.append(event)
            if len(events) > skip:
                on_event(event)
        return outcome(history)

    try:
        with _warnings_said():
            return asyncio.run(main())
    except KeyboardInterrupt as error:
        if id:
            again = shlex.join(["groupchat", "attach", id, *settings.arguments()])
            say(f"The chat goes on. To follow it or to end it:\n  {again}\n  {again} --cancel")
        error.transcript = Transcript(events)  # type: ignore[attr-defined]
        raise


async def _rejoin(
    remote: DurableChat, task: str | None, options: Options, version: str, model: str | None
) -> bool:
    """Go on with the chat that a saved file came from. False if the server has no such chat."""
    from ..temporal._durable import NoSuchChat

    try:
        history, _ = await remote._read()
    except NoSuchChat:
        return False
    saved = list((options["resume"] or Transcript()).events)
    if history.events == saved and history.settled:
        # A refusal would end the wait, and an answer holds whichever team the workers have.
        await remote._go_on(task, options, "" if "answer" in options else version, model)
    elif history.events[: len(saved)] != saved:
        raise ConfigError(
            f"Chat {remote.id!r} on the server is not the one in this file. Give --id a new id."
        )
    elif task is not None or options.get("answer") is not None:
        raise ConfigError(
            f"Chat {remote.id!r} has gone on since this file was saved. Resume it with no answer "
            "or task to catch up, or give --id a new id to go on from the file."
        )
    return True


@asynccontextmanager
async def on_workers(
    settings: Settings, paths: Mapping[str, Path], saved: bool
) -> AsyncIterator[Runner]:
    """Connect, and give `eval` a runner for the teams in `paths`.

    Args:
        saved: The evaluation can be resumed, so its chats go on when it is interrupted.
    """
    if len({path.stem for path in paths.values()}) < len(paths):
        raise ConfigError("Workers know a team by its file's name, and two have the same one.")
    cluster = await settings.connect()
    from ..temporal._wire import Job, version_of

    async def run(attempt: Attempt) -> Transcript:
        job = Job(
            paths[attempt.team].stem,
            model=settings.model,
            token_budget=attempt.token_budget,
            cost_budget=attempt.cost_budget,
        )
        task, remote = attempt.task, cluster.chat(attempt.id)
        options: Options = {"draft": task.draft, "files": task.files}
        text: str | None = task.text
        if attempt.resume:
            text, options = None, {"resume": attempt.resume}
        try:
            await cluster._start(job, text, options, remote.id, version_of(attempt.chat))
            result = await remote.result()
        except asyncio.CancelledError:
            if not saved:
                with suppress(ConfigError, OSError):  # It had not started, or the server is down.
                    await asyncio.wait_for(remote.cancel(), 5)
            raise
        if result.pending:  # Nobody answers an evaluation, and a waiting chat is kept for ever.
            await remote.cancel()
        return result

    with _warnings_said(once=True):
        yield run


@click.command("worker")
@click.argument("teams", metavar="TEAM...", nargs=-1, required=True, type=PATH)
@model_option
@click.option(
    "--max-chats",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="How many chats of each team run here at once.",
)
@temporal_options
def worker(
    teams: tuple[Path, ...], model: str | None, max_chats: int, temporal: Settings | None
) -> None:
    """Serve each TEAM's chats on Temporal, until Ctrl-C or SIGTERM.

    A team is known by its file's name without the extension. Provider keys are read here.
    """
    settings = required(temporal)
    served: dict[str, Callable[[str | None], GroupChat]] = {}
    for path in teams:
        if path.stem in served:
            raise ConfigError(f"Two teams are named {path.stem!r}. Rename one of the files.")
        served[path.stem] = _team(path, model)

    async def main() -> None:
        cluster, stop = await settings.connect(), asyncio.Event()
        from ..temporal._worker import serving

        async with serving(cluster.client, cluster.task_queue, served, None, max_chats):
            loop, signals = asyncio.get_running_loop(), (signal.SIGINT, signal.SIGTERM)
            for number in signals:
                with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels this task.
                    loop.add_signal_handler(number, stop.set)
            say(f"Serving {', '.join(served)} on {settings.address}. Ctrl-C stops.")
            await stop.wait()
            for number in signals:
                loop.remove_signal_handler(number)
                signal.signal(number, signal.SIG_DFL)
            say("Finishing the turns under way. Ctrl-C again stops at once.")

    asyncio.run(main())


def _team(path: Path, model: str | None) -> Callable[[str | None], GroupChat]:
    """The team in a file, on the model that a client asks for or else on the worker's."""
    own = load(path, model)
    return functools.lru_cache(16)(lambda asked: load(path, asked) if asked else own)


@contextmanager
def _warnings_said(once: bool = False) -> Iterator[None]:
    """Put what the client has to say on standard error; with `once`, each text only once."""
    said: set[str] = set()

    def tell(record: logging.LogRecord) -> bool:
        if (text := record.getMessage()) not in said or not once:
            said.add(text)
            say(text)
        return False

    logger = logging.getLogger("groupchat.temporal")
    logger.addFilter(tell)
    try:
        yield
    finally:
        logger.removeFilter(tell)
