"""The error bounds, for hosts that lie exactly on the edge of what a claim rules out."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from thatsmine.evidence.kept import LOOKS, Kept

ALPHA, RUNS, ROUNDS = 0.2, 100, 8


def looks(probes, twins, rng, rounds=ROUNDS):
    """The evidence after each round of each pass. Each prompt always gives the same reply."""
    kept, rates = Kept(), np.tile([probes] * 8 + [twins] * 4, (rounds, 1))
    hits = (rng.random(rates.shape) < 0.25 + 0.75 * rates).tolist()
    for draws in LOOKS:
        for own in hits:
            for place, hit in enumerate(own):
                kept.add([hit] * draws, twin=place >= 8)
            yield kept


@pytest.mark.parametrize(
    ("probes", "twins", "bound", "above"),
    [
        (0.315, 0.9, 0.35, True),
        (0.25, 0.1, 0.35, True),
        (0.48, 0.8, 0.6, False),
        (0, 0.25, 0.6, False),
    ],
    ids=["other models", "the floor of probes", "copies", "the floor of twins"],
)
def test_a_false_claim_is_seldom_proved_whenever_the_run_stops(probes, twins, bound, above):
    rng = np.random.default_rng(0)

    def is_proved():
        found = (k.log_evidence(bound, above=above, floor=0.25) for k in looks(probes, twins, rng))
        return max(found) >= -math.log(ALPHA)

    assert sum(is_proved() for _ in range(RUNS)) <= ALPHA * RUNS


def test_the_evidence_has_a_mean_of_at_most_one():
    """Exactly, over every outcome of 8 probes and 4 twins."""
    for twins in (0.1, 0.5, 0.9):
        mean = 0
        for probe_hits, twin_hits in np.ndindex(9, 5):
            kept = Kept()
            for count, hits, twin in (8, probe_hits, False), (4, twin_hits, True):
                for place in range(count):
                    kept.add([place < hits], twin=twin)
            chance = binom.pmf(probe_hits, 8, 0.25 + 0.75 * 0.5 * twins)
            chance *= binom.pmf(twin_hits, 4, 0.25 + 0.75 * twins)
            evidence = [kept.log_evidence(0.5, above=above) for above in (True, False)]
            mean += chance * np.exp(evidence)
        assert (mean <= 1).all() and (mean > 0.2).all()


def test_intervals_cover_and_are_not_trivial():
    rng = np.random.default_rng(1)
    found = [list(looks(0.45, 0.9, rng, 32))[-1].interval() for _ in range(40)]
    assert sum(own.low <= 0.5 <= own.high for own in found) >= 38
    assert np.median([own.high - own.low for own in found]) < 0.5


def test_a_reply_that_chooses_no_word_counts_for_nothing():
    kept = Kept()
    for _ in range(100):
        kept.add([None], twin=False)
    assert kept.log_evidence(0.5, above=False) == Kept().log_evidence(0.5, above=False)
