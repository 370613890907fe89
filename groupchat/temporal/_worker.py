"""Serving teams."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from .._core._checks import require_int
from .._core._errors import ConfigError
from .._core._model_info import prepare
from .._engine._models import check_models
from ._activity import Driver, Team
from ._wire import HEARTBEAT, queue_of
from ._workflow import ChatWorkflow

GRACE = timedelta(seconds=30)  # For the turns under way when a worker is told to stop.


@asynccontextmanager
async def serving(
    client: Client, task_queue: str, teams: Mapping[str, Team], deps: object, max_chats: int
) -> AsyncIterator[None]:
    """See `Cluster.serve`."""
    require_int("max_chats", max_chats)
    queues = {queue_of(task_queue, name): team for name, team in teams.items()}
    for name, team in teams.items():
        try:
            models = check_models(team(None))
        except ConfigError as error:
            raise ConfigError(f"Team {name!r} cannot be served: {error}") from None
        for model in models:
            await prepare(model)

    # Workflows and activities have separate workers, because an activity that is finishing its
    # turn during a shutdown still needs its workflow to take the events.
    async with AsyncExitStack() as stack:
        for queue in queues:
            keeper = Worker(
                client,
                task_queue=queue,
                workflows=[ChatWorkflow],
                workflow_runner=UnsandboxedWorkflowRunner(),
                # How long a chat waits for the worker that last had its workflow. Any shorter,
                # and a busy worker spends its time replaying histories.
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=5),
            )
            await stack.enter_async_context(keeper)
        drivers = [
            Worker(
                client,
                task_queue=queue,
                activities=[Driver(team, deps).drive],
                max_concurrent_activities=max_chats,
                # Each open poll of a frozen machine can swallow a chat for a heartbeat's timeout.
                activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
                # A cancellation comes as the reply to a heartbeat.
                max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT),
                graceful_shutdown_timeout=GRACE,
            )
            for queue, team in queues.items()
        ]
        for driver in drivers:
            await stack.enter_async_context(driver)
        try:
            yield
        finally:
            await asyncio.gather(*(driver.shutdown() for driver in drivers))
