import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from support import invented, servers
from support.mock_host import MockHost, prompt_of
from thatsmine import audit
from thatsmine.benchmarking import (
    accumulating,
    live_audit,
    markdown,
    measuring,
    requesting,
    scanning,
)
from thatsmine.benchmarking.contest import Contest, Setup
from thatsmine.benchmarking.measuring import Figures, Measurement, measure
from thatsmine.benchmarking.rows import ROWS
from thatsmine.cli import thatsmine
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.model.devices import find_gpus


@pytest.fixture(autouse=True)
def no_collections(monkeypatch):
    """They take long in a test run's heap, and only steady the times."""
    monkeypatch.setattr(measuring, "gc", SimpleNamespace(collect=lambda: None))


def bench(*arguments):
    result = CliRunner().invoke(thatsmine, ["bench", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_every_row_has_figures_or_a_reason(tiny_path, monkeypatch):
    monkeypatch.setattr(requesting, "REQUESTS", 70)
    monkeypatch.setattr(scanning, "SIZE", 1000)
    monkeypatch.setattr(accumulating, "DRAWS", 500)
    monkeypatch.setenv("PATH", "")
    document = json.loads(bench(tiny_path, "--json", "--repeats", 1, "--threads", 1))

    assert (document["model"], document["threads"]) == ("tiny.gguf", 1)
    assert document["machine"]["processor"] and document["machine"]["software"]["numpy"]
    rows = {measured["row"]["name"]: measured for measured in document["rows"]}
    assert list(rows) == list(ROWS)
    lacking = {"audit", "cuda", "metal"} - {gpu.backend for gpu in find_gpus()}
    for name, measured in rows.items():
        if name in lacking:
            assert measured["figures"] is None and measured["unmeasured"]
        else:
            figures = measured["figures"]
            assert figures["ratio"] == pytest.approx(figures["ours"] / figures["baseline"])
            assert measured["unmeasured"] is None


def test_a_missing_sdk_and_a_broken_server_leave_their_rows_unmeasured(
    tiny_path, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "openai", None)
    program = tmp_path / "server"
    program.write_text("#!/bin/sh\nprintf 'no \\033[2Jluck'\n")
    program.chmod(0o700)
    shown = bench(tiny_path, "--rows", "audit,client", "--llama-server", program)
    rows = [line for line in shown.splitlines() if line.startswith("| ")][2:]
    assert [row.split()[1] for row in rows] == ["client", "audit"]
    assert all("unmeasured" in row for row in rows)
    assert "`bench` extra" in shown and "did not start: no \\x1b[2Jluck" in shown


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["--rows", "chat,fast"], "'fast' is not one of"), (["--repeats", "0"], "--repeats")],
)
def test_bad_options_are_refused_before_the_model_is_sought(arguments, said):
    result = CliRunner().invoke(thatsmine, ["bench", "absent.gguf", *arguments])
    assert result.exit_code == 2 and said in result.output


def test_help_loads_nothing_heavy():
    code = "import sys, thatsmine.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "scipy", "llama_cpp", "aiohttp", "rich", "openai"} & set(loaded)


def test_sides_take_turns_and_only_they_are_timed(monkeypatch):
    clock, calls = SimpleNamespace(now=0.0), []

    def side(name, seconds):
        def work():
            calls.append(name)
            clock.now += seconds
            return 12

        return work

    def workload(setup, rng):
        try:
            for seconds in (1, 6, 2, 99):
                clock.now += 1000
                yield Contest(side("ours", seconds), side("baseline", 6))
        finally:
            calls.append("closed")

    monkeypatch.setattr(measuring, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(scanning, "scan", workload)
    figures = measure(ROWS["scan"], Setup("", 1), random.Random(), repeats=3).figures
    assert calls == ["ours", "baseline"] * 3 + ["closed"]
    assert (figures.ours, figures.baseline, figures.ratio, figures.ratios) == (6, 2, 3, [6, 1, 3])


def test_a_missed_target_is_said_to_be_missed():
    def cells(ratio, target):
        figures = Figures(1234567, 0.5, ratio, [ratio, 12.34], "")
        shown = markdown.results([Measurement(replace(ROWS["raw"], target=target), figures)])
        return [cell.strip() for cell in shown.splitlines()[2].split("|")[3:-1]]

    assert cells(3.9, 4) == ["1,230,000", "0.5", "3.90x", "3.90-12.3", "4x MISSED"]
    assert (cells(4, 4)[-1], cells(4, None)[-1]) == ("4x met", "")


def test_the_baseline_of_an_audit_repeats_exactly_its_draws(tmp_path):
    fingerprint, model = (
        Fingerprint.of("audit", invented.audit_tables(1, "owner")),
        invented.host(1),
    )
    host = MockHost(sample=lambda asked: (model.answer(asked.prompt, asked.n).texts, 1), most_n=1)
    with servers.in_thread(host.running()) as base_url:
        assert audit(fingerprint, base_url, out=tmp_path).verdict == "match"
    sent = [prompt_of(body) for body in host.bodies if "n" not in body]
    assert Counter(live_audit.prompts_drawn(fingerprint, tmp_path)) == Counter(sent)
