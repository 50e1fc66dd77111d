"""How well a file explains the replies, under any mask, bias and temperature.

Only cells that the host has given are counted, each from its first appearance on. The law is
fitted with a random error in every cell, and its likelihood is a Laplace approximation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import Cells, Replies

MOST_CELLS = 240
TOKENS_PER_PROBE = 10
DEEPEST = -12.0  # the logit of a token that a file lacks, or all but never gives
USUAL_SHARPNESS, SHARPNESS_SPREAD = 1.5, 2.0  # the prior of 1 / T
ANY_BIAS, ANY_OFFSET = 3.0, 6.0  # the spreads of the other priors


@dataclass(frozen=True, slots=True)
class Fit:
    log_likelihood: float
    sharpness: float  # 1 / T
    shares: Floats  # of its probe's draws, for each cell


def busiest_cells(replies: Replies) -> Cells:
    cells = replies.lawful_cells().commonest(TOKENS_PER_PROBE).on_cycles()
    busiest = np.lexsort((cells.probes, -replies.draws_of(cells.probes)))
    return cells.where(busiest[:MOST_CELLS]).on_cycles()


def logits_at(replies: Replies, probes: Ints, texts: Sequence[str | None]) -> Floats:
    """The logits that this reading's file gives to `texts`, which may be another file's tokens."""
    columns = np.array([replies.column(text or "") for text in texts], np.intp)
    known = replies.table.owner[probes, columns].astype(float)
    return np.where(columns == UNSCORED, DEEPEST, np.maximum(known, DEEPEST))


class Sample:
    """The `cells` of one reading of the replies, with the logits of all `readings`' files."""

    def __init__(self, replies: Replies, cells: Cells, readings: Sequence[Replies]) -> None:
        self.cells = cells
        texts = [replies.texts[symbol] for symbol in cells.symbols]
        self.logits = [logits_at(reading, cells.probes, texts) for reading in readings]
        self._chances = _chances(replies, cells)
        self.same_probe = cells.probes[:, None] == cells.probes
        self._same_token = cells.symbols[:, None] == cells.symbols
        self._fits: dict[tuple[int | None, float, float], Fit] = {}

    def fit(self, file: int | None, error: float, bias: float = ANY_BIAS) -> Fit:
        """`error` and `bias` are spreads in the host's log-odds. None is a file of equal logits."""
        if (file, error, bias) not in self._fits:
            logits = np.zeros(len(self._chances)) if file is None else self.logits[file]
            errors = error**2 * np.eye(len(logits))
            self._fits[file, error, bias] = self.fit_to(logits, errors, bias)
        return self._fits[file, error, bias]

    def fit_to(self, logits: Floats, errors: Floats, bias: float) -> Fit:
        """`errors` is the covariance of the host's log-odds about a multiple of `logits`."""
        same_probe, chances, repeats = self.same_probe, self._chances, self.cells.counts - 1
        if not len(logits):
            return Fit(0, USUAL_SHARPNESS, logits)
        logits = logits - same_probe @ logits / same_probe.sum(axis=1)
        mean = USUAL_SHARPNESS * logits
        prior = SHARPNESS_SPREAD**2 * np.outer(logits, logits) + errors
        prior += bias**2 * self._same_token + ANY_OFFSET**2 * same_probe
        log_shares = np.log((repeats + 0.5) / (chances + 1))
        for _ in range(20):  # Newton's method
            expected = chances * np.exp(log_shares) + 1e-6
            factor = cho_factor(prior + np.diag(1 / expected), check_finite=False)
            pulls = cho_solve(factor, log_shares + repeats / expected - 1 - mean)
            step = mean + prior @ pulls - log_shares
            log_shares += np.clip(step, -2, 2)
            if expected @ step**2 < 0.02:
                break
        shares = np.exp(log_shares)
        log_likelihood = repeats @ log_shares - chances @ shares - pulls @ prior @ pulls / 2
        log_likelihood -= np.log(factor[0].diagonal() * np.sqrt(expected)).sum()
        sharpness = USUAL_SHARPNESS + SHARPNESS_SPREAD**2 * logits @ pulls
        shares /= np.maximum(same_probe @ shares, 1)
        return Fit(float(log_likelihood), float(sharpness), shares)


def _chances(replies: Replies, cells: Cells) -> Floats:
    """The draws of each cell's probe since that cell first appeared."""
    if not len(cells.probes):
        return np.empty(0)
    draws = replies.in_order()
    order = np.argsort(draws.probes, kind="stable")
    places, firsts = np.unique(draws.places_in(cells)[order], return_index=True)
    ends = np.searchsorted(draws.probes[order], cells.probes, side="right")
    chances: Floats = ends - firsts[places >= 0] - 1.0
    return chances
