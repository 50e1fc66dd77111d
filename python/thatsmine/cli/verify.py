"""`thatsmine verify`: recompute a verdict from its record, offline."""

from pathlib import Path

import click

from thatsmine.cli.common_options import PATH, json_option
from thatsmine.cli.model_options import device_options
from thatsmine.cli.outcome import finish
from thatsmine.model.loader import Loader


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--hash",
    "hashes",
    multiple=True,
    metavar="HASH",
    help="A published hash, of the fingerprint or of the record, that must fit. Repeats.",
)
@click.option(
    "--weights",
    multiple=True,
    metavar="MODEL",
    help="Also recompute this model's disclosed logits. Repeats.",
)
@json_option
@device_options
def verify(
    folder: Path, hashes: tuple[str, ...], weights: tuple[str, ...], loader: Loader, as_json: bool
) -> None:
    """Check the record in DIR, and recompute its result. Nothing is sent.

    Exit status: 2 if the record is altered or unfinished, 3 if its rules are retired, and
    otherwise that of its run.
    """
    from thatsmine.cli.display import progress_display
    from thatsmine.running.verifying import verify_record

    with progress_display() as watcher:
        result = verify_record(folder, hashes, weights, loader, watcher)
    finish(result, as_json)
