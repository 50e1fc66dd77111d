"""An audit in the terminal: progress on stderr, then the result on stdout."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from thatsmine.report.digest import Result, digest
from thatsmine.running.progress import Progress, Watcher
from thatsmine.text import printable

COLOURS = {"good": "green", "bad": "red", "open": "yellow"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means `different`


def plain_console(*, stderr: bool = False) -> Console:
    """No markup, so that names from files and hosts stay text."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_display() -> Iterator[Watcher]:
    """A live bar in a terminal, and a line for each new activity in a log."""
    console = plain_console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[draws]}"),
        bars.TimeElapsedColumn(),
    )
    live = console.is_interactive
    with bars.Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("Starting", total=1.0001, draws="")  # a full bar would stop the clock

        def show(progress: Progress) -> None:
            doing = printable(progress.doing)
            if progress.notice:
                console.print(printable(progress.notice, 1000), soft_wrap=True)
            if not live and doing != bar.tasks[0].description:
                console.print(f"{doing}...")
            draws = f"{progress.draws:,} draws" if progress.draws else ""
            bar.update(task, description=doing, completed=progress.share, draws=draws)

        yield show


def print_result(result: Result) -> None:
    console, shown = plain_console(), digest(result)
    if not console.is_terminal:  # in a log or a mail, paths and hashes must stay on one line
        console.print(str(shown), soft_wrap=True)
        return
    headline = Text(shown.headline.upper(), style=f"bold {COLOURS[shown.tone]}")
    console.print(headline + Text(f"  {shown.subject}"))
    console.print(shown.reason, style="bold")
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, lines in shown.rows.items():
        table.add_row(label, Text("\n".join(lines)))
    console.print()
    console.print(table)
