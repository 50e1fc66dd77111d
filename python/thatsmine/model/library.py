"""The llama.cpp library that llama-cpp-python installed, made quiet and handed to the core."""

import ctypes
import functools
import re
from typing import Any

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.text import printable

__all__ = ["FILE_TYPES", "c_function", "llama_cpp", "start_llama", "take_error", "take_log"]

# Each release holds another llama.cpp, whose calls may have changed under the same names. Those
# before 0.3.36 lack the batch calls, and on 0.3.36 batches stray further from whole prompts.
RELEASE = "0.3.38"
_REINSTALL = (
    f"run `pip install --force-reinstall llama-cpp-python=={RELEASE}`, and unset LLAMA_CPP_LIB_PATH"
)

try:
    import llama_cpp
except Exception as error:  # it loads a shared library and binds each function as it is imported
    raise InputError(
        f"llama-cpp-python does not load ({printable(str(error))}); {_REINSTALL}."
    ) from error

FILE_TYPES: dict[str, int] = {
    match[1]: value
    for name, value in vars(llama_cpp).items()
    if (match := re.fullmatch(r"LLAMA_FTYPE_(?:ALL|MOSTLY)_(\w+)", name))
}


@functools.cache
def start_llama() -> _core.LlamaApi:
    """Check that the library is one that the core can call, and start it."""
    if llama_cpp.__version__ != RELEASE:
        raise InputError(
            f"thatsmine cannot use llama-cpp-python {llama_cpp.__version__}; {_REINSTALL}."
        )
    api = _core.LlamaApi(_address_of)
    _core.capture_llama_log(_address_of)
    llama_cpp.llama_backend_init()
    return api


def c_function(symbol: str, result: Any, *arguments: Any) -> Any:
    """A function of llama.cpp or ggml that llama-cpp-python does not bind."""
    start_llama()
    return ctypes.CFUNCTYPE(result, *arguments)(_address_of(symbol))


def take_error() -> str:
    """Why llama.cpp's last call failed, without the names of its functions."""
    line = _core.take_llama_error().decode(errors="replace").strip()
    line = re.sub(r"^(\w+: |error loading model[\w ]*: |failed to [\w ]+: |\S+:\d+: )+", "", line)
    return printable(line) or "no reason given"


def take_log() -> str:
    """What llama.cpp has said on this thread since the last call."""
    return _core.take_llama_log().decode(errors="replace")


def _address_of(symbol: str) -> int:
    function = getattr(llama_cpp.llama_cpp._lib, symbol, None)
    if function is None:
        raise InputError(f"The llama.cpp library has no {symbol}; {_REINSTALL}.")
    return ctypes.cast(function, ctypes.c_void_p).value or 0
