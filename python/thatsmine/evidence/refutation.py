"""The evidence against a file: bets on contrasts of log-counts that it cannot make positive.

Its law is ln p = β(z + e) + bias + offset on the tokens that survive truncation, with β ≥ 0
and a weighted RMS of e of at most τ. If the table r has zero row and column sums and
⟨r, z⟩ + τ·√Σ(r²/w) ≤ 0, then Π p^r ≤ 1 under any settings. Draws timed by a Poisson clock give an
unbiased estimate of that product, which is therefore an e-value. docs/identify.md has the steps.
"""

import random
from collections import Counter
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.special import gammainc, gammaln, pdtr

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.replies import Cells, Draws
from thatsmine.procedure import Step, UnsoundStep

EXTENSION = 1.0  # how many more windows to wait for a cell that came up short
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


def checked_places(terms: ContrastTerms, seen: Cells) -> Ints:
    """Where each cell of a bet is among those `seen`. It may name no other, and none twice."""
    if not len(terms.probes) == len(terms.symbols) == len(terms.exponents) > 0 < len(seen.probes):
        raise UnsoundStep("its bet has no exponent for some cell")
    named = Draws(np.array(terms.probes, np.intp), np.array(terms.symbols, np.intp))
    places = named.places_in(seen)
    if places.min() < 0 or len(np.unique(places)) < len(places):
        raise UnsoundStep("it bets on a cell that the host had not shown")
    return places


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
