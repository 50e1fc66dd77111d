"""The options that say where an endpoint is and how to ask it."""

import functools
import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from thatsmine.cli.common_options import Command, together
from thatsmine.connection import Connection
from thatsmine.errors import InputError
from thatsmine.methods import FIRST_TOKEN_WAYS, PROMPT_KINDS
from thatsmine.options import USUAL_DRAWS

_options = together(
    click.option(
        "--base-url",
        default="",  # a dry run and a resumed one need none
        show_default=False,
        metavar="URL",
        help="The API's root, with its /v1.",
    ),
    click.option(
        "--model",
        "served_name",
        metavar="NAME",
        help="The host's name for the model, if it lists several.",
    ),
    click.option(
        "--api",
        type=click.Choice(list(PROMPT_KINDS)),
        default=Connection.api,
        help="The API that the host speaks. The first three are OpenAI's.",
    ),
    click.option(
        "--api-key-env", metavar="NAME", help="The environment variable that holds the key."
    ),
    click.option(
        "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="A header. Repeats."
    ),
    click.option("--body", metavar="JSON", help="An object of fields to add to each request."),
    click.option("--provider", metavar="NAME", help="The only provider that OpenRouter may use."),
    click.option("--ca-file", metavar="FILE", help="The certificates to trust, in PEM."),
    click.option(
        "--first-token",
        type=click.Choice(FIRST_TOKEN_WAYS),
        default=Connection.first_token,
        help="How to see a reply's first token.",
    ),
    click.option(
        "--logprobs",
        is_flag=True,
        help="Use the host's log-probabilities: few requests, but a host can forge them.",
    ),
    click.option(
        "--max-draws",
        type=int,
        help="The most first tokens to ask for.  "
        f"[default: {USUAL_DRAWS['audit']:,} to audit, {USUAL_DRAWS['identify']:,} to identify]",
    ),
    click.option("--max-requests", type=int, help="The most requests to send, retries included."),
    click.option(
        "--concurrency", default=Connection.concurrency, help="The most requests in flight."
    ),
    click.option("--rate", type=float, help="The most requests a second."),
    click.option(
        "--timeout", default=Connection.timeout, help="Seconds to wait for a silent host."
    ),
)


def endpoint_options(command: Command) -> Command:
    """Add the options to a command, which gets them as one argument, `connection`."""

    @functools.wraps(command)
    def connected(**options: Any) -> None:
        own = {field.name: options.pop(field.name) for field in fields(Connection)}
        own |= {"headers": _read_headers(own["headers"]), "body": _read_body(own["body"])}
        command(connection=Connection(**own), **options)

    return _options(connected)


def _read_headers(lines: Sequence[str]) -> dict[str, str]:
    parts = [line.partition(":") for line in lines]
    if not all(colon for _, colon, _ in parts):
        raise InputError("Write --header as 'Name: value', with a colon.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _read_body(text: str | None) -> Any:
    try:
        return {} if text is None else json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("""--body is not JSON. Write it like '{"user": "me"}'.""") from None
