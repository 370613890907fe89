"""A team as a flowchart: its phases, and the routes that its selections state."""

from collections.abc import Sequence

from .._core._checks import name_key
from .._core._errors import counted, name_of
from .._core._events import USER
from .._render._mermaid import Diagram, Flowchart
from ._chat_config import ChatConfig
from ._external import Check
from ._phase import Goto
from ._plan import Stage, _narrowed, _sent_back
from ._strategy import AllOf, AnyOf, Group, Route


def team_diagram(chat: ChatConfig) -> Diagram:
    """See `GroupChat.diagram`."""
    chart = Flowchart()
    start, stages = chart.node("Task", "end"), [*chat._stages.values()]
    for stage in stages:
        _StageDrawing(chart, chat, stage).draw()
    if chat.phases:
        frames = {name_key(phase.name): chart.group(phase.name) for phase in chat.phases}
        order = [*frames.values(), chart.node("End", "end")]
        chart.arrow(start, order[0])
        for phase, stage, frame, following in zip(
            chat.phases, stages, order, order[1:], strict=False
        ):
            chart.arrow(frame, following, _rule_names(stage.termination))
            if isinstance(goto := phase.on_limit, Goto):
                bound = f", up to {counted(goto.times, 'time')}" if goto.times else ""
                chart.arrow(frame, frames[name_key(goto.phase)], f"at its limit{bound}", True)
    if chat._termination.parts:
        chart.node(f"Stops on {_rule_names(chat._termination)}", "end")
    return chart.diagram()


def _rule_names(rule: object) -> str:
    if not isinstance(rule, Group):
        return name_of(rule)
    names = (
        f"({_rule_names(part)})" if isinstance(part, AnyOf) else _rule_names(part)
        for part in rule.parts
    )
    return (" and " if isinstance(rule, AllOf) else " or ").join(names)


class _StageDrawing:
    """The routes within a phase, or within a chat that has none."""

    def __init__(self, chart: Flowchart, chat: ChatConfig, stage: Stage) -> None:
        self._chart, self._chat, self._stage = chart, chat, stage
        self._group = stage.phase.name if stage.phase else None
        self._names = [agent.name for agent in stage.agents]
        self._open = [USER, *self._names]  # Those after whom no selection so far always decides.
        self._branching: set[tuple[str, ...]] = set()

    def draw(self) -> None:
        """Each selection in order, for the turns that those before it leave open."""
        stage, chat = self._stage, self._chat
        for name in self._names:
            self._node(name)
        if stage.phase and stage.phase.selection is not None:
            chat = _narrowed(chat, stage.phase, stage.agents)
        for part in stage.selection.leaves():
            routes = part.routes(chat) if hasattr(part, "routes") else None
            if part is _sent_back:
                self._draw_checks()
            elif routes is None:
                self._draw_choice(name_of(part))
            else:
                self._draw_routes(routes)
        last = self._names[-1] if stage.once else None
        self._draw_routes([(n, stage.after(n).speaker, "") for n in self._open if n != last])

    def _draw_checks(self) -> None:
        drafters = [name for name in self._chat.drafters if name in self._names]
        checks = [agent.name for agent in self._stage.agents if isinstance(agent, Check)]
        self._draw_routes([(check, drafters[:1], "fails") for check in checks])

    def _draw_choice(self, label: str) -> None:
        """A selection that may pick anyone."""
        if self._open:
            hub = self._chart.node(label, "choice", self._group)
            for name in self._open:
                self._chart.arrow(self._node(name), hub, dotted=True)
            for name in self._names:
                self._chart.arrow(hub, self._node(name), dotted=True)
        self._open = []

    def _draw_routes(self, routes: Sequence[Route]) -> None:
        decided: set[str] = set()
        for sources, targets, condition in routes:
            after = tuple(name for name in _several(sources) if name in self._open)
            then = [name for name in _several(targets) if name in (USER, *self._names)]
            if not (after and then):
                continue
            label = condition or "otherwise" * (after in self._branching)
            if condition:
                self._branching.add(after)
            else:
                decided.update(after)
            source = self._source(after)
            for name in then:
                end = name == USER and self._chart.node("End", "end", self._group)
                self._chart.arrow(source, end or self._node(name), label)
        self._open = [name for name in self._open if name not in decided]

    def _source(self, after: tuple[str, ...]) -> str:
        if len(after) == 1:
            return self._node(after[0])
        join = self._chart.node("all", "join", self._group, frozenset(after))
        for name in after:
            self._chart.arrow(self._node(name), join)
        return join

    def _node(self, name: str) -> str:
        if name == USER:
            return self._chart.node("Start" if self._group else "Task", "end", self._group)
        return self._chart.node(name, group=self._group)


def _several(names: str | Sequence[str]) -> Sequence[str]:
    return (names,) if isinstance(names, str) else names
