"""What rules allow, read before any run: their routes, and the mistakes in a graph."""

from collections.abc import Callable, Iterable, Sequence

from groupchat import ConfigError, GroupChat

from ._rule import USER, Route, Rule, following, label
from ._shared import among, is_named, listed


def starts_with_first(rules: Sequence[Rule]) -> bool:
    """Whether the first agent opens when no rule follows the task: none is after `"user"`."""
    return not any(rule.after and is_named(USER, rule.after) for rule in rules)


def rule_routes(rules: Sequence[Rule], chat: GroupChat) -> list[Route]:
    """The rules that can be followed, with the names as `chat` spells them."""
    return [
        (chat.names(rule.after_all) if rule.after_all else name, _then(rule, chat), label(rule))
        for name in (USER, *chat.names(chat.agents))
        for rule in following(rules, name)
        if _then(rule, chat)
    ]


def graph_routes(rules: Sequence[Rule], chat: GroupChat) -> list[Route]:
    """The same, and what happens where no rule holds."""
    routes, names = rule_routes(rules, chat), chat.names(chat.agents)
    for name in (USER, *names):
        own = following(rules, name)
        if all(map(label, own)):
            joins = [chat.names(rule.after_all) for rule in own if rule.after_all]
            opens = name == USER and starts_with_first(rules)
            routes.append((joins[-1] if joins else name, names[0] if opens else USER, ""))
    return routes


def check_graph(rules: Sequence[Rule], chat: GroupChat, is_alone: bool) -> None:
    """Refuse a loop with no way out and, if nothing else picks speakers, an unreachable agent."""
    names, routes = chat.names(chat.agents), graph_routes(rules, chat)
    steps = [(set(listed(after)), set(listed(then))) for after, then, _ in routes]
    reached = _spread(lambda known: (then for after, then in steps if after <= known))
    rescuer = getattr(chat.on_error, "to", None)
    if is_alone and (lost := [name for name in names if name not in reached and name != rescuer]):
        raise ConfigError(
            f"The graph never reaches {' and '.join(lost)}. Add a Rule with then={lost[0]!r}, "
            "before any that always holds there, or take them out of the chat."
        )
    ending = _spread(lambda known: (after for after, then in steps if then <= known))
    if trapped := [name for name in names if name in reached and name not in ending]:
        raise ConfigError(
            f"The graph has a loop with no way out: it cannot end after {' or '.join(trapped)}. "
            "Give one of the loop's rules a condition, or a bound such as times=3."
        )


def _spread(found: Callable[[set[str]], Iterable[set[str]]]) -> set[str]:
    """The user, and all who are `found` from there, step by step."""
    known = {USER}
    while more := set().union(*found(known)) - known:
        known |= more
    return known


def _then(rule: Rule, chat: GroupChat) -> tuple[str, ...]:
    names = tuple(agent.name for agent in among(chat.agents, rule.then))
    return names or (USER,) * is_named(USER, rule.then)
