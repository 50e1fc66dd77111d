"""A guess at how the host turns logits into replies: a blend of files, a bias and a sampler.

Guesses choose probes and bets. A bad one costs draws, and never weakens an error bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import Replies
from thatsmine.evidence.truncation import STRAY, Truncation, fit_truncation, floored_softmax
from thatsmine.probes.table import ProbeTable

COMMON_COLUMNS = 128
MOST_COLUMNS = 256
USUAL_SHARPNESS = 1.25  # 1 / T
BLEND_PRIOR = 0.15
WEIGHT_SPREAD = 0.6
BIAS_SPREAD = 0.8  # of a Student-t prior, whose tails let a ban be learned quickly


@dataclass(frozen=True, slots=True)
class Decoding:
    columns: Ints
    blend: Floats  # the weight of each other file, beside the owner's
    bias: Floats
    sampler: Truncation
    coverage: Floats  # for each probe, the share of the host's replies that fall in `columns`

    def blended(self, owner: Floats, others: Sequence[Floats]) -> Floats:
        weighted = zip(self.blend.tolist(), others, strict=True)
        return sum((weight * (other - owner) for weight, other in weighted if weight), owner)

    def predict(self, logits: Floats, probes: Ints | slice = slice(None)) -> Floats:
        """The host's probabilities, given the logits of `probes` cut to `columns`."""
        return self.coverage[probes] * self.sampler.predict(logits + self.bias)


def forms_of_owner(table: ProbeTable, *, with_variants: bool) -> dict[str, Floats]:
    """What a copy's logits are blended from, by name: reference copies, and other renderings."""
    return table.copies | (table.variants if with_variants else {})


def fit_decoding(replies: Replies, others: Sequence[Floats], most: float = 1) -> Decoding:
    """The decoding that best explains the replies, blending the owner's logits with `others`.

    Their weights add up to at most `most`: a copy behind a system prompt departs in two ways.
    """
    probes, columns, counts = _dense_counts(replies)
    cut = np.ix_(probes, columns)
    owner = replies.table.owner[cut]
    features = np.stack([owner, *(other[cut] - owner for other in others)])
    sharpness, blend, bias = _untruncated_fit(features, counts)
    blend = blend / max(float(blend.sum()) / most, 1)
    coverage = _coverage(replies, columns, sharpness, float(counts.sum()))

    blended = owner + np.tensordot(blend, features[1:], 1)
    nearest = np.eye(len(features), dtype=np.float32)[np.argmax([1 - blend.sum(), *blend])][1:]
    # Most hosts have no bias, so a fitted one must earn back what its freedom gained.
    bias_cost = float(np.log1p(counts.sum(axis=0) / 2).sum() + (bias @ bias) / 2) / 2
    shares = floored_softmax(sharpness * (blended + bias))[0]
    fit = float(np.vdot(counts, np.log(shares + STRAY))) - bias_cost
    best = Decoding(columns, blend, bias, Truncation(sharpness), coverage)
    for weights, shift, cost in ((blend, bias, bias_cost), (blend, 0, 0), (nearest, 0, 1)):
        logits = owner + np.tensordot(weights, features[1:], 1) + shift
        truncation, likelihood = fit_truncation(logits, counts)
        if likelihood - cost > fit:
            fit = likelihood - cost
            best = Decoding(columns, weights, 0 * bias + shift, truncation, coverage)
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


def _untruncated_fit(features: Floats, counts: Floats) -> tuple[float, Floats, Floats]:
    """The most probable sharpness, blend and bias of a host that cuts nothing off."""
    size = len(features)
    flat = features.reshape(size, counts.size)
    totals = counts.sum(axis=1, keepdims=True)
    prior = np.array([USUAL_SHARPNESS, *[BLEND_PRIOR] * (size - 1)])
    # Scaled by their rough standard errors, the parameters converge in a few steps.
    scale = np.concatenate([np.full(size, totals.sum() / 2), counts.sum(axis=0)])
    scale = 1 / np.sqrt(scale + 3)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        point = scaled * scale
        weights, bias = point[:size], point[size:]
        scores = (weights.astype(np.float32) @ flat).reshape(counts.shape) + bias.astype(np.float32)
        shares, log_shares = floored_softmax(scores)
        excess = totals * shares - counts
        stray, spread = (weights - prior) / WEIGHT_SPREAD, 3 * BIAS_SPREAD**2 + bias**2
        value = stray @ stray / 2 + 2 * np.log(spread).sum() - float(np.vdot(counts, log_shares))
        slopes = flat @ excess.ravel() + stray / WEIGHT_SPREAD, excess.sum(0) + 4 * bias / spread
        return value, np.concatenate(slopes) * scale

    start = np.concatenate([prior, np.zeros(counts.shape[1])])
    found = minimize(loss, start / scale, jac=True, method="L-BFGS-B", options={"maxiter": 15})
    point = (found.x * scale).astype(np.float32)
    sharpness = max(float(point[0]), 0.05)
    return sharpness, np.maximum(point[1:size] / sharpness, 0), point[size:] / sharpness
