"""The evidence that a share kept is above a bound, as docs/method.md states it.

It is the benchmark's baseline, and the tests' reference.
"""

import numpy as np
from scipy.special import logsumexp

from thatsmine.arrays import Floats
from thatsmine.probes.pool import CHANCE

STAKES = np.array([0, 0.12, 0.3, 0.55, 0.85])[:, None]
EDGES = np.linspace(0, 1, 201)


def plain_log_evidence(probes: Floats, twins: Floats, kept: float) -> list[float]:
    """After each round, given a row of hits for each. Every prompt updates every bettor."""
    fair_hits = CHANCE + (1 - CHANCE) * kept * EDGES[1:]
    fair_misses = (1 - CHANCE) * (1 - EDGES[:-1])
    on_probes, on_twins = np.zeros((2, len(STAKES), len(fair_hits)))
    trace = []
    for own_probes, own_twins in zip(probes, twins, strict=True):
        for hit in own_probes:
            on_probes += np.log1p(STAKES * (hit / fair_hits - 1))
        for hit in own_twins:
            on_twins += np.log1p(STAKES * ((1 - hit) / fair_misses - 1))
        both = logsumexp(on_probes, axis=0) + logsumexp(on_twins, axis=0)
        trace.append(float(both.min() - 2 * np.log(len(STAKES))))
    return trace
