"""`review`: every file, at once and under one budget."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypedDict, Unpack

from .._chat import GroupChat
from .._core._blocking import Blocking
from .._core._checks import require_type
from .._core._errors import ConfigError
from .._core._files import read_files
from .._core._model import File, Model
from .._documents._attaching import Intake
from .._engine._models import check_models
from ..evaluation._evaluate import _concurrency, check_settings
from ..evaluation._pool import Pool
from ..evaluation._progress import progress_bar
from ..evaluation._store import Store
from ._chats import Chats
from ._one_file import Order, review_file
from ._paths import PathLike, documents_in, listed
from ._results import FileReview
from ._reviews import Reviews
from ._team import reading_once, review_team, task_for


class Settings(TypedDict, total=False):
    """The options of `review`, which describes them."""

    model: Model | str | None
    team: GroupChat | None
    ask: str | None
    sources: Sequence[PathLike | File]
    fix: bool
    concurrency: int | None
    token_budget: int | None
    cost_budget: float | None
    save: PathLike | None
    fresh: bool
    progress: bool


def review(paths: PathLike | Iterable[PathLike], **settings: Unpack[Settings]) -> Reviews:
    """Have Word, PDF, Markdown and text files reviewed. No file is changed.

    Blocks, in scripts and notebooks alike. A file that fails is reported, and the rest go on.

    ```python
    for point in review("policy.docx", model="openai:gpt-6-luna").files[0].points:
        print(point.place, point.text)
    ```

    Args:
        paths: Files, or folders of them.
        **settings:
            `model`: for the built-in team; by default `GROUPCHAT_MODEL`.
            `team`: your own, in its place. Without `fix`, each of its reviewers speaks once.
            `ask`: what to look for.
            `sources`: files that the documents' claims must agree with.
            `fix`: have the drafter revise until approval or a limit.
            `concurrency`: how many files at once; by default 4, or fewer if a model takes fewer.
            `token_budget`, `cost_budget`: hard limits on what this call pays, for all files.
            `save`: a folder for the chats. Given again, only what has changed is paid for.
            `fresh`: review again what that folder has.
            `progress`: whether to show a progress bar; by default yes.

    Raises:
        ConfigError: A mistake in set-up. No model has been called.
        KeyboardInterrupt: On Ctrl-C. Its `reviews` has the finished files.
    """
    return Batch(listed(paths), settings).block()


async def areview(paths: PathLike | Iterable[PathLike], **settings: Unpack[Settings]) -> Reviews:
    """`review`, for async code."""
    batch = Batch(listed(paths), settings)
    with batch.progress() as advance:
        await batch.run(advance)
    return batch.result()


class Batch:
    """A review from its arguments to its result. Building one finds what mistakes it can."""

    def __init__(
        self, paths: Sequence[Path], settings: Settings, leave_out: Iterable[PathLike] = ()
    ) -> None:
        _check_settings(settings)
        self._settings, self._intake = settings, Intake()
        given = settings.get("sources") or ()
        sources = [given] if isinstance(given, str | os.PathLike | File) else list(given)
        self.files = documents_in(
            paths, [*leave_out, *(one for one in sources if not isinstance(one, File))]
        )
        self._order = order = _order(settings, self._read(sources))
        slots = settings.get("concurrency") or _concurrency([order.fixers or order.readers])
        self._pool = Pool(
            settings.get("token_budget"), settings.get("cost_budget"), min(slots, len(self.files))
        )
        store = Store(_made(settings.get("save")))
        self._chats = Chats(
            order.readers, order.fixers, store, self._pool, bool(settings.get("fresh"))
        )
        self._done: dict[Path, FileReview] = {}

    def _read(self, sources: Sequence[PathLike | File]) -> tuple[File, ...]:
        try:
            return read_files(sources, self._intake.convert)
        except ConfigError as error:
            raise ConfigError(str(error).replace("files=", "The list of sources")) from None

    def progress(self) -> AbstractContextManager[Callable[[], object]]:
        """The progress bar."""
        shown = self._settings.get("progress", True)
        return progress_bar(len(self.files), shown, "Reviewing", "files")

    def block(self) -> Reviews:
        """`run` and `result`, with a progress bar."""
        try:
            with self.progress() as advance, Blocking() as blocking:
                blocking.run(self.run(advance))
        except KeyboardInterrupt as error:
            error.reviews = self.result()  # type: ignore[attr-defined]
            raise
        return self.result()

    async def run(self, advance: Callable[[], object]) -> None:
        """Review the files, and call `advance` after each."""
        files = iter(self.files)

        async def work() -> None:
            for path in files:
                self._done[path] = await review_file(path, self._order, self._chats)
                advance()

        async with asyncio.TaskGroup() as group:
            for _ in range(self._pool.slots):
                group.create_task(work())

    def result(self) -> Reviews:
        """The result so far."""
        files = (
            self._done.get(path) or FileReview(path, "unfinished", "It was interrupted.")
            for path in self.files
        )
        return Reviews(
            tuple(files),
            self._settings.get("ask") or "",
            tuple(source.name for source in self._order.sources),
            tuple(self._intake.notices),
            round(self._pool.spent.tokens),
            self._pool.spent.cost,
        )


def _order(settings: Settings, sources: tuple[File, ...]) -> Order:
    team, fix = settings.get("team") or review_team(settings.get("model")), settings.get("fix")
    if fix and not team.drafters:
        raise ConfigError("This team has no drafter, so it cannot fix anything. Name one.")
    readers = reading_once(team)
    vars(readers)["_models_by_string"] = team._models_by_string  # One client for one string.
    check_models(team if fix else readers, priced=settings.get("cost_budget") is not None)
    return Order(readers, team if fix else None, task_for(settings.get("ask"), sources), sources)


def _made(folder: PathLike | None) -> Path | None:
    if folder is None:
        return None
    path = Path(folder).expanduser()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(
            f"Cannot keep the chats in {folder}: {error.strerror}. Give another folder."
        ) from None
    return path


def _check_settings(settings: Settings) -> None:
    check_settings("review", settings, Settings.__annotations__)
    require_type("team", settings.get("team"), GroupChat | None, "a GroupChat; see from_file")
    require_type("ask", settings.get("ask"), str | None, "a string")
    if settings.get("team") and settings.get("model"):
        raise ConfigError("model= is for the built-in team. Give team.replace(model=...) instead.")
