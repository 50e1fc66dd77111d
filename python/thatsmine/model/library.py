"""The llama.cpp library that llama-cpp-python installed, made quiet and handed to the core."""

import ctypes
import functools
import re

import llama_cpp

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.text import printable

FILE_TYPES: dict[str, int] = {
    match[1]: value
    for name, value in vars(llama_cpp).items()
    if (match := re.fullmatch(r"LLAMA_FTYPE_(?:ALL|MOSTLY)_(\w+)", name))
}


@functools.cache
def start_llama() -> _core.LlamaApi:
    """Check that the library has every function that the core calls, and start it."""
    api = _core.LlamaApi(_address_of)
    _core.capture_llama_errors(_address_of)
    llama_cpp.llama_backend_init()
    return api


def take_error() -> str:
    """Why llama.cpp's last call failed, without the names of its functions."""
    line = _core.take_llama_error().decode(errors="replace").strip()
    line = re.sub(r"^(\w+: |error loading model[\w ]*: |failed to [\w ]+: |\S+:\d+: )+", "", line)
    return printable(line) or "no reason given"


def _address_of(symbol: str) -> int:
    function = getattr(llama_cpp.llama_cpp._lib, symbol, None)
    if function is None:
        raise InputError(
            f"The llama.cpp library has no {symbol}; reinstall thatsmine to get the version of "
            "llama-cpp-python that it needs, and unset LLAMA_CPP_LIB_PATH."
        )
    return ctypes.cast(function, ctypes.c_void_p).value or 0
