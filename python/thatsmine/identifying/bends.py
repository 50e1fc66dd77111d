"""How hosts outside the law bend a file's log-odds: a shift, and errors of a certain shape."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammaln, logit, logsumexp, softmax

from thatsmine.arrays import Floats
from thatsmine.evidence.decoding import USUAL_SHARPNESS
from thatsmine.evidence.replies import Replies
from thatsmine.identifying.fitting import Sample

CACHE = "a cache of replies"
XTC_THRESHOLDS = 0.05, 0.1, 0.2
XTC_SPREAD = 0.5  # of the drop of the tokens that it removes, over hosts and over prompts
ADAPTIVE_TARGETS = 0.1, 0.2, 0.3, 0.4, 0.55
ADAPTIVE_WIDTH, ADAPTIVE_SHARPNESS = 0.3, 10.0  # llama.cpp's constants
DYNAMIC_SPREAD = 0.3  # of 1 / T between prompts, under a dynamic temperature
BLEND_SPREAD = 0.28  # of one back end's share about a half
CURVATURE = 0.17  # of the gap between two files, the part of a mixture that no blend gives
DEVIATIONS = np.linspace(-3, 3, 11)[:, None]
USUAL_CUT = 3.0  # in nats below the top token, as at llama-server's default min-p


@dataclass(frozen=True, slots=True)
class Bend:
    cause: str
    files: tuple[int, ...]
    logits: Floats  # of the sample's cells
    errors: Floats  # their covariance, beside the arithmetic noise


def samplers(sample: Sample, file: int, replies: Replies) -> Iterator[Bend]:
    """llama.cpp's samplers that reweigh tokens. `replies` are as read for that file."""
    logits, same, noise = sample.logits[file], sample.same_probe, replies.table.rounding.error
    shares = _truncated_shares(sample, logits, replies.table.owner[sample.cells.probes])
    for threshold in XTC_THRESHOLDS:
        # Of the tokens above the threshold, all but the least likely are at times removed.
        above = expit(np.log(shares / threshold) / noise)
        lesser = same & (shares < shares[:, None])
        removed = above * (1 - np.prod(1 - above * lesser, axis=1))
        errors = XTC_SPREAD**2 * np.outer(removed, removed) * (1 + same)
        yield Bend("XTC", (file,), logits - removed, errors + np.diag(2 * removed * (1 - removed)))
    possible = expit(logit(shares) + noise * DEVIATIONS)
    for target in ADAPTIVE_TARGETS:
        # A token's score falls as its probability strays from the target.
        distances = np.abs(possible - target) / ADAPTIVE_WIDTH
        scores = -ADAPTIVE_SHARPNESS * distances**2 / (1 + distances)
        weights = softmax(scores - DEVIATIONS**2 / 2, axis=0)  # given that the token was seen
        mean, variance = _moments(scores, weights)
        yield Bend("adaptive-p sampling", (file,), mean, np.diag(variance))
    spread = DYNAMIC_SPREAD * (logits - same @ logits / same.sum(axis=1))
    yield Bend("a dynamic temperature", (file,), logits, same * np.outer(spread, spread))


def mixture(sample: Sample, pair: tuple[int, int]) -> Bend:
    one, other = (sample.logits[file] for file in pair)
    gap = one - other
    gap -= sample.same_probe @ gap / sample.same_probe.sum(axis=1)
    errors = BLEND_SPREAD**2 * np.outer(gap, gap) + np.diag((CURVATURE * gap) ** 2)
    return Bend("a mixture of back ends", pair, (one + other) / 2, errors)


def pool(sample: Sample, file: int, replies: Replies, size: int) -> Bend:
    """A cache of `size` replies to each prompt repeats their sampling errors for ever."""
    logits, same, cells = sample.logits[file], sample.same_probe, sample.cells
    odds = np.exp(USUAL_SHARPNESS * logits)
    covered = same @ cells.counts / replies.draws_of(cells.probes)
    log_expected = np.log(size * covered * odds / (same @ odds))
    stored = np.arange(1, size + 1)[:, None]  # a token that was seen is stored at least once
    weights = softmax(stored * log_expected - gammaln(stored + 1), axis=0)
    gain, variance = _moments(np.log(stored) - log_expected, weights)
    return Bend(CACHE, (file,), logits + gain / USUAL_SHARPNESS, np.diag(variance))


def _moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = (weights * values).sum(axis=0)
    return mean, (weights * (values - mean) ** 2).sum(axis=0)


def _truncated_shares(sample: Sample, logits: Floats, rows: Floats) -> Floats:
    """Each cell's probability after a truncation that keeps every token that its probe gave."""
    least = np.where(sample.same_probe, logits, np.inf).min(axis=1)
    kept = rows >= np.minimum(least, rows.max(axis=1) - USUAL_CUT)[:, None]
    shares: Floats = np.exp(logits - logsumexp(rows, axis=1, b=kept))
    return np.minimum(shares, 0.999)
