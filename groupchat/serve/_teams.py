"""The teams that are served: by name, in versions, and read again when their files change."""

import hashlib
import json
import os
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from .._chat import GroupChat
from .._config._agent import Human
from .._core._checks import did_you_mean, require_type
from .._core._errors import ConfigError, describe
from .._core._secrets import hide
from .._teamfile import load_team
from ..evaluation._fingerprint import fingerprint
from ._errors import NotFound
from ._folder import write_private

Source: TypeAlias = GroupChat | str | os.PathLike[str]


@dataclass(frozen=True)
class Trial:
    """A team, and a second version of it that takes a `share` of the new chats.

    Examples:
        >>> Trial("review.yaml", "review-shorter.yaml", share=0.1).share
        0.1
    """

    team: Source
    second: Source
    share: float

    def __post_init__(self) -> None:
        if not isinstance(self.share, int | float) or not 0 <= self.share <= 1:
            raise ConfigError(f"A trial's share is {self.share!r}. Give a number from 0 to 1.")


Given: TypeAlias = Source | Trial | Sequence[Source | Trial] | Mapping[str, Source | Trial]


@dataclass(frozen=True)
class TeamVersion:
    """A team as it was at one time. `id` is a digest of it, and `path` its file, if it has one."""

    name: str
    id: str
    chat: GroupChat
    path: Path | None = None


class Team:
    """One name. `sources` has the team and, in a trial, its second version."""

    def __init__(self, name: str, given: Source | Trial, versions: "Versions") -> None:
        both = [given.team, given.second] if isinstance(given, Trial) else [given]
        self.name, self.share = name, given.share if isinstance(given, Trial) else 0.0
        self.sources = [_Watched(name, one, versions) for one in both]

    @property
    def current(self) -> TeamVersion:
        """The last good version."""
        return self.sources[0].latest()

    def for_new_chat(self) -> TeamVersion:
        """The current version or, for its share of the chats, the second one."""
        return self.sources[random.random() < self.share].latest()


class Teams(dict[str, Team]):
    """The teams by name. A file's team is named after it."""

    def __init__(self, given: Given, versions: "Versions") -> None:
        self._versions = versions
        if isinstance(given, Mapping):
            named = list(given.items())
        else:
            many: Any = given if isinstance(given, list | tuple) else [given]
            named = [(_name_of(one), one) for one in many]
        for name, one in named:
            require_type("A team's name", name, str, "a string")
            if name in self:
                raise ConfigError(f"Two teams are named {name!r}. Rename one.")
            self[name] = Team(name, one, versions)
        if not self:
            raise ConfigError("There is no team to serve. Give a team file or a GroupChat.")

    def __missing__(self, name: str) -> Team:
        raise NotFound(f"There is no team {name!r:.80}. {did_you_mean(name, self)}")

    def version(self, name: str, id: str) -> TeamVersion:
        """The version that a chat began with or, if it cannot be had again, the current one."""
        current = self[name].current
        return self._versions.find(name, id) or current


class Versions:
    """Makes versions, and keeps the text of their files so that they outlive a restart."""

    def __init__(self, folder: Path, model: str | None, check: Callable[[GroupChat], None]) -> None:
        self._folder, self._model, self._check = folder, model, check
        self._known: dict[tuple[str, str], TeamVersion] = {}

    def of_chat(self, name: str, chat: GroupChat) -> TeamVersion:
        """The version of a team that was made in Python."""
        return self._add(name, fingerprint(chat)[:8], chat, None)

    def of_file(self, name: str, path: Path, texts: dict[str, str]) -> TeamVersion:
        """The version that is in `texts`, or else in the files, which `texts` then gains."""
        chat = load_team(GroupChat, path, {}, {}, model=self._model, texts=texts)
        digest = hashlib.sha256(ascii([self._model, *texts.values()]).encode()).hexdigest()[:8]
        version = self._add(name, digest, chat, path)
        if all(hide(text) == text for text in texts.values()):  # A key is never saved.
            kept = {"path": os.fspath(path), "texts": texts}
            write_private(self._folder / f"{digest}.json", json.dumps(kept).encode())
        return version

    def find(self, name: str, id: str) -> TeamVersion | None:
        """An earlier version, if it can still be made."""
        if (name, id) not in self._known:
            with suppress(OSError, ValueError, KeyError):
                kept = json.loads((self._folder / f"{id}.json").read_bytes())
                return self.of_file(name, Path(kept["path"]), kept["texts"])
        return self._known.get((name, id))

    def _add(self, name: str, id: str, chat: GroupChat, path: Path | None) -> TeamVersion:
        for agent in chat.agents:  # Nobody sits at the server's terminal.
            if isinstance(agent, Human) and agent.ask == Human.console:
                chat = chat.replace_agent(agent.name, ask=None)
        self._check(chat)
        return self._known.setdefault((name, id), TeamVersion(name, id, chat, path))


class _Watched:
    """A team's source. `error` says why its files are not in use, if they are broken."""

    def __init__(self, name: str, source: Source, versions: Versions) -> None:
        require_type("A team", source, GroupChat | str | os.PathLike, "a GroupChat or a file")
        self._versions, self.error = versions, ""
        self._seen: dict[str, object] = {}
        if isinstance(source, GroupChat):
            self._version = versions.of_chat(name, source)
        else:
            self._read(name, Path(source).expanduser().absolute())

    def latest(self) -> TeamVersion:
        """The last good version. The files are read again if any has changed."""
        name, path = self._version.name, self._version.path
        if path and any(_stamp(file) != stamp for file, stamp in self._seen.items()):
            try:
                self._read(name, path)
            except Exception as error:
                self.error = describe(error)
        return self._version

    def _read(self, name: str, path: Path) -> None:
        texts: dict[str, str] = {}
        before = {file: _stamp(file) for file in self._seen}  # A change while reading is not lost.
        try:
            self._version, self.error = self._versions.of_file(name, path, texts), ""
        finally:
            self._seen = {file: before.get(file) or _stamp(file) for file in [*before, *texts]}


def _stamp(path: str) -> object:
    try:
        about = os.stat(path)
    except OSError:
        return None
    return about.st_mtime_ns, about.st_size, about.st_ino


def _name_of(given: object) -> str:
    source = given.team if isinstance(given, Trial) else given
    return Path(source).stem if isinstance(source, str | os.PathLike) else "team"
