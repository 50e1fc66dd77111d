"""Truncation rules. Each takes finite logits and returns the positions of those it keeps."""

import math

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float64]
Positions = NDArray[np.intp]

MIROSTAT_FIT_TOKENS = 100  # llama-server's choice


def softmax(logits: Logits) -> Logits:
    weights: Logits = np.exp(logits - logits.max())
    weights /= weights.sum()
    return weights


def top_k(logits: Logits, k: int) -> Positions:
    dropped = max(len(logits) - k, 0)
    return logits.argpartition(dropped)[dropped:]


def top_p(logits: Logits, mass: float) -> Positions:
    """The fewest likeliest tokens that hold `mass`."""
    held = np.sort(softmax(logits))[::-1].cumsum()
    return top_k(logits, int(held.searchsorted(mass)) + 1)


def typical(logits: Logits, mass: float) -> Positions:
    """The fewest tokens, by how near their surprise is to the entropy, that exceed `mass`."""
    probabilities = softmax(logits)
    # Surprise minus entropy is the mean logit minus the token's own.
    nearest = np.abs(logits - probabilities @ logits).argsort()
    return nearest[: probabilities[nearest].cumsum().searchsorted(mass, side="right") + 1]


def tail_free(logits: Logits, mass: float) -> Positions:
    """The tokens before the sorted probabilities have used up `mass` of their curvature.

    This is the rule as llama.cpp had it, until it dropped the sampler in 2024.
    """
    curvature = np.abs(np.diff(np.sort(softmax(logits))[::-1], n=2)).cumsum()
    if len(curvature) == 0 or curvature[-1] == 0:
        return np.arange(len(logits))
    return top_k(logits, max(int(curvature.searchsorted(mass * curvature[-1], side="right")), 1))


def min_p(logits: Logits, share: float) -> Positions:
    floor = float(logits.max()) + math.log(share)
    return (logits >= floor).nonzero()[0]


def top_a(logits: Logits, scale: float) -> Positions:
    probabilities = softmax(logits)
    return _at_least(probabilities, scale * probabilities.max() ** 2)


def top_power(logits: Logits, power: float) -> Positions:
    probabilities = softmax(logits)
    return _at_least(probabilities, probabilities.max() ** power)


def eta(logits: Logits, cutoff: float) -> Positions:
    """A floor of `cutoff` on the probability, lowered where the entropy is high."""
    probabilities = softmax(logits)
    entropy = logits.max() - math.log(probabilities.max()) - probabilities @ logits
    return _at_least(probabilities, min(cutoff, math.sqrt(cutoff) * math.exp(-entropy)))


def mirostat_1(logits: Logits, max_surprise: float, vocabulary_size: int) -> Positions:
    """Top-k, with k chosen from `max_surprise` (bits) and a Zipf law fitted to the top tokens."""
    gaps = np.diff(np.sort(logits[top_k(logits, MIROSTAT_FIT_TOKENS)]))[::-1]
    if not gaps.any():
        return np.arange(len(logits))
    steps = np.diff(np.log(np.arange(1, len(gaps) + 2)))
    exponent = float(steps @ gaps / (steps @ steps))
    excess, log_size = exponent - 1, math.log(vocabulary_size)
    scale = excess / -math.expm1(-excess * log_size) if excess else 1 / log_size
    log_k = (math.log(scale) + max_surprise * math.log(2)) / exponent
    return top_k(logits, max(int(math.exp(min(log_k, log_size + 1))), 1))


def mirostat_2(logits: Logits, max_surprise: float) -> Positions:
    """The tokens whose surprise is at most `max_surprise` bits."""
    return _at_least(softmax(logits), 2**-max_surprise)


def _at_least(probabilities: Logits, floor: float) -> Positions:
    """The tokens that reach `floor`, or else the likeliest."""
    return (probabilities >= min(floor, probabilities.max())).nonzero()[0]
