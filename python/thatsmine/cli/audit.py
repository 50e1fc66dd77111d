"""`thatsmine audit`: does this endpoint serve my model?"""

from pathlib import Path
from typing import Any

import click

from thatsmine.auditing.options import Options
from thatsmine.errors import InputError
from thatsmine.methods import FIRST_TOKEN_WAYS, METHODS

EXIT_STATUS = {"match": 0, "different": 1, "inconclusive": 3}
LARGEST_PROMPTS_FILE = 2**24
FILE = click.Path(path_type=Path, readable=False)


@click.command(context_settings={"show_default": True})
@click.argument("model", type=FILE)
@click.option("--base-url", required=True, metavar="URL", help="The API's root, with its /v1.")
@click.option(
    "--model",
    "served_name",
    metavar="NAME",
    help="The host's name for the model, if it lists several.",
)
@click.option(
    "--api",
    type=click.Choice(["chat", "completions"]),
    default=Options.api,
    help="Send user messages, or raw text.",
)
@click.option("--api-key-env", metavar="NAME", help="The environment variable that holds the key.")
@click.option("--alpha", default=Options.alpha, help="The error rate of each verdict.")
@click.option(
    "--max-draws",
    type=int,
    help="The most first tokens to ask for.  [default: 50000; 8000 with --method]",
)
@click.option(
    "--measure/--no-measure",
    default=Options.measure,
    help="After a match, draw on until the temperature is bounded.",
)
@click.option(
    "--rival",
    "rivals",
    type=FILE,
    multiple=True,
    metavar="MODEL",
    help="Another model that the host may serve. Repeats.",
)
@click.option(
    "--prompts",
    "prompts_file",
    type=FILE,
    metavar="FILE",
    help="Start probes from these requests, one a line, in UTF-8.",
)
@click.option("--fresh-probes", is_flag=True, help="Search again instead of using cached probes.")
@click.option("--seed", type=int, help="Seed the search. Keep it secret.  [default: random]")
@click.option(
    "--search-seconds",
    type=float,
    help="The time to give the search.  [default: 45, or more for a slow model]",
)
@click.option(
    "--method",
    type=click.Choice(["default", *METHODS]),
    default=Options.method,
    help="Use one of the paper's methods.",
)
@click.option(
    "--first-token",
    type=click.Choice(FIRST_TOKEN_WAYS),
    default=Options.first_token,
    help="How to see a reply's first token.",
)
@click.option("--concurrency", default=Options.concurrency, help="The most requests in flight.")
@click.option("--threads", type=int, help="CPU threads for the model.  [default: every core]")
@click.option("--gpu-layers", type=int, help="Layers on the GPU.  [default: all, in a GPU build]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def audit(
    model: Path, base_url: str, prompts_file: Path | None, as_json: bool, **options: Any
) -> None:
    """Find out whether an endpoint serves MODEL, a GGUF file, or a quantized copy of it.

    Exit status: 0 match, 1 different, 3 inconclusive, 2 bad input, 4 failure.
    """
    options["prompts"] = _read_prompts(prompts_file) if prompts_file else ()
    Options(**options)  # refuses a bad number before anything heavy is loaded

    import msgspec

    from thatsmine.auditing.run import audit as run_audit
    from thatsmine.cli.display import print_result, progress_display

    with progress_display() as watcher:
        result = run_audit(model, base_url, watcher=watcher, **options)
    if as_json:
        click.echo(msgspec.json.encode(result))
    else:
        print_result(result)
    raise click.exceptions.Exit(EXIT_STATUS[result.verdict])


def _read_prompts(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_PROMPTS_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check --prompts.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    if len(text) > LARGEST_PROMPTS_FILE:
        raise InputError(f"{path} has over {LARGEST_PROMPTS_FILE:,} characters; 48 lines suffice.")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.")
    if prompts := [line.strip() for line in text.split("\n") if line.strip()]:
        return prompts
    raise InputError(f"{path} holds no prompts; write one on each line.")
