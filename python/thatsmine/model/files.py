"""Checks on GGUF files that need only their names and first bytes."""

import re
import shlex
import struct
from collections.abc import Iterable
from pathlib import Path

from thatsmine.errors import InputError

_HEADER = struct.Struct("<4sIQQ")  # magic, version, tensors, metadata entries
_SHARD_NAME = re.compile(r"(?P<stem>.*)-\d{5}-of-(?P<count>\d{5})\.gguf")
# GGUF files that travel with a model: importance matrices, vision projectors and draft heads.
_COMPANION = re.compile(r"^(imatrix|mtp-|dflash-|eagle3-|dspark-)|mmproj|\.imatrix\.gguf$")


def checked_shards(path: Path, *, need_weights: bool) -> list[Path]:
    """Every file of the model at `path`, each known to begin like a GGUF file."""
    tensors = _count_tensors(path)
    shards = shard_paths(path)
    if shards[0] != path:
        raise InputError(f"{path} is not the model's first shard; give {shards[0]}.")
    for shard in shards[1:]:
        if not shard.exists():
            raise InputError(f"Shard {shard} is missing; put all {len(shards)} in one folder.")
        tensors += _count_tensors(shard)
    if need_weights and not tensors:
        raise InputError(f"{path} holds a vocabulary but no weights; give the full model's file.")
    return shards


def shard_paths(path: Path) -> list[Path]:
    """The files of the model that `path` is a shard of, going by its name alone."""
    match = _SHARD_NAME.fullmatch(path.name)
    if not match or not int(match["count"]):
        return [path]
    return [
        path.with_name(f"{match['stem']}-{number:05}-of-{match['count']}.gguf")
        for number in range(1, int(match["count"]) + 1)
    ]


def models_among(files: Iterable[Path]) -> list[Path]:
    """The first shard of each language model among `files`."""
    firsts = {shard_paths(file)[0] for file in files if file.suffix == ".gguf"}
    return sorted(first for first in firsts if not _COMPANION.search(first.name))


def conversion(folder: Path) -> str:
    """The command that makes a GGUF file of the safetensors in `folder`."""
    target = f"{folder.resolve().name}.gguf"
    return shlex.join(["python", "convert_hf_to_gguf.py", str(folder), "--outfile", target])


def _count_tensors(path: Path) -> int:
    try:
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not a regular file"
            raise InputError(f"{path} is {kind}; give the path of a .gguf file.")
        with path.open("rb") as file:
            header = file.read(_HEADER.size)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; give the path of a .gguf file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from None

    if header.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the model; run `git lfs pull`.")
    if not b"GGUF".startswith(header[:4]):
        raise InputError(
            f"{path} is not a GGUF file; convert the model with llama.cpp's convert_hf_to_gguf.py."
        )
    if len(header) < _HEADER.size:
        raise InputError(f"{path} is truncated ({len(header)} bytes); download it again.")
    return int(_HEADER.unpack(header)[2])
