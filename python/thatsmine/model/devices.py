"""The GPUs that llama.cpp can use, and how much of a model to put on them."""

import ctypes
import sys
from dataclasses import dataclass

from thatsmine.errors import InputError
from thatsmine.model.library import c_function, llama_cpp

_GPU_TYPES = (1, 2)  # GGML_BACKEND_DEVICE_TYPE_GPU and _IGPU
_RESERVE = 2 << 30  # bytes of each GPU, for the cache and the buffers of one batch
_BUILD_FLAGS = {"cuda": "CUDA", "metal": "METAL", "rocm": "HIP", "vulkan": "VULKAN"}


@dataclass(frozen=True)
class Gpu:
    handle: int
    name: str
    """ggml's name for it: the back end's and a number, such as CUDA0."""
    description: str
    free_bytes: int
    integrated: bool = False

    @property
    def backend(self) -> str:
        backend = self.name.rstrip("0123456789").lower()
        return "metal" if backend == "mtl" else backend


def find_gpus() -> list[Gpu]:
    count = c_function("ggml_backend_dev_count", ctypes.c_size_t)()
    device_at = c_function("ggml_backend_dev_get", ctypes.c_void_p, ctypes.c_size_t)
    type_of = c_function("ggml_backend_dev_type", ctypes.c_int, ctypes.c_void_p)
    name_of = c_function("ggml_backend_dev_name", ctypes.c_char_p, ctypes.c_void_p)
    describe = c_function("ggml_backend_dev_description", ctypes.c_char_p, ctypes.c_void_p)
    read_memory = c_function("ggml_backend_dev_memory", None, *[ctypes.c_void_p] * 3)

    gpus = []
    for handle in map(device_at, range(count)):
        if (kind := type_of(handle)) in _GPU_TYPES:
            free, total = ctypes.c_size_t(), ctypes.c_size_t()
            read_memory(handle, ctypes.byref(free), ctypes.byref(total))
            name, description = (f(handle).decode(errors="replace") for f in (name_of, describe))
            gpus.append(Gpu(handle, name, description, free.value, kind == _GPU_TYPES[1]))
    return gpus


def choose_gpus(gpus: list[Gpu], device: str, gpu_layers: int | None) -> list[Gpu]:
    """Those of `gpus` that `device` means. Asking for one that is not there is an error."""
    wanted = device.lower()
    if wanted == "cpu" or (wanted == "auto" and gpu_layers == 0):
        return []
    if wanted in ("auto", "gpu"):
        usable = [gpu for gpu in gpus if not gpu.integrated] or gpus
        # Two back ends may each list the same card.
        chosen = [gpu for gpu in usable if gpu.backend == usable[0].backend]
    else:
        chosen = [gpu for gpu in gpus if wanted in (gpu.backend, gpu.name.lower())]
    if chosen or (wanted == "auto" and gpu_layers is None):
        return chosen

    backend = wanted.rstrip("0123456789")
    if gpus or backend not in ("auto", "gpu", *_BUILD_FLAGS):
        choices = ", ".join(["auto", "cpu", "gpu", *(gpu.name for gpu in gpus)])
        raise InputError(f"There is no device {device!r}; choose from {choices}.")
    flag = _BUILD_FLAGS.get(backend, "METAL" if sys.platform == "darwin" else "CUDA")
    raise InputError(
        "llama.cpp finds no GPU; use the CPU or, if the driver works, rebuild it with "
        f'`CMAKE_ARGS="-DGGML_{flag}=on" pip install --force-reinstall --no-cache-dir --no-deps '
        f"llama-cpp-python=={llama_cpp.__version__}`."
    )


def share_that_fits(gpus: list[Gpu], model_bytes: int) -> float:
    """How much of a model the free memory of `gpus` holds, from 0 to 1."""
    room = sum(max(0, gpu.free_bytes - min(_RESERVE, gpu.free_bytes // 4)) for gpu in gpus)
    return min(1.0, room / model_bytes)
