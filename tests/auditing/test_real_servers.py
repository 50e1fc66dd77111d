"""Whole audits over HTTP. bench/real_servers.py runs many more files and settings."""

import asyncio
import json
import subprocess
import sys

import numpy as np
import pytest

import thatsmine
from support.disguises import TRANSLATOR
from support.servers import llama_cpp_python_server, llama_server, proxy
from thatsmine.demo.hosts import audit_secret_host
from thatsmine.fingerprint import file


@pytest.fixture(scope="module")
def enrolled(fingerprint, tmp_path_factory):
    file.save(fingerprint, path := tmp_path_factory.mktemp("enrolled") / "135m.fingerprint")
    return path


def command(model, base_url, *options):
    program = [sys.executable, "-m", "thatsmine", "audit", model, "--base-url", base_url]
    return subprocess.run([*program, *options], capture_output=True, text=True)


def test_a_biased_copy_matches_on_llama_cpp_python(models, enrolled, fingerprint):
    bias = np.random.default_rng(0).normal(0, 1, 500).round(2)
    hidden = {
        "temperature": 0.6,
        "logit_bias": dict(zip(fingerprint.tables[0].token_ids[:500], bias.tolist(), strict=True)),
    }
    with llama_cpp_python_server(models.path("135m", "Q4_K_M")) as url, proxy(url, hidden) as url:
        done = command(enrolled, url, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["version"]) == (0, "match", 1)
    assert result["kept"]["low"] > result["agreement"]["margin"]
    assert result["evidence"]["match"] >= result["evidence"]["needed"]
    assert "Gathering evidence" in done.stderr


def test_the_sibling_is_different_on_llama_cpp_python(models, enrolled):
    with (
        llama_cpp_python_server(models.path("360m")) as url,
        proxy(url, {"temperature": 0}) as url,  # its sampling is not seeded
    ):
        done = command(enrolled, url, "--alpha", "0.05")  # its draws are slow
    assert done.returncode == 1
    assert done.stdout.startswith("DIFFERENT")
    assert "fine-tune" in done.stdout and "Temperature" not in done.stdout


def test_a_copy_matches_behind_a_translator_on_llama_server_even_from_a_notebook(
    models, fingerprint
):
    async def cell(url):
        return thatsmine.audit(fingerprint, url, watcher=seen.append)

    seen = []
    hidden = {"role": "system", "content": TRANSLATOR}
    with (
        llama_server(models.path("135m", "Q8_0"), "--typical", "0.8", "--temp", "0.5") as url,
        proxy(url, lambda body: {"messages": [hidden, *(body["messages"] or ())]}) as url,
    ):
        result = asyncio.run(cell(url))
    assert result.verdict == "match"
    assert result.draws == seen[-1].draws
    assert thatsmine.verify(result.record.folder) == result


def test_a_limit_on_draws_gives_status_3_and_the_papers_methods_do_too(models, enrolled):
    with llama_cpp_python_server(models.path("135m")) as url:
        short = command(enrolled, url, "--json", "--max-draws", "20")
        paper = command(
            models.path("135m"), url, "--json", "--max-draws", "600", "--method", "est2"
        )
    assert (short.returncode, paper.returncode) == (3, 3)
    short, paper = json.loads(short.stdout), json.loads(paper.stdout)
    assert (short["draws"], short["temperature"]) == (20, None)
    assert "--max-draws" in short["next_step"]
    assert paper["verdict"] == "inconclusive" and paper["draws"] <= 600
    assert paper["reason"].lower().startswith(("consistent", "undefined", "exact copy rejected"))


def test_the_demos_host_is_audited_and_revealed(models, enrolled):
    files = enrolled, models.path("135m", "Q4_K_M")
    host = asyncio.run(audit_secret_host(*files))
    assert host.result.verdict == "match"
    assert host.result.served_name == "mystery-model"
    assert "1 banned token" in host.settings.describe()
