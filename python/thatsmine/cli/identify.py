"""`thatsmine identify`: which of these files does this endpoint serve?"""

from typing import Any

import click

from thatsmine.cli.endpoint_options import endpoint_options
from thatsmine.cli.model_options import device_options
from thatsmine.cli.outcome import carry_out
from thatsmine.cli.run_options import run_options
from thatsmine.cli.search_options import quantize_option, search_options
from thatsmine.connection import Connection
from thatsmine.model.loader import Loader
from thatsmine.options import Options
from thatsmine.running.job import Job


@click.command(context_settings={"show_default": True})
@click.argument("models", nargs=-1, metavar="MODEL...")
@endpoint_options
@quantize_option
@click.option(
    "--expect", metavar="NAME", help="The file, or quantization, that the host should serve."
)
@run_options
@search_options
@device_options
def identify(
    models: tuple[str, ...],
    connection: Connection,
    loader: Loader,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find out which of several files an endpoint serves.

    Each MODEL is a GGUF file, Hugging Face's owner/repo:quant, an Ollama model, or a fingerprint.

    Exit status: 0 identified, 1 none of them (with --expect, not that one), 3 inconclusive,
    2 bad input, 4 failure.
    """
    job = Job("identify", models, connection, loader, Options(**options))
    carry_out(job, dry_run=dry_run, as_json=as_json)
