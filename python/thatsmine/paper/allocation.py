"""How to share draws between experiments, and which candidate estimator to spend them on."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thatsmine.paper import theory
from thatsmine.paper.statistic import Experiment, Statistic, Undefined
from thatsmine.paper.theory import Law

# Theorem 15 gives nothing to an experiment whose gradient is zero, yet φ needs its g.
EVEN_PART = 0.1


class Plan(NamedTuple):
    """A statistic, the share of the draws for each experiment, and N times φ's variance."""

    statistic: Statistic
    shares: dict[Experiment, float]
    unit_variance: float


def optimal_shares(q: Mapping[Experiment, float]) -> dict[Experiment, float]:
    """Theorem 15: draws in proportion to √q."""
    if not (total := math.sqrt(least_variance(q, 1))):
        raise Undefined("a flat φ: it does not change with the g's")
    return {experiment: math.sqrt(part) / total for experiment, part in q.items()}


def least_variance(q: Mapping[Experiment, float], draws: float) -> float:
    """Theorem 15: the variance of φ at the optimal shares."""
    return sum(map(math.sqrt, q.values())) ** 2 / draws


def marginal_variance(q: Mapping[Experiment, float], draws: float) -> float:
    """Corollary 5: the change in that variance from one more draw, in any experiment."""
    return -least_variance(q, draws) / draws


def plan_under(statistic: Statistic, laws: Sequence[Law]) -> Plan:
    """Heuristic proportion selection: the mean optimal shares over laws drawn from a prior.

    The variance is the median over the laws, and infinite for a law that leaves φ undefined.
    Its mean need not exist, since a prior may put c next to a pole of φ.
    """
    parts, optima, undefined = [], [], Undefined("an empty prior")
    for law in laws:
        try:
            q = theory.q(statistic, law)
            optima.append(list(optimal_shares(q).values()))
            parts.append(list(q.values()))
        except Undefined as error:
            undefined = error
    if not parts:
        raise undefined
    shares = (1 - EVEN_PART) * np.mean(optima, axis=0) + EVEN_PART / len(q)
    variances = [*(np.array(parts) @ (1 / shares)), *[math.inf] * (len(laws) - len(parts))]
    median = float(sorted(variances)[len(variances) // 2])
    return Plan(statistic, dict(zip(q, shares.tolist(), strict=True)), median)


def best_plan(candidates: Sequence[Statistic], laws: Sequence[Law]) -> Plan:
    """The final pipeline's choice: the candidate with the least variance at its own shares."""
    plans, undefined = [], Undefined("no candidate estimator")
    for candidate in candidates:
        try:
            plans.append(plan_under(candidate, laws))
        except Undefined as error:
            undefined = error
    if not plans:
        raise undefined
    return min(plans, key=lambda plan: plan.unit_variance)
