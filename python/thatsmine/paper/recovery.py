"""The host's temperature and biases, if it serves an exact copy.

Each is a ratio of two sums of g's, so its interval is Fieller's. That one keeps its coverage
where estimate ± z standard errors does not, and has no ends if the denominator could be zero.
"""

import math
from collections.abc import Sequence

import numpy as np

from thatsmine.paper.result import Estimate
from thatsmine.paper.sample import Sample
from thatsmine.paper.statistic import Contrast, Floats, Pair, Undefined

ROUND_STEP = 0.1


def temperature(pairs: Sequence[Pair], sample: Sample, z: float) -> Estimate:
    """`est`, to within `z` standard errors. Several pairs are pooled by their precision."""
    contrasts, slope = _slope(pairs, sample)
    g, covariance = sample.g(contrasts), sample.covariance(contrasts)
    variances = np.diag([0, slope @ covariance @ slope])
    return _fieller(1, float(slope @ g), variances, z)


def bias(
    pairs: Sequence[Pair], contrast: Contrast, gap: float, sample: Sample, z: float
) -> Estimate:
    """Δb = T·g − Δz for any contrast. For a contrast of a single pair, this is `est2`."""
    contrasts, slope = _slope(pairs, sample)
    contrasts.append(contrast)
    weights = np.array([[*(-gap * slope), 1], [*slope, 0]])
    numerator, denominator = weights @ sample.g(contrasts)
    return _fieller(numerator, denominator, weights @ sample.covariance(contrasts) @ weights.T, z)


def round_value_hint(temperature: Estimate) -> str | None:
    """People set round temperatures, and another model has no reason to give one."""
    nearest = round(temperature.estimate / ROUND_STEP) * ROUND_STEP
    chance = (temperature.high - temperature.low) / ROUND_STEP
    if chance >= 1 or not 0 < temperature.low <= nearest <= temperature.high:
        return None
    return (
        f"The temperature fits the round value {nearest:.1f}, which hints at a copy; "
        f"an arbitrary one would fit some multiple of {ROUND_STEP} {chance:.0%} of the time."
    )


def _slope(pairs: Sequence[Pair], sample: Sample) -> tuple[list[Contrast], Floats]:
    """The pairs' contrasts, and the weights by which their g's add up to 1/T."""
    contrasts = [contrast for pair in pairs for contrast in pair.contrasts]
    each = np.kron(np.diag([1 / pair.spread() for pair in pairs]), [1, -1])
    precisions = 1 / np.diag(each @ sample.covariance(contrasts) @ each.T)
    return contrasts, precisions @ each / precisions.sum()


def _fieller(numerator: float, denominator: float, covariance: Floats, z: float) -> Estimate:
    """The θ for which numerator − θ·denominator is within `z` standard errors of zero."""
    both = np.array([numerator, denominator])
    (top, cross), (_, bottom) = np.outer(both, both) - z**2 * covariance
    if bottom <= 0:
        raise Undefined("nearly equal g's: the counts cannot rule out an infinite temperature")
    ratio, reach = float(numerator / denominator), math.sqrt(max(cross**2 - top * bottom, 0))
    gradient = np.array([1, -ratio]) / denominator
    error = math.sqrt(gradient @ covariance @ gradient)
    return Estimate(ratio, float((cross - reach) / bottom), float((cross + reach) / bottom), error)
