"""Quick seeded runs of the checks that bench/theorems.py makes, and the closed formulas."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binom

from paper import theorems
from thatsmine.paper import Contrast, est, est2, theory
from thatsmine.paper.allocation import least_variance, marginal_variance, optimal_shares
from thatsmine.paper.priors import law_of
from thatsmine.paper.statistic import watched_by

REPEATS = 30_000


def test_no_listed_setting_moves_the_temperature_or_the_bias(study):
    found = theorems.invariance(study)
    assert [name for name, row in found.items() if not theorems.is_invariant(row)] == []


def test_a_penalty_does_move_a_token_of_the_prompt(study):
    contrast = Contrast("You there, who are you?", ("You",), ("I",))
    limits = [
        theory.c([contrast], law_of(study.owner, settings, watched_by([contrast])))
        for settings in (theorems.HIDDEN, replace(theorems.HIDDEN, presence_penalty=0.8))
    ]
    assert limits[0] - limits[1] == pytest.approx(1)


def test_consistency_variance_normality_and_bias(study):
    for name in study.statistics:
        judged = theorems.judge(theorems.asymptotics(study, name, REPEATS))
        assert all(passed for passed, _ in judged.values()), (name, judged)


def test_optimal_allocation_reaches_its_formula_and_beats_even_shares(study):
    best, ratios = theorems.allocation(study, "est2, uneven", REPEATS)
    assert theorems.is_optimal(best, ratios)
    assert ratios[0.5] == pytest.approx(2 * (best**2 + (1 - best) ** 2), rel=theorems.TOLERANCE)
    assert ratios[0.5] > (1 + 2 * theorems.TOLERANCE) * ratios[best]


def test_shared_runs_need_their_covariance(study):
    exact, apart = theorems.coupling(study, REPEATS)
    assert abs(exact - 1) < theorems.TOLERANCE < abs(apart - 1)


def test_the_papers_threshold_ends_by_telling_a_copy_from_a_sibling(study, model, sibling):
    assert theorems.decides(*(theorems.rejections(study, m, 2000) for m in (model, sibling)))


@pytest.mark.parametrize("name", ["Naive I", "Naive II", "est2"])
def test_the_stopping_rule_and_the_intervals_keep_their_level(study, name):
    runs, alpha = 400, 0.1
    rejected, *missed = theorems.stopping(study, name, runs, [alpha])[alpha] * runs
    fewest, most = binom.interval(0.9999, runs, alpha)
    assert 0 < rejected <= most
    assert all(fewest <= count <= most for count in missed)


def test_corollaries_6_to_9(study):
    pair, law, temperature = study.pair, study.law, theorems.HIDDEN.temperature
    sizes = dict(zip(watched_by(pair.contrasts), (300, 700), strict=True))
    v = [
        sum(1 / law[c.context][s] for s in c.strings) / sizes[c.experiment] for c in pair.contrasts
    ]
    c1, c2 = theory.c(pair.contrasts, law)
    scale = pair.spread() ** 2 / (c1 - c2) ** 4
    bias = study.true_bias(pair, theorems.HIDDEN)
    of_est = [scale * sum(v), theory.copy_est_variance(pair.spread(), temperature, v)]
    of_est2 = [
        scale * (c2**2 * v[0] + c1**2 * v[1]),
        theory.copy_est2_variance(pair, temperature, bias, v),
    ]
    assert np.allclose(of_est, theory.variance(est(pair), law, sizes), rtol=1e-5, atol=0)
    assert np.allclose(of_est2, theory.variance(est2(pair), law, sizes), rtol=1e-5, atol=0)


def test_corollary_5_one_more_draw_is_worth_the_same_anywhere(study):
    statistic, total = study.statistics["Naive II"], 1e6
    q = theory.q(statistic, study.law)
    sizes = {key: share * total for key, share in optimal_shares(q).items()}
    for key in sizes:
        after = theory.variance(statistic, study.law, sizes | {key: sizes[key] + 1})
        change = after - least_variance(q, total)
        assert change / marginal_variance(q, total) == pytest.approx(1, rel=1e-3)
