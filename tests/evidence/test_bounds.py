"""Each step of the two arguments in docs/method.md, checked on its own."""

import itertools

import numpy as np
import pytest

from support.rehearsal import Host, like_llama_server, rehearse
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.evidence.agreement import EARLY_PAIRS, LATE_MARGIN, Agreement
from thatsmine.evidence.contrast import best_exponents
from thatsmine.evidence.refutation import BOLDNESS, SHARES, Contrast
from thatsmine.evidence.replies import Cells, Draws
from thatsmine.evidence.witness import PANEL, Witness, build_witness, choose_witness
from thatsmine.offsets import Offsets, distance, on_cycles, roughly_without_offsets
from thatsmine.probes.rounding import measure_rounding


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


@pytest.mark.parametrize("served", [("135m", "F16"), ("360m",)])
def test_the_score_for_a_match_is_unbiased_and_bounded(table, weights, served):
    rng = np.random.default_rng(0)
    host = Host(weights(*served), like_llama_server(top_k=5), rng)
    ledger = AuditLedger([table], 1e-9)
    for _ in range(3):
        rehearse(ledger, AuditPlanner(ledger, rng).bet_on_match(), host)
    witness = build_witness(table, choose_witness(ledger.tally.owner, with_variants=True))
    place = {table.shown[column]: index for index, column in enumerate(witness.columns)}

    for row, probe in enumerate(witness.probes):
        tokens, shares = host.law(probe)
        places = np.array([place.get(host.text(token), -1) for token in tokens])
        column_of = np.append(-1, np.where(places >= 0, witness.columns[places], -1))
        pairs = np.array(list(itertools.product(range(len(tokens)), repeat=2)))
        draws = Draws(np.full(pairs.size, probe), pairs.ravel() + 1)
        along, spread = witness.moments(witness.pairs(draws, column_of))

        law = np.bincount(places + 1, shares, len(witness.columns) + 1)[1:]
        apart = ((law - witness.expected[row]) ** 2).sum() + (shares[places < 0] ** 2).sum()
        own = (witness.peculiar[row] ** 2).sum()
        chances = shares[pairs].prod(axis=1)
        assert chances @ along == pytest.approx(law @ witness.peculiar[row], abs=1e-6)
        assert chances @ spread == pytest.approx((apart / witness.size + own * witness.size) / 2)
        assert (along - 0.65 * spread).min() >= -witness.greatest_losses(0.65)[row] - 1e-12

    # A host that ignores the prompt earns nothing, whichever tokens it favours.
    assert np.abs(witness.peculiar.sum(axis=0)).max() < 1e-4
    assert len(set(table.families[witness.probes])) == len(witness.probes) == PANEL


@pytest.mark.parametrize(("pairs", "margin"), [(0, 0.65), (EARLY_PAIRS, LATE_MARGIN)])
def test_a_host_at_the_margin_gains_nothing_from_unequal_chances(pairs, margin):
    """The e-value's mean is exactly 1 where the bound is tight: p = m + s·(c·w + √(1 − c²)·v)."""
    size = 0.2
    scales = np.array([1.3, 0.4, 1.0, 0.7])[:, None]
    scales /= np.sqrt((scales**2).mean())
    peculiar, sideways = scales * [0.5, 0.5, -0.5, -0.5], scales * [0.5, -0.5, 0.5, -0.5]
    witness = Witness(np.arange(4), np.arange(4), peculiar, np.full((4, 4), 0.25), size)
    laws = 0.25 + size * (margin * peculiar + (1 - margin**2) ** 0.5 * sideways)
    mean = 0.0
    for row, first, second in itertools.product(range(4), repeat=3):
        agreement, draws = (
            Agreement(0.65),
            Draws(np.array([row, row]), np.array([first, second]) + 1),
        )
        agreement.pairs = pairs
        chance = agreement.chances(witness)[row] * laws[row, first] * laws[row, second]
        agreement.settle(witness, draws, np.arange(-1, 4))
        mean += chance * np.exp(agreement.log_evidence)
    assert mean == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(("file_type", "factor"), [("Q8_0", 1), ("Q4_K_M", 1.5), ("IQ2_XS", 3)])
def test_a_quantized_owner_gets_a_wider_tolerance(table, file_type, factor):
    widened, plain = (
        measure_rounding(table.owner, table.copies.values(), table.in_prompt, kind)
        for kind in (file_type, "F16")
    )
    assert widened.error == pytest.approx(factor * plain.error)
