"""A connection to Temporal: serving chats, starting them and scheduling them."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from typing import Self

from temporalio import client as sdk
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, ScheduleHandle, TLSConfig

from .._chat import GroupChat
from .._core._checks import require_text, require_type
from .._core._errors import ConfigError
from .._core._events import Answer
from .._core._secrets import keep_secret
from .._documents._open import Openable
from .._engine._input import Options, RunInput
from .._transcript._transcript import Transcript
from ._activity import Team
from ._durable import DurableChat, Files, checked_id, explained
from ._wire import HEARTBEAT, PIECE, WORKFLOW, Job, Order, job_for, queue_of
from ._worker import serving

_CONNECT_TIMEOUT = 10  # Seconds.
_CLOUD = re.compile(r"(?i)\.(tmprl\.cloud|api\.temporal\.io)(:\d+)?$")
_CLOUD_HEARTBEAT = 10.0  # There, each heartbeat is billed and counts toward a limit on actions.


class Cluster:
    """A Temporal namespace on which chats run.

    Use `connect`, or wrap a `temporalio` client of your own, such as one that encrypts payloads.

    Attributes:
        task_queue: Team `name` is served on the Temporal task queue `{task_queue}.{name}`.
        heartbeat: The seconds between a worker's heartbeats for each chat that is started here:
            by default 2, and 10 on Temporal Cloud. A worker that misses five is replaced.
    """

    def __init__(
        self, client: Client, *, task_queue: str = "groupchat", heartbeat: float | None = None
    ) -> None:
        require_type("The client", client, Client, "a temporalio Client, or use Cluster.connect")
        require_text("task_queue", task_queue)
        if heartbeat is None:
            on_cloud = _CLOUD.search(client.service_client.config.target_host)
            heartbeat = _CLOUD_HEARTBEAT if on_cloud else HEARTBEAT
        if not (isinstance(heartbeat, int | float) and HEARTBEAT <= heartbeat <= 600):
            raise ConfigError(f"heartbeat= is {heartbeat!r:.80}. Give seconds, from 2 to 600.")
        self.client, self.task_queue, self.heartbeat = client, task_queue, float(heartbeat)

    @classmethod
    async def connect(
        cls,
        address: str,
        *,
        namespace: str = "default",
        task_queue: str = "groupchat",
        tls: bool | TLSConfig | None = None,
        api_key: str | None = None,
        heartbeat: float | None = None,
    ) -> Self:
        """Connect to the server at `address`, which is `HOST:PORT`.

        Args:
            tls: `True` trusts the system's certificates; a `temporalio.client.TLSConfig` names a
                CA or a client certificate. By default it is on where there is an API key.

        Raises:
            ConfigError: The server cannot be reached, refuses us, or has no such namespace.
        """
        if not isinstance(address, str) or not re.fullmatch(r"[\w.\-\[\]:]+:\d{1,5}", address):
            raise ConfigError(
                f"The Temporal address is {address!r:.80}. Give HOST:PORT, such as localhost:7233."
            )
        if api_key is not None and not re.fullmatch(r"[!-~]+", api_key := api_key.strip()):
            raise ConfigError("The Temporal API key is blank, or has characters that no key has.")
        keep_secret(api_key or "")
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT):
                client = await Client.connect(
                    address, namespace=namespace, tls=tls, api_key=api_key
                )
        except (RuntimeError, ValueError, TimeoutError) as error:
            secure = "with" if tls or (tls is None and api_key) else "without"
            raise ConfigError(
                f"Cannot reach a Temporal server at {address}, {secure} TLS: {_reason(error)}. "
                "Check the address and the TLS settings, or start a server with "
                "`temporal server start-dev`."
            ) from error
        with explained(client):
            request = DescribeNamespaceRequest(namespace=namespace)
            await client.workflow_service.describe_namespace(request, retry=True)
        return cls(client, task_queue=task_queue, heartbeat=heartbeat)

    def serve(
        self, chats: Mapping[str, GroupChat], *, deps: object = None, max_chats: int = 100
    ) -> AbstractAsyncContextManager[None]:
        """Be a worker for these chats, by name, within an `async with` block.

        Leaving the block gives the turns under way 30 seconds to finish. Their chats go on at
        another worker.

        Args:
            deps: Handed to tools. It stays in this process.
            max_chats: How many chats of each team run here at once. Waiting ones do not count.

        Raises:
            ConfigError: A chat lacks a model, a key or a price.
        """
        if not isinstance(chats, Mapping) or not chats:
            raise ConfigError('serve needs chats by name. Write serve({"name": chat}).')
        teams = {name: _fixed(name, chat) for name, chat in chats.items()}
        return serving(self.client, self.task_queue, teams, deps, max_chats)

    async def start(
        self,
        name: str,
        task: str | None = None,
        *,
        id: str | None = None,
        draft: Openable | None = None,
        review_first: bool = False,
        files: Files = (),
        resume: Transcript | None = None,
        answer: str | Answer | None = None,
    ) -> DurableChat:
        """Start the chat that workers serve as `name`. It is durable when this returns.

        The task and the options are those of `GroupChat.run`; files are read here.

        Args:
            id: By default a new one. Starting the same chat under the same id again gives the
                first, whether it is running or has ended.

        Raises:
            ConfigError: A mistake in the arguments, or `id` belongs to a different chat.
        """
        options: Options = {
            "draft": draft,
            "review_first": review_first,
            "files": files,
            "resume": resume,
            "answer": answer,
        }
        return await self._start(Job(name), task, options, id)

    def chat(self, id: str) -> DurableChat:
        """The chat with this id, whoever started it."""
        return DurableChat(self.client, id)

    async def schedule(
        self,
        name: str,
        task: str,
        *,
        id: str,
        cron: str,
        time_zone: str,
        draft: Openable | None = None,
        review_first: bool = False,
        files: Files = (),
    ) -> ScheduleHandle:
        """Start a chat on a Temporal Schedule, which replaces any with the same `id`.

        Each chat's id is `id` and the time. One that is still waiting does not hold up the next.
        After an outage of the server or the workers, only the latest chat that was missed runs.

        Args:
            cron: When, such as `"0 9 * * *"` for daily at 9.
            time_zone: An IANA name, such as `"Europe/Berlin"`.

        Returns:
            Temporal's handle, to `trigger`, `pause`, `describe` or `delete` the schedule.
        """
        require_type("cron=", cron, str, 'a string such as "0 9 * * *"')
        require_type("time_zone=", time_zone, str, 'a name such as "Europe/Berlin"')
        if not time_zone.strip():  # The server would take it for UTC.
            raise ConfigError('time_zone= is blank. Give a name such as "Europe/Berlin" or "UTC".')
        order = Order(
            RunInput.of(task, {"draft": draft, "review_first": review_first, "files": files})
        )
        first, *more = order.pieces(0)
        if more:
            raise ConfigError(
                f"A scheduled task, with its draft and files, may take {PIECE // 1000} kB "
                "compressed. Give an agent a tool that reads the rest on the worker."
            )
        spec = sdk.ScheduleSpec(cron_expressions=[cron], time_zone_name=time_zone)

        def plan(stale_after: timedelta) -> sdk.Schedule:
            job = Job(name, stale_after=stale_after.total_seconds(), heartbeat=self.heartbeat)
            queue = queue_of(self.task_queue, name)
            start = sdk.ScheduleActionStartWorkflow(
                WORKFLOW, args=[job_for(job, order), *first], id=checked_id(id), task_queue=queue
            )
            window = max(stale_after, timedelta(seconds=10))  # The least that the server takes.
            policy = sdk.SchedulePolicy(sdk.ScheduleOverlapPolicy.ALLOW_ALL, catchup_window=window)
            return sdk.Schedule(start, spec, policy)

        def replacement(old: sdk.ScheduleUpdateInput) -> sdk.ScheduleUpdate:
            times = old.description.info.next_action_times
            gap = min((b - a for a, b in pairwise(times)), default=timedelta(minutes=1))
            new = plan(gap)
            new.state = old.description.schedule.state  # A paused schedule stays paused.
            return sdk.ScheduleUpdate(new)

        with explained(self.client):
            try:
                handle = await self.client.create_schedule(id, plan(timedelta(minutes=1)))
            except sdk.ScheduleAlreadyRunningError:
                handle = self.client.get_schedule_handle(id)
                await handle.update(replacement)
            await handle.update(replacement)  # Now the server can say how far apart the times are.
            return handle

    async def _start(
        self, job: Job, task: str | None, options: Options, id: str | None, version: str = ""
    ) -> DurableChat:
        queue, resume = queue_of(self.task_queue, job.team), options.get("resume")
        order = Order(RunInput.of(task, options), resume.events if resume else (), version)
        chat = self.chat(f"{job.team[:100]}-{os.urandom(8).hex()}" if id is None else id)
        await chat._start(job_for(replace(job, heartbeat=self.heartbeat), order), order, queue)
        return chat


def _fixed(name: str, chat: GroupChat) -> Team:
    require_type(f"Team {name!r}", chat, GroupChat, "a GroupChat")

    def team(model: str | None) -> GroupChat:
        if model is not None:
            raise ConfigError(
                f"team {name!r} is served from Python, which sets its models. Leave out --model."
            )
        return chat

    return team


def _reason(error: Exception) -> str:
    """The innermost cause, out of the debugging text that the SDK's Rust core gives."""
    if isinstance(error, TimeoutError):
        return f"no answer in {_CONNECT_TIMEOUT} s"
    if "InvalidContentType" in str(error):
        return "it does not speak TLS"
    found = re.findall(r'(?:message|error): "([^"]+)"|(InvalidCertificate\(\w+)', str(error))
    return "".join(found[-1]).replace("(", ": ") if found else str(error)[:300]
