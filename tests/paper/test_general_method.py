"""Estimators, tests and planning on counts that are written out, with no model."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thatsmine.errors import InputError
from thatsmine.paper import (
    Contrast,
    Pair,
    Rule,
    Sample,
    Statistic,
    Undefined,
    Violation,
    est,
    est2,
    look_at,
    naive1,
    naive2,
    recovery,
    theory,
    uniform_prior,
)
from thatsmine.paper.allocation import best_plan, plan_under
from thatsmine.paper.result import Estimate
from thatsmine.paper.statistic import Experiment, linearize, watched_by

G = [Contrast(context, ("a",), ("b",)) for context in "1234"]
PAIR, OTHER = Pair(*G[:2], (1.0, -0.5)), Pair(*G[2:], (0.25, 2.0))


def sample_of(*counts, first_token="limit"):
    """One experiment for each dict of counts, on the contexts "1", "2" and so on."""
    watched = {Experiment(str(n)): list(row) for n, row in enumerate(counts, 1)}
    sample = Sample(watched, first_token)
    for key, row in zip(watched, counts, strict=True):
        sample.add(key, [text for text, count in row.items() for _ in range(count)])
    return sample


def ab(*pairs):
    return sample_of(*({"a": a, "b": b} for a, b in pairs))


def test_est_and_est2_follow_the_papers_formulas():
    sample = ab((400, 100), (100, 200))
    g1, g2, v1, v2 = math.log(4), math.log(0.5), 1 / 400 + 1 / 100, 1 / 100 + 1 / 200
    scale = 1.5 / (g1 - g2) ** 2
    expected = [
        (1.5 / (g1 - g2), scale * math.sqrt(v1 + v2)),
        ((g2 + 0.5 * g1) / (g1 - g2), scale * math.sqrt(g2**2 * v1 + g1**2 * v2)),
    ]
    general = [look_at(statistic(PAIR), sample, Rule()).phi for statistic in (est, est2)]
    fieller = [recovery.temperature([PAIR], sample, 2), recovery.bias([PAIR], G[0], 1, sample, 2)]
    for found in (general, fieller):
        assert np.allclose([(e.estimate, e.standard_error) for e in found], expected, rtol=1e-6)
    ends = [1.5 / (g1 - g2 + side * 2 * math.sqrt(v1 + v2)) for side in (1, -1)]
    assert [fieller[0].low, fieller[0].high] == pytest.approx(ends)


def test_gradients_come_for_any_function():
    value, gradient = linearize(lambda g: math.exp(g[0]) * abs(g[1]), np.array([1.0, -2.0]))
    assert [value, *gradient] == pytest.approx([2 * math.e, 2 * math.e, -math.e], rel=1e-6)


def test_counts_and_probabilities_give_one_covariance():
    counts = {"a": 10, "b": 20, "c": 30, "d": 40}
    contrasts = [Contrast("1", ("a", "b"), ("c", "d")), Contrast("1", ("c",), ("a",)), G[1]]
    law = dict.fromkeys("12", {text: count / 100 for text, count in counts.items()})  # noqa: RUF024
    observed = sample_of(counts, counts).covariance(contrasts)
    assert np.allclose(observed, theory.covariance(contrasts, law) / 100)
    assert observed[0].tolist() == pytest.approx([sum(1 / n for n in counts.values()), -4 / 30, 0])


def test_separate_runs_on_one_context_are_independent():
    contrasts = [G[0], Contrast("1", ("a",), ("b",), run=1)]
    assert theory.covariance(contrasts, {"1": {"a": 0.5, "b": 0.25}}).tolist() == [[6, 0], [0, 6]]


def test_the_papers_threshold_follows_the_smallest_experiment():
    difference = Statistic(G[:2], lambda g: g[0] - g[1], constant=0)
    look = look_at(difference, ab((6, 10), (500, 500)), Rule(exponent=0.25))
    assert (look.score, look.threshold, look.rejects) == (pytest.approx(0.5108, 1e-3), 0.5, True)
    assert Rule(exponent=0.25).schedule(5000) == [5000]
    assert Rule().schedule(5000) == [625, 1250, 2500, 5000]


@pytest.mark.parametrize(
    ("statistic", "counts", "named"),
    [
        (est(PAIR), [(50, 0), (20, 30)], 'a zero count: "b" came in 0 of 50 draws on "1"'),
        (est(PAIR), [(50, 25), (20, 10)], "equal g's"),
        (est2(PAIR), [(50, 25), (20, 10)], "equal g's"),
        (est(Pair(*G[:2], (1, 1))), [(50, 20), (20, 30)], "equal logit gaps"),
        (est2(Pair(*G[:2], (1, 1))), [(50, 20), (20, 30)], "equal logit gaps"),
        (est2(PAIR), [(50, 9), (20, 30)], "too small a count"),
        (Statistic(G[:1], lambda g: 1 / g[0], 0), [(20, 20)], "no finite value"),
        (Statistic(G[:1], lambda g: math.log(g[0]), 0), [(20, 30)], "no finite value"),
        (Statistic(G[:1], lambda g: 1.0, 0), [(20, 30)], "a flat φ"),
        (Statistic([G[0], G[0]], lambda g: g[0] - g[1], 0), [(20, 30)], "a flat φ"),
    ],
)
def test_what_has_no_value_is_named(statistic, counts, named):
    with pytest.raises(Undefined, match=named):
        look_at(statistic, ab(*counts), Rule())


count = st.sampled_from([0, 1, 10, 20, 40, 300])
gaps = st.tuples(*[st.sampled_from([0.0, 1.0, -2.5])] * 2)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.lists(st.tuples(count, count), min_size=4, max_size=4), gaps, st.sampled_from([None, 0.3])
)
def test_any_counts_give_finite_numbers_or_undefined(counts, gaps, exponent):
    sample, pair, rule = ab(*counts), Pair(*G[:2], gaps), Rule(0.3, exponent)
    statistics = est(pair), est2(pair), naive1(pair, OTHER), naive2(pair, OTHER)
    for estimate in (
        *(lambda statistic=s: look_at(statistic, sample, rule).phi for s in statistics),
        lambda: recovery.temperature([pair, OTHER], sample, 1),
        lambda: recovery.bias([pair], G[0], gaps[0], sample, 1),
    ):
        try:
            found = estimate()
        except Undefined:
            continue
        assert -math.inf < found.low <= found.estimate <= found.high < math.inf
        assert math.isfinite(found.standard_error)


def test_longer_replies_are_counted_by_their_beginning():
    sample = sample_of({"Yes": 0, "No": 0}, first_token="atomic")
    sample.add(Experiment("1"), ["Yes, it is", "No", "Not so", " Yes", None])
    assert (sample.counts(Experiment("1")), sample.sizes) == ({"Yes": 1, "No": 2}, {("1", 0): 5})
    with pytest.raises(Violation, match=r'\(\*\) fails: "12" completes "1"'):
        sample_of({"1": 0, "12": 0}, first_token="atomic")


@pytest.mark.parametrize(
    ("low", "high", "hinted"), [(0.69, 0.72, True), (0.72, 0.75, False), (0.64, 0.76, False)]
)
def test_only_a_narrow_interval_on_a_round_temperature_is_a_hint(low, high, hinted):
    hint = recovery.round_value_hint(Estimate((low + high) / 2, low, high, 0.01))
    assert ("round value 0.7" in hint and "30%" in hint) if hinted else hint is None


def test_proportions_are_the_mean_over_the_prior_with_an_even_part():
    difference = Statistic(G[:2], lambda g: g[0] - g[1], 0)
    even, rare = {"a": 0.5, "b": 0.5}, {"a": 0.5 / 9, "b": 0.5 / 9}
    laws = [{"1": even, "2": even}, {"1": even, "2": rare}, {"1": even, "2": {"a": 1}}]
    plan = plan_under(difference, laws)
    first = 0.9 * (1 / 2 + 1 / 4) / 2 + 0.05
    assert list(plan.shares.values()) == pytest.approx([first, 1 - first])
    assert plan.unit_variance == pytest.approx(4 / first + 36 / (1 - first))


def test_the_candidate_with_the_least_variance_is_chosen():
    two = Statistic(G[:2], lambda g: g[0] - g[1], 0)
    four = Statistic(G, lambda g: g[0] - g[1] + g[2] - g[3], 0)
    flat = Statistic(G[:1], lambda g: 0, 0)
    rng = np.random.default_rng(0)
    laws = [uniform_prior(0.1, 0.4)(watched_by(G), rng) for _ in range(20)]
    assert best_plan([flat, four, two], laws).statistic is two


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Contrast("1", "Yes", "Nay"),
        lambda: Contrast("1", ("a", "b"), ("c",)),
        lambda: Contrast("1", ("",), ("c",)),
        lambda: Statistic([], sum),
        lambda: Statistic(G, sum, math.nan),
        lambda: naive2(PAIR, Pair(*[Contrast("3", ("c",), ("b",))] * 2, (0, 1))),
        lambda: Rule(alpha=0),
        lambda: Rule(exponent=0.5),
        lambda: uniform_prior(0, 0.5),
    ],
)
def test_misuse_is_refused(misuse):
    with pytest.raises(InputError):
        misuse()
