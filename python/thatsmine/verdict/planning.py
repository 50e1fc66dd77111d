"""The draws that a bet on a contrast calls for, whichever planner makes it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from thatsmine.arrays import Ints
from thatsmine.verdict.ledger import BettingLedger
from thatsmine.verdict.steps import Extend


def poisson_draws(
    probes: Ints, window: float, rng: np.random.Generator
) -> tuple[list[int], list[int]]:
    """The probes and counts of a `Refute`."""
    counts = rng.poisson(window, len(probes))
    return probes[counts > 0].tolist(), counts[counts > 0].tolist()


def finish_open_bets(ledger: BettingLedger[Any], rng: np.random.Generator) -> Iterator[Extend]:
    if due := ledger.extension_due():
        seed = int(rng.integers(2**53))
        yield Extend(table=due.table, probes=due.probes, counts=due.counts, seed=seed)
