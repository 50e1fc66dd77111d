"""Quantized copies of a model, made by llama.cpp."""

import ctypes
import os
from pathlib import Path

import llama_cpp

from thatsmine.cache import cache_folder, written_whole
from thatsmine.errors import InputError
from thatsmine.model.cores import usable_cores
from thatsmine.model.description import DescribedModel
from thatsmine.model.files import checked_shards
from thatsmine.model.library import FILE_TYPES, start_llama, take_error


def quantize(source: Path, kind: str, target: Path, threads: int | None = None) -> None:
    """Write `source` at quantization `kind`, such as "Q4_K_M". It may be quantized already."""
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = FILE_TYPES[known_kind(kind)]
    params.allow_requantize = True
    params.nthread = threads or usable_cores()
    checked_shards(source, need_weights=True)
    start_llama()
    take_error()
    try:
        with written_whole(target) as partial:
            paths = os.fsencode(source), os.fsencode(partial)
            if llama_cpp.llama_model_quantize(*paths, ctypes.pointer(params)):
                raise InputError(
                    f"llama.cpp cannot make a {kind} copy of {source} ({take_error()}); check "
                    "that the file is whole and the disk has room."
                )
    except OSError as error:
        raise InputError(
            f"Cannot write {target} ({error.strerror}); choose another path."
        ) from None


def cached_copy(model: DescribedModel, kind: str) -> Path:
    """The model at quantization `kind`, made once and kept in the user's cache folder."""
    kind = known_kind(kind)
    path = cache_folder("copies") / f"{model.sha256[:32]}-{kind}.gguf"
    if not path.exists():
        quantize(model.path, kind, path)
    return path


def known_kind(kind: str) -> str:
    if kind.upper() not in FILE_TYPES:
        raise InputError(f"{kind!r} is no quantization; choose from {', '.join(FILE_TYPES)}.")
    return kind.upper()
