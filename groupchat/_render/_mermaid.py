"""Flowcharts as Mermaid, and the one of the path that a run took."""

import re
from collections.abc import Iterable

from .._core._events import USER, Event, Message, PhaseStart, Start, Stop
from ._wording import brief

# All but letters, digits and marks between them, since Mermaid reads labels as Markdown and HTML.
# It also takes any line with "direction TB" for a statement.
_ACTIVE = re.compile(r"(?<=direction) |[^\w ,.-]|_|(?<![^\W_])[.-]|[.-](?![^\W_])")
_SHAPES = {"box": "[{}]", "end": "([{}])", "choice": "{{{{{}}}}}", "join": "(({}))"}
_MOST_NUMBERS = 6  # On one arrow.


class Diagram(str):
    """A flowchart as Mermaid text. A notebook that knows Mermaid draws it, and fetches nothing."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {
            "text/vnd.mermaid": str(self),
            "text/markdown": f"```mermaid\n{self}\n```",
            "text/plain": str(self),
        }


class Flowchart:
    """Nodes and arrows. Ids are made up, so that no name is read as Mermaid."""

    def __init__(self) -> None:
        self._ids: dict[object, str] = {}
        self._groups: dict[str | None, list[str]] = {None: []}
        self._arrows: dict[str, None] = {}

    def node(
        self, label: str, shape: str = "box", group: str | None = None, key: object = ""
    ) -> str:
        """The id of the node with these arguments, which is added if it is new."""
        if (found := self._ids.get((label, shape, group, key))) is None:
            found = self._ids[label, shape, group, key] = f"n{len(self._ids)}"
            self._groups.setdefault(group, []).append(found + _SHAPES[shape].format(_quoted(label)))
        return found

    def group(self, name: str) -> str:
        """The id of the frame around the nodes of a group."""
        self._groups.setdefault(name, [])
        return f"g{[*self._groups].index(name)}"

    def arrow(self, source: str, target: str, label: str = "", dotted: bool = False) -> None:
        """Join two ids."""
        line = ("-.->" if dotted else "-->") + (f"|{_quoted(label)}|" if label else "")
        self._arrows[f"{source} {line} {target}"] = None

    def diagram(self) -> Diagram:
        """The text."""
        lines = [*self._groups[None]]
        for name, nodes in self._groups.items():
            if name is not None:
                head = f"subgraph {self.group(name)} [{_quoted(name)}]"
                lines += [head, *(f"  {node}" for node in nodes), "end"]
        return Diagram("\n  ".join(["flowchart TD", *lines, *self._arrows]))


def _quoted(label: str) -> str:
    text = _ACTIVE.sub(lambda found: f"#{ord(found[0])};", brief(label, 120))
    return f'"{text or " "}"'


def path_diagram(events: Iterable[Event]) -> Diagram:
    """Who followed whom. An arrow has the numbers of the turns that it led to."""
    chart = Flowchart()
    arrows: dict[tuple[str, str], list[str]] = {}
    before: list[str] = []
    latest = [chart.node("Task", "end")]
    phase, stop, number = None, None, 0
    for event in events:
        stop = event if isinstance(event, Stop) else None
        match event:
            case Start() if event.opens and number:
                phase, latest = None, [chart.node("Next task", "end")]
            case PhaseStart():
                phase = event.name
            case Message() if event.speaker != USER:
                number += 1
                before, latest = (before, latest) if event.siblings else (latest, [])
                latest.append(chart.node(event.speaker, group=phase))
                for source in before:
                    arrows.setdefault((source, latest[-1]), []).append(str(number))
    for (source, target), numbers in arrows.items():
        if len(numbers) > _MOST_NUMBERS:
            numbers = [*numbers[:2], f"and {len(numbers) - 2} more up to {numbers[-1]}"]
        chart.arrow(source, target, ", ".join(numbers))
    if stop:
        end = chart.node(f"{stop.status.capitalize()}, {stop.reason.replace('_', ' ')}", "end")
        for source in latest:
            chart.arrow(source, end)
    return chart.diagram()
