"""`thatsmine audit`: does this endpoint serve my model?"""

from typing import Any

import click

from thatsmine.cli.endpoint_options import endpoint_options
from thatsmine.cli.model_options import model_options
from thatsmine.cli.outcome import carry_out
from thatsmine.cli.run_options import run_options
from thatsmine.cli.search_options import other_model_options, search_options
from thatsmine.connection import Connection
from thatsmine.methods import METHODS
from thatsmine.model.loader import Loader
from thatsmine.options import Options
from thatsmine.running.job import Job


@click.command(
    short_help="Find out whether an endpoint serves your model.",
    context_settings={"show_default": True},
)
@click.argument("model", required=False)
@endpoint_options
@other_model_options
@run_options
@search_options
@click.option(
    "--measure-draws",
    default=Options.measure_draws,
    help="After a match, draws for each try at the temperature; 0 for none.",
)
@click.option(
    "--method",
    type=click.Choice(["default", *METHODS]),
    default=Options.method,
    help="Use one of the paper's methods.",
)
@model_options
def audit(
    model: str | None,
    connection: Connection,
    loader: Loader,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find out whether an endpoint serves MODEL, or a quantized copy of it.

    MODEL is a GGUF file, Hugging Face's owner/repo:quant, an Ollama model, or a fingerprint.

    Exit status: 0 match, 1 different, 5 related, 3 inconclusive, 2 bad input, 4 failure.
    """
    job = Job("audit", [] if model is None else [model], connection, loader, Options(**options))
    carry_out(job, dry_run=dry_run, as_json=as_json)
