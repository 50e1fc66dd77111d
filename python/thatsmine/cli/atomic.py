"""`thatsmine atomic`: the tokens that can be recognised at the start of a longer reply."""

import json
from collections import Counter

import click

from thatsmine.cli.common_options import json_option

FORMAT_VERSION = 1


@click.command(short_help="List a model's atomic tokens.")
@click.argument("model")
@click.option(
    "--whole-characters", is_flag=True, help="Leave out tokens that show only part of a character."
)
@click.option(
    "--prefix-classes",
    is_flag=True,
    help="List every class of tokens that begin alike, not only the classes of one token.",
)
@json_option
def atomic(model: str, whole_characters: bool, prefix_classes: bool, as_json: bool) -> None:
    """List the atomic tokens of MODEL, a model's name or a full or vocabulary-only GGUF file.

    A token is atomic if it neither begins another token nor begins with one, so a reply that
    starts with its text must have it as its first token.
    """
    from thatsmine.model import load_vocabulary, resolve

    name, path = resolve(model)
    vocabulary = load_vocabulary(path)
    if prefix_classes:
        classes = vocabulary.prefix_classes(whole_characters=whole_characters)
        sizes = Counter(sorted(classes[classes >= 0].tolist()))
    else:
        sizes = Counter(vocabulary.atomic(whole_characters=whole_characters).tolist())

    if as_json:
        document = {
            "version": FORMAT_VERSION,
            "model": name,
            "vocabulary_size": len(vocabulary),
            "whole_characters": whole_characters,
            "prefix_classes": prefix_classes,
            "count": len(sizes),
            "tokens": [
                {
                    "id": token,
                    "text": vocabulary.pieces[token].decode(errors="replace"),
                    "hex": vocabulary.pieces[token].hex(),
                    "class_size": size,
                }
                for token, size in sizes.items()
            ],
        }
        click.echo(json.dumps(document))
        return

    for token, size in sizes.items():
        shown = _quoted(vocabulary.pieces[token])
        click.echo(f"{token:>7}  {size:>6}  {shown}" if prefix_classes else f"{token:>7}  {shown}")
    found = "prefix classes (shortest token, size, text)" if prefix_classes else "atomic tokens"
    click.echo(f"{len(sizes):,} {found} among {len(vocabulary):,} tokens")


def _quoted(piece: bytes) -> str:
    """As text where that is safe in a terminal, otherwise as escaped bytes."""
    text = piece.decode(errors="surrogateescape")
    return repr(text if text.isprintable() else piece)
