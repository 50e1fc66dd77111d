"""Finding the contrast of log-counts that the host most exceeds and that no copy makes positive.

Copies fill a round cone about the owner's logits. Every table tried here lies in its polar cone by
construction, so a solver that stops early gives a weaker bet, never an invalid one.
"""

import numpy as np
from scipy.optimize import minimize

from thatsmine.arrays import Floats
from thatsmine.evidence.refutation import EXTENSION, ContrastTerms
from thatsmine.evidence.replies import Cells, Replies
from thatsmine.evidence.tolerance import room_for_selection, tolerance_on, weighted_offsets
from thatsmine.offsets import Offsets, on_cycles
from thatsmine.probes.table import ProbeTable

FEWEST_CONTRASTS = 6
LEAST_PROMISE = 1.0  # of log-evidence, for a bet to be worth its draws
RISK_OF_NONE = 0.03  # that a cell stays empty, above which no bet may need it
ATTEMPTS = 5
BOLDEST = 0.6  # beyond this share of a cell's expected count, an exponent is discouraged
TIMIDITY = 6.0


def choose_contrast(replies: Replies, cells: Cells, window: float) -> ContrastTerms | None:
    """The best bet on about `window` new draws of each probe in `cells`, if any is good."""
    if not len(cells.probes):
        return None
    offsets = weighted_offsets(replies, cells)
    if offsets.freedom < FEWEST_CONTRASTS:
        return None
    allowed = tolerance_on(replies.table, cells, offsets, room_for_selection(replies))
    compared, used, weights = cells, np.arange(len(cells.probes)), offsets.roots**2
    growth = window / replies.draws_of(cells.probes)
    expected = _denoised(replies.table, cells) * growth
    # A bet on a cell being common is lost whole if that cell stays empty.
    risky = (1 + (1 + EXTENSION) * growth) ** -cells.counts > RISK_OF_NONE
    for attempt in range(ATTEMPTS):
        owner = offsets.removed_from(replies.table.owner[cells.probes, cells.columns])
        if np.linalg.norm(owner) <= allowed * 1.001:  # a copy's errors could drown these logits
            return None
        exponents, promise = best_exponents(expected, owner, offsets, allowed)
        if promise < LEAST_PROMISE:
            return None
        # The last attempt is made without any risky cell, whichever way its bet would lean.
        unsafe = risky & ((exponents > 0) | (attempt == ATTEMPTS - 2))
        if not unsafe.any():
            break
        kept = np.flatnonzero(~unsafe)
        kept = kept[on_cycles(cells.probes[kept], cells.columns[kept])]
        if not len(kept):
            return None
        cells, used = cells.where(kept), used[kept]
        weights, expected, risky = weights[kept], expected[kept], risky[kept]
        offsets = Offsets(cells.probes, cells.columns, weights)
    every = np.bincount(used, exponents, len(compared.probes))
    return ContrastTerms(compared.probes.tolist(), compared.symbols.tolist(), every.tolist())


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


def _denoised(table: ProbeTable, cells: Cells) -> Floats:
    """The counts, pulled toward what the known logits explain as far as their noise warrants."""
    logs, noise = np.log(cells.counts), 1 / cells.counts
    guides = [z[cells.probes, cells.columns] for z in (table.owner, table.plain)]
    guides += [z[cells.probes, cells.columns] for z in table.rivals.values()]
    unexplained = 0.6
    for _ in range(2):
        trust = unexplained / (unexplained + noise)
        offsets = Offsets(cells.probes, cells.columns, trust)
        design = np.stack([offsets.removed_from(guide) for guide in guides], axis=1)
        left = offsets.removed_from(logs)
        left = left - design @ np.linalg.lstsq(design, left)[0]
        unexplained = float(np.clip(left @ left / max(offsets.freedom - len(guides), 1), 0.05, 2))
    denoised: Floats = np.exp(logs - (1 - trust) * left / offsets.roots)
    return denoised
