"""The rows of `thatsmine bench` under pytest-benchmark: `pytest bench/test_rows.py -k chat`.

Use it to compare one commit with another (`--benchmark-autosave`, `--benchmark-compare`). Inputs
are seeded, so that both get the same. `units` in each result's extra_info turns a time into a rate.
"""

import random

import pytest

import support.models
from thatsmine.benchmarking.contest import Setup, Unmeasurable
from thatsmine.benchmarking.measuring import contests_of
from thatsmine.benchmarking.rows import ROWS
from thatsmine.model.cores import usable_cores

BY_FILE = ("chat", "limit", "raw")
FILES = [(name, quant) for name in ("135m", "360m") for quant in (None, "Q8_0", "Q4_K_M")]
CASES = [(row, *file) for row in ROWS for file in (FILES if row in BY_FILE else FILES[:1])]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join(filter(None, case)))
def case(request):
    name, *file = request.param
    setup = Setup(support.models.path(*file), usable_cores())
    with contests_of(ROWS[name], setup, random.Random(0)) as contests:
        try:
            yield f"{name}, {setup.model.name}", next(contests), {}
        except Unmeasurable as reason:
            pytest.skip(str(reason))


def test_ours(benchmark, case):
    """One round each: a second would find the first one's prompts cached."""
    benchmark.group, contest, done = case
    done["ours"] = benchmark.extra_info["units"] = benchmark.pedantic(contest.ours)
    assert done["ours"] > 0


def test_baseline(benchmark, case):
    benchmark.group, contest, done = case
    if not done:  # a baseline may repeat what our side chose
        contest.ours()
    benchmark.extra_info["units"] = units = benchmark.pedantic(contest.baseline)
    assert units > 0
