"""Finding, among the runs that a folder held when an evaluation began, those to replay."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial

from .._chat import GroupChat
from .._config._agent import has_model
from .._config._chat_config import ChatConfig
from .._config._external import External
from .._config._tool import Tool
from .._core._errors import ConfigError
from .._core._model_info import ModelInfo, members_of
from .._engine._models import subagent_chat, subagents_of
from .._transcript._transcript import Transcript
from ._keys import Key, digest
from ._replay import Replay
from ._store import Store

AGENTS = "agents"
MOST_RUNS = 12  # That are read for one new run.


class Earlier:
    """A run draws only on runs of the same task and repeat, so repeats stay independent."""

    def __init__(self, store: Store, chats: Mapping[str, GroupChat]) -> None:
        """`chats` are the teams and judges, by their digests."""
        self._store, self._chats, self._paths = store, chats, store.journals()
        self._then, self._now = store.parts(), dict[str, dict[str, str]]()
        self._by_task: dict[tuple[str, int], list[Key]] = {}
        for key in self._paths:
            self._by_task.setdefault((key.task, key.repeat), []).append(key)

    def note_parts(self) -> None:
        """Write down what the chats are made of.

        It is done before and after the runs, so that what a tool does to its own counters and
        lists is not taken for a change.
        """
        if not self._store.folder:
            return
        self._now = {mark: parts_of(chat) for mark, chat in self._chats.items()}
        for mark, parts in self._now.items():
            for name, now in parts.items():
                known = self._then.setdefault(mark, {}).setdefault(name, [])
                known += [now] * (now not in known)
        self._store.save_parts(self._then)

    def replay_for(self, key: Key, task: str) -> Replay:
        """What the run `key` can reuse. `task` is the text of the team's task."""
        replay, mark = Replay(), key.judge or key.team
        # Answers that take no time would take a chat with a time limit further than it can go.
        if any(hasattr(part, "seconds") for part in self._chats[mark]._parts):
            return replay
        closest = sorted(self._related(key, task), key=partial(self._distance, key))
        for other in closest[:MOST_RUNS]:
            stands = partial(self._stands, mark, other.judge or other.team)
            replay.add(self._load(other).events, stands)
        return replay

    def _related(self, key: Key, task: str) -> Iterator[Key]:
        related = self._by_task.get((key.task, key.repeat), [])
        if key.task.endswith("_1"):  # Of equal tasks, only one can have what names no task.
            related = [*related, *self._by_text.get((task, key.repeat), ())]
        for other in related:
            is_same_kind = bool(other.judge) == bool(key.judge)
            if other != key and is_same_kind and other.question in ("", key.question):
                yield other

    @cached_property
    def _by_text(self) -> dict[tuple[str, int], list[Key]]:
        """The first release's runs, whose keys do not say which task they are of."""
        unnamed = [key for key in self._paths if not key.task]
        tasks = {key: self._load(key)._record.history.task for key in unnamed if not key.judge}
        found: dict[tuple[str, int], list[Key]] = {}
        for key in unnamed:
            found.setdefault((tasks.get(key.run, ""), key.repeat), []).append(key)
        return found

    def _distance(self, key: Key, other: Key) -> tuple[bool, bool]:
        """Runs part ways where a model answered differently, so the closest must be followed."""
        mark, then = key.judge or key.team, self._then.get(other.judge or other.team, {})
        has_same_name = other.name in (key.name, key.name.rpartition("_")[0])
        has_same_agents = self._now[mark][AGENTS] in then.get(AGENTS, ())
        return not has_same_agents, not has_same_name

    def _stands(self, mark: str, earlier: str, part: str) -> bool:
        now, then = self._now[mark], self._then.get(earlier, {})
        if part.startswith("tool ") and part not in now:  # A server lends it.
            part = "servers"
        return not then or part not in now or now[part] in then.get(part, ())

    def _load(self, key: Key) -> Transcript:
        try:
            return Transcript.load(self._paths[key])
        except (ConfigError, OSError):  # Its calls are paid for again, as if it were not there.
            return Transcript()


def parts_of(chat: ChatConfig) -> dict[str, str]:
    """What can change an answer without changing the request.

    That is a digest of each `model NAME`, `tool NAME` and `memory AGENT`, and of the `agents`.
    """
    found: dict[str, set[str]] = {}
    for name, part in _parts(chat):
        found.setdefault(name, set()).add(digest(part))
    return {name: digest(sorted(each)) for name, each in found.items()} | {
        AGENTS: digest(chat.agents, chat.instructions, chat.selection)
    }


def _parts(chat: ChatConfig) -> Iterator[tuple[str, object]]:
    agents = [agent for agent in chat.agents if has_model(agent)]
    for user in (*agents, *(part for part in chat._parts if hasattr(part, "model"))):
        with suppress(ConfigError):  # A missing model is reported if a run needs it.
            for model in members_of(chat._model(user.model, "")):
                yield f"model {ModelInfo.of(model).name}", model
    for agent in agents:
        yield f"memory {agent.name}", agent.memory
        yield from ((f"tool {tool.name}", tool) for tool in agent.tools if isinstance(tool, Tool))
        yield "servers", [tool for tool in agent.tools if not isinstance(tool, Tool)]
    for agent in chat.agents:
        if isinstance(agent, External):
            yield f"model {'external' if agent.llm else 'function'}", agent
    for subagent in subagents_of(chat):
        yield from _parts(subagent_chat(subagent, chat))
