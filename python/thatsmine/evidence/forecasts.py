"""How the forecasts behind the bets on `match` came out. No verdict rests on this tally."""

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.evidence.witness import Pairs, Witness

BINS = 64


class Forecasts:
    """Draws, binned by how much likelier a copy makes their token than another model would.

    `totals` has a column for each bin, and three rows: the draws to expect of a copy, those to
    expect of another model, and those that came. Every forecast was fixed before its draws.
    """

    def __init__(self) -> None:
        self.draws = 0
        self.totals: Floats = np.zeros((3, BINS))

    def add(self, witness: Witness, pairs: Pairs) -> None:
        copy = np.maximum(witness.expected + witness.size * witness.peculiar, 0)
        other = np.maximum(witness.expected, 0)
        bins = np.minimum(BINS * copy / (copy + other + 1e-12), BINS - 1).astype(int).ravel()
        drawn = 2 * np.bincount(pairs.rows, minlength=len(copy))[:, None]
        self.totals[0] += np.bincount(bins, (drawn * copy).ravel(), BINS)
        self.totals[1] += np.bincount(bins, (drawn * other).ravel(), BINS)
        self.totals[2] += np.bincount(bins.take(pairs.cells).ravel(), pairs.known.ravel(), BINS)
        self.draws += pairs.cells.size
