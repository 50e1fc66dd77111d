"""The estimator algorithm and the hypothesis test, on a fixed sample or a growing one."""

import math
from dataclasses import dataclass

from scipy.special import ndtri

from thatsmine.draws import Suspect
from thatsmine.errors import InputError
from thatsmine.paper.allocation import Plan
from thatsmine.paper.result import Estimate, Look
from thatsmine.paper.sample import Sample
from thatsmine.paper.statistic import Floats, Phi, Statistic, Undefined, linearize, watched_by

LEAST_COUNT = 10  # the logarithm of a smaller count is too far from normal
FIRST_LOOK = 400  # the fewest draws worth a share of α


@dataclass(frozen=True, slots=True)
class Rule:
    """When to reject, and when to stop.

    Attributes:
        alpha: The chance of rejecting an exact copy, and of each interval missing, over all looks.
        exponent: The a of the paper's threshold min(N)^-a, to use in place of the calibrated one.
            It has no error rate, so the sample is then looked at once, at its full size.
        precision: Stop once φ is known to within this much either way.
    """

    alpha: float = 0.001
    exponent: float | None = None
    precision: float = 0.05

    def __post_init__(self) -> None:
        if not 1e-300 <= self.alpha < 1:
            raise InputError(f"α is {self.alpha}; give a value between 0 and 1.")
        if self.exponent is not None and not 0 < self.exponent < 0.5:
            raise InputError(f"The exponent is {self.exponent}; give a value between 0 and 0.5.")

    def schedule(self, budget: int) -> list[int]:
        """The total draws at each look. They double, and are fixed before the first."""
        totals = [budget]
        while self.exponent is None and totals[0] >= 2 * FIRST_LOOK:
            totals.insert(0, totals[0] // 2)
        return totals

    def critical_value(self, looks: int = 1) -> float:
        """The looks share α evenly, so whichever one the run stops at may be believed."""
        return -float(ndtri(self.alpha / looks / 2))


def look_at(statistic: Statistic, sample: Sample, rule: Rule, looks: int = 1) -> Look:
    """φ and its test on the sample as it stands, as one of `looks` looks."""
    contrasts = statistic.contrasts
    g, covariance = sample.g(contrasts), sample.covariance(contrasts)
    value, error = _delta_method(statistic.phi, g, covariance)
    z = rule.critical_value(looks)
    phi = Estimate(value, value - z * error, value + z * error, error)
    sizes = [sample.sizes[experiment] for experiment in watched_by(contrasts)]
    distance = None if statistic.constant is None else abs(value - statistic.constant)
    if rule.exponent is not None:
        return Look(sum(sizes), phi, distance, min(sizes) ** -rule.exponent)

    count, string, contrast = sample.rarest(contrasts)
    if count < LEAST_COUNT:
        raise Undefined(
            f"too small a count: {sample.describe(string, contrast)}, and {LEAST_COUNT} are needed"
        )
    if statistic.without_poles:
        distance, error = _delta_method(statistic.without_poles, g, covariance)
    return Look(sum(sizes), phi, None if distance is None else abs(distance) / error, z)


async def follow(
    plan: Plan, sample: Sample, suspect: Suspect, rule: Rule, schedule: list[int]
) -> list[Look]:
    """Grow the sample in the plan's shares until φ is rejected or precise, or the schedule ends.

    Looks at which φ is undefined are passed over, except the last.
    """
    looks = []
    for total in schedule:
        await sample.grow(suspect, {key: int(total * share) for key, share in plan.shares.items()})
        try:
            look = look_at(plan.statistic, sample, rule, len(schedule))
        except Undefined:
            if total == schedule[-1]:
                raise
            continue
        looks.append(look)
        if look.rejects or look.phi.high - look.phi.estimate <= rule.precision:
            break
    return looks


def _delta_method(phi: Phi, g: Floats, covariance: Floats) -> tuple[float, float]:
    value, gradient = linearize(phi, g)
    variance = gradient @ covariance @ gradient
    # Terms that cancel leave the error of the numerical gradient, which is no variance.
    if not 1e-10 * (gradient**2 @ covariance.diagonal()) < variance < math.inf:
        raise Undefined("a flat φ: it does not change with the counts")
    return value, math.sqrt(variance)
