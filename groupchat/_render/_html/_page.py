"""A transcript as HTML, for a notebook's cell or as a page. It needs no script."""

import os
from itertools import groupby

from ..._core._errors import counted
from ..._core._output_files import PAGE, write_file
from ..._core._record import Record
from .. import _wording as words
from .._standing import MOST_LISTED, which_output
from . import _lists as lists
from ._parts import bar_chart, dim, document, styled, table
from ._text import markdown
from ._turns import Conversation, ending

FOLD = 50  # Turns to a fold. A browser lays out only the folds that are open.
CELL_FOLDS = 10  # A cell's output is saved in the notebook, so it leaves out the middle.


def fragment(record: Record) -> str:
    """The view for a notebook."""
    return styled(view(record, CELL_FOLDS))


def page(record: Record, path: str | os.PathLike[str] | None = None) -> str:
    """The view of every turn as a self-contained page, also written to `path` if given."""
    text = document(words.brief(record.history.task, 80) or "Transcript", view(record))
    if path is not None:
        write_file(path, [text.encode()], PAGE)
    return text


def view(record: Record, most_folds: int | None = None, with_document: bool = True) -> str:
    """Why it stopped, the conversation, the document, its versions and points, and what it cost."""
    conversation, usage = Conversation(record.events), record.totals.meter.total()
    facts = [counted(len(record.history.turns), "turn")]
    if record.totals.meter.calls:
        # A budget is one run's, so it stands only beside that run's usage.
        one_run = len(record.run.meter.calls) == len(record.totals.meter.calls)
        facts.append(words.spent(record) if one_run else f"{words.tokens(usage)} tokens")
    stop = ending(record.stop, " · ".join(facts), words.recap(record.events))
    parts = [stop, _folded(conversation, most_folds)]
    if with_document and record.team.drafters and record.output is not None:
        head = f"<b>Document</b> {dim(which_output(record))}"
        parts.append(f'<div class="gc-card">{head}{markdown(record.output)}</div>')
    most = MOST_LISTED if most_folds else None
    parts += [lists.versions(record, most), lists.points(record, most)]
    if any(conversation.tokens):
        names = [turn.speaker for turn in record.history.turns]
        colours = [conversation.colour(name) for name in names]
        parts.append(bar_chart("Tokens per turn", names, conversation.tokens, colours))
    if record.totals.meter.calls:
        parts.append(table(words.USAGE_HEADERS, words.usage_rows(usage)))
        parts.append(dim(words.usage_notes(record)))
    return "".join(parts)


def _folded(conversation: Conversation, most: int | None) -> str:
    turns = len(conversation.tokens)
    if turns <= FOLD:
        return "".join(block.draw() for block in conversation.blocks)
    count = -(-turns // FOLD)
    left_out = range(most // 2, count - most // 2) if most else range(0)
    parts = []
    for at, blocks in groupby(conversation.blocks, lambda b: (min(b.turn, turns) - 1) // FOLD):
        if at not in left_out:
            parts.append(
                f'<details class="gc-fold"{" open" * (at in (0, count - 1))}>'
                f"<summary>Turns {at * FOLD + 1:,} to {min(turns, (at + 1) * FOLD):,}</summary>"
                f"{''.join(block.draw() for block in blocks)}</details>"
            )
        elif at == left_out.start:
            parts.append(
                f'<div class="gc-card">Turns {at * FOLD + 1:,} to {left_out.stop * FOLD:,} are '
                "left out here. <code>to_html(path)</code> writes them all.</div>"
            )
    return "".join(parts)
