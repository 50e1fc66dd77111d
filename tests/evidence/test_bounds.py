"""Each step of the argument against a file in docs/identify.md, checked on its own."""

import numpy as np
import pytest

from thatsmine.evidence.contrast import best_exponents
from thatsmine.evidence.refutation import BOLDNESS, SHARES, Contrast
from thatsmine.evidence.replies import Cells, Draws
from thatsmine.offsets import Offsets, distance, on_cycles, roughly_without_offsets


def random_cells(rng):
    probes, columns = np.nonzero(rng.random((8, 6)) < 0.7)
    kept = on_cycles(probes, columns)
    return probes[kept], columns[kept]


@pytest.mark.parametrize("seed", range(20))
def test_no_copy_makes_a_chosen_contrast_positive(seed):
    rng = np.random.default_rng(seed)
    probes, columns = random_cells(rng)
    weights = rng.dirichlet(np.full(len(probes), 3))
    offsets = Offsets(probes, columns, weights)
    logits = rng.normal(0, 3, len(probes))
    expected = 30 * np.exp(rng.normal(0, 1, len(probes)))
    exponents, promise = best_exponents(expected, offsets.removed_from(logits), offsets, 0.5)

    assert promise > 0 and exponents @ np.log(expected) > 0
    assert np.abs(np.bincount(probes, exponents)).max() < 1e-9
    assert np.abs(np.bincount(columns, exponents)).max() < 1e-9
    worst_error = exponents / weights
    worst_error *= 0.5 / np.sqrt(weights @ worst_error**2)
    assert exponents @ (logits + worst_error) < 1e-9


def test_distance_ignores_temperature_and_both_offsets():
    rng = np.random.default_rng(0)
    probes, columns = random_cells(rng)
    offsets = Offsets(probes, columns, np.ones(len(probes)))
    owner, error = rng.normal(size=(2, len(probes)))
    disguised = 3 * (owner + error) + rng.normal(size=8)[probes] + rng.normal(size=6)[columns]
    left = offsets.removed_from(owner)
    plain = distance(left, offsets.removed_from(owner + error))
    assert distance(left, offsets.removed_from(disguised)) == pytest.approx(plain)
    assert 0 < plain < np.linalg.norm(error)
    assert distance(left, -left) == pytest.approx(np.linalg.norm(left))  # no negative temperature
    assert roughly_without_offsets(probes, columns, owner) == pytest.approx(left, abs=1e-3)


@pytest.mark.parametrize(("window", "share_of_mean"), [(40.0, 0.97), (6.0, 0.6)])
def test_the_payoff_estimates_the_product_of_powers_and_never_overshoots(window, share_of_mean):
    rng = np.random.default_rng(0)
    laws = np.array([[0.5, 0.3, 0.2], [0.3, 0.4, 0.3]])  # the third token is in no cell
    probes, symbols = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    exponents = 0.7 * np.array([1, -1, -1, 1])
    contrast = Contrast(Cells(probes, symbols, symbols, np.ones(4)), exponents, window)

    def draw(counts):
        rows = np.repeat([0, 1], counts)
        return Draws(rows, (rng.random((len(rows), 1)) > laws.cumsum(axis=1)[rows]).sum(axis=1))

    def payoff():
        draws = draw(rng.poisson(window, 2))
        extension = draw(int(4 * window) * np.isin([0, 1], contrast.probes_to_extend(draws)))
        return np.exp(contrast.log_payoff(draws, extension, int(rng.integers(2**53))))

    payoffs = np.array([payoff() for _ in range(6000)])
    product = np.prod(laws[probes, symbols] ** exponents)
    exact = SHARES @ np.append(product**BOLDNESS, 1)
    error = 4 * payoffs.std() / len(payoffs) ** 0.5
    assert share_of_mean * exact - error < payoffs.mean() < exact + error
