"""The display in a terminal. Finished turns scroll by, above a region that is redrawn."""

import sys
import threading
from collections.abc import Sequence
from typing import Any, TextIO, cast

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from .._core._record import Record
from . import _wording as words
from ._changes import Passage, marked
from ._escape import escape_controls
from ._streams import Streams
from ._wording import DEEPEST_MARKDOWN, Tone

# No green, yellow or red: those are verdicts.
_COLOURS = ("dodger_blue1", "magenta", "dark_cyan", "medium_purple", "dark_orange3", "hot_pink3")
_TONES = {"good": "green", "warn": "yellow", "bad": "red", "quiet": "dim"}
_CHANGES = {"same": "", "old": "red strike", "new": "green underline"}
# HTML, links and entities stay as they were typed: nothing vanishes, and nothing is decoded.
_PARSER = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference", "entity"])
_REGION = threading.Lock()  # Of several runs that are shown at once, only one can redraw.


class Terminal:
    """The pen for a terminal."""

    def __init__(self, file: TextIO, record: Record) -> None:
        self._record = record
        self._console = Console(file=cast(TextIO, _Encodable(file)), force_jupyter=False)
        self._spinner = Spinner("line" if self._console.options.ascii_only else "dots")
        self._streams = Streams(record)
        self._live: Live | None = None
        self._after_body = False

    def heading(
        self, title: str, badges: Sequence[tuple[str, Tone]] = (), note: str = "", who: str = ""
    ) -> None:
        self._console.print(Text("\n") + self._title(title, badges, note, who))
        self._after_body = False

    def body(self, text: str) -> None:
        if words.verbatim(text):
            self._console.out(escape_controls(text), highlight=False)
        else:
            self._console.print(_markdown(text))
        self._after_body = True

    def passage(self, passage: Passage) -> None:
        if self._console.color_system and not self._console.no_color:
            text = Text.assemble(*((escape_controls(t), _CHANGES[kind]) for kind, t in passage))
            text.rstrip()
        else:
            text = Text(escape_controls(marked(passage)))
        self._console.print(Text("\n") + text)
        self._after_body = True

    def line(self, text: str, tone: Tone = "quiet") -> None:
        self._console.print(Text("\n" * self._after_body + escape_controls(text), _TONES[tone]))
        self._after_body = False

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        header, *lines, last = map(escape_controls, words.aligned(rows))
        styled = [Text(f"\n{header}", "dim"), *map(Text, lines), Text(last, "bold")]
        for text, row in zip(styled[1:-1], rows[1:-1], strict=True):
            text.stylize(self._colour(row[0]), 0, len(row[0]))
        self._console.print(*styled, sep="\n", soft_wrap=True)

    def follow(self, streams: Streams) -> None:
        self._streams = streams
        if not streams.busy:
            self.close()
        elif self._live is None and _REGION.acquire(blocking=False):
            # What the program prints goes above the region, unless it was bound elsewhere.
            self._live = Live(
                self,
                console=self._console,
                refresh_per_second=8,
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
                redirect_stderr=sys.stderr.isatty(),
            )
            self._live.start()

    def close(self) -> None:
        live, self._live = self._live, None
        if live:
            try:
                live.stop()
            finally:
                _REGION.release()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """The region: as much of each unfinished reply as the screen has room for."""
        record, texts = self._record, self._streams.texts
        room = max(1, (console.height - 3) // max(1, len(texts)) - 2)
        for number, (name, text) in enumerate(texts.items(), len(record.history.turns) + 1):
            yield Text("\n") + self._title(f"{number}. {name}", (), "", name)
            if text:
                lines = console.render_lines(_markdown(text), options.update(height=None))
                yield SegmentLines(lines[-room:], new_lines=True)
        phase = f"{record.phase.name}: " if record.phase else ""
        self._spinner.update(text=Text(escape_controls(phase + words.spent(record)), "dim"))
        yield Text()
        yield self._spinner

    def _colour(self, who: str) -> str:
        agents = self._record.team.agents
        return _COLOURS[agents.index(who) % len(_COLOURS)] if who in agents else "none"

    def _title(self, title: str, badges: Sequence[tuple[str, Tone]], note: str, who: str) -> Text:
        colour = self._colour(who)
        mark = "|" if self._console.options.ascii_only else "▌"
        text = Text()
        text.append(
            f"{mark} {escape_controls(title)}", f"bold {colour}" if colour != "none" else "bold"
        )
        for word, tone in badges:
            text.append(" ").append(f" {escape_controls(word)} ", f"reverse {_TONES[tone]}")
        return text.append(f"  {escape_controls(note)}" if note else "", "dim")


def _markdown(text: str) -> RenderableType:
    page = Markdown("", code_theme="ansi_dark", inline_code_theme="ansi_dark", hyperlinks=False)
    page.parsed = _PARSER.parse(escape_controls(text))
    for token in page.parsed:
        if token.level > DEEPEST_MARKDOWN:
            return Text(escape_controls(text))
        for child in token.children or ():
            if child.type == "softbreak":  # A verdict stands on a line of its own.
                child.type = "hardbreak"
    return page


class _Encodable:
    """A stream that spells out what its encoding lacks, rich's own bullets included."""

    def __init__(self, file: TextIO) -> None:
        self._file = getattr(file, "rich_proxied_file", file)

    def write(self, text: str) -> object:
        encoding = self._file.encoding or "utf-8"
        return self._file.write(text.encode(encoding, "backslashreplace").decode(encoding))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
