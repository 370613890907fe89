"""The replies that are being written, for the views that update in place."""

from .._core._events import Call, Delta, Event, Message, Notice, Pick, Stop
from .._core._record import Record
from .._reading._markdown import parse, split_lines

TAIL = 6_000  # The characters kept of an unfinished reply, so that a redraw takes constant time.
_STARTS_AGAIN = ("retry", "fallback", "repair", "unclear", "blocked", "edit_failed")


class Streams:
    """The end of each unfinished reply.

    Attributes:
        texts: By speaker. It is replaced and never changed, since another thread draws it.
        busy: The run goes on, and no person, approver or tool may be using the keyboard.
    """

    def __init__(self, record: Record) -> None:
        self.texts: dict[str, str] = {}
        self.busy = False
        self._record = record
        self._ended: set[str] = set()  # Their call is over: a further piece starts a new reply.
        self._at_tools: set[str] = set()

    def take(self, item: Event | Delta) -> None:
        """Follow one more piece or event."""
        record, texts = self._record, self.texts
        match item:
            case Delta():
                before = "" if item.speaker in self._ended else texts.get(item.speaker, "")
                texts = texts | {item.speaker: _tail(before + item.text)}
                self._ended.discard(item.speaker)
                self._at_tools.discard(item.speaker)
            case Call(purpose="turn", parent=""):
                self._ended.add(item.agent)
                if item.tool_calls:
                    self._at_tools.add(item.agent)
                    texts = texts | {item.agent: ""}
            case Notice() if item.kind in _STARTS_AGAIN:
                texts = texts | {item.agent: ""}
            case Pick() | Message():
                texts = texts | {item.speaker: ""}
                self._at_tools.discard(item.speaker)
        picks = {} if isinstance(item, Stop) else record.step.picks
        self.texts = {name: texts.get(name, "") for name in picks}
        self.busy = not isinstance(item, Stop) and not any(
            name in record.team.humans or name in self._at_tools for name in picks
        )


def _tail(text: str) -> str:
    if len(text) <= 2 * TAIL:
        return text
    cut = text.find("\n", len(text) - TAIL, len(text) - TAIL // 2) + 1 or len(text) - TAIL
    return _open_fence(text, cut) + text[cut:]


def _open_fence(text: str, cut: int) -> str:
    """The line that opens the code block in which `cut` lies, if it lies in one."""
    line = len(split_lines(text[: cut + 1])) - 1
    for token in parse(text):
        if token.type == "fence" and token.map and token.map[0] < line < token.map[1]:
            return f"{token.markup[:100]}\n"
    return ""
