"""A guess at how the host turns logits into replies: a bias and a sampler.

Guesses choose probes and bets. A bad one costs draws, and never weakens an error bound.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import Replies
from thatsmine.evidence.truncation import STRAY, Truncation, fit_truncation, floored_softmax

COMMON_COLUMNS = 128
MOST_COLUMNS = 256
USUAL_SHARPNESS = 1.25  # 1 / T
SHARPNESS_SPREAD = 0.6
BIAS_SPREAD = 0.8  # of a Student-t prior, whose tails let a ban be learned quickly


@dataclass(frozen=True, slots=True)
class Decoding:
    columns: Ints
    bias: Floats
    sampler: Truncation
    coverage: Floats  # for each probe, the share of the host's replies that fall in `columns`

    def predict(self, logits: Floats, probes: Ints | slice = slice(None)) -> Floats:
        """The host's probabilities, given the logits of `probes` cut to `columns`."""
        return self.coverage[probes] * self.sampler.predict(logits + self.bias)


def fit_decoding(replies: Replies) -> Decoding:
    """The decoding of the table's logits that best explains the replies."""
    probes, columns, counts = _dense_counts(replies)
    logits = replies.table.owner[np.ix_(probes, columns)]
    sharpness, bias = _untruncated_fit(logits, counts)
    coverage = _coverage(replies, columns, sharpness, float(counts.sum()))

    # Most hosts have no bias, so a fitted one must earn back what its freedom gained.
    bias_cost = float(np.log1p(counts.sum(axis=0) / 2).sum() + (bias @ bias) / 2) / 2
    shares = floored_softmax(sharpness * (logits + bias))[0]
    fit = float(np.vdot(counts, np.log(shares + STRAY))) - bias_cost
    best = Decoding(columns, bias, Truncation(sharpness), coverage)
    for shift, cost in ((bias, bias_cost), (0 * bias, 0)):
        truncation, likelihood = fit_truncation(logits + shift, counts)
        if likelihood - cost > fit:
            fit = likelihood - cost
            best = Decoding(columns, shift, truncation, coverage)
    return best


def _coverage(replies: Replies, columns: Ints, sharpness: float, inside: float) -> Floats:
    """A hot host scatters replies over the whole vocabulary, and more so on some probes."""
    owner = replies.table.owner
    share = (inside + 4) / (replies.total + 4)
    if share > 0.9:
        return np.full((len(owner), 1), share, np.float32)
    weights = floored_softmax(sharpness * owner)[0]
    kept = weights[:, columns].sum(axis=1, keepdims=True)
    asked = replies.draws_of(np.arange(len(owner)))
    options = kept / (kept + (1.001 - kept) * np.geomspace(0.1, 1000, 40, dtype=np.float32))
    coverage: Floats = options[:, [np.abs(asked @ options - inside).argmin()]]
    return coverage


def _dense_counts(replies: Replies) -> tuple[Ints, Ints, Floats]:
    """Counts for the probes asked, over the common tokens and those that the host gave most."""
    cells = replies.cells()
    cells = cells.where(cells.columns != UNSCORED)
    seen = np.bincount(cells.columns, cells.counts, len(replies.table.shown))
    common = np.arange(len(seen)) < COMMON_COLUMNS
    ranked = np.argsort(-(seen + 1e9 * common), kind="stable")
    columns = np.sort(ranked[: min(np.count_nonzero(common | (seen > 0)), MOST_COLUMNS)])
    cells = cells.where(np.isin(cells.columns, columns))
    probes, rows = np.unique(cells.probes, return_inverse=True)
    counts = np.zeros((len(probes), len(columns)), np.float32)
    np.add.at(counts, (rows, np.searchsorted(columns, cells.columns)), cells.counts)
    return probes, columns, counts


def _untruncated_fit(logits: Floats, counts: Floats) -> tuple[float, Floats]:
    """The most probable sharpness and bias of a host that cuts nothing off."""
    totals = counts.sum(axis=1, keepdims=True)
    # Scaled by their rough standard errors, the parameters converge in a few steps.
    scale = 1 / np.sqrt(np.append(totals.sum() / 2, counts.sum(axis=0)) + 3)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        point = scaled * scale
        sharpness, bias = float(point[0]), point[1:]
        shares, log_shares = floored_softmax(sharpness * logits + bias.astype(np.float32))
        excess = totals * shares - counts
        stray = (sharpness - USUAL_SHARPNESS) / SHARPNESS_SPREAD
        spread = 3 * BIAS_SPREAD**2 + bias**2
        value = stray**2 / 2 + 2 * np.log(spread).sum() - float(np.vdot(counts, log_shares))
        slope = float(np.vdot(logits, excess)) + stray / SHARPNESS_SPREAD
        return value, np.append(slope, excess.sum(0) + 4 * bias / spread) * scale

    start = np.append(USUAL_SHARPNESS, np.zeros(counts.shape[1]))
    found = minimize(loss, start / scale, jac=True, method="L-BFGS-B", options={"maxiter": 15})
    point = (found.x * scale).astype(np.float32)
    sharpness = max(float(point[0]), 0.05)
    return sharpness, point[1:] / sharpness
