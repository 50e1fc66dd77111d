"""Finding the contrast of log-counts that the host most exceeds and a file cannot make positive.

Noise fills a round cone about the file's logits. Every table tried here lies in its polar cone by
construction, so a solver that stops early gives a weaker bet, never an invalid one.
"""

import numpy as np
from scipy.optimize import minimize

from thatsmine.arrays import Floats
from thatsmine.offsets import Offsets

BOLDEST = 0.6  # beyond this share of a cell's expected count, an exponent is discouraged
TIMIDITY = 6.0


def best_exponents(
    expected: Floats, owner: Floats, offsets: Offsets, tolerance: float
) -> tuple[Floats, float]:
    """The exponents r for these expected counts, and the log-evidence that they promise.

    `owner` is the owner's logits as `offsets` leaves them; it must be longer than `tolerance`.
    """
    length = float(np.linalg.norm(owner))
    axis, slant = owner / length, tolerance / np.sqrt(length**2 - tolerance**2)
    across = np.eye(len(axis)) - offsets.basis @ offsets.basis.T - np.outer(axis, axis)
    unit = offsets.roots * np.sqrt(expected.sum())
    log_expected = np.log(expected)

    def exponents_at(point: Floats) -> tuple[Floats, Floats]:
        sideways = across @ point[1:]
        size = max(float(np.linalg.norm(sideways)), 1e-12)
        return unit * (sideways - (slant * size + point[0]) * axis), sideways / size

    def loss(point: Floats) -> tuple[float, Floats]:
        exponents, direction = exponents_at(point)
        excess = np.maximum(exponents - BOLDEST * expected, 0)
        log_left = np.log(expected - exponents + excess)
        terms = (expected - exponents) * log_left - expected * log_expected
        terms += exponents - excess + TIMIDITY * excess**2 / (2 * expected)
        slope = unit * (TIMIDITY * excess / expected - log_left)
        deeper = -slope @ axis
        return terms.sum(), np.append(deeper, across @ (slope + slant * deeper * direction))

    start = np.append(0, 0.1 * across @ (unit * log_expected))
    bounds = [(0, None)] + [(None, None)] * len(axis)
    options = {"maxiter": 30, "ftol": 1e-3}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return exponents_at(np.append(max(found.x[0], 0), found.x[1:]))[0], -float(found.fun)
