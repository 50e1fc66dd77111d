"""What the commands' options are built from."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path

import click

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)  # whoever opens it words the complaint

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def together(*options: Decorator) -> Decorator:
    """Several options as one decorator. `--help` lists them in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)
