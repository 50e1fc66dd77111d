"""The hardware and build that figures were measured on."""

import ctypes
import os
import platform
import re
from importlib.metadata import version

import msgspec

from thatsmine.model.cores import usable_cores
from thatsmine.model.devices import find_gpus
from thatsmine.model.library import c_function


class Machine(msgspec.Struct, frozen=True):
    processor: str
    cores: int  # that this process may use
    memory_bytes: int
    gpus: list[str]
    system: str
    software: dict[str, str]
    llama_features: list[str]  # what llama.cpp was built to use


def this_machine() -> Machine:
    built_with = c_function("llama_print_system_info", ctypes.c_char_p)().decode()
    packages = ("thatsmine", "llama-cpp-python", "numpy")
    return Machine(
        processor=_processor(),
        cores=usable_cores(),
        memory_bytes=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        gpus=[f"{gpu.name} ({gpu.description})" for gpu in find_gpus()],
        system=f"{platform.system()} {platform.machine()}",
        software={"Python": platform.python_version()} | {name: version(name) for name in packages},
        llama_features=re.findall(r"(\w+) = 1\b", built_with),
    )


def _processor() -> str:
    cpu = c_function("ggml_backend_dev_by_name", ctypes.c_void_p, ctypes.c_char_p)(b"CPU")
    describe = c_function("ggml_backend_dev_description", ctypes.c_char_p, ctypes.c_void_p)
    return str(describe(cpu).decode(errors="replace"))
