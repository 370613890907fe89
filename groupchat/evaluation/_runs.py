"""Taking one run to its end: from the folder if it is there, and within the total budget."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from .._chat import GroupChat
from .._core._errors import ConfigError, describe
from .._core._events import Stop
from .._engine._input import Options
from .._engine._session import Session
from .._transcript._transcript import Transcript
from ._keys import Key
from ._pool import Amount, Pool, cut_short, within_share
from ._replay import Replay, ToolsOfReplayedReplies
from ._results import count_replayed
from ._scoring import is_final
from ._store import Store
from ._tasks import Task


@dataclass(frozen=True)
class Attempt:
    """One run to make.

    Attributes:
        id: The same when an interrupted evaluation makes this attempt again, and never otherwise.
        token_budget: Its share of the total, `resume`'s usage included. Likewise `cost_budget`.
        resume: What an earlier attempt got done.
        replay: What other runs in the folder have paid for.
    """

    team: str
    chat: GroupChat
    task: Task
    id: str
    token_budget: int | None
    cost_budget: float | None
    resume: Transcript | None
    journal: Path | None
    replay: Replay

    def chat_within_share(self) -> GroupChat:
        """The team, which now also stops when its share is used up."""
        return within_share(self.chat, self.token_budget, self.cost_budget)


# It ends a run that has used its share with the stop `OUT_OF_BUDGET`. It may ignore `resume`,
# `journal` and `replay`. What it raises has a `transcript`, if it knows what was paid.
Runner = Callable[[Attempt], Awaitable[Transcript]]


async def run_here(attempt: Attempt) -> Transcript:
    """Make a run in this process."""
    chat, task = attempt.chat_within_share(), attempt.task
    options: Options = {"journal": attempt.journal}
    if attempt.resume:
        options["resume"] = attempt.resume
    else:
        options |= {"draft": task.draft, "files": task.files}
    if attempt.replay.answers:
        options["replay"] = Transcript(attempt.replay.answers.values())
    session = Session(chat, None if attempt.resume else task.text, options)
    session.run.replay.recorded_tools = ToolsOfReplayedReplies(attempt.replay, session.run.record)
    await session.finish()
    return session.transcript()


class Runs:
    """Makes the runs of one evaluation, the judges' too.

    Attributes:
        reused: How many calls of the finished runs the folder had already.
    """

    def __init__(self, store: Store, pool: Pool) -> None:
        self._store, self._pool = store, pool
        self.reused = 0

    async def finish(
        self,
        key: Key,
        team: str,
        chat: GroupChat,
        task: Task,
        runner: Runner,
        find_replay: Callable[[], Replay],
    ) -> Transcript | None:
        """A run that the total budget has not changed, or `None` if it cannot pay for one."""
        store, pool = self._store, self._pool
        kept = store.load(key)
        had = Amount.of(kept).calls
        if kept and is_final(kept):
            self.reused += had + count_replayed(kept)
            return kept
        tries, replay = len(store.written_off(key)), find_replay()
        for everything in (False, True) if pool.slots > 1 else (True,):
            async with pool.lend(everything) as share:
                if share is None:
                    continue
                limit, name = share + Amount.of(kept), f"eval-{store.id}-{key}-{tries}"
                attempt = Attempt(
                    team, chat, task, name, *limit.limits(), kept, store.path(key), replay
                )
                result, cut = await self._make(key, attempt, runner, limit)
                if cut is None:
                    self.reused += had + count_replayed(result)
                    return result
                kept, tries = _before(result, cut), tries + 1
                # A task that is too large even to begin says nothing about the others.
                pool.exhausted = everything and Amount.of(result) != Amount()
        pool.fell_short = True
        return None

    async def _make(
        self, key: Key, attempt: Attempt, runner: Runner, limit: Amount
    ) -> tuple[Transcript, int | None]:
        """The run, and where its share cut it short. However it ends, it is paid and saved."""
        try:
            result = await runner(attempt)
        except BaseException as error:
            known: Transcript | None = getattr(error, "transcript", None)
            mistake = isinstance(error, ConfigError) and not (known and known.events)
            if mistake or not isinstance(error, Exception):
                if known and known.events:
                    self._settle(key, attempt, known, limit)
                raise
            if known is None:  # It may have spent all of its share.
                lost = (limit - Amount.of(attempt.resume)).finite()
                self._pool.spent += lost
                self._store.write_off(key, lost)
            if known is None or not known.events:
                return Transcript([Stop("error", describe(error), "error")]), None
            result = known
        return result, self._settle(key, attempt, result, limit)

    def _settle(self, key: Key, attempt: Attempt, result: Transcript, limit: Amount) -> int | None:
        earlier = attempt.resume or Transcript()
        resumed = result._record.team.chat_id == earlier._record.team.chat_id
        self._pool.spent += Amount.of(result) - Amount.of(earlier if resumed else None)
        cut = cut_short(result, limit, len(earlier.events) if resumed else 0)
        kept = result if cut is None else _before(result, cut)
        lost = Amount.of(result) - Amount.of(kept) + Amount.of(None if resumed else earlier)
        if not is_final(kept) or lost != Amount():
            self._store.write_off(key, lost)
        self._store.save(key, kept)
        return cut


def _before(transcript: Transcript, cut: int) -> Transcript | None:
    kept = Transcript(transcript.events[:cut])
    return kept if kept.messages and not kept._record.history.awaited else None
