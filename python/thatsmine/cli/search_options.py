"""The options that shape the probes and their logits."""

import re
from pathlib import Path

import click

from thatsmine.cli.common_options import PATH, together
from thatsmine.errors import InputError

LARGEST_TEXT_FILE = 2**24  # characters
_JSON_OBJECT = re.compile(r'\s*\{\s*"\w+"\s*:')


def _read_text(path: Path, flag: str) -> str:
    not_text = InputError(f"{path} is not UTF-8 text; save it as UTF-8.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_TEXT_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check {flag}.") from None
    except UnicodeDecodeError:
        raise not_text from None
    if len(text) > LARGEST_TEXT_FILE:
        raise InputError(f"{path} has over {LARGEST_TEXT_FILE:,} characters; check {flag}.")
    if "\0" in text:
        raise not_text
    return text


def _read_prompts(context: click.Context, option: object, path: Path | None) -> list[str]:
    lines = _read_text(path, "--prompts").split("\n") if path else []
    prompts = [line.strip() for line in lines if line.strip()]
    if path and not prompts:
        raise InputError(f"{path} holds no prompts; write one on each line.")
    return prompts


def _read_template(context: click.Context, option: object, path: Path | None) -> str | None:
    if not path:
        return None
    template = _read_text(path, "--chat-template")
    if not template.strip():
        raise InputError(f"{path} is empty; put the host's chat template in it.")
    if _JSON_OBJECT.match(template):  # tokenizer_config.json would render, wrapper and all
        raise InputError(f"{path} is JSON; save the text of its `chat_template` by itself.")
    return template


def _split_kinds(context: click.Context, option: object, lists: tuple[str, ...]) -> list[str]:
    return [kind.strip() for kinds in lists for kind in kinds.split(",")]


other_model_options = together(
    click.option(
        "--rival",
        "rivals",
        multiple=True,
        metavar="MODEL",
        help="Another model that the host may serve. Repeats.",
    ),
    click.option(
        "--control",
        metavar="MODEL",
        help="A small chat model, unrelated to yours.  [default: one from Hugging Face]",
    ),
)

quantize_option = click.option(
    "--quantize",
    multiple=True,
    callback=_split_kinds,
    metavar="Q8_0,Q4_K_M,...",
    help="Line MODEL up with these copies of it.",
)


search_options = together(
    click.option(
        "--prompts",
        type=PATH,
        callback=_read_prompts,
        metavar="FILE",
        help="Start probes from these requests, one a line, in UTF-8.",
    ),
    click.option(
        "--system-prompt",
        metavar="TEXT",
        help='The system prompt that the host is known to add; "" for none at all.',
    ),
    click.option(
        "--chat-template",
        type=PATH,
        callback=_read_template,
        metavar="FILE",
        help="The host's Jinja template, if it is not the model's own.",
    ),
    click.option("--date", metavar="YYYY-MM-DD", help="The day for a template that prints one."),
    click.option("--seed", type=int, help="Seed the search. Keep it secret.  [default: random]"),
    click.option(
        "--search-seconds",
        type=float,
        help="The time to give the search.  [default: about a minute; more for a slow model]",
    ),
)
