"""Whether replies look served at random from a pool of stored ones, as some gateways' caches do.

With k stored replies to a prompt, every token's share is a multiple of 1/k. That shows in the
counts alone, whatever the model.
"""

from functools import cache

import numpy as np
from scipy.special import softmax, xlog1py, xlogy

from thatsmine.arrays import Floats
from thatsmine.evidence.replies import NO_TEXT, Replies

SIZES = np.arange(3, 161)
PROBES = 16  # the most drawn. The others would test only the shape of the priors.
STEPS = 600  # of the root of a share, whose sampling error is much the same at any share
SHARES = (np.arange(1, STEPS + 1) / STEPS) ** 2
FLOORS = np.geomspace(1e-4, 0.3, 40)  # the least share that a host's truncation may leave
TAPERS = np.linspace(0, 3, 13)  # tokens of share p are as many as p to minus such a power
UNEXPLAINED = 1e-8  # so that no single count rules a hypothesis out
CONVINCING = 5.0


def is_pooled(replies: Replies) -> bool:
    return bool(log_pool_odds(replies).max() > CONVINCING)


def log_pool_odds(replies: Replies) -> Floats:
    """For each of `SIZES`, the log-likelihood of such a pool less that of fresh draws."""
    cells = replies.cells()
    cells = cells.where(np.isin(cells.probes, replies.most_drawn(PROBES)))
    cells = cells.where(cells.symbols != NO_TEXT)
    pairs = np.stack([cells.counts, replies.draws_of(cells.probes)])
    (counts, draws), repeats = np.unique(pairs, axis=1, return_counts=True)
    shares = SHARES[:, None]
    # A binomial likelihood, up to a factor for each cell, given that the cell was seen at all.
    given = softmax(xlogy(counts, shares) + xlog1py(draws - counts, -shares), axis=0)
    seen = 1 - (1 - shares) ** draws
    pooled, fresh = (
        (np.log(priors @ given / (priors @ seen) + UNEXPLAINED) @ repeats).reshape(len(TAPERS), -1)
        for priors in _priors()
    )
    odds: Floats = pooled.max(axis=0) - fresh.max()
    return odds


@cache
def _priors() -> tuple[Floats, Floats]:
    """Weights on `SHARES`: for each taper and pool size, and for each taper and floor."""
    multiples = (np.rint(STEPS * np.sqrt(np.arange(1, k + 1) / k)).astype(int) - 1 for k in SIZES)
    pooled = np.array([np.bincount(places, minlength=STEPS) for places in multiples])
    fresh = np.sqrt(SHARES) * (FLOORS[:, None] <= SHARES)
    tapered = SHARES ** -TAPERS[:, None, None]
    return (tapered * pooled).reshape(-1, STEPS), (tapered * fresh).reshape(-1, STEPS)
