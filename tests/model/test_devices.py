import os
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import llama_cpp
import pytest
from click.testing import CliRunner

from model.tiny import LAYERS
from thatsmine.cli.model_options import model_options
from thatsmine.errors import InputError
from thatsmine.model import Loader, LogitSource, Model, library
from thatsmine.model.cores import usable_cores
from thatsmine.model.devices import Gpu, choose_gpus, find_gpus, share_that_fits
from thatsmine.model.model import _layers_that_fit

GB = 2**30
CARDS = [Gpu(1, "CUDA0", "A", 10 * GB), Gpu(2, "CUDA1", "B", 4 * GB)]
MANY = [Gpu(3, "Vulkan0", "built in", GB, integrated=True), *CARDS, Gpu(4, "Vulkan1", "A", GB)]
cpu_build = pytest.mark.skipif(bool(find_gpus()), reason="llama.cpp has a GPU here")


def test_computation_tells_what_ran(tiny_path):
    ran = Model(tiny_path, device="cpu", threads=1).computation
    assert (ran.backend, ran.gpu_layers, ran.threads) == ("CPU", 0, 1)
    assert (ran.version, ran.flash_attention, ran.cache_type) == (
        llama_cpp.__version__,
        True,
        "F16",
    )
    assert ran.batch_tokens >= ran.batch_sequences > 1


def test_model_has_all_of_the_protocol(tiny):
    members = [name for name in vars(LogitSource) if not name.startswith("_")]
    assert "logits_of_tokens" in members and all(hasattr(tiny, name) for name in members)


@cpu_build
@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"device": "cuda"}, "-DGGML_CUDA=on.*pip install.*llama-cpp-python=="),
        ({"device": "Vulkan1"}, "-DGGML_VULKAN=on"),
        ({"device": "gpu"}, "pip install"),
        ({"gpu_layers": 5}, "pip install"),
        ({"device": "tpu"}, "choose from auto, cpu, gpu"),
        ({"device": "cpu", "gpu_layers": 5}, "contradicts"),
        ({"gpu_layers": -2}, "--gpu-layers"),
        ({"threads": 0}, "--threads"),
    ],
)
def test_what_cannot_run_here_is_refused(tiny_path, choice, message):
    with pytest.raises(InputError, match=message):
        Model(tiny_path, **choice)


@pytest.mark.parametrize(
    ("gpus", "device", "gpu_layers", "names"),
    [
        ([], "auto", None, []),
        ([], "auto", 0, []),
        (MANY, "auto", None, ["CUDA0", "CUDA1"]),
        (MANY, "auto", 0, []),
        (MANY, "cpu", None, []),
        (MANY, "cuda1", 3, ["CUDA1"]),
        (MANY, "vulkan", None, ["Vulkan0", "Vulkan1"]),
        (MANY[:1], "gpu", None, ["Vulkan0"]),
        ([Gpu(1, "MTL0", "M2", GB)], "metal", None, ["MTL0"]),
    ],
)
def test_choice_of_gpus(gpus, device, gpu_layers, names):
    assert [gpu.name for gpu in choose_gpus(gpus, device, gpu_layers)] == names


def test_absent_gpu_is_refused_with_those_present():
    with pytest.raises(InputError, match="CUDA0, CUDA1"):
        choose_gpus(CARDS, "CUDA2", None)


def test_only_as_many_layers_as_fit_go_on_the_gpus(tiny_path):
    assert share_that_fits(CARDS, 22 * GB) == 0.5
    size = tiny_path.stat().st_size
    assert _layers_that_fit(tiny_path, CARDS) > LAYERS
    assert _layers_that_fit(tiny_path, [Gpu(1, "CUDA0", "", size)]) == LAYERS  # all but one
    assert _layers_that_fit(tiny_path, [Gpu(1, "CUDA0", "", 0)]) == 0


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
    ],
)
def test_threads_stay_within_a_containers_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    (tmp_path / "fs/cgroup/cpu").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "fs/cgroup" / name).write_text(text)
    assert usable_cores(tmp_path) == cores


def test_hyperthreads_count_once(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 4, 5}, raising=False)
    for cpu in range(8):
        topology = tmp_path / f"devices/system/cpu/cpu{cpu}/topology"
        topology.mkdir(parents=True)
        (topology / "thread_siblings_list").write_text(f"{cpu % 4},{cpu % 4 + 4}\n")
    assert usable_cores(tmp_path) == 3


def test_options_reach_a_command_as_one_loader():
    seen = []

    @click.command
    @model_options
    def command(loader):
        seen.append(loader)

    for arguments in ([], ["--threads=3", "--logits-url=http://me:secret@localhost"]):
        CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert seen[0] == Loader() and seen[1].local() == Loader(threads=3)
    assert "secret" in seen[1].logits_url and "secret" not in repr(seen[1])


@pytest.mark.parametrize("version", ["0.3.36", "0.3.39"])
def test_other_releases_of_llama_cpp_python_are_refused(monkeypatch, version):
    monkeypatch.setattr(llama_cpp, "__version__", version)
    with pytest.raises(InputError, match=f"cannot use.*{version}.*pip install"):
        library.start_llama.__wrapped__()


def test_release_that_is_accepted_is_the_one_that_pip_installs():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert f"llama-cpp-python=={library.RELEASE}" in project["dependencies"]


def test_protocol_needs_no_library_and_a_missing_one_is_named(tmp_path):
    script = """
import sys
from thatsmine.model import Computation, Loader, LogitSource, Rendering
print({"numpy", "llama_cpp", "jinja2"} & set(sys.modules))
from thatsmine.model import Model
"""
    environment = os.environ | {"LLAMA_CPP_LIB_PATH": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert ended.stdout == "set()\n"
    assert "InputError: llama-cpp-python does not load" in ended.stderr.splitlines()[-1]
