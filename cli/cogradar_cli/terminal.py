"""Results go to standard output and progress to standard error. Users' text is never markup."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Table
from rich.text import Text

from cogradar.messages.text import printable


class _Console(Console):
    """Every line, title and cell passes through `render_str`."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


out = _Console(markup=False, highlight=False, emoji=False)
err = _Console(markup=False, highlight=False, emoji=False, stderr=True)


def print_rows(title: str, rows: Sequence[Mapping[str, object]], digits: int = 4) -> None:
    """Tidy rows as a table, without the ends of confidence intervals."""
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [key for key in keys if not key.endswith(("_low", "_high"))]
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for column in columns:
        table.add_column(column.replace("_", "\n"), overflow="fold")
    for row in rows:
        values = ("-" if row.get(column) is None else row[column] for column in columns)
        table.add_row(*(_shown(value, digits) for value in values))
    out.print(title, style="bold")
    if rows:
        out.print(table)


def _shown(value: object, digits: int) -> str:
    """A large number keeps its zeros, and takes no exponent."""
    return f"{float(f'{value:.{digits}g}'):g}" if isinstance(value, float) else str(value)


@contextmanager
def progress_bar(description: str, total: int, note: str = "") -> Iterator[tuple[Progress, TaskID]]:
    """A bar and its one task, whose `note` stands beside it."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=err,
        transient=True,
        disable=not err.is_terminal,
        refresh_per_second=5,
    ) as bar:
        yield bar, bar.add_task(printable(description), total=total, note=note)


def track(steps: range, description: str) -> Iterator[int]:
    """A bar on a terminal; in a log, a line for each tenth of long work."""
    with progress_bar(description, len(steps)) as (bar, task):
        logged = bar.get_time() - 5
        for done, step in enumerate(steps):
            if bar.disable and not done % max(len(steps) // 10, 1) and bar.get_time() >= logged + 5:
                err.print(f"{description}: {done}/{len(steps)}")
                logged = bar.get_time()
            yield step
            bar.advance(task)
