"""Timing a row: ours, the baseline, then both again on new inputs."""

import gc
import pkgutil
import random
import time
from contextlib import closing
from itertools import islice
from statistics import median

import msgspec

from thatsmine.benchmarking.contest import Contests, Setup, Side, Unmeasurable, Workload
from thatsmine.benchmarking.rows import Row


class Figures(msgspec.Struct, frozen=True):
    """Rates are units a second of wall time. Each figure is the median of the repeats."""

    ours: float
    baseline: float
    ratio: float
    ratios: list[float]
    note: str


class Measurement(msgspec.Struct, frozen=True):
    row: Row
    figures: Figures | None
    unmeasured: str | None = None  # the reason, if there are no figures


def contests_of(row: Row, setup: Setup, rng: random.Random) -> closing[Contests]:
    workload: Workload = pkgutil.resolve_name(f"{__package__}.{row.workload}")
    return closing(workload(setup, rng))


def measure(row: Row, setup: Setup, rng: random.Random, repeats: int | None = None) -> Measurement:
    try:
        with contests_of(row, setup, rng) as contests:
            timed = [
                (rate_of(contest.ours), rate_of(contest.baseline), contest.note)
                for contest in islice(contests, repeats or row.repeats)
            ]
    except Unmeasurable as reason:
        return Measurement(row, None, str(reason))
    ours, baseline, notes = zip(*timed, strict=True)
    ratios = [fast / slow for fast, slow in zip(ours, baseline, strict=True)]
    return Measurement(
        row, Figures(median(ours), median(baseline), median(ratios), ratios, notes[-1])
    )


def rate_of(side: Side) -> float:
    gc.collect()  # so that neither side clears up after the other
    started = time.perf_counter()
    units = side()
    return units / (time.perf_counter() - started)
