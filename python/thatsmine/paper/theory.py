"""What the paper's formulas say of a suspect whose probabilities are known, or guessed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from thatsmine.paper.statistic import (
    Contrast,
    Experiment,
    Floats,
    Pair,
    Statistic,
    Undefined,
    linearize,
    quoted,
    watched_by,
)

Law = Mapping[str, Mapping[str, float]]
"""The probability of each string, by context."""


def c(contrasts: Sequence[Contrast], law: Law) -> Floats:
    """The limits of the g's (Theorem 1)."""
    terms = (_terms(contrast, law).values() for contrast in contrasts)
    return np.array([sum(weight * np.log(p) for weight, p in term) for term in terms])


def covariance(contrasts: Sequence[Contrast], law: Law) -> Floats:
    """N times the covariance of the g's. The diagonal is Theorem 9.

    Two g's of one experiment covary by ±1/p for each string that they share, and by nothing else.
    """
    terms = [_terms(contrast, law) for contrast in contrasts]
    matrix = np.zeros((len(terms), len(terms)))
    for i, j in np.ndindex(matrix.shape):
        if contrasts[i].experiment == contrasts[j].experiment:
            shared = ((w, terms[j][s][0], p) for s, (w, p) in terms[i].items() if s in terms[j])
            matrix[i, j] = sum(weight * other / p for weight, other, p in shared)
    return matrix


def q(statistic: Statistic, law: Law) -> dict[Experiment, float]:
    """What each experiment adds to the variance of φ, times its number of draws."""
    contrasts = statistic.contrasts
    gradient = linearize(statistic.phi, c(contrasts, law))[1]
    parts = gradient * (covariance(contrasts, law) @ gradient)
    return {
        experiment: max(float(parts[[x.experiment == experiment for x in contrasts]].sum()), 0.0)
        for experiment in watched_by(contrasts)
    }


def variance(statistic: Statistic, law: Law, sizes: Mapping[Experiment, float]) -> float:
    """Theorems 12 and 17. For `est` and `est2`, these are Corollaries 6 and 8."""
    return sum(part / sizes[experiment] for experiment, part in q(statistic, law).items())


def copy_est_variance(spread: Any, temperature: float, g_variances: Sequence[Any]) -> Any:
    """Corollary 7, from Δz₁ − Δz₂ and the variances of g₁ and g₂. It takes arrays too."""
    return temperature**4 / spread**2 * (g_variances[0] + g_variances[1])


def copy_est2_variance(
    pair: Pair, temperature: float, bias: float, g_variances: Sequence[float]
) -> float:
    """Corollary 9, from Δb and the variances of g₁ and g₂."""
    levers = np.square(np.add(pair.gaps[::-1], bias))
    return float((temperature / pair.spread()) ** 2 * (levers @ g_variances))


def _terms(contrast: Contrast, law: Law) -> dict[str, tuple[int, float]]:
    """For each string, how often its logarithm enters c, with its sign, and its probability."""
    terms = {}
    for string in contrast.strings:
        if not (p := law[contrast.context].get(string, 0.0)) > 0:
            context = quoted(contrast.context)
            raise Undefined(f"a zero probability: {quoted(string)} cannot follow {context}")
        terms[string] = contrast.a.count(string) - contrast.b.count(string), p
    return terms
