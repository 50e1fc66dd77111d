"""Quantized copies of a model, made by llama.cpp in a process of its own.

Quantizing is one call that can take minutes, and nothing else lets Ctrl-C stop it.
"""

import ctypes
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from thatsmine.cache import cache_folder, written_whole
from thatsmine.errors import InputError
from thatsmine.model.cores import usable_cores
from thatsmine.model.description import DescribedModel
from thatsmine.model.files import checked_shards
from thatsmine.model.library import FILE_TYPES, llama_cpp, start_llama, take_error
from thatsmine.text import printable

_SHORT_NAMES = {"Q3_K": "Q3_K_M", "Q4_K": "Q4_K_M", "Q5_K": "Q5_K_M"}  # as in llama-quantize
# llama.cpp makes these only with an importance matrix, and the last not at all.
_BEYOND_REACH = re.compile(r"IQ[12]_\w+|IQ3_X+S|Q2_K_S|NVFP4")


def quantize(source: Path, kind: str, target: Path, threads: int | None = None) -> None:
    """Write `source` at quantization `kind`, such as "Q4_K_M". It may be quantized already."""
    kind = known_kind(kind)
    checked_shards(source, need_weights=True)
    start_llama()
    try:
        with written_whole(target) as partial:
            arguments = source, kind, partial, threads or usable_cores()
            command = [sys.executable, "-P", "-m", __name__, *map(str, arguments)]
            ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if ended.returncode == -signal.SIGINT:  # the terminal told it before it told us
                raise KeyboardInterrupt
            if ended.returncode:
                cause = ended.stderr.strip().rpartition("\n")[2] or f"status {ended.returncode}"
                raise InputError(
                    f"llama.cpp cannot make a {kind} copy of {source} ({printable(cause)}); check "
                    "that the file is whole, and that disk and memory have room."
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
    name = _SHORT_NAMES.get(kind.upper(), kind.upper())
    if name not in FILE_TYPES:
        choices = ", ".join(other for other in FILE_TYPES if not _BEYOND_REACH.fullmatch(other))
        raise InputError(f"{kind!r} is no quantization; choose from {choices}.")
    if _BEYOND_REACH.fullmatch(name):
        raise InputError(f"{name} cannot be made from weights alone; name such a file as a MODEL.")
    return name


def _quantize_here(source: str, kind: str, target: str, threads: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    start_llama()
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = FILE_TYPES[kind]
    params.allow_requantize = True
    params.nthread = int(threads)
    paths = os.fsencode(source), os.fsencode(target)
    if llama_cpp.llama_model_quantize(*paths, ctypes.pointer(params)):
        sys.exit(take_error())


if __name__ == "__main__":
    _quantize_here(*sys.argv[1:])
