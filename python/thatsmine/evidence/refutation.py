"""The evidence for `different`: bets on contrasts of log-counts that no copy makes positive.

A copy's law is ln p = β(z + e) + bias + offset on the tokens that survive truncation, with β ≥ 0
and a weighted RMS of e of at most τ. If the table r has zero row and column sums and
⟨r, z⟩ + τ·√Σ(r²/w) ≤ 0, then Π p^r ≤ 1 for every copy. Draws timed by a Poisson clock give an
unbiased estimate of that product, which is therefore an e-value. docs/method.md has the steps.
"""

import random
from collections import Counter
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.special import gammainc, gammaln, pdtr

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.contrast import best_exponents
from thatsmine.evidence.replies import Cells, Draws, Replies
from thatsmine.evidence.tolerance import room_for_selection, tolerance_on
from thatsmine.offsets import Offsets, on_cycles
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import Step, UnsoundStep

FEWEST_CONTRASTS = 6
LEAST_PROMISE = 1.0
EXTENSION = 1.0  # how many more windows to wait for a cell that came up short
RISK_OF_NONE = 0.03
ATTEMPTS = 5
SLACK = 1e-4  # for rounding, which differs between machines
FLUKE = 1e-12  # fair counts are taken to be never as unlikely as this
BOLDNESS = np.array([1.0, 0.5])
SHARES = np.array([0.45, 0.35, 0.2])  # of the capital: one for each boldness, then the unstaked


class ContrastTerms(msgspec.Struct, frozen=True):
    """A bet as a record holds it: each cell that its distance is taken over, and its exponent."""

    probes: list[int]
    symbols: list[int]
    exponents: list[float]


@dataclass(frozen=True, slots=True)
class Contrast:
    """A bet fixed before its draws. Each of its cells has been seen, so no mask hides it."""

    cells: Cells
    exponents: Floats  # r
    window: float  # each probe is drawn a Poisson number of times, with this mean

    def probes_to_extend(self, draws: Draws) -> Ints:
        """The probes with a cell too empty to pay out, whose clock should run on."""
        short = draws.counts_in(self.cells) < _arrivals_needed(self.exponents)
        return np.unique(self.cells.probes[short])

    def log_payoff(self, draws: Draws, extension: Draws, seed: int) -> float:
        """`seed` sets the clock's gaps in the extension, through a generator that never changes."""
        counts = draws.counts_in(self.cells)
        clock = random.Random(seed)
        gaps = -np.log1p([-clock.random() for _ in extension.probes])
        payoffs = []
        for exponents in BOLDNESS[:, None] * self.exponents:
            needed = _arrivals_needed(exponents)
            terms = gammaln(counts + 1) - gammaln(np.maximum(counts, needed) + 1 - exponents)
            for cell in np.flatnonzero(counts < needed):
                own = extension.probes == self.cells.probes[cell]
                times = np.cumsum(gaps[own])[extension.symbols[own] == self.cells.symbols[cell]]
                wait = np.append(times, np.inf)[min(needed[cell] - counts[cell] - 1, len(times))]
                terms[cell] = gammaln(needed[cell]) - gammaln(needed[cell] - exponents[cell])
                terms[cell] -= exponents[cell] * np.log1p(wait / self.window)
            payoffs.append(terms.sum())
        return float(np.logaddexp.reduce(np.log(SHARES) + np.append(payoffs, 0)))


def _arrivals_needed(exponents: Floats) -> Ints:
    needed: Ints = np.where(exponents > 0, np.floor(exponents) + 1, 0).astype(np.intp)
    return needed


def weighted_offsets(replies: Replies, cells: Cells) -> Offsets:
    """The weights w of the distance: the root of each cell's share of its probe's draws."""
    weights = np.sqrt(cells.counts / replies.draws_of(cells.probes))
    return Offsets(cells.probes, cells.columns, weights / weights.sum())


def checked_places(terms: ContrastTerms, seen: Cells) -> Ints:
    """Where each cell of a bet is among those `seen`. It may name no other, and none twice."""
    if not len(terms.probes) == len(terms.symbols) == len(terms.exponents) > 0 < len(seen.probes):
        raise UnsoundStep("its bet has no exponent for some cell")
    named = Draws(np.array(terms.probes, np.intp), np.array(terms.symbols, np.intp))
    places = named.places_in(seen)
    if places.min() < 0 or len(np.unique(places)) < len(places):
        raise UnsoundStep("it bets on a cell that the host had not shown")
    return places


def checked_contrast(replies: Replies, terms: ContrastTerms, window: float) -> Contrast:
    """The bet that `terms` describe, if no copy within tolerance is expected to gain from it."""
    lawful, exponents = replies.lawful_cells(), np.array(terms.exponents)
    cells = lawful.where(checked_places(terms, lawful))
    offsets = weighted_offsets(replies, cells)
    allowed = tolerance_on(replies.table, cells, offsets, room_for_selection(replies))
    length = float(np.linalg.norm(exponents / offsets.roots))
    sums = np.append(np.bincount(cells.probes, exponents), np.bincount(cells.columns, exponents))
    worst = exponents @ replies.table.owner[cells.probes, cells.columns] + allowed * length
    if not (np.abs(sums).max() <= SLACK**2 * length and worst <= SLACK * length and window > 0):
        raise UnsoundStep("a copy could win its bet")
    return Contrast(cells.where(exponents != 0), exponents[exponents != 0], window)


def check_poisson_counts(step: Step, contrast: Contrast) -> None:
    """The payoff is fair only for counts of mean `window`. With far fewer, any host would lose."""
    asked = Counter[int]()
    for probe, count in zip(step.probes, step.counts, strict=True):
        asked[probe] += count
    counts = np.array([asked[probe] for probe in np.unique(contrast.cells.probes).tolist()])
    for drawn, mean in (counts, contrast.window), (counts.sum(), len(counts) * contrast.window):
        at_most, at_least = pdtr(drawn, mean), gammainc(drawn, mean)
        if np.minimum(at_most, at_least).min() < FLUKE:
            raise UnsoundStep("its counts are not those of a Poisson clock with its window")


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
