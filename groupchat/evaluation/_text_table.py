"""A table for a terminal, in which no figure is broken over lines."""

import shutil
from collections.abc import Iterator, Sequence

from .._render._escape import escape_controls

Table = tuple[list[str], list[list[str]]]
_GAP = 3
_WIDEST_NAME = 16  # Past this, a heading or a name goes on in the next line if room is short.


def drawn(content: Table) -> str:
    """Columns that do not fit go to another block, which repeats the first."""
    header, *rows = ([escape_controls(cell) for cell in row] for row in (content[0], *content[1]))
    width = max(80, shutil.get_terminal_size().columns)
    columns = list(zip(header, *rows, strict=True))
    return "\n\n".join(_block(block, width) for block in _blocks(columns, width))


def _is_figures(column: Sequence[str]) -> bool:
    cells = [cell for cell in column[1:] if cell not in ("", "unknown")]
    return bool(cells) and all(cell[0] in "+-$0123456789" and len(cell) <= 32 for cell in cells)


def _least_width(column: Sequence[str]) -> int:
    from rich.cells import cell_len

    heading, *cells = map(cell_len, column)
    if _is_figures(column):
        return max(min(heading, _WIDEST_NAME), *cells)
    return min(max(heading, *cells), _WIDEST_NAME)


def _blocks(columns: Sequence[Sequence[str]], width: int) -> Iterator[list[Sequence[str]]]:
    first, *others = columns
    block = [first]
    for column in others:
        if block[1:] and sum(_least_width(one) + _GAP for one in (*block, column)) > width + _GAP:
            yield block
            block = [first]
        block.append(column)
    yield block


def _block(columns: Sequence[Sequence[str]], width: int) -> str:
    from rich import box, table
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    ruled = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
    shown = table.Table(box=ruled, show_edge=False, pad_edge=False)
    spare = width + _GAP - sum(_least_width(column) + _GAP for column in columns)
    for at, column in enumerate(columns):
        least = _least_width(column)
        more = max(0, min(spare, max(map(cell_len, column)) - least))
        spare -= more
        shown.add_column(
            Text(column[0]),
            justify="right" if at and _is_figures(column) else "left",
            overflow="fold",
            width=least + more,
        )
    for row in list(zip(*columns, strict=True))[1:]:
        shown.add_row(*map(Text, row))
    # The widths are settled, so the console must have no reason to narrow them.
    console = Console(width=2 * width, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(shown)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
