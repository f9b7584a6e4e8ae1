"""Results on stdout, all else on stderr. Control characters in stored text are escaped for a terminal."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from prompeter.errors import CONTROL_CHARS, escape_controls

_RICH_ROWS = 500


def say(text: str) -> None:
    """Tell the user something that is not the result."""
    print(escape_controls(text), file=sys.stderr, flush=True)


def line(text: str) -> None:
    print(escape_controls(text))


def exact(text: str) -> None:
    """Print a prompt or a file. A pipe gets it byte for byte, with no line end added."""
    if sys.stdout.isatty():
        print(escape_controls(text.replace("\r\n", "\n")), end="" if text.endswith("\n") else "\n")
    else:
        sys.stdout.write(text)


def json(value: Any) -> None:
    from json import dumps

    from prompeter.storage.records import as_data

    text = dumps(as_data(value), ensure_ascii=False, indent=2)
    print(re.sub(CONTROL_CHARS, lambda found: f"\\u{ord(found[0]):04x}", text))


def _cell(value: Any, joint: str | None = None) -> str:
    text = ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
    if text.isprintable():
        return text
    return joint.join(map(_cell, text.split("\n"))) if joint else escape_controls(" ".join(text.split()))


def table(
    headings: Sequence[str],
    rows: Iterable[Sequence[Any]],
    empty: str,
    *,
    whole: int = 1,
    stacked: bool = False,
    multiline: bool = False,
) -> None:
    """Print a table on a terminal, whose first `whole` columns are not wrapped; else tab-separated lines.

    With `stacked`, a terminal shows the last column below the one before it, which leaves both room in 80 columns.
    With `multiline`, it keeps the line ends within a cell.
    """
    rows = list(rows)
    is_drawn = sys.stdout.isatty() and len(rows) <= _RICH_ROWS  # rich takes a second for a thousand rows
    joint = ("\n" if is_drawn else "; ") if multiline else None
    cells = [[_cell(value, joint) for value in row] for row in rows]
    if not cells:
        say(empty)
    elif not is_drawn:
        sys.stdout.write("".join("\t".join(row) + "\n" for row in cells))
    elif stacked:
        cells = [[*row[:-2], "\n".join(filter(None, row[-2:]))] for row in cells]
        _rich_table([*headings[:-2], " / ".join(headings[-2:])], cells, whole)
    else:
        _rich_table(headings, cells, whole)


def _rich_table(headings: Sequence[str], cells: list[list[str]], whole: int) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    shown = [index for index in range(len(headings)) if any(row[index] for row in cells)]
    drawn = Table(box=None, pad_edge=False, header_style="bold")
    for index in shown:
        short = index < whole and max(len(row[index]) for row in cells) <= console.width * (0.45 if index else 0.6)
        drawn.add_column(headings[index], no_wrap=short, overflow="fold", style="cyan" if index == 0 else None)
    for row in cells:
        drawn.add_row(*(Text(row[index]) for index in shown))  # Text, since rich reads [x] in a str as markup
    console.print(drawn)


def diff(text: str) -> None:
    import click

    colours = {"+": "green", "-": "red", "@": "cyan", "b": "yellow"}
    for row in escape_controls(text).split("\n"):
        click.secho(row, fg=colours.get(row[:1]))


@contextmanager
def progress_bar(first_step: str = "Reading") -> Iterator[Callable[[str, int, int], object] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(first_step, total=None)
        yield lambda what, done, total: bar.update(task, description=what, completed=done, total=total)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
