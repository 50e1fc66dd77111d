"""From what a user calls a model to its GGUF file."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from thatsmine.errors import InputError
from thatsmine.model import hub, ollama
from thatsmine.model.files import conversion, models_among

_HUB, _OLLAMA = "hf://", "ollama://"
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(:(?P<quant>[\w./-]+))?", re.ASCII)
# As a browser's address bar or the hub's own command for Ollama gives it.
_HUB_ADDRESS = re.compile(
    r"(https://)?(huggingface|hf)\.co/(?P<name>[^/?]+/[^/?]+)"
    r"(/(blob|resolve)/main/(?P<file>[^?]+)|/tree/main|/)?(\?.*)?"
)


class Resolved(NamedTuple):
    name: str
    """What to call the model in a result."""
    path: Path
    """Its first file."""


def resolve(name: str | os.PathLike[str]) -> Resolved:
    """Find a file or folder, a model in Ollama's store, or Hugging Face's `owner/repo:quant`.

    A name that is found on this machine is never sent to Hugging Face.
    """
    if not isinstance(name, str) or os.path.lexists(name):
        return _from_path(Path(name))
    if not name.isprintable() or not name:
        raise InputError(f"{name!r} cannot name a model; give the path of a .gguf file.")
    if name.startswith(_HUB):
        return _from_hub(name.removeprefix(_HUB))
    if name.startswith(_OLLAMA):
        return _from_ollama(name.removeprefix(_OLLAMA))
    if (address := _HUB_ADDRESS.fullmatch(name)) and not ollama.manifests(name):
        return _from_hub(":".join(filter(None, address.group("name", "file"))))
    if _means_path(name):
        return _from_path(Path(name))
    on_hub = _HUB_NAME.fullmatch(name)
    if not ollama.manifests(name):
        return _from_hub(name) if on_hub else _from_ollama(name)
    if on_hub and hub.cached_files(on_hub["repo"]):
        raise InputError(f"{name} names two models; write {_OLLAMA}{name} or {_HUB}{name}.")
    return _from_ollama(name)


def _means_path(name: str) -> bool:
    """Whether a name that is no file was meant to be one."""
    first, slash, _ = name.partition("/")
    tagged = ":" in name
    return (
        name.startswith(("/", ".", "~"))
        or (not tagged and name.endswith((".gguf", ".safetensors")))
        or (not tagged and bool(slash) and os.path.lexists(first))
    )


def _from_path(path: Path) -> Resolved:
    if path.suffix == ".safetensors":
        raise _not_converted(path.parent)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return Resolved(path.name, path)
    found = models_among(path.glob("*.gguf"))
    if len(found) == 1:
        return Resolved(found[0].name, found[0])
    if found:
        choices = ", ".join(file.name for file in found)
        raise InputError(f"{path} holds {len(found)} models; give one of {choices}.")
    if any(path.glob("*.safetensors")):
        raise _not_converted(path)
    raise InputError(f"{path} is a folder with no model in it; give the path of a .gguf file.")


def _not_converted(folder: Path) -> InputError:
    return InputError(
        f"{folder} holds safetensors, not GGUF; convert it with llama.cpp's script: "
        f"`{conversion(folder)}`."
    )


def _from_hub(name: str) -> Resolved:
    if not (match := _HUB_NAME.fullmatch(name)):
        raise InputError(f"{name} is no name on Hugging Face; write it as owner/repo:quant.")
    path = hub.fetch(match["repo"], match["quant"])
    return Resolved(path.name, path)


def _from_ollama(name: str) -> Resolved:
    found = ollama.manifests(name)
    if not found:
        raise InputError(
            f"{name} does not exist as a file or in Ollama's store; give the path of a .gguf "
            "file, a name that `ollama list` shows, or Hugging Face's owner/repo:quant."
        )
    if len(found) > 1:
        raise InputError(f"Ollama has several tags of {name}; give one of {', '.join(found)}.")
    [(tagged, manifest)] = found.items()
    return Resolved(tagged, ollama.weights(tagged, manifest))
