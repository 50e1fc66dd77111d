"""The options that say where and how MODEL is run."""

import functools
from dataclasses import fields
from typing import Any

import click

from thatsmine.cli.common_options import Command, together
from thatsmine.model.loader import Loader

_device_options = together(
    click.option(
        "--device",
        default=Loader.device,
        metavar="NAME",
        help="auto, cpu, gpu, a back end such as cuda or metal, or one device such as CUDA1.",
    ),
    click.option("--gpu-layers", type=int, help="Layers on the GPU.  [default: as many as fit]"),
    click.option("--threads", type=int, help="CPU threads for the model.  [default: one a core]"),
)
_server_options = together(
    click.option(
        "--logits-url",
        metavar="URL",
        help="Get MODEL's logits from your own llama-server or vLLM. It sees the secret probes.",
    ),
    click.option(
        "--logits-model", metavar="NAME", help="That server's name for MODEL, if it lists several."
    ),
    click.option(
        "--logits-key-env", metavar="NAME", help="The environment variable that holds its key."
    ),
    click.option(
        "--logits-top", default=Loader.logits_top, help="The log-probabilities to ask it for."
    ),
)


def model_options(command: Command) -> Command:
    """Add the options to a command, which gets them as one argument, `loader`."""
    return _device_options(_server_options(_with_loader(command)))


def device_options(command: Command) -> Command:
    """Likewise, for a command that runs its models in this process."""
    return _device_options(_with_loader(command))


def _with_loader(command: Command) -> Command:
    @functools.wraps(command)
    def loading(**options: Any) -> None:
        own = {field.name: options.pop(field.name, field.default) for field in fields(Loader)}
        command(loader=Loader(**own), **options)

    return loading
