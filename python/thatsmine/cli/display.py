"""An audit in the terminal: progress on stderr, then the result on stdout."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from thatsmine.auditing.result import AuditResult
from thatsmine.auditing.run import Progress, Watcher
from thatsmine.interval import Interval
from thatsmine.text import printable

COLOURS = {"match": "green", "different": "red", "inconclusive": "yellow"}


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
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[draws]}"),
        bars.TimeElapsedColumn(),
    )
    live = console.is_interactive
    with bars.Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("Starting", total=1.0001, draws="")  # a full bar would stop the clock

        def show(progress: Progress) -> None:
            if not live and progress.doing != bar.tasks[0].description:
                console.print(f"{progress.doing}...")
            draws = f"{progress.draws:,} draws" if progress.draws else ""
            bar.update(task, description=progress.doing, completed=progress.share, draws=draws)

        yield show


def print_result(result: AuditResult) -> None:
    console = plain_console()
    headline = Text(result.verdict.upper(), style=f"bold {COLOURS[result.verdict]}")
    console.print(headline + Text(f"  {printable(result.model)} at {printable(result.base_url)}"))
    console.print(printable(result.reason, 2000), style="bold")
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column()
    for label, text in _rows(result):
        table.add_row(label, Text(printable(text, 2000)))
    console.print()
    console.print(table)


def interval_text(interval: Interval, form: str = ".2f") -> str:
    return f"{interval.estimate:{form}} (between {interval.low:{form}} and {interval.high:{form}})"


def _rows(result: AuditResult) -> Iterator[tuple[str, str]]:
    if result.next_step:
        yield "Next step", result.next_step
    if result.error_rate:
        yield "Error rate", result.error_rate
    if agreement := result.agreement:
        yield (
            "Agreement",
            f"about {agreement.estimate:.2f} of 1; a match needs over {agreement.margin:g}",
        )
    if result.distance:
        yield (
            "Distance",
            f"{interval_text(result.distance)}; copies lie within {result.tolerance:.2f}",
        )
    if result.temperature:
        yield "Temperature", interval_text(result.temperature)
    elif result.verdict == "match":
        yield "Temperature", "not bounded by these replies"
    for index, (token, bias) in enumerate(result.biases.items()):
        text = f"{token!r} {interval_text(bias, '+.1f')} beside {result.reference_token!r}"
        yield "" if index else "Biases", text
    if result.temperature and not result.biases:
        yield "Biases", "none stands out"
    if result.missing_tokens:
        yield "Never given", f"{', '.join(map(repr, result.missing_tokens))} (banned?)"
    yield "Cost", f"{result.draws:,} draws in {result.requests:,} requests"
    for label, sentences in (("Host", result.findings), ("Limits", result.caveats)):
        for index, sentence in enumerate(sentences):
            yield "" if index else label, sentence
