"""The workflow. It counts the log and keeps an activity on it; it never reads a chat's text.

It runs no user code, so a team can change while its chats are in flight. A change to this file,
though, must replay the histories of chats that are open: use `workflow.patched`.
"""

import asyncio
from dataclasses import replace
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from ._wire import (
    ACTIVITY,
    APPEND,
    MISSED_BEATS,
    ORDER,
    SAY,
    WORKFLOW,
    Job,
    Outcome,
    Piece,
    Receipt,
)

MOST_ATTEMPTS = 50  # For workers that die before they can log anything, or count their failures.


@workflow.defn(name=WORKFLOW, sandboxed=False)
class ChatWorkflow:
    """One chat, until it stops for good. Its first order's first piece comes with the job."""

    @workflow.init
    def __init__(self, job: Job, piece: Piece | None, data: bytes) -> None:
        self._length = job.length
        self._ordered = bool(job.previous or (piece and piece.last))
        self._appends = self._said = 0
        self._driving = False
        self._attempt_at = 0.0

    @workflow.run
    async def run(self, job: Job, piece: Piece | None, data: bytes) -> Outcome:
        """Have the chat driven, wait when it waits, and end as it ends."""
        while True:
            try:
                await workflow.wait_condition(lambda: self._ordered or _cancelled())
                outcome = await self._drive(job.heartbeat)
            except (asyncio.CancelledError, ActivityError) as error:
                if _cancelled() and is_cancelled_exception(error):
                    continue  # The log still needs its stop.
                raise
            match outcome.status:
                # The next run would not have a message that is unread, so this one goes on.
                case "full" if not _cancelled() and outcome.heard >= self._said:
                    this = workflow.info().run_id
                    following = replace(job, length=0, previous=this, carried=self._length)
                    workflow.continue_as_new(args=[following, None, b""])
                case "full" | "handed_over":
                    self._ordered = True
                case "waiting":
                    pass
                case "cancelled" if _cancelled():
                    raise asyncio.CancelledError
                case "error" | "mistake":
                    # A payload codec does not cover a failure's message, so it quotes nothing.
                    kind = "ConfigError" if outcome.status == "mistake" else "ChatError"
                    raise ApplicationError("The chat failed. Its transcript says why.", type=kind)
                case _:
                    return outcome

    async def _drive(self, heartbeat: float) -> Outcome:
        self._ordered, self._driving = False, True
        try:
            return await _drive(heartbeat)
        finally:
            self._driving = False

    @workflow.signal(name=ORDER)
    def order(self, piece: Piece, data: bytes) -> None:
        """Note that an order for the log as it stands is in the history."""
        if piece.last and piece.at == self._length:
            self._ordered = True

    @workflow.signal(name=SAY)
    def say(self, piece: Piece, data: bytes) -> None:
        """Count a message. The activity reads it from the history."""
        self._said += 1

    @workflow.update(name=APPEND)
    def append(self, piece: Piece, data: bytes) -> Receipt:
        """Accept events, which puts them in the history."""
        self._appends += 1
        self._attempt_at = piece.attempt_at
        if piece.last:
            self._length += piece.count
            # After a reset, the server repeats old batches before any worker has the chat.
            self._ordered = self._ordered and not self._driving
        return Receipt(_cancelled(), self._appends, workflow.info().get_current_history_size())

    @append.validator
    def _is_current(self, piece: Piece, data: bytes) -> None:
        # A worker that was given up for dead may wake. It must append before it does anything,
        # so refusing it here keeps two workers from taking the same turn or running one tool.
        if piece.at != self._length:
            raise ApplicationError(f"The log has {self._length} events, not {piece.at}.")
        # It may also begin an attempt that it was offered long ago, on the log as it is now.
        if piece.attempt_at and piece.attempt_at < self._attempt_at:
            raise ApplicationError("A later attempt has this chat.")


def _cancelled() -> bool:
    return workflow.cancellation_reason() is not None


async def _drive(heartbeat: float) -> Outcome:
    outcome: Outcome = await workflow.execute_activity(
        ACTIVITY,
        result_type=Outcome,
        start_to_close_timeout=timedelta(days=365),  # The chat's own limits bound it.
        heartbeat_timeout=timedelta(seconds=heartbeat * MISSED_BEATS),
        retry_policy=RetryPolicy(
            maximum_interval=timedelta(seconds=2),
            maximum_attempts=MOST_ATTEMPTS,
            non_retryable_error_types=["ConfigError"],
        ),
        cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    )
    return outcome
