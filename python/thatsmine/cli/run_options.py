"""The options of a run that sends probes: an audit or an identification."""

import click

from thatsmine.cli.common_options import json_option, together
from thatsmine.options import Options

run_options = together(
    click.option("--alpha", default=Options.alpha, help="The error rate of each verdict."),
    click.option(
        "--out",
        metavar="DIR",
        help="The folder for the record.  [default: a new one in your data folder]",
    ),
    click.option("--resume", metavar="DIR", help="Go on with the unfinished record in DIR."),
    click.option("--dry-run", is_flag=True, help="Send nothing; show what it would cost."),
    json_option,
    click.option("--fresh-probes", is_flag=True, help="Search again, and not from the cache."),
)
