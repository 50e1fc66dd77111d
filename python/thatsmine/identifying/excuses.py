"""Whether a file that the bets ruled out could be served after all, by a host outside the law.

Each way of bending such a file is fitted as the law is, and set against the best explanation that
leaves the file out. An excuse only withholds a result, so no error bound rests on one.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from thatsmine.evidence import pools
from thatsmine.evidence.decoding import USUAL_SHARPNESS
from thatsmine.evidence.replies import Replies
from thatsmine.identifying import bends
from thatsmine.identifying.bends import Bend
from thatsmine.identifying.fitting import ANY_BIAS, Sample
from thatsmine.identifying.standing import SLIGHT_BIAS, Standing

UNBENT_ERRORS = 0.15, 0.3, 0.45, 0.7, 1.0, 1.5  # in the host's log-odds: the leader, or a stranger
LEAST_SHARPNESS = 0.35  # a flatter fit makes no use of the file, and so describes a stranger
POOL_SIZES = 7, 14, 28, 56, 112
LATTICE_DOUBT = 4.0  # a true pool can lose this much by the shape of its prior alone
# Logarithms of Bayes factors. The draws go on while an excuse is suspected and not yet upheld.
SUSPECTED, SUSPECTED_DESPITE_A_FIT, UPHELD = 1.0, 3.0, 12.0


@dataclass(frozen=True, slots=True)
class Excuse:
    cause: str
    files: tuple[int, ...]
    log_odds: float  # the logarithm of its Bayes factor

    @property
    def is_upheld(self) -> bool:
        """An unlisted file can fit as a cache does, so only the check for a pool upholds that."""
        return self.log_odds >= UPHELD and self.cause != bends.CACHE


def best_excuse(
    readings: Sequence[Replies], standing: Standing, survivors: Collection[int]
) -> Excuse | None:
    """The likeliest excuse for a file that is ruled out, if it fits better than all else."""
    leader, sample = standing.leader, standing.samples[standing.leader]
    if len(survivors) == len(readings) or not len(sample.cells.probes):
        return None
    otherwise, bias = max(
        (sample.fit(leader, error, bias).log_likelihood, bias)
        for error, bias in product(UNBENT_ERRORS, (SLIGHT_BIAS, ANY_BIAS))
    )
    excuses = []
    for bend, log_prior in _bends(readings, sample, leader):
        noise = USUAL_SHARPNESS * standing.noises[bend.files[0]]
        fit = sample.fit_to(bend.logits, bend.errors + noise**2 * np.eye(len(bend.logits)), bias)
        if fit.sharpness < LEAST_SHARPNESS or set(bend.files) <= set(survivors):
            otherwise = max(otherwise, fit.log_likelihood + log_prior)
        else:
            excuses.append((fit.log_likelihood + log_prior, bend.cause, bend.files))
    likeliest, cause, files = max(excuses, default=(-np.inf, "", ()))
    least = SUSPECTED_DESPITE_A_FIT if standing.fits and leader in survivors else SUSPECTED
    return Excuse(cause, files, odds) if (odds := likeliest - otherwise) > least else None


def _bends(
    readings: Sequence[Replies], sample: Sample, leader: int
) -> Iterator[tuple[Bend, float]]:
    """Each with what the counts say of it beyond the fit, as the logarithm of a Bayes factor."""
    for file, replies in enumerate(readings):
        yield from ((bend, 0) for bend in bends.samplers(sample, file, replies))
    for pair in combinations(range(len(readings)), 2):
        yield bends.mixture(sample, pair), 0
    lattice = pools.log_pool_odds(readings[leader])
    for size in POOL_SIZES:
        odds = float(lattice[np.abs(np.log2(pools.SIZES / size)) <= 0.5].max())
        bend = bends.pool(sample, leader, readings[leader], size)
        yield bend, max(odds, min(odds + LATTICE_DOUBT, 0))
