"""The source archive builds a wheel, which works in a new environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from support.runs import tiny_model

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", dist, ROOT], check=True)
    (built,) = dist.glob("*.whl")
    return built


@pytest.fixture
def program(wheel, tmp_path):
    """llama-cpp-python is copied in, as a user's own build would be there: compiling is slow."""
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/python*/site-packages")
    for folder in Path(sysconfig.get_path("platlib")).glob("llama_cpp*"):
        shutil.copytree(folder, site / folder.name)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", wheel], check=True)
    return home / "bin/thatsmine"


def test_it_holds_the_package_and_its_core_and_nothing_else(wheel):
    sources = {
        str(path.relative_to(ROOT / "python"))
        for path in (ROOT / "python").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and path.suffix != ".so"
    }
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    (core,) = packed - sources
    assert core.startswith("thatsmine/_core.") and sources <= packed


def test_it_enrolls_audits_and_verifies(program, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    variables = os.environ | {"THATSMINE_CACHE": str(tmp_path / "cache"), "PYTHONPATH": ""}
    outside = {"cwd": work, "env": variables, "stdout": subprocess.PIPE, "text": True}

    def run(*arguments):
        ended = subprocess.run([program, *arguments, "--json"], check=True, **outside)
        return json.loads(ended.stdout)

    weights = tiny_model(tmp_path / "tiny.gguf", 1)
    quick = "--control", tiny_model(tmp_path / "control.gguf", 2), "--search-seconds=0.01"
    published = run("enroll", weights, "-o", "probes", *quick, "--threads=1")
    simulate = [program, "simulate", weights, "--port=0", "--threads=1"]
    with subprocess.Popen(simulate, **outside) as host:
        try:
            url = host.stdout.readline().split()[-1]
            result = run("audit", "probes", "--base-url", url, "--out", "claim")
        finally:
            host.terminate()
    assert result["verdict"] == "match"
    assert run("verify", "claim", "--hash", published["hash"], "--weights", weights) == result
    assert "<svg" in (work / "claim/report.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in work.iterdir()) == ["claim", "probes"]
