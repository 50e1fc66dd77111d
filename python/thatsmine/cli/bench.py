"""`thatsmine bench`: each fast path beside its baseline, on this machine."""

import click

from thatsmine.benchmarking.rows import ROWS, Row
from thatsmine.cli.common_options import json_option
from thatsmine.model.loader import MOST_THREADS

FORMAT_VERSION = 1


def _named_rows(context: click.Context, option: click.Parameter, names: str) -> list[Row]:
    choice = click.Choice(list(ROWS))
    chosen = {choice.convert(name.strip(), option, context) for name in names.split(",")}
    return [row for row in ROWS.values() if row.name in chosen]


@click.command(short_help="Time this machine beside the baselines.")
@click.argument("model")
@click.option(
    "--rows",
    default=",".join(ROWS),
    callback=_named_rows,
    metavar="A,B",
    help=f"Some of {', '.join(ROWS)}.  [default: all]",
)
@click.option(
    "--repeats", type=click.IntRange(1, 1000), help="Of each row.  [default: 1 to 5, by row]"
)
@click.option(
    "--threads",
    type=click.IntRange(1, MOST_THREADS),
    help="CPU threads, for both sides.  [default: one a core]",
)
@click.option(
    "--llama-server",
    type=click.Path(exists=True, dir_okay=False, executable=True),
    help="The program for the `audit` row.  [default: the one on PATH]",
)
@json_option
def bench(
    model: str,
    rows: list[Row],
    repeats: int | None,
    threads: int | None,
    llama_server: str | None,
    as_json: bool,
) -> None:
    """Time each fast path beside its baseline, with MODEL, and print Markdown.

    The two sides take turns on new random inputs. A row that cannot run here is marked unmeasured.
    A model of 135M parameters takes about two minutes, and the `audit` row several more.
    """
    import random

    from thatsmine.benchmarking import markdown
    from thatsmine.benchmarking.contest import Setup
    from thatsmine.benchmarking.machine import this_machine
    from thatsmine.benchmarking.measuring import measure
    from thatsmine.cli.display import progress_display
    from thatsmine.cli.outcome import print_json
    from thatsmine.model import Model, resolve
    from thatsmine.running.progress import Progress

    name, path = resolve(model)
    with Model(path, name=name, device="cpu", threads=threads) as opened:
        name, file_type, threads = opened.name, opened.file_type, opened.computation.threads or 1
    setup, machine, measurements = Setup(path, threads, llama_server), this_machine(), []
    with progress_display() as show:
        for done, row in enumerate(rows):
            show(Progress(f"Measuring {row.name}", done / len(rows)))
            measurements.append(measure(row, setup, random.Random(), repeats))

    if as_json:
        about = {"model": name, "file_type": file_type, "threads": threads, "machine": machine}
        print_json({"version": FORMAT_VERSION, **about, "rows": measurements})
    else:
        about_model = f"- Model: {name} ({file_type}), threads: {threads}"
        lines = [about_model, *markdown.machine_lines(machine), "", markdown.results(measurements)]
        click.echo("\n".join(lines))
