"""What the built-ins share: reading names, and clipping text."""

from collections.abc import Iterable, Sequence

from groupchat import Agent, ChatState, Check, GroupChat
from groupchat.checks import name_key

Names = str | Agent | Sequence[str | Agent]


def listed(names: Names) -> list[str]:
    """One name or agent, or several, as a list of names."""
    many = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
    return [name.name if isinstance(name, Agent) else str(name) for name in many]


def name_keys(names: Names) -> list[str]:
    """One name or several, ready to compare with `name_key`."""
    return [name_key(name) for name in listed(names)]


def is_named(name: str, names: Names | None) -> bool:
    """Whether `name` is one of `names`. `None` stands for everyone."""
    return names is None or name_key(name) in name_keys(names)


def among(agents: Iterable[Agent], names: Names) -> list[Agent]:
    """Those of `agents` who are named."""
    return [agent for agent in agents if is_named(agent.name, names)]


def present(state: ChatState, names: Names) -> list[str]:
    """Those of `names` who take part, in that order and as the chat spells them."""
    spelt = {name_key(agent.name): agent.name for agent in state.agents}
    return [spelt[key] for key in name_keys(names) if key in spelt]


def in_order_after(state: ChatState, name: str | None) -> list[str]:
    """Everyone, going round from the next after `name` or, if that is nobody here, the first."""
    names = [agent.name for agent in state.agents]
    at = names.index(name) + 1 if name in names else 0
    return names[at:] + names[:at]


def reviewers(team: ChatState | GroupChat, by: Names | None) -> list[Agent]:
    """Those named in `by`; by default everyone but the drafters."""
    if by is not None:
        return among(team.agents, by)
    return [agent for agent in team.agents if agent.name not in team.drafters]


def checks_of(team: ChatState | GroupChat) -> list[Agent]:
    """The reviewers that are functions."""
    return [agent for agent in team.agents if isinstance(agent, Check)]


def judges(team: ChatState | GroupChat, by: Names | None) -> list[Agent]:
    """The `reviewers` that are not functions."""
    return [agent for agent in reviewers(team, by) if not isinstance(agent, Check)]


def clip(text: str, most: int) -> str:
    """`text` on one line. Past `most` bytes, its middle is left out."""
    raw = " ".join((text if len(text) < most * 4 else text[: most * 2] + text[-most * 2 :]).split())
    data = raw.encode(errors="replace")
    if len(data) <= most:
        return raw
    head, tail = data[: most // 2], data[-most // 2 :]
    return f"{head.decode(errors='ignore')} … {tail.decode(errors='ignore')}"
