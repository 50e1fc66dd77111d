"""How the forecasts behind the bets on `match` came out. No verdict rests on this tally."""

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.witness import Witness

BINS = 64


class Forecasts:
    """Draws, binned by how much likelier a copy makes their token than another model would.

    `totals` has a column for each bin, and three rows: the draws to expect of a copy, those to
    expect of another model, and those that came. Every forecast was fixed before its draws.
    """

    def __init__(self) -> None:
        self.draws = 0
        self.totals: Floats = np.zeros((3, BINS))

    def add(self, witness: Witness, rows: Ints, columns: Ints) -> None:
        """`columns` holds the draws of each of the witness's `rows`, side by side."""
        copy = np.maximum(witness.expected + witness.size * witness.peculiar, 0)
        other = np.maximum(witness.expected, 0)
        places, known = witness.places_of(columns)
        came = np.bincount((rows[:, None] * copy.shape[1] + places)[known], minlength=copy.size)
        bins = np.minimum(BINS * copy / (copy + other + 1e-12), BINS - 1).astype(int).ravel()
        each = columns.shape[1] * np.bincount(rows, minlength=len(copy))[:, None]
        for total, counts in zip(self.totals, (each * copy, each * other, came), strict=True):
            total += np.bincount(bins, counts.ravel(), BINS)
        self.draws += columns.size
