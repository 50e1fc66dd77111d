import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from thatsmine import InputError, _core

STAKES = np.array([0, 0.12, 0.3, 0.55, 0.85])[:, None]
PROMPTS = st.lists(st.integers(1, 4).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))


def rate_of(prompts):
    rate = _core.HitRate()
    rate.add(*np.array(prompts, np.int64).reshape(-1, 2).T)
    return rate


@settings(derandomize=True)
@given(PROMPTS, st.integers(0, 20), st.floats(0.01, 0.99), st.booleans())
def test_agrees_with_the_plain_product_whether_merged_or_not(prompts, cut, bound, above):
    shares = np.array([hits / replies for hits, replies in prompts])
    odds = shares / bound if above else (1 - shares) / (1 - bound)
    plain = logsumexp(np.log1p(STAKES * (odds - 1)).sum(axis=1)) - np.log(len(STAKES))
    halves = rate_of(prompts[:cut])
    halves.merge(rate_of(prompts[cut:]))
    for rate in rate_of(prompts), halves:
        assert rate.log_evidence(np.array([bound]), above) == pytest.approx([plain], abs=1e-9)
        assert rate.prompts == len(prompts)
        assert rate.mean * len(prompts) == pytest.approx(shares.sum())


def test_long_runs_and_certain_rates_stay_finite():
    rate = rate_of([(1, 1)] * 100_000)
    for above in (True, False):
        assert np.isfinite(rate.log_evidence(np.array([0, 0.5, 1]), above)).all()


@pytest.mark.parametrize(
    ("hits", "replies"), [([1, 2], [1, 1]), ([1, -1], [1, 1]), ([1, 0], [1, 0]), ([1, 0], [1, 5])]
)
def test_counts_that_could_break_the_bound_are_refused_whole(hits, replies):
    rate = _core.HitRate()
    with pytest.raises(InputError):
        rate.add(hits, replies)
    assert rate.prompts == 0


def test_other_bad_arguments_are_refused():
    with pytest.raises(InputError):
        _core.HitRate().add([1], [1, 1])
    for bound in (-0.1, 1.1, np.nan):
        with pytest.raises(InputError):
            _core.HitRate().log_evidence(np.array([bound]), True)
