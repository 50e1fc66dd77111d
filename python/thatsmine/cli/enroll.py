"""`thatsmine enroll`: do the computing once, so that a run needs no weights."""

import shlex
from pathlib import Path
from typing import Any

import click

from thatsmine.cli.common_options import PATH, json_option
from thatsmine.cli.model_options import model_options
from thatsmine.cli.outcome import print_json
from thatsmine.cli.search_options import other_model_options, quantize_option, search_options
from thatsmine.connection import Connection
from thatsmine.methods import PROMPT_KINDS
from thatsmine.model.loader import Loader
from thatsmine.options import Options
from thatsmine.running.job import Job, purpose_of
from thatsmine.text import printable

FORMAT_VERSION = 1


@click.command(
    short_help="Write a fingerprint, which stands in for the weights.",
    context_settings={"show_default": True},
)
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option(
    "-o", "--out", "path", type=PATH, required=True, metavar="FILE", help="The new file to write."
)
@click.option(
    "--api",
    type=click.Choice(list(PROMPT_KINDS)),
    default=Connection.api,
    help="The API that the host speaks. Only whether it is a chat matters.",
)
@other_model_options
@quantize_option
@json_option
@search_options
@model_options
def enroll(
    models: tuple[str, ...], path: Path, api: str, loader: Loader, as_json: bool, **options: Any
) -> None:
    """Write a fingerprint, which stands in for MODEL where the weights are not at hand.

    One MODEL gives a fingerprint for `audit`. Several, or --quantize, give one for `identify`.
    """
    purpose = purpose_of(models, options["quantize"])
    job = Job(purpose, models, Connection(base_url="", api=api), loader, Options(**options))

    from thatsmine.cli.display import progress_display
    from thatsmine.running import dispatch

    with progress_display() as watcher:
        fingerprint = dispatch.enroll(job, path, watcher)
    shown, size = printable(str(path), 4096), path.stat().st_size
    if as_json:
        about = {"purpose": purpose, "models": fingerprint.names, "file": shown, "bytes": size}
        print_json({"version": FORMAT_VERSION, "hash": fingerprint.hash, **about})
        return
    names = printable(", ".join(fingerprint.names), 1000)
    use = ["thatsmine", purpose, shown, *(["--api", api] if api != Connection.api else [])]
    click.echo(f"Wrote {shown} ({size / 1e6:.1f} MB) for {names}. Keep it secret.")
    click.echo(f"Its hash, which you can publish: {fingerprint.hash}")
    click.echo(f"Next: {shlex.join(use)} --base-url URL")
