"""`thatsmine simulate`: serve a model with chosen decoding settings."""

import math
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
import msgspec

from thatsmine.cli.model_options import device_options
from thatsmine.errors import InputError
from thatsmine.model.loader import Loader
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, Settings
from thatsmine.text import printable

if TYPE_CHECKING:
    from thatsmine.model import Vocabulary

PRESETS = {"neutral": Settings(), "llama-server": LLAMA_SERVER_DEFAULTS}

NUMBER_HELP = {
    "temperature": "Divide the logits by this; 0 is greedy.",
    "top_k": "Keep this many of the likeliest tokens; 0 keeps all.",
    "top_p": "Keep the likeliest tokens that hold this much probability.",
    "typical_p": "Keep the most typical tokens that hold this much probability.",
    "min_p": "Keep tokens with at least this share of the top probability.",
    "tail_free_z": "Cut the tail after this share of the curvature.",
    "top_a": "Keep tokens with at least this times the top probability squared.",
    "top_power": "Keep tokens with at least the top probability to this power.",
    "eta_cutoff": "Eta sampling: a floor on probability that falls with entropy.",
    "mirostat": "Mirostat version, 1 or 2.",
    "mirostat_tau": "Mirostat's target surprise in bits.  [default: 5]",
    "mirostat_rate": "Mirostat's learning rate.  [default: 0.1]",
    "repetition_penalty": "Scale the logits of recent tokens down by this factor.",
    "frequency_penalty": "Take this from a logit for each recent use of its token.",
    "presence_penalty": "Take this from the logit of every recent token.",
    "penalty_window": "How many tokens count as recent.  [default: 64]",
    "no_repeat_ngram": "Never repeat a run of this many tokens.",
    "random_bias_sd": "Add a normal bias of this standard deviation to every token.",
    "random_bias_seed": "Seed of that bias.  [default: 0]",
    "tool_penalty": "Take this from tokens that open a tool call; inf bans them.",
}


def number_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(NUMBER_HELP.items()):
        kind = type(getattr(Settings(), name))
        command = click.option(f"--{name.replace('_', '-')}", type=kind, help=text)(command)
    return command


@click.command()
@click.argument("model_name", metavar="MODEL")
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="neutral",
    show_default=True,
    help="The settings to start from.",
)
@number_options
@click.option(
    "--truncate-first/--temperature-first",
    default=None,
    help="Truncate before temperature like llama.cpp (the default), or after it like vLLM.",
)
@click.option("--json-mode", is_flag=True, help="Allow only replies that are JSON objects.")
@click.option(
    "--bias",
    type=(str, float),
    multiple=True,
    metavar="TOKEN AMOUNT",
    help="Add AMOUNT to a token's logit. TOKEN is its exact text, or id:NUMBER. Repeats.",
)
@click.option("--ban", multiple=True, metavar="TOKEN", help="Never sample this token. Repeats.")
@click.option("--host", "address", default="127.0.0.1", show_default=True, help="Listen here.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    show_default=True,
    help="Listen on this port; 0 picks a free one.",
)
@click.option("--name", help="The model name that the API shows.  [default: the file's name]")
@click.option("--seed", type=click.IntRange(0), help="Seed for requests that bring none.")
@click.option("--api-key-env", metavar="NAME", help="Require the key held by this variable.")
@device_options
def simulate(
    model_name: str,
    loader: Loader,
    preset: str,
    bias: tuple[tuple[str, float], ...],
    ban: tuple[str, ...],
    address: str,
    port: int,
    name: str | None,
    seed: int | None,
    api_key_env: str | None,
    **chosen: Any,
) -> None:
    """Serve MODEL with chosen decoding settings, to rehearse an audit."""
    given = {setting: value for setting, value in chosen.items() if value is not None}
    fields = msgspec.structs.asdict(PRESETS[preset]) | given
    Settings(**fields)  # refuses a bad number before the model is loaded
    api_key = None if api_key_env is None else os.environ.get(api_key_env, "")
    if api_key == "":
        raise InputError(f"The variable {printable(str(api_key_env))} is empty; put the key in it.")
    if not address:  # to the operating system that would mean every interface
        raise InputError("--host is empty; give an address, such as 127.0.0.1.")

    import asyncio

    from thatsmine.model import Model
    from thatsmine.simulate.server import serve

    async def serve_until_interrupted(model: Model, settings: Settings) -> None:
        async with serve(
            model, settings, port=port, name=name, seed=seed, address=address, api_key=api_key
        ) as base_url:
            click.echo(f"Serving {printable(model.name)} at {base_url}")
            click.echo(f"Hidden settings: {settings.describe()}")
            click.echo("Press Ctrl-C to stop.")
            await asyncio.Event().wait()

    with loader.open(model_name) as model:
        assert isinstance(model, Model)  # no option here names a server
        fields["logit_bias"] = {
            token_id: amount
            for token, amount in [*bias, *((token, -math.inf) for token in ban)]
            for token_id in token_ids(model.vocabulary, token)
        }
        asyncio.run(serve_until_interrupted(model, Settings(**fields)))


def token_ids(vocabulary: "Vocabulary", token: str) -> list[int]:
    """The ids that `token` names on the command line."""
    if numbered := re.fullmatch(r"id:([0-9]{1,10})", token):
        return [int(numbered[1])]
    if ids := vocabulary.ids_showing(token):
        return ids
    raise InputError(
        f"'{printable(token)}' is not a single token of this model; "
        "give a token's exact text, with any leading space, or id:NUMBER."
    )
