"""Views: what an agent sees of the history. All of these keep the user's messages."""

from collections.abc import Sequence
from dataclasses import dataclass

from groupchat import Agent, ConfigError, GroupChat, Message
from groupchat.checks import name_key, require_int

from ._shared import Names, name_keys


@dataclass(frozen=True)
class LatestDraft:
    """The current draft and its reviews. A reviewer also sees the reviews that it answers.

    Examples:
        >>> reviewer = Agent("Reviewer", view=LatestDraft())
    """

    def __call__(self, messages: Sequence[Message], agent: Agent) -> list[Message]:
        drafts = [at for at, message in enumerate(messages) if message.is_draft]
        if not drafts:
            return list(messages)
        drafters = {messages[at].speaker for at in drafts}
        since = current = drafts[-1]
        if agent.name not in drafters:
            since = drafts[-2] + 1 if len(drafts) > 1 else 0
        return [
            message
            for at, message in enumerate(messages)
            if at >= current
            or _from_user(message)
            or (at >= since and message.speaker not in drafters)
        ]


@dataclass(frozen=True)
class Window:
    """The last `n` turns, and the current draft."""

    n: int

    def __post_init__(self) -> None:
        require_int("Window's n", self.n)

    def __call__(self, messages: Sequence[Message], agent: Agent) -> list[Message]:
        turns = [at for at, message in enumerate(messages) if message.speaker != "user"]
        drafts = [at for at, message in enumerate(messages) if message.is_draft]
        kept = {*turns[-self.n :], *drafts[-1:]}
        return [message for at, message in enumerate(messages) if at in kept or _from_user(message)]


@dataclass(frozen=True, init=False)
class Only:
    """The turns of the named agents. Name the viewer too, for it to see its own."""

    names: tuple[str | Agent, ...]

    def __init__(self, *names: Names) -> None:
        flat = [n for name in names for n in (name if isinstance(name, list | tuple) else [name])]
        if not flat:
            raise ConfigError("Only names nobody. Write Only('Writer').")
        object.__setattr__(self, "names", tuple(flat))

    def check(self, chat: GroupChat) -> None:
        """Refuse unknown names."""
        chat.names([name for name in self.names if name != "user"], "Only")

    def __call__(self, messages: Sequence[Message], agent: Agent) -> list[Message]:
        shown = {"user", *name_keys(self.names)}
        return [message for message in messages if name_key(message.speaker) in shown]


def _from_user(message: Message) -> bool:
    """A `draft=` is a version like any other, and gives way to the next."""
    return message.speaker == "user" and not message.is_draft
